"""One line for each experiment, newest first, beside the tree of what was built on what."""

from collections.abc import Sequence

from textual.content import Content

from sia_tui.core.display import visible
from sia_tui.core.experiment import Candidate, Experiment, Status
from sia_tui.tui.formatting import (
    CURRENT,
    PART,
    format_score,
    inline_text,
    mark,
    name,
    outcome,
    versus_parent,
)
from sia_tui.tui.panes.pane import Pane
from sia_tui.tui.tree import NODE, UNLINKED, Tree, base_of
from sia_tui.tui.view import View


class HistoryPane(Pane):
    _rows: Sequence[Candidate] = ()
    _tree = Tree((), {})
    _tree_for: object = None
    _lineage: frozenset[int] = frozenset()
    _traced: Experiment | None = None
    _revealed: object = None
    _metric_width, _change_width = 0, 7
    _default_top = 0  # the default scroll offset: pending rows take at most half the pane

    def lay_out(self) -> None:
        archive, before = self.view.archive, len(self._rows)
        in_sight = self._rows[self.top : self.top + self.size.height]
        self._rows = self.view.rows
        self.count = len(self._rows)
        if (key := (self.count, self._rows[: len(archive.open)])) != self._tree_for:
            self._tree_for, self._tree = key, Tree(self._rows, archive.experiments)
        if archive.best is not self._traced:
            self._traced, self._lineage = archive.best, frozenset(e.n for e in archive.lineage())
        home = max(len(archive.open) - max(self.size.height // 2, 1), 0)
        if self.top == self._default_top and self.view.selected is None:
            self.top = home
        elif self.top:  # keep the same rows in view as new ones are added above
            self.top += len(self._rows) - before
        self._default_top = min(home, max(len(self._rows) - self.size.height, 0))
        if archive.best:
            pending = f", {len(archive.open)} pending" if len(archive.open) > 1 else ""
            self.set_title(
                Content.styled(f"{archive.kept} kept{pending}", "not bold $muted"),
                below=Content.assemble(CURRENT, f" {name(archive.best)} is current"),
            )
        else:
            self.set_title()
        if (self.view.selected, self.size) != self._revealed:
            self._revealed = (self.view.selected, self.size)
            self.top = home if self.view.selected is None else self.top
            self._reveal()
        elif any(row.n == self.view.selected for row in in_sight):
            self._reveal()
        self._tree.extend_to(self.top + self.size.height)
        for row in self._rows[self.top : self.top + 100]:
            if isinstance(row, Experiment):
                self._metric_width = max(self._metric_width, len(format_score(row, row.metric)))
                self._change_width = max(self._change_width, len(versus_parent(row, archive)))

    def _reveal(self) -> None:
        self.top = max(self.position - self.page, min(self.top, self.position))

    def line(self, y: int) -> Content:
        row, archive = self._rows[y], self.view.archive
        status, style, metric, difference = "… pending", "$primary", "", ""
        if len(archive.open) > 1 and row is not self.view.reviewing:
            busy = row.n in self.view.busy
            status, style = ("… measuring", style) if busy else ("… waiting", "$muted")
        if isinstance(row, Experiment):
            shape, style = mark(row)
            status = f"{shape} {'check' if row.failed_check else row.status}"
            metric, difference = format_score(row, row.metric), versus_parent(row, archive)
            if row.status is Status.HELD and row.n not in archive.held:
                into = self._tree.combined_in.get(row.n)
                status, style = f"{shape} {f'in #{into}' if into else 'was held'}", "$muted"
            if row.flag:
                status, style = f"{status} !", "$warning"
            if row.adopted and row.n not in self._lineage:
                status, style = "◌ undone", "$muted"
        check = row.failed_check if isinstance(row, Experiment) else ""
        failed = f"`{check}` failed: " if check else ""
        branches, displayed = self._tree.line(y), self.view.displayed
        above, node, below = branches.partition(NODE)
        base = f"on #{base_of(row, archive.experiments)}: " if UNLINKED in branches else ""
        chosen, is_part = row is displayed, displayed and row.n in displayed.parents
        sign = "#" if self.view.task else ""  # to tell it from the generation's number
        number = f"{sign}{row.n}".rjust(len(f"{sign}{archive.next_n - 1}"))
        line = Content.assemble(
            (above, "$muted"),
            (status[0] if node else "", style),
            (below, "$muted"),
            CURRENT if row is archive.best else PART if is_part else " ",
            (number, "reverse" if chosen else "$muted"),
            self._generation(row),
            (f" {status:<11} ", style),
            (f"{metric:>{self._metric_width}} ", "" if row.n in self._lineage else "$muted"),
            (f"{difference:>{self._change_width}} ", style),
            inline_text(base + failed + row.hypothesis),
        ).truncate(self.columns, ellipsis=True, pad=True)
        return line.stylize_before("bold on $selection") if chosen else line

    def _generation(self, row: Candidate) -> str:
        if not (last := self.view.archive.generations):
            return ""
        ran = isinstance(row, Experiment) and row.generation
        return f" {name(row) if ran else ''}".ljust(len(f" gen {last}"))

    def move(self, by: int) -> None:
        self.view.step(by)

    def text(self, y: int) -> str:
        row = self._rows[y]
        result = f"{row.label} {row.reason}" if isinstance(row, Experiment) else "pending"
        return f"#{row.n} {row.hypothesis} {result} {row.author}{self._generation(row)}"

    def copyable(self) -> tuple[str, str]:
        return summary(self.view)

    @property
    def position(self) -> int:
        displayed = self.view.displayed
        return self.view.row_of(displayed.n) if displayed else 0

    def go_to(self, y: int) -> None:
        self.view.select(self._rows[y].n)

    def click_at(self, x: int, y: int) -> None:
        if y < self.count:
            self.go_to(y)


def summary(view: View) -> tuple[str, str]:
    displayed = view.displayed
    if displayed is None:
        return "", ""
    lines = [f"#{displayed.n} {displayed.hypothesis}"]
    if isinstance(displayed, Experiment):
        lines.append(f"{outcome(displayed, view.archive)} {displayed.reason}".strip())
    if displayed.commit:
        lines.append(f"commit {displayed.commit}")
    return f"the summary of #{displayed.n}", visible("\n".join(lines))
