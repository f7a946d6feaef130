"""Dialogs. While one is open it gets every key, and nothing but a key closes it."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import ClassVar, NamedTuple

from textual import events
from textual.app import ComposeResult
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Input

from sia_tui.core.display import one_line, visible
from sia_tui.tui.formatting import CURRENT, MARKS, inline_text, spaced, wrapped
from sia_tui.tui.keymap import GROUPS, Keymap, shown
from sia_tui.tui.line_widget import LineWidget
from sia_tui.tui.plot import HOLDOUT


class Field(Input):
    def __init__(self, placeholder: str) -> None:
        super().__init__(placeholder=placeholder, compact=True, select_on_focus=False)
        self.cursor_blink = False

    def on_paste(self, event: events.Paste) -> None:
        event.prevent_default().stop()
        self.insert_text_at_cursor(one_line(visible(event.text), 4000))

    async def press(self, key: str) -> None:
        self.screen.set_focus(self)  # a click elsewhere has taken it
        if len(key) == 1 or key == "space":
            self.replace(" " if key == "space" else key, *self.selection)
        elif (found := self.screen.active_bindings.get(key)) and found.node is self:
            await self.run_action(found.binding.action)


class ChoiceList(LineWidget):
    """Wrapped lines, of which one can be chosen."""

    def __init__(self, draw: Callable[[], Iterable[Content]], click: str = "") -> None:
        super().__init__()
        self.chosen: int | None = None
        self._source, self._click = draw, click
        self._rows: Sequence[tuple[int, Content]] = ()
        self._revealed: int | None = None

    def choose(self, by: int) -> None:
        if count := len(list(self._source())):
            start = self.chosen if self.chosen is not None else -1 if by > 0 else 0
            self.chosen = (start + by) % count

    def lay_out(self) -> int:
        self._rows = [
            (i, Content("  ") + row if k else row)
            for i, item in enumerate(self._source())
            for k, row in enumerate(wrapped(item, max(self.columns - 2, 18)))
        ]
        if self.chosen != self._revealed and self.size:
            self._revealed = self.chosen
            for y in reversed([y for y, (i, _) in enumerate(self._rows) if i == self.chosen]):
                self.reveal(y)
        return len(self._rows)

    def line(self, y: int) -> Content:
        item, row = self._rows[y]
        if item != self.chosen:
            return row
        return row.truncate(self.columns, pad=True).stylize_before("bold on $selection")

    def click_at(self, x: int, y: int, at: float) -> None:
        if self._click and y < self.count:
            self.chosen = self._rows[y][0]
            self.type_key(self._click, at)


class Dialog(Widget):
    KEYS: ClassVar[dict[str, str]] = {}  # for the footer

    def __init__(self, title: str, *parts: Widget) -> None:
        super().__init__()
        self.border_title = Content(title)
        self.done = False
        self._parts = parts

    def compose(self) -> ComposeResult:
        yield from self._parts

    def on_mount(self) -> None:
        self.screen.set_focus(next((part for part in self._parts if part.can_focus), None))

    async def press(self, key: str) -> None:
        raise NotImplementedError


class InputDialog(Dialog):
    """One line, under the question, so that the evidence stays in view."""

    KEYS: ClassVar = {"enter": "Send", "escape": "Cancel"}

    def __init__(self, title: str, hint: str, accept: Callable[[str], object], form: str) -> None:
        self.field = Field(hint)
        super().__init__(title, self.field)
        self._accept, self._form = accept, form

    async def press(self, key: str) -> None:
        text = self.field.value.strip()
        if key == "escape":
            self.done = True
        elif key != "enter":
            await self.field.press(key)
            self.border_subtitle = None
        elif re.fullmatch(self._form, text):
            self.done = True
            self._accept(text)
        else:
            self.border_subtitle = "type a whole number from 1" if text else "type something first"


class Confirm(Dialog):
    KEYS: ClassVar = {"y": "Yes", "escape": "Cancel"}

    def __init__(self, title: str, text: str, accept: Callable[[], object]) -> None:
        super().__init__(title, ChoiceList(lambda: [Content(text)]))
        self._accept = accept

    async def press(self, key: str) -> None:
        self.done = key in ("y", "n", "escape")
        if key == "y":
            self._accept()


class SearchDialog(Dialog):
    KEYS: ClassVar = {"down": "Next", "up": "Previous", "enter": "Done", "escape": "Cancel"}

    def __init__(self, title: str, find: Callable[[str, int], bool]) -> None:
        self.field = Field("")
        super().__init__(title, self.field)
        self._find = find

    async def press(self, key: str) -> None:
        self.done = key in ("enter", "escape")
        if not self.done:
            await self.field.press(key)
        query = "" if key == "escape" else self.field.value
        found = self._find(query, {"down": 1, "up": -1}.get(key, 0))
        self.border_subtitle = None if found else "no match"


class Notes(Dialog):
    KEYS: ClassVar = {"enter": "Add", "down": "Choose", "delete": "Remove", "escape": "Close"}

    def __init__(self, notes: tuple[str, ...], save: Callable[[tuple[str, ...]], object]) -> None:
        self._notes, self._save = notes, save
        self.field = Field("A new note, such as: use only the standard library")
        self.listing = ChoiceList(self._lines, click="click")
        super().__init__("Notes, which are in every prompt until removed", self.field, self.listing)

    async def press(self, key: str) -> None:
        notes, chosen, text = self._notes, self.listing.chosen, self.field.value.strip()
        self.done = key in ("enter", "escape")
        if key == "enter" and text and text not in notes:
            self._notes = (*notes, text)
        elif key in ("up", "down"):
            self.listing.choose(1 if key == "down" else -1)
        elif key in ("delete", "backspace") and chosen is not None:
            self._notes, self.listing.chosen = notes[:chosen] + notes[chosen + 1 :], None
        elif not self.done and key != "click":
            self.listing.chosen = None
            await self.field.press(key)
        if self._notes != notes:
            self._save(self._notes)

    def _lines(self) -> Iterator[Content]:
        for i, note in enumerate(self._notes):
            mark = "► " if i == self.listing.chosen else "· "
            yield Content.assemble((mark, "$accent"), " ".join(visible(note).split()))


class PaletteEntry(NamedTuple):
    keys: str
    label: str
    help: str
    run: Callable[[], object] | None  # None if it is not valid now


class Palette(Dialog):
    """Nothing is chosen at first, so that a stray Enter cannot approve."""

    KEYS: ClassVar = {"down": "Choose", "enter": "Run", "escape": "Close"}

    def __init__(self, entries: Sequence[PaletteEntry]) -> None:
        self._entries = self._found = entries
        self.field = Field("Find an action or a theme")
        self.listing = ChoiceList(self._lines, click="enter")
        super().__init__("Palette", self.field, self.listing)

    async def press(self, key: str) -> None:
        chosen = self.listing.chosen
        if key == "escape":
            self.done = True
        elif key in ("up", "down"):
            self.listing.choose(1 if key == "down" else -1)
        elif key != "enter":
            await self.field.press(key)
            self._filter(self.field.value.lower())
        elif chosen is not None and (run := self._found[chosen].run):
            self.done = True
            run()

    def _filter(self, query: str) -> None:
        words = query.split()
        found = [e for e in self._entries if all(w in f"{e.label} {e.help}".lower() for w in words)]
        # Rank label matches first, or "reject" could run another action.
        self._found = sorted(found, key=lambda e: not e.label.lower().startswith(query.strip()))
        self.listing.top, self.listing.chosen = 0, 0 if words and found else None
        self.border_subtitle = None if found else "no match"

    def _lines(self) -> Iterator[Content]:
        width = max(len(entry.keys) for entry in self._entries)
        for i, entry in enumerate(self._found):
            mark = Content.styled("► " if i == self.listing.chosen else "  ", "$accent")
            if entry.run:
                yield mark + _row(entry.keys.ljust(width), entry.label, entry.help)
            else:
                yield mark + _row(entry.keys.ljust(width), entry.label, "not now").stylize("$muted")


class Help(Dialog):
    KEYS: ClassVar = {"down": "Scroll", "escape": "Close"}

    def __init__(self, keymap: Keymap) -> None:
        self._keymap = keymap
        self.listing = ChoiceList(self._lines)
        super().__init__("Help", self.listing)

    async def press(self, key: str) -> None:
        action, page = self._keymap.actions.get(key, ""), self.listing.page
        self.done = key in ("escape", "enter") or action in ("help", "quit")
        moves = {"up": -1, "down": 1, "page_up": -page, "page_down": page, "space": page}
        moves |= {"top": -sys.maxsize, "bottom": sys.maxsize}
        self.listing.scroll(moves.get(key) or moves.get(action, 0))

    def _lines(self) -> Iterator[Content]:
        keys = {name: shown(keys) for name, keys in self._keymap.keys.items()}
        width = max(map(len, keys.values()))
        for title, group in GROUPS.items():
            yield Content.styled(title, "bold $primary")
            for name, action in group.items():
                yield Content("  ") + _row(keys[name].ljust(width), action.label, action.help)
            yield Content()
        yield Content.styled("Marks", "bold $primary")
        marks = [Content.assemble(m, f" {name:<10}") for name, m in MARKS.items()]
        marks += [Content.assemble(HOLDOUT, " hold-out  "), Content.assemble(CURRENT, " current")]
        for start in range(0, len(marks), 5):
            yield Content("  ") + spaced(marks[start : start + 5], " ")


def _row(keys: str, label: str, help: str) -> Content:
    return Content.assemble((keys, "bold $accent"), f"  {label:<17}", inline_text(help, "$muted"))
