"""The dialog in which the user reads and edits the model's notebook."""

from collections.abc import Callable

from textual import events
from textual.binding import Binding
from textual.content import Content
from textual.widgets import TextArea
from textual.widgets.text_area import EditResult, Location

from sia_tui.core.commands import EditNotebook
from sia_tui.core.display import visible
from sia_tui.core.notebook import Notebook, edits, to_text
from sia_tui.tui.dialogs import Dialog


class _Page(TextArea):
    BINDINGS = [Binding("enter", "new_line", show=False)]

    def replace(self, insert: str, start: Location, end: Location, **_: bool) -> EditResult:
        """As when it is typed: the cursor goes to its end."""
        if self.read_only:
            return EditResult(end, "")
        return super().replace(insert, start, end, maintain_selection_offset=False)

    def action_new_line(self) -> None:
        self.replace("\n", *self.selection)

    def on_paste(self, event: events.Paste) -> None:
        event.stop()
        event.text = visible("\n".join(event.text.splitlines()))


class NotebookDialog(Dialog):
    """Only the user's own changes are sent, as the model goes on writing meanwhile."""

    BINDINGS = [
        Binding("ctrl+s", "save", "Save", priority=True),
        Binding("escape", "leave", "Close"),
    ]

    def __init__(self, notebook: Notebook, send: Callable[[EditNotebook], object] | None) -> None:
        """With no `send`, it can only be read."""
        self._notebook, self._send = notebook, send
        self._warned_of: str | None = None  # the unsaved text
        self.area = _Page(
            to_text(notebook), read_only=not send, compact=True, highlight_cursor_line=False
        )
        self.area.cursor_blink = False
        super().__init__("The model's notebook, one entry to a line", self.area)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "save" or self._send is not None

    def on_text_area_changed(self) -> None:
        self.box.border_subtitle = None

    def action_save(self) -> None:
        try:
            added, removed = edits(self._notebook, self.area.text)
        except ValueError as problem:
            self.box.border_subtitle = Content(f"not saved: {problem}")
            return
        if self._send and (added or removed):
            self._send(EditNotebook(added, removed))
        self.dismiss()

    def action_leave(self) -> None:
        if self.area.text in (to_text(self._notebook), self._warned_of):
            self.dismiss()
        else:
            self._warned_of = self.area.text
            self.box.border_subtitle = "not saved: ^s saves, and esc again drops your changes"
