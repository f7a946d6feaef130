"""The trajectory browser: a generation's items, and what its agent said about each."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from textual.binding import Binding
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content

from sia_tui.core.errors import SiaError
from sia_tui.core.experiment import Experiment
from sia_tui.tui.board import board
from sia_tui.tui.dialogs import Dialog
from sia_tui.tui.formatting import HOLDOUT, gauge, inline_text, justify, printable, spaced
from sia_tui.tui.keymap import binding
from sia_tui.tui.view import View
from sia_tui.tui.widgets import Menu, Text

if TYPE_CHECKING:
    from sia_tui.session.inspection import Case

GRADES = {
    "right": ("✓", "$success"),
    "wrong": ("✗", "$error"),
    "unanswered": ("?", "$warning"),
    "not graded": ("·", "$muted"),
}


class Browser(Dialog):
    BINDINGS = [
        binding("up", "move(-1)", "Up"),
        binding("down", "move(1)", "Down"),
        binding("top", "move(-1_000_000)"),
        binding("bottom", "move(1_000_000)"),
        Binding("w", "next_miss", "Next miss"),
        Binding("pageup", "scroll('page_up')"),
        Binding("pagedown,space", "scroll('page_down')", "Scroll", key_display="pgup pgdn"),
        Binding("left", "generation(-1)"),
        Binding("right", "generation(1)", "Generation", key_display="←→"),
        Binding("escape,q", "close", "Close"),
        binding("trajectories", "close"),
    ]

    def __init__(self, view: View) -> None:
        self._view, ran = view, _generations(view)
        self._shown = next((e for e in ran if e is view.displayed), ran[-1])
        self._cases: Sequence[Case] = ()
        self._head, self._domains, self._talk = Text("Reading…", id="head"), Text(), Text()
        self._items, self.page = Menu(), VerticalScroll(self._talk, id="talk", can_focus=False)
        domains = VerticalScroll(self._domains, id="domains", can_focus=False)
        body = Horizontal(Vertical(domains, self._items, id="items"), self.page)
        super().__init__("Trajectories", self._head, body)

    def on_resize(self) -> None:
        self.action_generation(0)

    def action_move(self, by: int) -> None:
        self._items.highlighted = (self._items.highlighted or 0) + by

    def action_next_miss(self) -> None:
        chosen = self._items.highlighted or 0
        misses = [y for y, case in enumerate(self._cases) if case.grade in ("wrong", "unanswered")]
        self._items.highlighted = min(misses, key=lambda y: y <= chosen, default=chosen)

    def action_generation(self, by: int) -> None:
        ran = _generations(self._view)
        if 0 <= (at := ran.index(self._shown) + by) < len(ran):
            self._shown = ran[at]
            self.run_worker(self._read(self._shown), exclusive=True)

    def on_option_list_option_highlighted(self) -> None:
        if (chosen := self._items.highlighted) is not None:
            self._talk.show(Content("\n").join(_describe(self._cases[chosen])))
            self.page.scroll_home()

    async def _read(self, experiment: Experiment) -> None:
        try:  # on a thread, as there may be megabytes
            report = await asyncio.to_thread(lambda: self._view.inspection.report(experiment))
            cases, domains, problem = report.cases, report.domains, report.problem
        except SiaError as error:
            cases, domains, problem = (), {}, error.message
        self.box.border_title = f"Trajectories of generation {experiment.generation}"
        if any(case.unseen for case in cases):
            legend = Content.assemble(HOLDOUT, (" unseen by the Feedback agent", "$muted"))
            self.box.border_subtitle = legend
        head = [inline_text(experiment.reason, "bold"), inline_text(problem, "$warning")]
        self._head.show(spaced(head, "\n"))
        width = max(self.size.width * 3 // 10, 28) - 2
        self.query_one("#items").styles.width = width + 2
        self._domains.show(spaced(_accuracies(domains, width), "\n"))
        self.update_classes({"empty": not cases, "no-domains": not domains})
        chosen = self._items.highlighted
        name = None if chosen is None else self._cases[chosen].name  # stay on the same item
        self._cases = cases
        self._items.set_options(_item(case, width - 2) for case in cases)
        self._items.highlighted = next((y for y, c in enumerate(cases) if c.name == name), 0)


def _generations(view: View) -> list[Experiment]:
    return [experiment for experiment in view.archive.history if experiment.generation]


def _accuracies(domains: Mapping[str, tuple[int, int]], width: int) -> Iterator[Content]:
    digits = max((len(str(total)) for _, total in domains.values()), default=0)
    room = width - 2 * digits - 21
    for domain, (right, total) in domains.items():
        counts = Content.styled(f"{right}/{total}".rjust(2 * digits + 1), "$muted")
        bar = gauge(right / total, room) if room > 3 else Content()
        figures = spaced([bar, Content(f"{right / total:4.0%}"), counts], " ")
        yield justify(inline_text(domain), figures, width)


def _item(case: "Case", width: int) -> Content:
    left = Content.assemble(GRADES[case.grade], " ", inline_text(case.name))
    domain = _domain(case).truncate(width // 2, ellipsis=True)
    return justify(left, Content.assemble(domain, " ", HOLDOUT if case.unseen else " "), width)


def _domain(case: "Case") -> Content:
    """Nothing, if it is part of the item's name."""
    return inline_text("" if case.domain in case.name else case.domain, "$muted")


def _describe(case: "Case") -> Iterator[Content]:
    mark, style = GRADES[case.grade]
    yield spaced(
        [
            Content.styled(f"{mark} {case.grade}", f"bold {style}"),
            inline_text(f"item {case.name}" if case.question else case.name, "bold"),
            _domain(case),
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
