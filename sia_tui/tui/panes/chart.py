"""The metric of every experiment, and the best so far."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from textual.content import Content

from sia_tui.core.experiment import Author, Direction, Status
from sia_tui.tui.formatting import COMBINATIONS, MARKS, fitting
from sia_tui.tui.panes.history import summary
from sia_tui.tui.panes.pane import Pane
from sia_tui.tui.plot import HOLDOUT, Plot, RowScale, extent


class ChartPane(Pane):
    _log: bool | None = None  # None chooses the scale from the values
    _values: tuple[float, float] | None = None
    _plot: Plot | None = None
    _plotted: object = None
    _about: tuple[Content, ...] = ()
    _legend: Content | None = None
    _places: Mapping[int, int] = {}  # generation numbers, by experiment

    def switch_scale(self) -> None:
        if self.view.single:
            self.view.pick("metric")
        values = extent(self.view.archive.history)
        if values and values[0] <= 0:
            self.notify("A log scale needs values above zero.")
        elif values:
            self._log = not (RowScale.suits_log(*values) if self._log is None else self._log)

    def lay_out(self) -> None:
        archive, selected = self.view.archive, self.view.selected
        key = (len(archive.history), archive.best, self.size, self._log, self.view.max_gen)
        if key != self._plotted:
            self._plotted = key
            self._replot()
        if self._plot:
            if selected is not None and self.view.task:
                selected = self._places.get(selected)
            self.lines = self._plot.lines(selected)
        else:
            why = "Too small for the chart." if self._values else "No metric yet."
            if archive.baseline and archive.baseline.metric is None and not self._values:
                why = "This task has no score."
            self.lines = [Content.styled(why, "$muted")]
        self.count = len(self.lines)
        self.set_title(*self._about, below=self._legend)

    def move(self, by: int) -> None:
        self.view.step(by)

    def copyable(self) -> tuple[str, str]:
        return summary(self.view)

    def click_at(self, x: int, y: int) -> None:
        if self._plot:
            place = self._plot.nearest(x, y)
            self.view.select(next((n for n, at in self._places.items() if at == place), place))

    def _replot(self) -> None:
        archive, rows = self.view.archive, self.size.height - 3
        self._plot, self._values = None, extent(self.view.archive.history)
        if self._values is None or archive.best is None or archive.started is None or rows < 2:
            return
        scale = RowScale.fit(*self._values, rows, self._log)
        points, span = archive.history, None
        if task := self.view.task:
            self._places = {e.n: e.generation or 0 for e in self.view.generations}
            points = [replace(e, n=self._places[e.n]) for e in self.view.generations]
            span = (1, max(self.view.max_gen, archive.generations, 2))
        self._plot = Plot(points, scale, self.columns, rows, archive.best.metric, span)
        way = "higher" if archive.started.direction is Direction.MAXIMIZE else "lower"
        title = f"{way} is better{', log scale' if scale.log else ''}"
        title = f"by generation, {title}" if task else title
        self._legend = fitting(list(self._marks()), self.columns, gap=2)
        self._about = (Content.styled(title, "not bold $muted"),)

    def _marks(self) -> Iterator[tuple[int, Content]]:
        """For the legend, each with its rank."""
        history = self.view.archive.history
        yield 0, Content.assemble(MARKS[Status.KEPT], " kept")
        if any(e.status is Status.HELD for e in history):
            yield 0, Content.assemble(MARKS[Status.HELD], " held")
        yield 1, Content.assemble(MARKS[Status.DISCARDED], " discarded")
        if any(e.author is Author.SIA for e in history):
            yield 0, Content.assemble(*COMBINATIONS.values(), " combined")
        if any(e.holdout is not None for e in history):
            yield 0, Content.assemble(HOLDOUT, " unseen" if self.view.task else " hold-out")
