"""Textual's widgets, as all of our screens use them."""

from rich.segment import Segment
from textual import events
from textual.content import Content
from textual.strip import Strip
from textual.style import Style
from textual.widgets import Input, OptionList, Static

from sia_tui.core.display import one_line, visible


class Text(Static):
    def on_mount(self) -> None:
        self.auto_links = False  # what can be clicked keeps its own colours

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self.refresh()  # the content names colours of the theme

    def show(self, content: Content) -> None:
        before = self.content if isinstance(self.content, Content) else Content()
        if not content.is_same(before):  # a layout of the screen is slow
            same_height = content.plain.count("\n") == before.plain.count("\n")
            self.update(content, layout=self.styles.text_wrap == "wrap" or not same_height)


def clickable(content: Content, action: str) -> Content:
    return content.stylize(Style.from_meta({"@click": f"app.{action}"}))


class Field(Input):
    def __init__(self, placeholder: str = "") -> None:
        super().__init__(placeholder=placeholder, compact=True, select_on_focus=False)
        self.cursor_blink = False

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Leave the keys that scroll to the list or the text beside it."""
        return not action.startswith(("scroll_", "page_"))

    def on_paste(self, event: events.Paste) -> None:
        event.prevent_default().stop()
        self.replace(one_line(visible(event.text), 4000), *self.selection)


class Menu(OptionList, can_focus=False):
    """A list whose highlighted row has a pointer, so that it can be told without colour."""

    def render_line(self, y: int) -> Strip:
        line = super().render_line(y)
        style = next((segment.style for segment in line), None)
        if style and style.meta.get("option", -1) == self.highlighted:
            return Strip([Segment("►", style), *line.crop(1)])
        return line
