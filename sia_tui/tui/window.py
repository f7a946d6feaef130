"""The layout of the session screen: its panes, theme and toasts. `SiaApp` adds keys and events."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from textual.app import ComposeResult
from textual.containers import Container, Vertical
from textual.notifications import SeverityLevel

from sia_tui.core.display import clip, visible
from sia_tui.core.errors import ConfigError
from sia_tui.core.events import Notice
from sia_tui.tui.dialogs import Prompt
from sia_tui.tui.footer import Keys
from sia_tui.tui.panes.bars import Bar, QuestionBar, StatusLine, Tabs
from sia_tui.tui.panes.chart import ChartPane
from sia_tui.tui.panes.diff import DiffPane
from sia_tui.tui.panes.guards import GuardsPane
from sia_tui.tui.panes.history import HistoryPane
from sia_tui.tui.panes.pane import Pane
from sia_tui.tui.panes.transcript import TranscriptPane
from sia_tui.tui.terminal import TerminalApp
from sia_tui.tui.view import View

FRAME = 1 / 10  # the least seconds between redraws


class Window(TerminalApp[None]):
    CSS_PATH = ["common.tcss", "app.tcss"]

    def __init__(self, view: View) -> None:
        super().__init__()
        self.view = view
        self._theme_setting: str | None = None
        self.use_theme(None)

    def apply_looks(self, theme: str | None, keymap: Mapping[str, Sequence[str]]) -> None:
        self.view.keymap.bind(keymap)
        if theme != self._theme_setting:  # otherwise keep a theme chosen in the palette
            self.use_theme(theme)
            self._theme_setting = theme

    def compose(self) -> ComposeResult:
        yield StatusLine(self.view)
        yield Tabs(self.view)
        with Container(id="panes"):
            with Vertical(id="left"):
                yield ChartPane(self.view, "metric")
                yield HistoryPane(self.view, "history")
                yield TranscriptPane(self.view, "transcript")
            with Vertical(id="right"):
                yield DiffPane(self.view, "diff")
                yield GuardsPane(self.view, "guards")
        yield QuestionBar(self.view)
        yield Keys(compact=True)

    @property
    def pane(self) -> Pane:
        return self.query_one(f"#{self.view.focused_pane}", Pane)

    @property
    def in_dialog(self) -> bool:
        return self.screen is not self.main

    def redraw(self) -> None:
        view = self.view
        view.narrow = self.size.width < 100 or self.size.height < 28
        self.screen.set_class(view.single, "single")  # a dialog places its toasts by this
        self.main.update_classes(
            {
                "single": view.single,
                "alone": view.zoomed and view.focused_pane != "diff",
                "right": view.single and view.focused_pane in ("diff", "guards"),
                "tiny": self.size.height < 16,
                "prompting": isinstance(self.screen, Prompt),
            }
        )
        for pane in self.query(Pane):
            pane.set_class(pane.id == view.focused_pane, "front")
            pane.redraw()
        self.redraw_bars()

    def redraw_bars(self) -> None:
        for bar in self.query(Bar):
            bar.show(bar.draw(max(self.size.width - 2, 1)))
        for footer in self.query(Keys):
            footer.show(self.view)

    def toast(self, notice: Notice) -> None:
        severity: SeverityLevel = "warning" if notice.warning else "information"
        text = visible(clip(notice.text.strip(), 400))
        seconds = 8 if notice.warning else 5 if notice.reply else 2
        self.notify(text, severity=severity, timeout=seconds, markup=False)

    @contextmanager
    def toasting_errors(self) -> Iterator[None]:
        """For a theme or a keymap that is changed while the screen is open."""
        try:
            yield
        except ConfigError as error:
            self.toast(Notice(f"{error.message} {error.hint} The old one stays.", warning=True))
