"""The app: it carries events to the view, keys to the session, and tells the panes to redraw."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import ClassVar

from textual import events
from textual.app import App, ComposeResult
from textual.binding import BindingType
from textual.containers import Container, Vertical
from textual.message import Message
from textual.notifications import SeverityLevel

from sia_tui.core.commands import Question, Stop
from sia_tui.core.display import clip, visible
from sia_tui.core.errors import SiaError
from sia_tui.core.events import Event, Said, Summary
from sia_tui.session import Recording, Session
from sia_tui.tui.keymap import KEYS
from sia_tui.tui.panes.bars import Bar, Footer, QuestionBar, StatusLine, Tabs
from sia_tui.tui.panes.chart import Chart
from sia_tui.tui.panes.diff import Diff
from sia_tui.tui.panes.guards import Guards
from sia_tui.tui.panes.history import History
from sia_tui.tui.panes.pane import Pane
from sia_tui.tui.panes.transcript import TranscriptPane
from sia_tui.tui.terminal import Terminal
from sia_tui.tui.themes import load_theme
from sia_tui.tui.view import SECOND_INTERRUPT, View

FRAME = 1 / 20  # however fast events come, the panes are redrawn no more often


@dataclass
class Heard(Message):
    event: Event


@dataclass
class Painted(Message):
    """A message, so that its time is on the clock that stamps the keys."""

    question: Question


class Ended(Message):
    """The engine has returned or raised."""


class SiaApp(App[None], inherit_bindings=False):
    TITLE = "sia"
    CSS_PATH = "app.tcss"
    BINDINGS: ClassVar[list[BindingType]] = KEYS
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False

    def __init__(self, session: Session) -> None:
        theme = load_theme(session.config.theme)
        super().__init__(driver_class=Terminal)
        self.register_theme(theme)
        self.theme = theme.name
        self.animation_level = "none"
        self.session = session
        self.view = View(session.past, session.record)
        self._unpainted: set[type] = set()  # the kinds of event since the last frame
        self._thread = ThreadPoolExecutor(1, "engine")  # no daemon: it must get to revert
        self._engine: Future[Summary] | None = None

    def compose(self) -> ComposeResult:
        yield StatusLine(self.view)
        yield Tabs(self.view)
        with Container(id="panes"):
            with Vertical(id="left"):
                yield Chart(self.view, "metric")
                yield History(self.view, "history")
                yield TranscriptPane(self.view, "transcript")
            with Vertical(id="right"):
                yield Diff(self.view, "diff")
                yield Guards(self.view, "guards")
        yield QuestionBar(self.view)
        yield Footer(self.view)

    def on_mount(self) -> None:
        self.set_interval(1, self.query_one(QuestionBar).redraw)
        self._engine = self._thread.submit(self.session.run, self.hear)
        self._engine.add_done_callback(lambda _: self.post_message(Ended()))

    def hear(self, event: Event) -> None:
        self.post_message(Heard(event))

    def on_heard(self, message: Heard) -> None:
        if toast := self.view.apply(message.event):
            severity: SeverityLevel = "warning" if toast.warning else "information"
            self.notify(visible(clip(toast.text, 400)), severity=severity, markup=False)
        if not self._unpainted:
            self.set_timer(FRAME, self._next_frame)
        self._unpainted.add(type(message.event))

    def _next_frame(self) -> None:
        kinds, self._unpainted = self._unpainted, set()
        if kinds == {Said}:  # a stream must not take the processor from a measurement
            self.query_one(TranscriptPane).redraw()
        else:
            self.redraw()

    def on_painted(self, message: Painted) -> None:
        self.view.painted(message.question, message.time)

    def on_key(self, event: events.Key) -> None:
        self.view.pressed_at = event.time

    def on_ended(self) -> None:
        self.exit()

    def on_resize(self, event: events.Resize) -> None:
        self.view.narrow = event.size.width < 100 or event.size.height < 28
        self.call_later(self.redraw)

    def redraw(self) -> None:
        if not self.is_running or self._exit:
            return
        view = self.view
        self.screen.set_class(view.narrow, "narrow").set_class(self.size.height < 16, "tiny")
        self.query_one("#panes").set_classes(f"front-{view.front}")
        for pane in self.query(Pane):
            pane.set_class(pane.id == view.front, "front")
            pane.redraw()
        self.screen.set_focus(self.query_one(f"#{view.front}"), scroll_visible=False)
        for bar in self.query(Bar):
            bar.redraw()
        if question := view.unseen:
            self.query_one(Diff).call_after_refresh(lambda: self.post_message(Painted(question)))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        match action:
            case "send":
                return self.view.offer(str(parameters[0])) is not None
            case "live":
                return self.view.away
            case "step" | "select":
                return self.view.can_browse
        return True

    def action_send(self, intent: str) -> None:
        if command := self.view.take(intent):
            self.session.send(command)
        self.redraw()

    def action_interrupt(self) -> None:
        if self.view.interrupt():
            self.action_send("stop")
        else:
            self.notify("Press Ctrl+C again to quit.", timeout=SECOND_INTERRUPT)

    def action_step(self, older: int) -> None:
        self.view.step(older)
        self.redraw()

    def action_select(self, n: int | None) -> None:
        self.view.select(n)
        self.redraw()

    def action_live(self) -> None:
        self.view.go_live()
        self.redraw()

    def action_pick(self, pane: str) -> None:
        self.view.picked = pane
        self.redraw()

    def action_cycle(self, by: int) -> None:
        self.view.cycle(by)
        self.redraw()

    def _fatal_error(self) -> None:
        """Textual's own prints local variables, which may hold a key. `result` raises instead."""
        self.panic()

    def stop_engine(self) -> None:
        """However the app ended, let the engine put the files back."""
        if self._engine:
            self.session.send(Stop())
        self._thread.shutdown()

    def result(self) -> Summary:
        """Once the engine has stopped: its summary, or whatever it or the app raised."""
        if self._exception or not self._engine:
            raise self._exception or SiaError("The screen could not start.", "Try --headless.")
        return self._engine.result()


def run_screen(session: Session) -> Summary:
    """Run a session on the screen. Returns when it has ended and the terminal is restored."""
    app = SiaApp(session)
    try:
        app.run()
    finally:
        app.stop_engine()
    return app.result()


class _Browser(SiaApp):
    def on_mount(self, event: events.Mount) -> None:  # type: ignore[override]
        event.prevent_default()
        self.view.started = self.view.state.started

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "send":
            return parameters == ("stop",)
        return super().check_action(action, parameters)

    def action_send(self, intent: str) -> None:
        self.exit()


def browse(recording: Recording) -> None:
    """Show a stored session, read-only."""
    _Browser(recording).run()  # type: ignore[arg-type]
