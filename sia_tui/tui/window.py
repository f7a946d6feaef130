"""The layout of the session screen: its panes, theme and toasts. `SiaApp` adds keys and events."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING

from textual.app import App, ComposeResult
from textual.containers import Container, Vertical
from textual.notifications import SeverityLevel

from sia_tui.config.files import UiSettings
from sia_tui.core.display import clip, visible
from sia_tui.core.errors import ConfigError
from sia_tui.core.events import Notice
from sia_tui.tui.engine_thread import EngineThread
from sia_tui.tui.keymap import Keymap
from sia_tui.tui.line_widget import LineWidget
from sia_tui.tui.panes.bars import Footer, QuestionBar, StatusLine, Tabs
from sia_tui.tui.panes.chart import ChartPane
from sia_tui.tui.panes.diff import DiffPane
from sia_tui.tui.panes.guards import GuardsPane
from sia_tui.tui.panes.history import HistoryPane
from sia_tui.tui.panes.pane import Pane
from sia_tui.tui.panes.transcript import TranscriptPane
from sia_tui.tui.terminal import TerminalApp
from sia_tui.tui.themes import load_theme
from sia_tui.tui.view import View

if TYPE_CHECKING:
    from sia_tui.session import Recording

FRAME = 1 / 10  # the least seconds between redraws


class Window(TerminalApp[None], inherit_bindings=False):
    CSS_PATH = "app.tcss"
    AUTO_FOCUS = None

    recording: "Recording"  # set once the session is open

    def __init__(self, source: "EngineThread | Recording", looks: UiSettings | None = None) -> None:
        """A recording is read-only. An engine thread opens its session after the first frame,
        and `looks` are used until then."""
        super().__init__()
        self.engine_thread = source if isinstance(source, EngineThread) else None
        if isinstance(source, EngineThread):
            self.view = View((), lambda n: self.recording.record(n), stored=False)
            self.view.attached = source.attached
            try:
                self._init_looks(looks or UiSettings())
            except ConfigError:  # opening the session will report it
                self._init_looks(UiSettings())
        else:
            self.recording, self.view = source, View(source.past, source.record, stored=True)
            self._init_looks(UiSettings(source.config.theme, source.config.keymap))

    def _init_looks(self, looks: UiSettings) -> None:
        self.keymap = Keymap(looks.keymap)
        self.register_theme(theme := load_theme(looks.theme))
        self._configured_theme = looks.theme
        self.theme = theme.name

    def compose(self) -> ComposeResult:
        yield StatusLine(self.view, self.keymap)
        yield Tabs(self.view, self.keymap)
        with Container(id="panes"):
            with Vertical(id="left"):
                yield ChartPane(self.view, self.keymap, "metric")
                yield HistoryPane(self.view, self.keymap, "history")
                yield TranscriptPane(self.view, self.keymap, "transcript")
            with Vertical(id="right"):
                yield DiffPane(self.view, self.keymap, "diff")
                yield GuardsPane(self.view, self.keymap, "guards")
        yield QuestionBar(self.view, self.keymap)
        yield Footer(self.view, self.keymap)

    @property
    def pane(self) -> Pane:
        return self.query_one(f"#{self.view.focused_pane}", Pane)

    @property
    def chart(self) -> ChartPane:
        return self.query_one(ChartPane)

    def redraw(self) -> None:
        view = self.view
        self.screen.update_classes(
            {
                "single": view.single,
                "alone": view.zoomed and view.focused_pane != "diff",
                "right": view.single and view.focused_pane in ("diff", "guards"),
                "tiny": self.size.height < 16,
            }
        )
        for pane in self.query(Pane):
            pane.set_class(pane.id == view.focused_pane, "front")
        for lines in self.query(LineWidget):
            lines.redraw()

    def toast(self, notice: Notice) -> None:
        severity: SeverityLevel = "warning" if notice.warning else "information"
        text, seconds = visible(clip(notice.text.strip(), 400)), 8 if notice.warning else 2
        self.notify(text, severity=severity, timeout=seconds, markup=False)

    def use_theme(self, name: str | None) -> None:
        with self._toast_config_errors("colours"):
            self.register_theme(theme := load_theme(name))
            self.set_reactive(App.theme, theme.name)
            self.mutate_reactive(App.theme)  # the name may be the same

    @contextmanager
    def _toast_config_errors(self, what: str) -> Iterator[None]:
        try:
            yield
        except ConfigError as error:
            self.toast(Notice(f"{error.message} {error.hint} The old {what} stay.", warning=True))

    def release_terminal(self) -> AbstractContextManager[None]:
        """Release the terminal to another program. The engine goes on, and its events queue up."""
        return nullcontext() if self.is_headless else self.suspend()

    def after_queued_events(self, function: Callable[[], object]) -> None:
        """Call `function` after the events that queued up while the terminal was released."""
        self.set_timer(FRAME, function)
