"""The app: it carries events to the view, keys to the controls, and tells the panes to redraw."""

import gc
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from threading import Event as Flag
from time import monotonic
from typing import TYPE_CHECKING, Any

from textual import events
from textual.app import App, ComposeResult
from textual.containers import Container, Vertical
from textual.message import Message
from textual.notifications import SeverityLevel
from textual.worker import WorkerFailed

from sia_tui.core.commands import Question
from sia_tui.core.display import clip, visible
from sia_tui.core.errors import ConfigError
from sia_tui.core.events import Asked, Event, Notice, Said, Started, Summary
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
from sia_tui.tui.view import Versions, View
from sia_tui.tui.worker import Worker

if TYPE_CHECKING:
    from sia_tui.session import Recording, Session

FRAME = 1 / 20  # however fast events come, the panes are redrawn no more often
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

    def __init__(self, recording: "Recording", worker: Worker | None = None) -> None:
        """Without a worker, the session is only looked at."""
        self.keymap = Keymap(recording.config.keymap)
        theme = load_theme(recording.config.theme)
        super().__init__(driver_class=Terminal)
        self.register_theme(theme)
        self.theme = theme.name
        self.animation_level = "none"
        self.recording, self.worker = recording, worker
        self.view = View(recording.past, recording.record, stored=worker is None)
        self.controls = Controls(self, worker.session.send if worker else lambda _: self.exit())
        self._configured_theme = recording.config.theme
        self._dialog: Dialog | None = None  # the one that is mounted
        self._unpainted: set[type] = set()  # the kinds of event since the last frame
        self._comparing = False
        self._touched = monotonic()
        self._closing_down = Flag()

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
            self.worker.start(self.hear, lambda: self._call(self._end))
        self.run_worker(self._watch_themes, thread=True)

    def on_unmount(self) -> None:
        self._closing_down.set()

    def _call(self, function: Callable[..., object], *arguments: object) -> None:
        self.post_message(Call(partial(function, *arguments)))

    def on_call(self, message: Call) -> None:
        message.function()

    # From the engine

    def hear(self, event: Event) -> None:
        self._call(self._heard, event)

    def _heard(self, event: Event) -> None:
        finished = self.view.finished
        if notice := self.view.apply(event):
            self.toast(notice)
        if isinstance(event, Started):
            self._follow(event.settings)
            self.run_worker(partial(preload, event.targets), thread=True)
        if isinstance(event, Asked):
            self._ring("your turn")
        elif self.view.finished and not finished:
            self._ring("finished")
        if not self._unpainted:
            self.set_timer(FRAME, self._next_frame)
        self._unpainted.add(type(event))

    def _follow(self, settings: Mapping[str, Any]) -> None:
        if settings["theme"] != self._configured_theme:  # else one from the palette stays
            self._configured_theme = settings["theme"]
            self.use_theme(settings["theme"])
        with self._or_keep("keys"):
            self.keymap.bind(settings["keymap"])

    def _next_frame(self) -> None:
        kinds, self._unpainted = self._unpainted, set()
        if kinds == {Said}:  # a stream must not take the processor from a measurement
            self.query_one(TranscriptPane).redraw()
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
        gc.freeze()  # a collection that visits every module holds a key up for 50 ms
        try:
            self.run()
        finally:
            gc.unfreeze()
            self._closing_down.set()
            if self.worker:
                self.worker.stop()
        if error := self._exception:
            raise error.error if isinstance(error, WorkerFailed) else error


def run_screen(session: "Session") -> Summary:
    """Run a session on the screen. Returns when it has ended and the terminal is restored."""
    worker = Worker(session)
    SiaApp(session, worker).show()
    return worker.result()


def browse(recording: "Recording") -> None:
    """Show a stored session, read-only."""
    SiaApp(recording).show()
