"""A chart as a grid of characters, for the screen and for Markdown."""

import math
from itertools import pairwise

from sia_tui.report.chart import HOLDOUT, Chart, Point, Step, shape

_DOTS = ((0x01, 0x02, 0x04, 0x40), (0x08, 0x10, 0x20, 0x80))  # braille bits by column and row

Cell = tuple[int, int]


class Plot:
    """From the top: the values, a row for experiments without one, the axis and its labels."""

    def __init__(self, chart: Chart, width: int, rows: int, log: bool | None = None) -> None:
        self._chart, self.rows, self.scale = chart, rows, chart.scale(rows, log)
        self.labels = [self.scale.label(rows - 1 - y) for y in range(rows)] + ["fail"]
        self.margin = max(map(len, self.labels)) + 1
        self.columns = max(width - self.margin, 2)
        self.shown: dict[Cell, Point] = {}
        self.cells: dict[int, Cell] = {}  # of the experiments, by number
        self.band: set[Cell] = set()  # one standard deviation around the best so far
        self._line: dict[Cell, int] = {}  # its braille dots
        self._draw_best()
        for point in chart.points:
            cell = self._x(point.x), self._row(point.value)[0]
            self.shown[cell] = point
            if point.label != HOLDOUT:
                self.cells[point.experiment.n] = cell

    def character(self, cell: Cell) -> str:
        if point := self.shown.get(cell):
            return self._row(point.value)[1] or shape(point.label, point.experiment)
        return chr(0x2800 | self._line[cell]) if cell in self._line else " "

    def edge(self, y: int) -> tuple[str, str]:
        """A row's label and its piece of the axis."""
        return self.labels[y].rjust(self.margin - 1), "┤" if self.labels[y] else "│"

    def axis(self) -> tuple[str, str]:
        """The bottom rule and its labels."""
        rule, labels = ["─"] * self.columns, ""
        for tick in self._chart.ticks((self.columns - 1) / (len(str(self._chart.last)) + 4)):
            x, label = self._x(tick), str(tick)
            rule[x] = "┬"
            labels = labels.ljust(min(x - len(label) // 2, self.columns - len(label))) + label
        return "└".rjust(self.margin) + "".join(rule), " " * self.margin + labels

    def nearest(self, x: int, y: int) -> int:
        """The experiment drawn closest to a cell of the whole chart. Cells are tall: 2 to 1."""
        at = min(self.shown, key=lambda at: math.hypot(at[0] + self.margin - x, 2 * (at[1] - y)))
        return self.shown[at].experiment.n

    def __str__(self) -> str:
        """With no braille, which many fonts set wider than their other characters."""
        rows = [
            "".join([*self.edge(y), *(self.character((x, y)) for x in range(self.columns))])
            for y in range(self.rows + 1)
        ]
        risers = (dots for dots in range(256) if dots.bit_count() > 1 and not dots & sum(_DOTS[1]))
        flat = dict.fromkeys(range(0x2800, 0x2900), "─") | {0x2800 | dots: "│" for dots in risers}
        return "\n".join(line.translate(flat).rstrip() for line in (*rows, *self.axis()))

    def _x(self, x: int) -> int:
        return round(self._chart.across(x) * (self.columns - 1))

    def _y(self, value: float) -> int:
        """In braille dots from the top; there are four to a row."""
        return math.floor((self.rows - 0.5 - self.scale.row(value)) * 4)

    def _row(self, value: float | None) -> tuple[int, str]:
        """The value's row, and an arrow if the value is off the chart."""
        if value is None:
            return self.rows, ""
        y = self._y(value) // 4
        return (0, "↑") if y < 0 else (self.rows - 1, "↓") if y >= self.rows else (y, "")

    def _draw_best(self) -> None:
        chart, floor = self._chart, self.rows * 4 - 1
        # One step for each column is all that can be seen, however long the session.
        steps = {self._x(step.x): step for step in chart.best}
        steps |= {self._x(chart.end): Step(chart.end, step.value, 0) for step in chart.best[-1:]}
        for (x, (_, best, noise)), (to, then) in pairwise(steps.items()):
            y, then_y, top, bottom = (
                max(0, min(self._y(value), floor))
                for value in (best, then.value, best + noise, best - noise)
            )
            level = ((dot, y) for dot in range(2 * x, 2 * to + 1))
            riser = ((2 * to, dot) for dot in range(min(y, then_y), max(y, then_y) + 1))
            for across, down in (*level, *riser):
                cell = across // 2, down // 4
                self._line[cell] = self._line.get(cell, 0) | _DOTS[across % 2][down % 4]
            if noise:
                rows = {y // 4, *range((top + 2) // 4, (bottom + 2) // 4)}
                self.band.update((column, row) for column in range(x, to) for row in rows)
