"""Dialogs. While one is open it gets every key, and only the user closes it."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.command import CommandList, CommandPalette, Hit, Hits, Provider
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Footer, Input, Static

from sia_tui.core.display import visible
from sia_tui.core.experiment import Status
from sia_tui.tui.formatting import COMBINATIONS, CURRENT, HOLDOUT, MARKS, PART, inline_text, spaced
from sia_tui.tui.keymap import GROUPS, Keymap, binding
from sia_tui.tui.widgets import Field, Menu

_WAYS_OUT: list[BindingType] = [
    Binding("ctrl+c", "app.interrupt", priority=True),
    Binding("ctrl+q", "app.perform('quit')"),
]


class Dialog(ModalScreen[None], inherit_bindings=False):
    """A framed box over the session's screen, which goes on changing behind it."""

    AUTO_FOCUS = ""
    BINDINGS = _WAYS_OUT

    page: VerticalScroll  # in a dialog that scrolls

    def __init__(self, title: str, *parts: Widget) -> None:
        super().__init__()
        self.box = Vertical(*parts, id="box")
        self.box.border_title = Content(title)

    def compose(self) -> ComposeResult:
        yield self.box
        yield Footer(compact=True)

    def on_mount(self) -> None:
        self.set_focus(next(iter(self.query("Field, TextArea")), None))
        self.refresh_bindings()  # which fills the footer

    def on_idle(self) -> None:
        """Textual holds back all painting while it fills a footer, and then wakes only us."""
        self.app.default_screen.check_idle()

    def action_close(self) -> None:
        self.dismiss()

    def action_scroll(self, way: str) -> None:
        getattr(self.page, f"scroll_{way}")()


class Prompt(Dialog):
    """One line under the question, so that the evidence stays in view."""


class InputDialog(Prompt):
    BINDINGS = [
        Binding("enter", "send", "Send", priority=True),
        Binding("escape", "close", "Cancel"),
    ]

    def __init__(self, title: str, hint: str, accept: Callable[[str], object], form: str) -> None:
        self.field = Field(hint)
        super().__init__(title, self.field)
        self._accept, self._form = accept, form

    def on_mount(self) -> None:
        self.watch(self.field, "value", lambda: setattr(self.box, "border_subtitle", None))

    def action_send(self) -> None:
        text = self.field.value.strip()
        if re.fullmatch(self._form, text):
            self.dismiss()
            self._accept(text)
        else:
            problem = "type a whole number from 1" if text else "type something first"
            self.box.border_subtitle = problem


class Confirm(Prompt):
    BINDINGS = [("y", "accept", "Yes"), ("escape,n", "close", "Cancel")]

    def __init__(self, title: str, text: str, accept: Callable[[], object]) -> None:
        super().__init__(title, Static(text))
        self.action_accept = accept


class SearchDialog(Prompt):
    BINDINGS = [
        Binding("up", "find(-1)", "Previous"),
        Binding("down", "find(1)", "Next"),
        Binding("enter", "close", "Done", priority=True),
        Binding("escape", "cancel", "Cancel"),
    ]

    def __init__(self, title: str, find: Callable[[str, int], bool]) -> None:
        self.field = Field()
        super().__init__(title, self.field)
        self._find = find

    def on_mount(self) -> None:
        self.watch(self.field, "value", lambda: self.action_find(0), init=False)

    def action_find(self, step: int) -> None:
        self.box.border_subtitle = None if self._find(self.field.value, step) else "no match"

    def action_cancel(self) -> None:
        self._find("", 0)
        self.dismiss()


class Notes(Dialog):
    BINDINGS = [
        Binding("enter", "add", "Add", priority=True),
        Binding("up", "choose('up')"),
        Binding("down", "choose('down')", "Choose", key_display="↑↓"),
        Binding("delete", "remove('right')", "Remove", priority=True),
        Binding("backspace", "remove('left')", priority=True),
        Binding("escape", "close", "Close"),
    ]

    def __init__(self, notes: tuple[str, ...], save: Callable[[tuple[str, ...]], object]) -> None:
        self._notes, self._save = notes, save
        self.field = Field("A new note, such as: use only the standard library")
        self.menu = Menu(*(Content(" ".join(visible(note).split())) for note in notes))
        super().__init__("Notes, which are in every prompt until removed", self.field, self.menu)

    def on_mount(self) -> None:
        self.watch(self.field, "value", lambda: setattr(self.menu, "highlighted", None))

    def action_add(self) -> None:
        if (text := self.field.value.strip()) and text not in self._notes:
            self._save((*self._notes, text))
        self.dismiss()

    async def action_choose(self, direction: str) -> None:
        await self.menu.run_action(f"cursor_{direction}")

    async def action_remove(self, direction: str) -> None:
        """Remove the chosen note, or else a character."""
        if (chosen := self.menu.highlighted) is None:
            await self.field.run_action(f"delete_{direction}")
        else:
            self._notes = self._notes[:chosen] + self._notes[chosen + 1 :]
            self.menu.remove_option_at_index(chosen).highlighted = None
            self._save(self._notes)


class Help(Dialog):
    BINDINGS = [
        binding("up", "scroll('up')", "Up"),
        binding("down", "scroll('down')", "Down"),
        binding("page_up", "scroll('page_up')"),
        binding("page_down", "scroll('page_down')"),
        binding("top", "scroll('home')"),
        binding("bottom", "scroll('end')"),
        Binding("space", "scroll('page_down')"),
        Binding("escape,enter,q", "close", "Close"),
        binding("help", "close"),
    ]

    def __init__(self, keymap: Keymap) -> None:
        self.page = VerticalScroll(Static(Content("\n").join(_help(keymap))), can_focus=False)
        super().__init__("Help", self.page)


def _help(keymap: Keymap) -> Iterator[Content]:
    for title, group in GROUPS.items():
        yield Content.styled(title, "bold $primary")
        for name, action in group.items():
            yield Content("  ") + Entry(keymap.padded(name), action.label, action.help).line
        yield Content()
    yield Content.styled("Marks", "bold $primary")
    marks = [Content.assemble(MARKS[name], f" {name:<10}") for name in (*Status, "undone")]
    marks += [Content.assemble(HOLDOUT, " hold-out  "), Content.assemble(CURRENT, " current")]
    for start in range(0, len(marks), 5):
        yield Content("  ") + spaced(marks[start : start + 5], " ")
    yield Content.assemble("  ", MARKS[Status.HELD], " is not confirmed, and not in your files")
    yield Content.assemble("  ", *COMBINATIONS, " a combination, kept or discarded")
    yield Content.assemble("  ", PART, " its edits are in the experiment on show")
    yield Content("  ├ was built on the first mark down its line")


class Entry(NamedTuple):
    """A line of the help or the palette."""

    keys: str
    label: str
    help: str
    run: Callable[[], object] = lambda: None

    @property
    def line(self) -> Content:
        help = inline_text(self.help, "not bold $muted")
        return Content.assemble((self.keys, "bold $accent"), f"  {self.label:<17}", help)


class Palette(CommandPalette):
    BINDINGS = [
        *_WAYS_OUT,
        Binding("enter", "run", "Run", priority=True),
        Binding("escape", "escape", "Close"),
    ]

    def __init__(self, entries: Sequence[Entry]) -> None:
        matching = self.matching

        class Entries(Provider):
            async def search(self, query: str) -> Hits:
                for entry in matching(query):
                    yield Hit(1, entry.line, entry.run)

            def discover(self) -> Hits:
                return self.search("")

        super().__init__([Entries], placeholder="Find an action or a theme")
        self._entries = entries

    def compose(self) -> ComposeResult:
        yield from super().compose()
        yield Footer(compact=True)

    def on_mount(self) -> None:
        self._field, self._list = self.query_one(Input), self.query_one(CommandList)
        self._field.cursor_blink = False
        self.set_focus(self._field)
        self.watch(self._field, "value", lambda: setattr(self._list, "highlighted", None))

    def matching(self, query: str) -> list[Entry]:
        """Those whose label starts with the query come first, so that "reject" runs Reject."""
        query = query.strip().lower()
        found = (
            entry
            for entry in self._entries
            if all(word in f"{entry.label} {entry.help}".lower() for word in query.split())
        )
        return sorted(found, key=lambda entry: not entry.label.lower().startswith(query))

    def action_run(self) -> None:
        """Textual's own Enter takes the list on show, which can lag behind a fast typist."""
        found, chosen = self.matching(self._field.value), self._list.highlighted
        if (self._field.value or chosen is not None) and (chosen or 0) < len(found):
            self.dismiss()
            found[chosen or 0].run()
