"""The session screen: it passes events to the view and keys to the controls, then redraws."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from threading import Event as Flag
from time import monotonic
from typing import TYPE_CHECKING, cast

from textual import events
from textual.message import Message
from textual.worker import WorkerFailed

from sia_tui.config.files import Looks
from sia_tui.core.commands import Question
from sia_tui.core.events import Asked, Event, Said, Started, Summary
from sia_tui.store.archive import Archive
from sia_tui.tui.controls import Controls
from sia_tui.tui.dialogs import Dialog
from sia_tui.tui.keymap import Keymap, pressed
from sia_tui.tui.panes.bars import Footer, QuestionBar
from sia_tui.tui.panes.diff import Diff
from sia_tui.tui.panes.transcript import TranscriptPane
from sia_tui.tui.syntax import preload
from sia_tui.tui.themes import load_theme, watch_themes
from sia_tui.tui.transcript import Transcript
from sia_tui.tui.view import Versions
from sia_tui.tui.window import FRAME, Window
from sia_tui.tui.worker import Running, Worker

if TYPE_CHECKING:
    from sia_tui.session import Recording
    from sia_tui.session.attached import Attached

ABSENT = 5.0  # seconds without a key, after which the user may be looking elsewhere


@dataclass
class Call(Message):
    """A function to run on the app's task, in order with key presses. Any thread may post it."""

    function: Callable[[], object]


class SiaApp(Window, inherit_bindings=False):
    def __init__(self, source: "Worker | Recording", looks: Looks | None = None) -> None:
        super().__init__(source, looks)
        self.controls = Controls(self, self.worker.send if self.worker else lambda _: self.exit())
        self._dialog: Dialog | None = None  # the one that is mounted
        self._unpainted: set[type] = set()  # the kinds of event since the last frame
        self._comparing = False
        self._touched = monotonic()
        self._closing_down = Flag()

    def on_mount(self) -> None:
        self._fit()
        self.set_interval(1, self.query_one(QuestionBar).redraw)

    def on_ready(self) -> None:
        """Start the engine only after the first frame, so that its imports do not delay that."""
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
        """Runs on the engine's thread, so that a wrong keymap or theme aborts the session."""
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
        """Apply the live events from before attaching, without toasts or bells."""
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
        if looks.theme != self._configured_theme:  # otherwise keep a theme chosen in the palette
            self._configured_theme = looks.theme
            self.use_theme(looks.theme)
        with self._or_keep("keys"):
            self.keymap.bind(looks.keymap)

    def _next_frame(self) -> None:
        kinds, self._unpainted = self._unpainted, set()
        if kinds == {Said}:  # redraw little while streaming, to leave the CPU to measurements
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
        super().redraw()
        view = self.view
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

    def _ring(self, news: str) -> None:
        """The bell, and a desktop notice in terminals that know OSC 9."""
        if self._driver and (not self.app_focus or monotonic() - self._touched > ABSENT):
            self._driver.write(f"\a\x1b]9;sia: {news}\x1b\\")

    def _watch_themes(self) -> None:
        with suppress(OSError, RuntimeError):  # the system may have no watches left
            watch_themes(lambda: self._call(lambda: self.use_theme(self.theme)), self._closing_down)

    def _fatal_error(self) -> None:
        """Textual's version prints local variables, which may hold an API key. `show` raises."""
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
