"""The base widget of panes, bars and lists. It repaints only visible lines that changed."""

from collections.abc import Sequence
from functools import lru_cache

from textual import events
from textual.content import Content, Span
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

WHEEL = 3  # lines for each notch


class LineWidget(Widget):
    """Has its own scrolling, as a ScrollView triggers a screen layout whenever it grows."""

    SCROLL_BAR = True

    def __init__(self, name: str | None = None) -> None:
        super().__init__(id=name)
        self.columns = self.count = self.top = 0
        self.lines: Sequence[Content] = ()  # for `lay_out` to fill, unless `line` is overridden
        self._drawn: Sequence[Content] = ()
        self._drawn_size: Size | None = None
        self._strip = lru_cache(maxsize=128)(self._paint)

    def lay_out(self) -> int:
        """Update the content from the view, and return the number of lines."""
        raise NotImplementedError

    def line(self, y: int) -> Content:
        return self.lines[y]

    def marked(self, line: Content) -> Content:
        return line

    @property
    def page(self) -> int:
        return max(self.size.height - 1, 1)

    @property
    def last_top(self) -> int:
        return max(self.count - self.size.height, 0)

    def scroll(self, by: int) -> None:
        self.top = max(0, min(self.top + by, self.last_top))

    def reveal(self, y: int) -> None:
        self.top = max(y - self.page, min(self.top, y))

    def redraw(self) -> None:
        if not (self.display and self.size):
            self._drawn_size = None
            self.refresh()
            return
        before, count, width = self._drawn, self.count, self.size.width
        self.draw_lines()
        changed = [
            Region(0, y, width, 1)
            for y, line in enumerate(self._drawn)
            if y >= len(before) or not line.is_same(before[y])
        ]
        if changed:
            self.refresh(*changed)
        if count != self.count and self.styles.is_auto_height:
            self.refresh(layout=True)

    def draw_lines(self) -> None:
        size = self._drawn_size = self.size
        self.get_content_height(size, size, size.width)
        self.top = max(0, min(self.top, self.last_top))
        thumb = self._thumb() if self.SCROLL_BAR and self.last_top else range(0)
        drawn = []
        for y in range(size.height):
            line = self.marked(self.line(self.top + y)) if self.top + y < self.count else Content()
            line = line.truncate(self.columns, ellipsis=True, pad=y in thumb)
            drawn.append(line.append_text("▐", "$muted") if y in thumb else line)
        self._drawn = drawn

    def _thumb(self) -> range:
        height = self.size.height
        length = max(height * height // self.count, 1)
        start = round(self.top / self.last_top * (height - length))
        return range(start, start + length)

    def _paint(self, text: str, spans: tuple[Span, ...], width: int) -> Strip:
        segments = Content(text, list(spans)).render_segments(self.visual_style)
        return Strip(segments).adjust_cell_length(width, self.visual_style.rich_style)

    # What Textual calls

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        self.columns = max(width - self.SCROLL_BAR, 1)
        self.count = self.lay_out()
        return self.count

    def render_lines(self, crop: Region) -> list[Strip]:
        if self._drawn_size != self.size:
            self.draw_lines()
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        line = self._drawn[y] if y < len(self._drawn) else Content()
        return self._strip(line.plain, tuple(line.spans), self.columns + self.SCROLL_BAR)

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._strip.cache_clear()
        self.refresh()

    def on_mouse_scroll_up(self) -> None:
        self.scroll(-WHEEL)
        self.redraw()

    def on_mouse_scroll_down(self) -> None:
        self.scroll(WHEEL)
        self.redraw()

    def on_mouse_down(self, event: events.MouseDown) -> None:
        at = event.get_content_offset(self)
        if at is None:
            return
        if at.x < self.columns:
            self.click_at(at.x, self.top + at.y, event.time)
        elif self.last_top:
            self.capture_mouse()
            self.on_mouse_move(event)

    def on_mouse_move(self, event: events.MouseEvent) -> None:
        if self.app.mouse_captured is self:
            y = event.get_content_offset_capture(self).y
            self.scroll(round(y / self.page * self.last_top) - self.top)
            self.redraw()

    def on_mouse_up(self) -> None:
        self.release_mouse()

    def click_at(self, x: int, y: int, at: float) -> None:
        """A click on a line, or on the space below the last."""

    def type_key(self, key: str, at: float) -> None:
        """Post a click as a key press, so that the rules for keys apply to it."""
        event = events.Key(key, None)
        event.time = at
        self.app.post_message(event)
