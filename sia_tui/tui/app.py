"""The app: it carries events to the view, keys to the controls, and tells the panes to redraw."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from threading import Event as Flag
from time import monotonic
from typing import TYPE_CHECKING, cast

from textual import events
from textual.app import App, ComposeResult
from textual.containers import Container, Vertical
from textual.message import Message
from textual.notifications import SeverityLevel
from textual.worker import WorkerFailed

from sia_tui.config.files import Looks
from sia_tui.core.commands import Question
from sia_tui.core.display import clip, visible
from sia_tui.core.errors import ConfigError
from sia_tui.core.events import Asked, Event, Notice, Said, Started, Summary
from sia_tui.store.archive import Archive
from sia_tui.tui.controls import Controls
from sia_tui.tui.dialogs import Dialog
from sia_tui.tui.keymap import Keymap, pressed
from sia_tui.tui.lines import Lines
from sia_tui.tui.panes.bars import Footer, QuestionBar, StatusLine, Tabs
from sia_tui.tui.panes.chart import Chart
from sia_tui.tui.panes.diff import Diff
from sia_tui.tui.panes.guards import Guards
from sia_tui.tui.panes.history import History
from sia_tui.tui.panes.pane import Pane
from sia_tui.tui.panes.transcript import TranscriptPane
from sia_tui.tui.syntax import preload
from sia_tui.tui.terminal import Terminal
from sia_tui.tui.themes import load_theme, watch_themes
from sia_tui.tui.transcript import Transcript
from sia_tui.tui.view import Versions, View
from sia_tui.tui.worker import Running, Worker

if TYPE_CHECKING:
    from sia_tui.session import Recording
    from sia_tui.session.attached import Attached

FRAME = 1 / 10  # however fast events come, the panes are redrawn no more often
ABSENT = 5.0  # seconds without a key, after which the user may be looking elsewhere


@dataclass
class Call(Message):
    """Work for the app's own task, in turn with the keys. Any thread may post it."""

    function: Callable[[], object]


class SiaApp(App[None], inherit_bindings=False):
    TITLE = "sia"
    CSS_PATH = "app.tcss"
    AUTO_FOCUS = None
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False

    recording: "Recording"  # once it is open; until then the view has nothing to look up in it

    def __init__(self, source: "Worker | Recording", looks: Looks | None = None) -> None:
        """A recording is only looked at. A worker's session is opened after the first frame,
        and `looks` stand in for its settings until then."""
        super().__init__(driver_class=Terminal)
        self.worker = source if isinstance(source, Worker) else None
        if isinstance(source, Worker):
            self.view = View((), lambda n: self.recording.record(n), stored=False)
            self.view.attached = source.attached
            try:
                self._dress(looks or Looks())
            except ConfigError:  # if the session's own are as wrong, opening it will say so
                self._dress(Looks())
        else:
            self.recording, self.view = source, View(source.past, source.record, stored=True)
            self._dress(Looks(source.config.theme, source.config.keymap))
        self.animation_level = "none"
        self.controls = Controls(self, self.worker.send if self.worker else lambda _: self.exit())
        self._dialog: Dialog | None = None  # the one that is mounted
        self._unpainted: set[type] = set()  # the kinds of event since the last frame
        self._comparing = False
        self._touched = monotonic()
        self._closing_down = Flag()

    def _dress(self, looks: Looks) -> None:
        self.keymap = Keymap(looks.keymap)
        self.register_theme(theme := load_theme(looks.theme))
        self._configured_theme = looks.theme
        self.theme = theme.name

    def compose(self) -> ComposeResult:
        yield StatusLine(self.view, self.keymap)
        yield Tabs(self.view, self.keymap)
        with Container(id="panes"):
            with Vertical(id="left"):
                yield Chart(self.view, self.keymap, "metric")
                yield History(self.view, self.keymap, "history")
                yield TranscriptPane(self.view, self.keymap, "transcript")
            with Vertical(id="right"):
                yield Diff(self.view, self.keymap, "diff")
                yield Guards(self.view, self.keymap, "guards")
        yield QuestionBar(self.view, self.keymap)
        yield Footer(self.view, self.keymap)

    @property
    def pane(self) -> Pane:
        return self.query_one(f"#{self.view.front}", Pane)

    @property
    def chart(self) -> Chart:
        return self.query_one(Chart)

    def on_mount(self) -> None:
        self._fit()
        self.set_interval(1, self.query_one(QuestionBar).redraw)

    def on_ready(self) -> None:
        """The first frame is out, and has not had to share the processor."""
        if self.worker:
            self.worker.start(self._accept, self.hear, lambda: self._call(self._end))
        self.run_worker(self._watch_themes, thread=True)

    def on_unmount(self) -> None:
        self._closing_down.set()

    def _call(self, function: Callable[..., object], *arguments: object) -> None:
        self.post_message(Call(partial(function, *arguments)))

    def on_call(self, message: Call) -> None:
        message.function()

    # From the engine

    def _accept(self, session: Running) -> None:
        """On the engine's thread, where a wrong keymap or theme keeps the session from running."""
        Keymap(session.config.keymap)
        load_theme(session.config.theme)
        self._call(self._opened, session, Archive(session.past))

    def _opened(self, session: Running, past: Archive) -> None:
        self.recording = session
        self.view.load(past)
        if self.view.attached:
            self._catch_up(cast("Attached", session))
        self._follow(Looks(session.config.theme, session.config.keymap))
        self.redraw()

    def _catch_up(self, session: "Attached") -> None:
        """With what is going on in it, and no toast or bell for any of that."""
        view = self.view
        view.started = view.state.started
        told = {event.n for event in session.present if isinstance(event, Said)}
        if view.subject and view.subject.n in told:  # or the journal's copy would come first
            view.transcript = Transcript()
        for event in session.present:
            view.apply(event)
            self.controls.follow(event)
        view.since = monotonic() - session.waited

    def hear(self, event: Event) -> None:
        self._call(self._heard, event)

    def _heard(self, event: Event) -> None:
        finished = self.view.finished
        if notice := self.view.apply(event):
            self.toast(notice)
        self.controls.follow(event)
        if isinstance(event, Started):
            self._follow(Looks(event.settings["theme"], event.settings["keymap"]))
            self.run_worker(partial(preload, event.targets), thread=True)
        if isinstance(event, Asked):
            self._ring("your turn")
        elif self.view.finished and not finished:
            self._ring("finished")
        if not self._unpainted:
            self.set_timer(FRAME, self._next_frame)
        self._unpainted.add(type(event))

    def _follow(self, looks: Looks) -> None:
        if looks.theme != self._configured_theme:  # else one from the palette stays
            self._configured_theme = looks.theme
            self.use_theme(looks.theme)
        with self._or_keep("keys"):
            self.keymap.bind(looks.keymap)

    def _next_frame(self) -> None:
        kinds, self._unpainted = self._unpainted, set()
        if kinds == {Said}:  # a stream must not take the processor from a measurement
            for pane in self.query(TranscriptPane):  # there is none while the app closes
                pane.redraw()
        else:
            self.redraw()

    def _end(self) -> None:
        self._ring("stopped")
        self.exit()

    # From the user

    async def on_event(self, event: events.Event) -> None:
        if not isinstance(event, events.Key):
            await super().on_event(event)
            return
        # Textual's bindings would send a key to a pane before an earlier one opened its dialog.
        await self.controls.press(pressed(event), event.time)
        self._touched = monotonic()
        if self._dialog is not self.controls.dialog:
            if self._dialog:
                await self._dialog.remove()
            self._dialog = self.query_one(Footer).dialog = self.controls.dialog
            if self._dialog:
                await self.mount(self._dialog, before=self.query_one(Footer))
        self.redraw()

    def on_pane_touched(self) -> None:
        self.redraw()

    def on_resize(self) -> None:
        self.call_later(self._fit)

    # To the user

    def _fit(self) -> None:
        self.view.narrow = self.size.width < 100 or self.size.height < 28
        self.redraw()

    def redraw(self) -> None:
        if not self.is_running or self._exit:
            return
        view = self.view
        self.screen.update_classes(
            {
                "single": view.single,
                "alone": view.zoomed and view.front != "diff",
                "right": view.single and view.front in ("diff", "guards"),
                "tiny": self.size.height < 16,
            }
        )
        for pane in self.query(Pane):
            pane.set_class(pane.id == view.front, "front")
        for lines in self.query(Lines):
            lines.redraw()
        if view.versions and view.diff is None and not self._comparing:
            self._comparing = True
            self.run_worker(partial(self._compare, view.versions), thread=True)
        if (question := view.unseen) and not self._dialog:
            self.query_one(Diff).call_after_refresh(self._painted, question)

    def _painted(self, question: Question) -> None:
        if question == self.view.unseen and not self.controls.dialog:
            self.view.shown_at = Message().time

    def _compare(self, versions: Versions) -> None:
        """On a thread, as difflib can take seconds."""
        self._call(self._compared, versions, self.recording.diff(*versions))

    def _compared(self, versions: Versions, diff: str) -> None:
        self.view.compared, self._comparing = (versions, diff), False
        self.redraw()

    def warn(self, text: str) -> None:
        """In the transcript too, where it outlasts the toast."""
        self._heard(Notice(text, warning=True))

    def toast(self, notice: Notice) -> None:
        severity: SeverityLevel = "warning" if notice.warning else "information"
        text, seconds = visible(clip(notice.text.strip(), 400)), 8 if notice.warning else 2
        self.notify(text, severity=severity, timeout=seconds, markup=False)

    def _ring(self, news: str) -> None:
        """The bell, and a desktop notice in terminals that know OSC 9."""
        if self._driver and (not self.app_focus or monotonic() - self._touched > ABSENT):
            self._driver.write(f"\a\x1b]9;sia: {news}\x1b\\")

    def use_theme(self, name: str | None) -> None:
        with self._or_keep("colours"):
            self.register_theme(theme := load_theme(name))
            self.set_reactive(App.theme, theme.name)
            self.mutate_reactive(App.theme)  # the name may be the same

    @contextmanager
    def _or_keep(self, what: str) -> Iterator[None]:
        try:
            yield
        except ConfigError as error:
            self.toast(Notice(f"{error.message} {error.hint} The old {what} stay.", warning=True))

    def _watch_themes(self) -> None:
        with suppress(OSError, RuntimeError):  # the system may have no watches left
            watch_themes(lambda: self._call(lambda: self.use_theme(self.theme)), self._closing_down)

    def away(self) -> AbstractContextManager[None]:
        """Lend the terminal to another program. Events wait, and the engine goes on."""
        return nullcontext() if self.is_headless else self.suspend()

    def when_caught_up(self, function: Callable[[], object]) -> None:
        """After the events that waited while the app was away."""
        self.set_timer(FRAME, function)

    def _fatal_error(self) -> None:
        """Textual's own prints local variables, which may hold a key. `show` raises instead."""
        self.panic()

    def show(self) -> None:
        try:
            self.run()
        finally:
            self._closing_down.set()
            if self.worker:
                self.worker.stop()
        if error := self._exception:
            raise error.error if isinstance(error, WorkerFailed) else error


def run_screen(worker: Worker, looks: Looks | None = None) -> Summary | None:
    """Returns when the session is closed and the terminal is restored. None if it never ran."""
    SiaApp(worker, looks).show()
    return worker.result()


def browse(recording: "Recording") -> None:
    """Show a stored session, read-only."""
    SiaApp(recording).show()
