"""The metric of every experiment, and the best so far."""

from collections.abc import Sequence

from textual.content import Content

from sia_tui.core.experiment import Direction
from sia_tui.report import chart
from sia_tui.report.plot import Cell, Plot
from sia_tui.tui.formatting import HOLDOUT, MARKS, fitting, mark
from sia_tui.tui.panes.history import summary
from sia_tui.tui.panes.pane import Pane


class ChartPane(Pane):
    _log: bool | None = None  # None chooses the scale from the values
    _chart: chart.Chart | None = None
    _plot: Plot | None = None
    _unmarked: Sequence[Content] = ()  # the lines with nothing selected
    _about: tuple[Content, ...] = ()
    _legend: Content | None = None

    def switch_scale(self) -> None:
        if self.view.single:
            self.view.pick("metric")
        shown = chart.Chart(self.view.account)
        if shown.extent and shown.extent[0] <= 0:
            self.notify("A log scale needs values above zero.")
        elif shown:
            self._log = not (shown.scale(10).log if self._log is None else self._log)

    def lay_out(self) -> None:
        account, selected = self.view.account, self.view.selected
        if self.changed("plot", (account, self.size, self._log)):
            self._replot()
        if self._plot:
            self.lines = lines = [*self._unmarked]
            if cell := self._plot.cells.get(-1 if selected is None else selected):
                lines[cell[1]] = self._line(self._plot, cell[1], cell)
        else:
            why = "This task has no score." if account.archive.baseline else "No metric yet."
            why = "Too small for the chart." if self._chart else why
            self.lines = [Content.styled(why, "$muted")]
        self.count = len(self.lines)
        self.set_title(*self._about, below=self._legend)

    def move(self, by: int) -> None:
        self.view.step(by)

    def copyable(self) -> tuple[str, str]:
        return summary(self.view)

    def click_at(self, x: int, y: int) -> None:
        if self._plot:
            self.view.select(self._plot.nearest(x, y))

    def _replot(self) -> None:
        account, rows = self.view.account, self.size.height - 3
        self._plot, self._chart = None, chart.Chart(account)
        if not self._chart or rows < 2:
            return
        self._plot = plot = Plot(self._chart, self.columns, rows, self._log)
        self._unmarked = [
            *(self._line(plot, y, None) for y in range(rows + 1)),
            *map(Content.styled, plot.axis(), ("$frame", "$muted")),
        ]
        way = "higher" if account.direction is Direction.MAXIMIZE else "lower"
        title = f"{way} is better{', log scale' if plot.scale.log else ''}"
        title = f"by generation, {title}" if account.task else title
        self._about = (Content.styled(title, "not bold $muted"),)
        marks = [
            (
                int(label in ("discarded", "undone")),
                Content.assemble((shape, MARKS[label][1]), f" {name}"),
            )
            for label, shape, name in self._chart.legend()
        ]
        self._legend = fitting(marks, self.columns, gap=2)

    def _line(self, plot: Plot, y: int, chosen: Cell | None) -> Content:
        parts = [*zip(plot.edge(y), ("$muted", "$frame"), strict=True)]
        for cell in ((x, y) for x in range(plot.columns)):
            style = "$success"
            if point := plot.shown.get(cell):
                is_holdout = point.label == chart.HOLDOUT
                style = (HOLDOUT if is_holdout else mark(self.view.account, point.experiment))[1]
            if cell == chosen:
                style += " reverse"
            elif cell in plot.band:
                style += " on $chart-band"
            parts.append((plot.character(cell), style))
        return Content.assemble(*parts)
