"""The base of both home screens: a question, a menu, and details of the highlighted row."""

import asyncio
import signal
from collections.abc import Iterable
from pathlib import Path
from typing import ClassVar, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.screen import Screen
from textual.style import Style
from textual.widget import Widget
from textual.widgets import OptionList, Static

from sia_tui.config.schema import Config
from sia_tui.core.errors import SiaError
from sia_tui.tui.formatting import inline_text, justify, printable, spaced
from sia_tui.tui.terminal import TerminalApp
from sia_tui.tui.themes import load_theme

T = TypeVar("T")
_SIGNALLED = 130


class Menu(OptionList, can_focus=False):
    """A click shows a row, and only a double click acts on it."""

    async def _on_click(self, event: events.Click) -> None:
        event.prevent_default()
        if (index := event.style.meta.get("option")) is not None:
            self.highlighted = index
            if event.chain == 2:
                await self.run_action("app.choose")

    def fill(self, lines: Iterable[Content], highlighted: int) -> None:
        self._rows = list(lines)
        self._pointed: int | None = None
        self.set_options(Content("  ") + line for line in self._rows)
        self.highlighted = highlighted if self._rows else None
        self.point()

    def point(self) -> None:
        """Mark the highlighted row by more than its colour."""
        for index, mark in ((self._pointed, "  "), (self.highlighted, "▶ ")):
            if index is not None:
                line = Content.styled(mark, "$accent") + self._rows[index]
                self.replace_option_prompt_at_index(index, line)
        self._pointed = self.highlighted


class UnboundScreen(Screen[None], inherit_bindings=False):
    """Leaves Tab and Ctrl+C to the app."""


class HomeApp(TerminalApp[T], inherit_bindings=False):
    CSS_PATH = "home.tcss"
    VERTICAL_BREAKPOINTS = [(0, "low"), (30, "high")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "choose"),
        Binding("up", "move(-1)"),
        Binding("down", "move(1)"),
        Binding("pageup", "page(-1)"),
        Binding("pagedown", "page(1)"),
        Binding("ctrl+q,ctrl+c", "quit", priority=True),
    ]

    def __init__(self, config: Config) -> None:
        theme = load_theme(config.theme)
        super().__init__()
        self.register_theme(theme)
        self.theme = theme.name
        self.config = config
        self.menu = Menu()
        self.details = VerticalScroll(Static(id="text"), id="evidence", can_focus=False)

    def ask(self) -> T | None:
        """Show the screen. None if it was quit."""
        answer = asyncio.run(self._until_signalled())
        if self._exception:
            raise self._exception
        if self.return_code == _SIGNALLED:
            raise KeyboardInterrupt
        return answer

    async def _until_signalled(self) -> T | None:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, self.exit, None, _SIGNALLED)
        return await self.run_async()

    def get_default_screen(self) -> Screen[None]:
        return UnboundScreen()

    def lay_out(self, above_menu: Widget) -> ComposeResult:
        yield Static(id="status")
        yield Static(id="question")
        yield Vertical(above_menu, self.menu, id="choices")
        yield self.details
        yield Static(id="keys")

    def redraw(self) -> None:
        raise NotImplementedError

    def on_mount(self) -> None:
        self.watch(self.details, "show_vertical_scrollbar", self.redraw, init=False)

    def on_resize(self) -> None:
        self.call_later(self.redraw)

    def on_option_list_option_highlighted(self) -> None:
        self.menu.point()
        self.redraw()

    def action_move(self, by: int) -> None:
        (self.menu.action_cursor_down if by > 0 else self.menu.action_cursor_up)()

    def action_page(self, by: int) -> None:
        (self.details.scroll_page_down if by > 0 else self.details.scroll_page_up)()

    def put(self, name: str, content: Content) -> None:
        widget = self.query_one(f"#{name}", Static)
        widget.auto_links = False  # what can be clicked keeps its own colours
        if not (isinstance(widget.content, Content) and content.is_same(widget.content)):
            widget.update(content)

    def put_status(self, right: Content) -> None:
        root, home = self.config.root, Path.home()
        place = f"~/{root.relative_to(home)}" if home in root.parents else root.name
        left = spaced([Content.styled("sia", "bold $primary"), inline_text(place)])
        self.put("status", justify(left, right, self.size.width - 2))

    def put_keys(self, keys: Iterable[tuple[str, str, str]]) -> None:
        """Each is a key, its label and its action."""
        if self.details.show_vertical_scrollbar:
            keys = [*keys, ("PgUp/Dn", "Scroll", "page(1)")]
        shown = (
            clickable(Content.assemble((key, "bold $accent"), f" {label}"), action)
            for key, label, action in keys
            if label
        )
        self.put("keys", spaced(shown))


def clickable(content: Content, action: str) -> Content:
    return content.stylize(Style.from_meta({"@click": f"app.{action}"}))


def text_block(text: str, style: str = "") -> Content:
    """Untrusted text, with its line breaks kept."""
    return Content.styled(printable(text), style)


def error_text(error: SiaError) -> Content:
    return spaced([text_block(error.message, "bold $error"), text_block(error.hint)], "\n")


def facts(pairs: Iterable[tuple[str, str]]) -> Content:
    lines = (
        Content.styled(f"{name:<11}", "$muted") + inline_text(text) for name, text in pairs if text
    )
    return spaced(lines, "\n")
