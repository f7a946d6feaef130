"""One line for each experiment, newest first, beside the tree of what was built on what."""

from collections.abc import Sequence

from textual.content import Content

from sia_tui.core.display import visible
from sia_tui.core.experiment import Candidate, Experiment
from sia_tui.report.tree import NODE, UNLINKED, Tree, base_of
from sia_tui.tui.formatting import CURRENT, PART, inline_text, mark, outcome
from sia_tui.tui.panes.pane import Pane
from sia_tui.tui.view import View


class HistoryPane(Pane):
    _rows: Sequence[Candidate] = ()
    _tree = Tree((), {})
    _metric_width, _change_width = 0, 7
    _default_top = 0  # the default scroll offset: pending rows take at most half the pane

    def lay_out(self) -> None:
        account, archive = self.view.account, self.view.archive
        self._take_rows(self.view.rows)
        if self.changed("tree", (self.count, self._rows[: len(archive.open)])):
            self._tree = Tree(self._rows, archive.experiments)
        self._tree.extend_to(self.top + self.size.height)
        for row in self._rows[self.top : self.top + 100]:
            if isinstance(row, Experiment):
                self._metric_width = max(self._metric_width, len(account.score(row.metric)))
                self._change_width = max(self._change_width, len(account.step(row).change))
        if archive.best:
            pending = f", {len(archive.open)} pending" if len(archive.open) > 1 else ""
            undone = f", {len(account.undone)} undone" if account.undone else ""
            self.set_title(
                Content.styled(f"{account.kept} kept{undone}{pending}", "not bold $muted"),
                below=Content.assemble(CURRENT, f" {account.name(archive.best)} is current"),
            )
        else:
            self.set_title()

    def _take_rows(self, rows: Sequence[Candidate]) -> None:
        """Follow the newest rows, or else keep the same ones in view as others are added above."""
        selected, height = self.view.selected, self.size.height
        was_in_sight = any(row.n == selected for row in self._rows[self.top : self.top + height])
        moved = self.changed("selection", (selected, self.size))
        added, self._rows, self.count = len(rows) - len(self._rows), rows, len(rows)
        home = max(len(self.view.archive.open) - max(height // 2, 1), 0)
        if selected is None and (moved or self.top == self._default_top):
            self.top = home
        elif self.top:
            self.top += added
        self._default_top = min(home, max(len(rows) - height, 0))
        if moved or was_in_sight:
            self.top = max(self.position - self.page, min(self.top, self.position))

    def line(self, y: int) -> Content:
        row, account, archive = self._rows[y], self.view.account, self.view.archive
        status, style = self._status(row)
        metric = difference = failed = ""
        if isinstance(row, Experiment):
            metric, difference = account.score(row.metric), account.step(row).change
            failed = f"`{row.failed_check}` failed: " if row.failed_check else ""
        branches, displayed = self._tree.line(y), self.view.displayed
        above, node, below = branches.partition(NODE)
        base = f"on #{base_of(row, archive.experiments)}: " if UNLINKED in branches else ""
        chosen, is_part = row is displayed, displayed and row.n in displayed.parents
        name = account.name(row) if account.task else str(row.n)
        widest = f"gen {archive.generations}" if account.task else str(archive.next_n - 1)
        line = Content.assemble(
            (above, "$muted"),
            (status[0] if node else "", style),
            (below, "$muted"),
            CURRENT if row is archive.best else PART if is_part else " ",
            (name.rjust(len(widest)), "reverse" if chosen else "$muted"),
            (f" {status:<11} ", style),
            (f"{metric:>{self._metric_width}} ", "" if row.n in account.line else "$muted"),
            (f"{difference:>{self._change_width}} ", style),
            inline_text(base + failed + row.hypothesis),
        ).truncate(self.columns, ellipsis=True, pad=True)
        return line.stylize_before("bold on $selection") if chosen else line

    def _status(self, row: Candidate) -> tuple[str, str]:
        """Its mark and label, and their style."""
        view = self.view
        if not isinstance(row, Experiment):
            if len(view.archive.open) == 1 or row is view.reviewing:
                return "… pending", "$primary"
            return ("… measuring", "$primary") if row.n in view.busy else ("… waiting", "$muted")
        (shape, style), label = mark(view.account, row), view.account.label(row)
        if label == "was held" and (into := self._tree.combined_in.get(row.n)):
            label = f"in #{into}"
        status = f"{shape} {'check' if row.failed_check else label}"
        return (f"{status} !", "$warning") if row.flag else (status, style)

    def move(self, by: int) -> None:
        self.view.step(by)

    def text(self, y: int) -> str:
        row, account = self._rows[y], self.view.account
        result = f"{account.label(row)} {row.reason}" if isinstance(row, Experiment) else "pending"
        return f"{account.name(row)} {row.hypothesis} {result} {row.author}"

    def copyable(self) -> tuple[str, str]:
        return summary(self.view)

    @property
    def position(self) -> int:
        return self.view.position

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
        lines.append(f"{outcome(view.account, displayed)} {displayed.reason}".strip())
    if displayed.commit:
        lines.append(f"commit {displayed.commit}")
    return f"the summary of #{displayed.n}", visible("\n".join(lines))
