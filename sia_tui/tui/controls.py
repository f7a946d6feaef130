"""What each action does."""

import sys
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial

from textual.screen import Screen

from sia_tui.core.commands import (
    Abandon,
    Answer,
    Choice,
    CombineHeld,
    Command,
    Extend,
    GoTo,
    MeasureAgain,
    Redo,
    Revise,
    SetNotes,
    SetPaused,
    SetReview,
    Stop,
    Undo,
)
from sia_tui.core.errors import SiaError
from sia_tui.core.events import NotesChanged, Notice, PauseChanged, ReviewChanged
from sia_tui.core.experiment import Candidate, Review
from sia_tui.tui import dialogs
from sia_tui.tui.available_actions import abandonable_n, available_actions
from sia_tui.tui.browser import Browser
from sia_tui.tui.editor import edit
from sia_tui.tui.engine_thread import EngineThread
from sia_tui.tui.keymap import ACTIONS, GROUPS
from sia_tui.tui.notebook import NotebookDialog
from sia_tui.tui.panes.chart import ChartPane
from sia_tui.tui.themes import theme_files
from sia_tui.tui.view import PANES
from sia_tui.tui.window import FRAME, Window

SECOND_INTERRUPT = 3.0  # seconds in which another Ctrl+C quits
MORE = {"iterations": 10, "generations": 3}  # unless the user types a number
COUNT = r"([1-9][0-9]{0,5})?"


class Controls:
    def __init__(self, app: Window, engine: EngineThread | None) -> None:
        self.app, self.view, self._engine = app, app.view, engine
        self.send: Callable[[Command], object] = engine.send if engine else lambda _: app.exit()
        self._pressed_at = 0.0
        self._interrupted_at: float | None = None
        # The last edit, for the next one to start from if the guard refuses it.
        self._draft: dict[Candidate, dict[str, str]] = {}
        view, send = self.view, self.send
        self._effects: dict[str, Callable[[], object]] = {
            **{choice: partial(self._answer, choice) for choice in Choice},
            "reason": self._ask_reason,
            "edit": self._edit,
            "review": self._next_review,
            "note": lambda: self._open(dialogs.Notes(view.notes, self._set_notes)),
            "pause": self._pause,
            "abandon": self._abandon,
            "measure": self._measure_again,
            "combine": lambda: send(CombineHeld()),
            "more": self._ask_more,
            "finish": self._finish,
            "stop": self._ask_stop,
            "undo": lambda: send(Undo()),
            "redo": lambda: send(Redo()),
            "back": view.start_preview,
            "confirm": self._go_back,
            "older": lambda: view.step(1),
            "newer": lambda: view.step(-1),
            "live": view.back_out,
            "against": view.switch_base,
            "trajectories": lambda: self._open(Browser(view)),
            "notebook": self._notebook,
            "scale": lambda: app.query_one(ChartPane).switch_scale(),
            "zoom": view.zoom,
            "search": self._search,
            "next_match": lambda: self._find(view.query, 1),
            "copy": self._copy,
            **{pane: partial(view.pick, pane) for pane in PANES},
            "next_pane": lambda: view.cycle(1),
            "previous_pane": lambda: view.cycle(-1),
            "up": lambda: app.pane.move(-1),
            "down": lambda: app.pane.move(1),
            "page_up": lambda: app.pane.move(-app.pane.page),
            "page_down": lambda: app.pane.move(app.pane.page),
            "top": lambda: app.pane.move(-sys.maxsize),
            "bottom": lambda: app.pane.move(sys.maxsize),
            "palette": self._palette,
            "help": lambda: self._open(dialogs.Help(view.keymap)),
            "quit": lambda: self._quit(Stop()),
        }

    def perform(self, action: str, pressed_at: float) -> None:
        """A decision counts only if its key was pressed after the question was painted."""
        self._pressed_at, shown_at = pressed_at, self.view.shown_at
        if action not in available_actions(self.view):
            return
        if action in GROUPS["Decide"] and (shown_at is None or pressed_at < shown_at):
            self.view.show_question()
        else:
            self._effects[action]()
        self.app.redraw()

    def _open(self, dialog: Screen[None]) -> None:
        self.app.call_next(self.app.push_screen, dialog)  # it is mounted before the next key

    def _close_dialog(self) -> None:
        if self.app.in_dialog:
            self.app.pop_screen()

    # Deciding

    def _answer(self, choice: Choice) -> None:
        assert self.view.question
        self._reply(Answer(self.view.question, choice))

    def _reply(self, command: Answer | Revise) -> None:
        if command.question == self.view.question:
            self.send(command)
            self.view.ask(None)
        else:
            self.app.toast(Notice("The question changed meanwhile, so nothing was sent.", True))

    def _ask_reason(self) -> None:
        question = self.view.question
        assert question

        def reject(reason: str) -> None:
            self._reply(Answer(question, Choice.REJECT, reason))

        title = f"Reject #{question.n} because"
        self._open(dialogs.InputDialog(title, "the model reads this", reject, ".+"))

    def _edit(self) -> None:
        question, candidate = self.view.question, self.view.reviewing
        assert question and candidate
        before, proposed = self._changed_files(candidate)
        draft = self._draft.get(candidate, proposed)
        self.view.shown_at = None  # keys that were meant for the editor decide nothing
        with nullcontext() if self.app.is_headless else self.app.suspend():
            try:  # inside, as Textual does not take the terminal back after an error
                draft = edit(draft, before)
            except SiaError as error:
                self.app.toast(Notice(f"{error.message} {error.hint}", warning=True))
                return
        if draft == proposed:
            self._draft = {}
            self.app.toast(Notice("The proposal is as it was."))
        else:  # after the events that queued up meanwhile
            self.app.set_timer(FRAME, partial(self._revise, candidate, Revise(question, draft)))

    def _changed_files(self, candidate: Candidate) -> tuple[dict[str, str], dict[str, str]]:
        """All texts before it, and those that it changes."""
        assert candidate.version
        texts, experiments = self.view.recording.texts, self.view.archive.experiments
        before = None if candidate.parent is None else experiments[candidate.parent].version
        old, new = texts(before) if before else {}, texts(candidate.version)
        return old, {path: text for path, text in new.items() if old.get(path) != text}

    def _revise(self, candidate: Candidate, command: Revise) -> None:
        if command.question == self.view.question:
            self._draft = {candidate: dict(command.edits)}
            self._reply(command)
        else:  # the proposal's parent changed, so sending could undo a hand edit
            copies = ", ".join(map(str, self.view.recording.set_aside(command.edits)))
            text = f"The proposal changed meanwhile, so your text was not sent. It is in {copies}."
            notice = Notice(text, warning=True)
            self.view.apply(notice)  # into the transcript, where it outlasts the toast
            self.app.toast(notice)
        self.app.redraw()

    # Steering

    def _next_review(self) -> None:
        modes = list(Review)
        self.view.expect(ReviewChanged(modes[(modes.index(self.view.review) + 1) % len(modes)]))
        self.send(SetReview(self.view.review))

    def _set_notes(self, notes: tuple[str, ...]) -> None:
        self.view.expect(NotesChanged(notes))
        self.send(SetNotes(notes))

    def _pause(self) -> None:
        self.view.expect(PauseChanged(not self.view.paused))
        self.send(SetPaused(self.view.paused))

    def _abandon(self) -> None:
        if (n := abandonable_n(self.view)) is not None:
            self.send(Abandon(n))

    def _measure_again(self) -> None:
        assert self.view.displayed
        self.send(MeasureAgain(self.view.displayed.n))

    def _ask_more(self) -> None:
        unit = "generations" if self.view.task else "iterations"

        def extend(count: str) -> None:
            if self.view.paused:
                self._pause()
            self.send(Extend(int(count or MORE[unit])))

        self._open(dialogs.InputDialog(f"More {unit}", str(MORE[unit]), extend, COUNT))

    def _go_back(self) -> None:
        assert self.view.preview
        self.send(GoTo(self.view.preview.n))
        self.view.select(None)

    def interrupt(self, pressed_at: float) -> None:
        self._close_dialog()
        last, self._interrupted_at = self._interrupted_at, pressed_at
        if last is not None and pressed_at - last < SECOND_INTERRUPT:
            self.perform("quit", pressed_at)
        else:
            self.app.notify("Press Ctrl+C again to quit.", timeout=SECOND_INTERRUPT)

    def _ask_stop(self) -> None:
        text = "The files get the current version, and `sia resume` can go on later."
        self._open(dialogs.Confirm("Stop the run?", text, lambda: self._quit(Stop(remote=True))))

    def _finish(self) -> None:
        assert self._engine
        self._engine.then_finish = True
        self._quit(Stop(remote=True))

    def _quit(self, stop: Stop) -> None:
        if self.view.attached and not stop.remote:  # nothing stops, so there is nothing to wait for
            self.app.exit()
            return
        self._close_dialog()
        self.view.stopping = True
        self.view.ask(None)
        self.send(stop)

    # Looking

    def _notebook(self) -> None:
        is_live = self.view.started and not self.view.stored
        self._open(NotebookDialog(self.view.archive.notebook, self.send if is_live else None))

    def _search(self) -> None:
        view = self.view
        view.pick("history" if view.focused_pane == "metric" else view.focused_pane)
        self._open(dialogs.SearchDialog(f"Search the {view.focused_pane}", self._find))

    def _find(self, query: str, step: int) -> bool:
        self.view.query = query
        found = not query or self.app.pane.find(query, step)
        self.app.redraw()
        return found

    def _copy(self) -> None:
        what, text = self.app.pane.copyable()
        if text:
            self.app.copy_to_clipboard(text)
        self.app.toast(Notice(f"Copied {what}." if text else "There is nothing to copy here."))

    def _palette(self) -> None:
        """Help comes first, so that a stray Enter cannot decide. Invalid actions come last."""
        valid, entries = available_actions(self.view) - {"palette"}, []
        names = (name for name in ACTIONS if name != "palette")
        for name in sorted(names, key=lambda name: (name != "help", name not in valid)):
            action, run = ACTIONS[name], partial(self.perform, name, self._pressed_at)
            help = action.help if name in valid else "not now"
            entries.append(dialogs.Entry(self.view.keymap.padded(name), action.label, help, run))
        no_keys = " " * len(entries[0].keys)
        entries[len(valid) : len(valid)] = [
            dialogs.Entry(no_keys, "Theme", name, partial(self._choose_theme, name))
            for name in sorted(theme_files())
        ]
        self._open(dialogs.Palette(entries))

    def _choose_theme(self, name: str) -> None:
        with self.app.toasting_errors():
            self.app.use_theme(name)
