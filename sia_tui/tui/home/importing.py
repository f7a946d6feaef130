"""The screen that offers to import another tool's task."""

from textual.binding import Binding

from sia_tui.config.schema import Config
from sia_tui.core.errors import SiaError
from sia_tui.importers import ImportedTask
from sia_tui.tui.home.base import HomeApp, Page, error_text, text_block


class ImportApp(HomeApp[bool]):
    """Answers whether to import. `task` is an error if the import needs more than it found."""

    BINDINGS = [Binding("q", "quit")]

    def __init__(self, config: Config, tool: str, task: ImportedTask | SiaError) -> None:
        super().__init__(config)
        self._tool, self._found = tool, task
        self._choices = [False] if isinstance(task, SiaError) else [True, False]

    def on_mount(self) -> None:
        labels = {True: "Import it, and write sia.yaml", False: "Set this project up by hand"}
        self.menu.set_options([text_block(labels[choice]) for choice in self._choices])
        self.menu.highlighted = 0

    def action_choose(self) -> None:
        self.exit(self._choices[self.menu.highlighted or 0])

    def page(self) -> Page:
        if isinstance(found := self._found, SiaError):
            question = f"This looks like a task for {self._tool}, but importing it needs a command."
            details = error_text(found)
        else:
            question = f"This folder holds a task for {found.tool}. Import it?"
            details = text_block(found.summary())
        keys = [("Enter", "Choose", "choose"), ("↑↓", "Move", "move(1)"), ("q", "Quit", "quit")]
        status, title = text_block("no sia.yaml", "$muted"), f"sia init --from {self._tool}"
        return Page(status, text_block(question, "bold"), title, details, keys)
