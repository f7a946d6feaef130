"""What the five panes share: a numbered frame, the focus, search and copy."""

import re

from textual import events
from textual.content import Content
from textual.message import Message

from sia_tui.tui.formatting import spaced
from sia_tui.tui.keymap import Keymap
from sia_tui.tui.line_widget import LineWidget
from sia_tui.tui.view import View


class Pane(LineWidget):
    class Clicked(Message):
        """A click has changed the view."""

    def __init__(self, view: View, keymap: Keymap, name: str) -> None:
        super().__init__(name)
        self.view, self.keymap, self.pane = view, keymap, name
        self._titles = (Content(), Content())
        self._parts: tuple[Content, ...] = ()
        self._below = Content()
        self._match = 0  # the line of the current search match

    def set_title(self, *parts: Content, below: Content | None = None) -> None:
        self._parts, self._below = parts, below or Content()

    def draw_lines(self) -> None:
        super().draw_lines()
        heading = Content(f"{self.keymap.key(self.pane)} {self.pane.title()}".strip())
        titles = spaced([heading, *self._parts]), self._below
        if not all(map(Content.is_same, titles, self._titles)):  # setting one repaints the pane
            self._titles = titles
            self.border_title, self.border_subtitle = titles[0], titles[1] or None

    def move(self, by: int) -> None:
        self.scroll(by)

    def text(self, y: int) -> str:
        """The text that a search matches. A wrapped line's first row has all of it."""
        return self.line(y).plain

    def copyable(self) -> tuple[str, str]:
        """A description of what the copy action takes, and its text."""
        return f"the {self.pane}", "".join(f"{self.line(y).plain}\n" for y in range(self.count))

    def find(self, query: str, step: int) -> bool:
        """Go to the next match, to the one before, or with a step of 0 to the nearest."""
        pattern, start = _pattern(query), self.position + step
        for distance in range(self.count):
            y = (start + distance * (step or 1)) % self.count
            if pattern.search(self.text(y)):
                self.go_to(y)
                return True
        return False

    @property
    def position(self) -> int:
        return self._match if 0 <= self._match - self.top < self.size.height else self.top

    def go_to(self, y: int) -> None:
        self._match = y
        self.scroll(y - self.size.height // 3 - self.top)

    def marked(self, line: Content) -> Content:
        if self.view.query and self.view.focused_pane == self.pane:
            return line.highlight_regex(_pattern(self.view.query), style="reverse $warning")
        return line

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self.view.pick(self.pane)
        self.post_message(self.Clicked())


def _pattern(query: str) -> re.Pattern[str]:
    return re.compile(re.escape(query), re.IGNORECASE)
