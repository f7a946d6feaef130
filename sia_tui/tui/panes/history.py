"""One line for each experiment, newest first."""

from collections.abc import Sequence

from textual.content import Content

from sia_tui.core.display import visible
from sia_tui.core.experiment import Candidate, Experiment
from sia_tui.tui.panes.pane import Pane
from sia_tui.tui.view import View
from sia_tui.tui.words import CURRENT, MARKS, figure, name, outcome, phrase, versus_parent


class History(Pane):
    _rows: Sequence[Candidate] = ()
    _lineage: frozenset[int] = frozenset()
    _traced: Experiment | None = None
    _revealed: object = None
    _metric_width, _change_width = 0, 7
    _home = 0  # the default scroll offset: pending rows take at most half the pane

    def lay_out(self) -> int:
        state, before = self.view.state, len(self._rows)
        in_sight = self._rows[self.top : self.top + self.size.height]
        self._rows = self.view.rows
        if state.best is not self._traced:
            self._traced, self._lineage = state.best, frozenset(e.n for e in state.lineage())
        home = max(len(state.open) - max(self.size.height // 2, 1), 0)
        if self.top == self._home and self.view.selected is None:
            self.top = home
        elif self.top:  # keep the same rows in view as new ones are added above
            self.top += len(self._rows) - before
        self._home = min(home, max(len(self._rows) - self.size.height, 0))
        if state.best:
            pending = f", {len(state.open)} pending" if len(state.open) > 1 else ""
            self.entitle(
                Content.styled(f"{state.kept} kept{pending}", "not bold $muted"),
                below=Content.assemble(CURRENT, f" {name(state.best)} is current"),
            )
        if (self.view.selected, self.size) != self._revealed:
            self._revealed = (self.view.selected, self.size)
            self.top = home if self.view.selected is None else self.top
            self.reveal(self.position)
        elif any(row.n == self.view.selected for row in in_sight):
            self.reveal(self.position)
        for row in self._rows[self.top : self.top + 100]:
            if isinstance(row, Experiment):
                self._metric_width = max(self._metric_width, len(figure(row, row.metric)))
                self._change_width = max(self._change_width, len(versus_parent(row, state)))
        return len(self._rows)

    def line(self, y: int) -> Content:
        row, state = self._rows[y], self.view.state
        status, style, metric, difference = "… pending", "$primary", "", ""
        if len(state.open) > 1 and row is not self.view.reviewing:
            busy = row.n in self.view.busy
            status, style = ("… measuring", style) if busy else ("… waiting", "$muted")
        if isinstance(row, Experiment):
            mark, style = MARKS[row.status]
            status = f"{mark} {row.status}"
            metric, difference = figure(row, row.metric), versus_parent(row, state)
            if row.adopted and row.n not in self._lineage:
                status, style = "◌ undone", "$muted"
        chosen = row is self.view.subject
        sign = "#" if self.view.task else ""  # to tell it from the generation's number
        number = f"{sign}{row.n}".rjust(len(f"{sign}{state.next_n - 1}"))
        line = Content.assemble(
            CURRENT if row is state.best else " ",
            (number, "reverse" if chosen else "$muted"),
            self._generation(row),
            (f" {status:<11} ", style),
            (f"{metric:>{self._metric_width}} ", "" if row.n in self._lineage else "$muted"),
            (f"{difference:>{self._change_width}} ", style),
            phrase(row.hypothesis),
        ).truncate(self.columns, ellipsis=True, pad=True)
        return line.stylize_before("bold on $selection") if chosen else line

    def _generation(self, row: Candidate) -> str:
        if not (last := self.view.state.generations):
            return ""
        ran = isinstance(row, Experiment) and row.generation
        return f" {name(row) if ran else ''}".ljust(len(f" gen {last}"))

    def move(self, by: int) -> None:
        self.view.step(by)

    def text(self, y: int) -> str:
        row = self._rows[y]
        result = f"{row.status} {row.reason}" if isinstance(row, Experiment) else "pending"
        return f"#{row.n} {row.hypothesis} {result} {row.author}{self._generation(row)}"

    def clipping(self) -> tuple[str, str]:
        return summary(self.view)

    @property
    def position(self) -> int:
        subject = self.view.subject
        return self.view.row_of(subject.n) if subject else 0

    def go_to(self, y: int) -> None:
        self.view.select(self._rows[y].n)

    def touch(self, x: int, y: int, at: float) -> None:
        if y < self.count:
            self.go_to(y)


def summary(view: View) -> tuple[str, str]:
    subject = view.subject
    if subject is None:
        return "", ""
    lines = [f"#{subject.n} {subject.hypothesis}"]
    if isinstance(subject, Experiment):
        lines.append(f"{outcome(subject, view.state)} {subject.reason}".strip())
    if subject.commit:
        lines.append(f"commit {subject.commit}")
    return f"the summary of #{subject.n}", visible("\n".join(lines))
