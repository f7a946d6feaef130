"""What the five panes share: a numbered frame, lines that are drawn on demand, search and copy."""

import re
from collections.abc import Sequence
from functools import lru_cache

from textual import events
from textual.content import Content, Span
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from sia_tui.tui.formatting import spaced
from sia_tui.tui.view import View


class Pane(ScrollView, can_focus=False):
    def __init__(self, view: View, name: str) -> None:
        super().__init__(id=name)
        self.view, self.keymap, self.pane = view, view.keymap, name
        self.columns = 1
        self.lines: Sequence[Content] = ()  # for `lay_out` to fill, unless `line` is overridden
        self._drawn: Sequence[Content] = ()  # the lines in sight
        self._drawn_at: tuple[Size, int] | None = None
        self._strip = lru_cache(maxsize=128)(self._paint)
        self._titles = (Content(), Content())
        self._match = 0  # the line of the current search match
        self._inputs: dict[str, object] = {}

    def lay_out(self) -> None:
        """Update the content, `count` and the title from the view."""
        raise NotImplementedError

    def changed(self, part: str, inputs: object) -> bool:
        """Whether a part of the layout must be worked out again, as its inputs are new."""
        before, self._inputs[part] = self._inputs.get(part), inputs
        return inputs != before

    def line(self, y: int) -> Content:
        return self.lines[y]

    def click_at(self, x: int, y: int) -> None:
        """A click on a line, or on the space below the last."""

    @property
    def count(self) -> int:
        return self.virtual_size.height

    @count.setter
    def count(self, count: int) -> None:
        """Plain assignment would lay out the whole screen, which doubles the time for a key."""
        if count != self.count:
            self.set_reactive(Pane.virtual_size, Size(0, count))
            self._scroll_update(self.virtual_size)
            if self.styles.is_auto_height:
                self.refresh(layout=True)

    @property
    def top(self) -> int:
        return min(self.scroll_offset.y, self.max_scroll_y)

    @top.setter
    def top(self, y: int) -> None:
        self.scroll_to(y=y, animate=False, force=True)

    @property
    def page(self) -> int:
        return max(self.size.height - 1, 1)

    def move(self, by: int) -> None:
        self.top += by

    def set_title(self, *parts: Content, below: Content | None = None) -> None:
        heading = Content(f"{self.keymap.key(self.pane)} {self.pane.title()}".strip())
        titles = spaced([heading, *parts]), below or Content()
        if not all(map(Content.is_same, titles, self._titles)):  # setting one repaints the pane
            self._titles = titles
            self.border_title, self.border_subtitle = titles[0], below

    def redraw(self) -> None:
        """Repaint the lines in sight that have changed."""
        if not (self.display and self.size):
            self._drawn_at = None
            self.refresh()
            return
        before = self._drawn
        self._draw()
        for y, line in enumerate(self._drawn):
            if y >= len(before) or not line.is_same(before[y]):
                self.refresh(Region(0, y, self.columns, 1))

    def _draw(self) -> None:
        self.columns = max(self.size.width - 1, 1)  # less the scroll bar
        self.lay_out()
        self._drawn_at, top = (self.size, self.top), self.top
        self._drawn = [
            self._marked(self.line(y)) if y < self.count else Content()
            for y in range(top, top + self.size.height)
        ]

    def _paint(self, text: str, spans: tuple[Span, ...], width: int) -> Strip:
        line = Content(text, list(spans)).truncate(width, ellipsis=True)
        segments = line.render_segments(self.visual_style)
        return Strip(segments).adjust_cell_length(width + 1, self.visual_style.rich_style)

    # What Textual calls

    def render_lines(self, crop: Region) -> list[Strip]:
        if self._drawn_at != (self.size, self.top):
            self._draw()
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        line = self._drawn[y] if y < len(self._drawn) else Content()
        return self._strip(line.plain, tuple(line.spans), self.columns)

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._strip.cache_clear()
        self.refresh()

    async def on_mouse_down(self, event: events.MouseDown) -> None:
        if (at := event.get_content_offset(self)) is not None:
            self.click_at(at.x, self.top + at.y)
        await self.run_action(f"app.click('{self.pane}')")

    # Search and copy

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
        self.top = y - self.size.height // 3

    def _marked(self, line: Content) -> Content:
        if self.view.query and self.view.focused_pane == self.pane:
            return line.highlight_regex(_pattern(self.view.query), style="reverse $warning")
        return line


def _pattern(query: str) -> re.Pattern[str]:
    return re.compile(re.escape(query), re.IGNORECASE)
