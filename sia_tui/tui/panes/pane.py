"""What the five panes share: a numbered frame, and drawing only the lines in sight."""

from typing import ClassVar

from textual.binding import BindingType
from textual.content import Content
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from sia_tui.tui.keymap import SCROLL
from sia_tui.tui.view import PANES, View
from sia_tui.tui.words import spaced


class Pane(ScrollView, can_focus=True, inherit_bindings=False):
    BINDINGS: ClassVar[list[BindingType]] = SCROLL
    FOCUS_ON_CLICK = False  # the view says which pane has the keys

    def __init__(self, view: View, name: str) -> None:
        super().__init__(id=name)
        self.view = view
        self.heading = Content(f"{PANES.index(name) + 1} {name.title()}")
        self.border_title = self.heading
        self.columns = 0

    def lay_out(self) -> int:
        """Catch up with the view, and say how many lines there are."""
        raise NotImplementedError

    def line(self, y: int) -> Content:
        raise NotImplementedError

    def entitle(self, *parts: Content) -> None:
        self.border_title = spaced([self.heading, *parts])

    def redraw(self) -> None:
        if self.display and self.size.width:
            self.columns = max(self.size.width - 1, 1)  # less the scroll bar
            self.virtual_size = Size(self.columns, self.lay_out())
            self.refresh()

    def on_resize(self) -> None:
        self.redraw()

    async def on_mouse_down(self) -> None:
        await self.run_action(f"app.pick('{self.id}')")

    def render_line(self, y: int) -> Strip:
        y += self.scroll_offset.y
        line = self.line(y) if y < self.virtual_size.height and self.columns else Content()
        line = line.truncate(self.columns, ellipsis=True)
        strip = Strip(line.render_segments(self.visual_style))
        return strip.adjust_cell_length(self.size.width, self.rich_style)
