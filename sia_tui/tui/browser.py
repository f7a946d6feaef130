"""The trajectory browser: a generation's items, and what its agent said about each."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, ClassVar

from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.message import Message

from sia_tui.core.errors import SiaError
from sia_tui.core.experiment import Experiment
from sia_tui.tui.board import board
from sia_tui.tui.dialogs import Dialog
from sia_tui.tui.formatting import gauge, inline_text, justify, printable, spaced, wrap_slices
from sia_tui.tui.keymap import Keymap
from sia_tui.tui.line_widget import LineWidget
from sia_tui.tui.plot import HOLDOUT
from sia_tui.tui.view import View

if TYPE_CHECKING:
    from sia_tui.session.inspection import Case, Inspection

GRADES = {
    "right": ("✓", "$success"),
    "wrong": ("✗", "$error"),
    "unanswered": ("?", "$warning"),
    "not graded": ("·", "$muted"),
}


class WrappedText(LineWidget):
    """Text that is wrapped again only when the width changes, as it may be long."""

    _lines: Sequence[Content] = ()
    _rows: Sequence[tuple[Content, slice]] = ()
    _wrapped_for: int | None = None

    def show(self, lines: Sequence[Content]) -> None:
        self._lines, self._wrapped_for, self.top = lines, None, 0
        self.display = bool(lines)

    def lay_out(self) -> int:
        if self._wrapped_for != self.columns:
            self._wrapped_for = self.columns
            self._rows = [
                (x, row) for x in self._lines for row in wrap_slices(x.plain, self.columns)
            ]
        return len(self._rows)

    def line(self, y: int) -> Content:
        line, row = self._rows[y]
        return line[row]


class Domains(LineWidget):
    counts: Sequence[tuple[str, tuple[int, int]]] = ()

    def lay_out(self) -> int:
        return len(self.counts)

    def line(self, y: int) -> Content:
        domain, (right, total) = self.counts[y]
        digits = len(str(max(total for _, (_, total) in self.counts)))
        counts = Content.styled(f"{right}/{total}".rjust(2 * digits + 1), "$muted")
        room = self.columns - 2 * digits - 21
        bar = gauge(right / total, room) if room > 3 else Content()
        figures = spaced([bar, Content(f"{right / total:4.0%}"), counts], " ")
        return justify(inline_text(domain), figures, self.columns)


class Items(LineWidget):
    cases: Sequence["Case"] = ()
    chosen = 0

    def lay_out(self) -> int:
        return len(self.cases)

    def line(self, y: int) -> Content:
        case = self.cases[y]
        left = Content.assemble(
            ("►" if y == self.chosen else " ", "$accent"),
            GRADES[case.grade],
            " ",
            inline_text(case.name),
        )
        # Omit a domain that is part of the item's name.
        domain = inline_text("" if case.domain in case.name else case.domain, "$muted")
        right = Content.assemble(
            domain.truncate(self.columns // 2, ellipsis=True), " ", HOLDOUT if case.unseen else " "
        )
        line = justify(left, right, self.columns)
        return line.stylize_before("bold on $selection") if y == self.chosen else line

    def click_at(self, x: int, y: int, at: float) -> None:
        if y < self.count:
            self.chosen = y
            self.type_key("click", at)


class Browser(Dialog):
    KEYS: ClassVar = {
        "down": "Item",
        "w": "Next miss",
        "pagedown": "Scroll",
        "right": "Generation",
        "escape": "Close",
    }

    @dataclass
    class Read(Message):
        experiment: Experiment
        cases: Sequence["Case"] = ()
        domains: Sequence[tuple[str, tuple[int, int]]] = ()
        problem: str = ""

    def __init__(self, view: View, inspect: Callable[[], "Inspection"], keymap: Keymap) -> None:
        self._view, ran = view, view.generations
        self._shown = next((e for e in ran if e is view.displayed), ran[-1])
        self._inspect, self._keymap = inspect, keymap
        self._head, self._page = WrappedText("head"), WrappedText("talk")
        self._domains, self._items = Domains(), Items()
        body = Horizontal(Vertical(self._domains, self._items), self._page)
        super().__init__("Trajectories", self._head, body)

    def on_mount(self) -> None:
        self._head.show([Content.styled("Reading…", "$muted")])
        self._change_generation(0)

    async def press(self, key: str) -> None:
        action, items = self._keymap.actions.get(key, ""), self._items
        self.done = key == "escape" or action in ("trajectories", "quit")
        moves = {"up": -1, "down": 1, "top": -sys.maxsize, "bottom": sys.maxsize, "click": 0}
        if key in ("left", "right"):
            self._change_generation(1 if key == "right" else -1)
        elif key in ("pageup", "pagedown", "space"):
            self._page.scroll(self._page.page * (-1 if key == "pageup" else 1))
        elif key == "w":
            misses = [y for y, c in enumerate(items.cases) if c.grade in ("wrong", "unanswered")]
            later = [y for y in misses if y > items.chosen]
            self._choose(next(iter(later + misses), items.chosen))
        elif (by := moves.get(key, moves.get(action))) is not None:
            self._choose(items.chosen + by)

    def _change_generation(self, by: int) -> None:
        ran = self._view.generations
        if 0 <= (at := ran.index(self._shown) + by) < len(ran):
            self._shown = ran[at]
            self.run_worker(partial(self._read, self._shown), thread=True)

    def _read(self, experiment: Experiment) -> None:
        """On a thread, as there may be megabytes."""
        try:
            report = self._inspect().report(experiment)
        except SiaError as error:
            self.post_message(self.Read(experiment, problem=error.message))
        else:
            domains = list(report.domains.items())
            self.post_message(self.Read(experiment, report.cases, domains, report.problem))

    def on_browser_read(self, read: Read) -> None:
        if read.experiment is not self._shown:
            return
        items, generation = self._items, read.experiment.generation
        self.border_title = Content(f"Trajectories of generation {generation}")
        if any(case.unseen for case in read.cases):
            self.border_subtitle = Content.assemble(
                HOLDOUT, (" unseen by the Feedback agent", "$muted")
            )
        head = [inline_text(read.experiment.reason, "bold"), inline_text(read.problem, "$warning")]
        self._head.show([line for line in head if line])
        self._domains.counts, self._domains.display = read.domains, bool(read.domains)
        name = items.cases[items.chosen].name if items.cases else None  # stay on the same item
        items.cases = read.cases
        self.set_class(not read.cases, "empty")
        self._choose(next((y for y, case in enumerate(read.cases) if case.name == name), 0))
        for lines in self.query(LineWidget):
            lines.redraw()

    def _choose(self, y: int) -> None:
        items = self._items
        items.chosen = max(0, min(y, len(items.cases) - 1))
        items.reveal(items.chosen)
        self._page.show(list(_describe(items.cases[items.chosen])) if items.cases else [])


def _describe(case: "Case") -> Iterator[Content]:
    mark, style = GRADES[case.grade]
    yield spaced(
        [
            Content.styled(f"{mark} {case.grade}", f"bold {style}"),
            inline_text(f"item {case.name}" if case.question else case.name, "bold"),
            inline_text("" if case.domain in case.name else case.domain, "$muted"),
            Content.assemble(HOLDOUT, (" unseen", "$muted")) if case.unseen else Content(),
        ]
    )
    if case.answer:
        yield Content.assemble(("The agent's answer: ", "$muted"), inline_text(case.answer, "bold"))
    if diagram := board(case.position):
        yield from (Content(), *diagram)
    sections = [("question", case.question)] if case.question else []
    for title, text in [*sections, *((m.role, m.text) for m in case.messages)]:
        yield from (Content(), inline_text(title.capitalize(), "bold $primary"))
        style = "$muted" if title in ("system", "user") else ""
        yield from (Content.styled(printable(line), style) for line in text.splitlines())
    if not case.messages:
        yield from (Content(), Content.styled("No message about it was recorded.", "$muted"))
