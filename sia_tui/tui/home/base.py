"""The base of the home screens: a question, a menu, and details of the highlighted row."""

import asyncio
import signal
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.widget import Widget

from sia_tui.config.schema import Config
from sia_tui.core.errors import SiaError
from sia_tui.tui.formatting import inline_text, justify, printable, spaced
from sia_tui.tui.terminal import TerminalApp
from sia_tui.tui.widgets import Menu, Text, clickable

T = TypeVar("T")
_SIGNALLED = 130


class Page(NamedTuple):
    """What is shown around the menu."""

    status: Content
    question: Content
    title: str  # of the details
    details: Content
    keys: list[
        tuple[str, str, str]
    ]  # each with its label and its action; hidden if it has no label


class HomeApp(TerminalApp[T]):
    CSS_PATH = ["../common.tcss", "home.tcss"]
    VERTICAL_BREAKPOINTS = [(0, "low"), (30, "high")]
    BINDINGS = [
        Binding("enter", "choose", priority=True),
        Binding("down", "move(1)"),
        Binding("up", "move(-1)"),
        Binding("pagedown", "page(1)"),
        Binding("pageup", "page(-1)"),
        Binding("ctrl+q,ctrl+c", "quit"),
    ]

    def __init__(self, config: Config, *above_menu: Widget) -> None:
        super().__init__()
        self.use_theme(config.theme)
        self.config = config
        self.menu = Menu()
        self.choices = Vertical(*above_menu, self.menu, id="choices")
        self.details = VerticalScroll(Text(id="text"), id="evidence", can_focus=False)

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

    def compose(self) -> ComposeResult:
        yield Text(id="status")
        yield Text(id="question")
        yield self.choices
        yield self.details
        yield Text(id="keys")

    def page(self) -> Page:
        raise NotImplementedError

    def redraw(self) -> None:
        if self._exit or not self.is_running:
            return
        page, root, home = self.page(), self.config.root, Path.home()
        place = f"~/{root.relative_to(home)}" if home in root.parents else root.name
        name = spaced([Content.styled("sia", "bold $primary"), inline_text(place)])
        scroll = ("PgUp/Dn", "Scroll" if self.details.show_vertical_scrollbar else "", "page(1)")
        keys = (
            clickable(Content.assemble((key, "bold $accent"), f" {label}"), action)
            for key, label, action in (*page.keys, scroll)
            if label
        )
        self.query_one("#status", Text).show(justify(name, page.status, self.size.width - 2))
        self.query_one("#question", Text).show(page.question)
        self.details.border_title = inline_text(page.title)
        self.query_one("#text", Text).show(page.details)
        self.query_one("#keys", Text).show(spaced(keys))

    def on_mount(self) -> None:
        self.watch(self.details, "show_vertical_scrollbar", self.redraw)

    def on_resize(self) -> None:
        self.call_later(self.redraw)

    def on_option_list_option_highlighted(self) -> None:
        self.redraw()

    async def on_click(self, event: events.Click) -> None:
        """A click shows a row, and only a double click acts on it."""
        if event.chain == 2 and "option" in event.style.meta:
            await self.run_action("choose")

    def action_move(self, by: int) -> None:
        (self.menu.action_cursor_down if by > 0 else self.menu.action_cursor_up)()

    def action_page(self, by: int) -> None:
        (self.details.scroll_page_down if by > 0 else self.details.scroll_page_up)()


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
