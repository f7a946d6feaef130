"""The chart as a grid of characters. Pure, so that it is worked out only when the data changes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from textual.content import Content

from sia_tui.core.experiment import Author, Experiment, Status
from sia_tui.tui.formatting import mark

HOLDOUT = ("◇", "$accent")
_SAMPLE = 500  # roughly how many experiments are sampled to find outliers
_DOTS = ((0x01, 0x02, 0x04, 0x40), (0x08, 0x10, 0x20, 0x80))  # braille bits by column and row

Cell = tuple[int, int]


def extent(history: Sequence[Experiment]) -> tuple[float, float] | None:
    """The values to make room for: every version that was current, and all but far outliers."""
    core = [e.metric for e in history if e.adopted and e.metric is not None]
    if not core:
        return None
    values = [e.metric for e in history] + [e.holdout for e in history]
    step = len(history) // _SAMPLE | 1
    sample = {core[0], *(v for v in values[::step] if v is not None)}
    low, high, middle = min(core), max(core), median(sample)
    reach = max((high - low) / 2, 5 * median(abs(v - middle) for v in sample))
    near = [v for v in values if v is not None and low - reach <= v <= high + reach]
    return min(near), max(near)


def _prominence(experiment: Experiment) -> int:
    if experiment.adopted:
        return 3
    return 2 if experiment.author is Author.SIA else int(experiment.status is Status.HELD)


@dataclass(frozen=True)
class RowScale:
    """Rows of equal height, chosen so that every tick is a round number exactly on a row."""

    first: float  # the bottom row's value, in units
    unit: float
    every: int  # rows from one tick to the next; 0 in a log scale too short for powers of ten
    log: bool

    @staticmethod
    def suits_log(low: float, high: float) -> bool:
        return low > 0 and high / low >= 50

    @classmethod
    def fit(cls, low: float, high: float, rows: int, log: bool | None = None) -> "RowScale":
        decades = cls.suits_log(low, high)
        log = (decades if log is None else log and low > 0) and rows > 3
        if log:
            low, high = math.log10(low), math.log10(high)
        if high - low <= max(abs(high) * 1e-9, 1e-300):
            margin = abs(high) / 20 if abs(high) > 1e-290 else 1
            low, high = low - margin, high + margin
        if log and not decades:
            unit = (high - low) / (rows - 1)
            return cls(low / unit, unit, 0, log)
        power = math.floor(math.log10(high / rows - low / rows))
        steps = [m * 10.0**p for p in range(power, min(power + 3, 308)) for m in (1, 2, 2.5, 5)]
        if log:
            steps = [1, 2, 5, 10, 20, 50, 100, 200, 1000]
        widest = rows // 2 if log else min(rows // 2, 5)
        options = sorted((step / k, k) for step in steps for k in range(min(2, widest), widest + 1))
        unit, every = next(
            (o for o in options if round(high / o[0]) - round(low / o[0]) < rows), options[-1]
        )
        spare = rows - 1 - (round(high / unit) - round(low / unit))
        return cls(round(low / unit) - spare // 2, unit, every, log)

    def row(self, value: float) -> float:
        """Counted from the bottom; it may be outside the chart."""
        if self.log:
            value = math.log10(value) if value > 0 else -math.inf
        return max(-1e6, min(value / self.unit - self.first, 1e6))

    def label(self, row: int) -> str:
        if not self.every:
            exact = 10 ** min((self.first + row) * self.unit, 308)
            roundest = (f"{float(f'{exact:.{digits}g}'):.11g}" for digits in range(1, 12))
            near = (text for text in roundest if abs(self.row(float(text)) - row) <= 0.5)
            return "" if row % 2 else next(near, "")
        if (self.first + row) % self.every:
            return ""
        value = (self.first + row) * self.unit
        return f"{10 ** min(round(value), 308):g}" if self.log else f"{value:.11g}"


class Plot:
    """From the top: the values, a row for experiments without one, the axis and its labels."""

    def __init__(
        self,
        history: Sequence[Experiment],
        scale: RowScale,
        width: int,
        rows: int,
        best: float | None,
        span: tuple[int, int] | None = None,
    ) -> None:
        """`span` has the ends of the axis, where they are known beforehand."""
        self.scale, self.rows = scale, rows
        self.labels = [scale.label(rows - 1 - y) for y in range(rows)] + ["fail"]
        self.margin = max(map(len, self.labels)) + 1
        self.columns = max(width - self.margin, 2)
        self._metrics = {e.n: e.metric for e in history}
        self.first, self.last = span or (0, max(10, max(self._metrics) + 1))
        self._cells: dict[Cell, tuple[str, str]] = {}
        self.shown: dict[Cell, int] = {}  # the experiment whose mark is in a cell
        self._band: set[Cell] = set()
        self._draw_best(history, best)
        self._draw_points(history)
        self._lines = [*(self._line(y, None) for y in range(rows + 1)), *self._axis()]

    def cell(self, n: int) -> Cell:
        return self._x(n), self._row(self._metrics[n])[0]

    def lines(self, selected: int | None) -> list[Content]:
        lines = self._lines.copy()
        if selected is not None and selected in self._metrics:
            chosen = self.cell(selected)
            lines[chosen[1]] = self._line(chosen[1], chosen)
        return lines

    def nearest(self, x: int, y: int) -> int:
        """The experiment drawn closest to a cell of the whole chart. Cells are tall: 2 to 1."""
        at = min(self.shown, key=lambda at: math.hypot(at[0] + self.margin - x, 2 * (at[1] - y)))
        return self.shown[at]

    def _x(self, n: int) -> int:
        return round(min((n - self.first) / (self.last - self.first), 1) * (self.columns - 1))

    def _y(self, value: float) -> int:
        """In braille dots from the top; there are four to a row."""
        return math.floor((self.rows - 0.5 - self.scale.row(value)) * 4)

    def _draw_best(self, history: Sequence[Experiment], now: float | None) -> None:
        # One step for each column is all that can be seen, however long the session.
        steps: dict[int, tuple[float, float]] = {}
        turn, level = 0, None
        for n, best, noise in ((e.n, e.best, e.noise) for e in history):
            if best is None:
                continue
            if best != level:  # decisions come in any order, but the line never runs backwards
                turn, level = max(turn, self._x(n)), best
                steps = {x: step for x, step in steps.items() if x < turn}
            steps[max(turn, self._x(n))] = (best, noise)
        if now is not None and steps:
            steps[self._x(max(self._metrics) + 1)] = (now, 0.0)
        dots: set[Cell] = set()
        floor = self.rows * 4 - 1
        for (x, (best, noise)), (to, (then, _)) in pairwise(sorted(steps.items())):
            y, then_y, top, bottom = (
                max(0, min(self._y(v), floor)) for v in (best, then, best + noise, best - noise)
            )
            dots.update((dot, y) for dot in range(2 * x, 2 * to + 1))
            dots.update((2 * to, dot) for dot in range(min(y, then_y), max(y, then_y) + 1))
            if noise:
                rows = {y // 4, *range((top + 2) // 4, (bottom + 2) // 4)}
                self._band.update((column, row) for column in range(x, to) for row in rows)
        for x, y in dots:
            cell = (x // 2, y // 4)
            so_far = ord(self._cells[cell][0]) if cell in self._cells else 0x2800
            self._cells[cell] = (chr(so_far | _DOTS[x % 2][y % 4]), "$success")

    def _draw_points(self, history: Sequence[Experiment]) -> None:
        # Where points share a cell, the last one drawn is shown.
        for e in history:
            if e.holdout is not None:
                self._put(e.n, e.holdout, *HOLDOUT)
        for e in sorted(history, key=_prominence):
            self._put(e.n, e.metric, *mark(e))

    def _put(self, n: int, value: float | None, shape: str, style: str) -> None:
        y, arrow = self._row(value)
        cell = self._x(n), y
        self._cells[cell], self.shown[cell] = (arrow or shape, style), n

    def _row(self, value: float | None) -> tuple[int, str]:
        """The value's row, and an arrow if the value is off the chart."""
        if value is None:
            return self.rows, ""
        y = self._y(value) // 4
        return (0, "↑") if y < 0 else (self.rows - 1, "↓") if y >= self.rows else (y, "")

    def _line(self, y: int, chosen: Cell | None) -> Content:
        label = self.labels[y]
        parts = [(label.rjust(self.margin - 1), "$muted"), ("┤" if label else "│", "$frame")]
        for x in range(self.columns):
            shape, style = self._cells.get((x, y), (" ", ""))
            if (x, y) == chosen:
                style += " reverse"
            elif (x, y) in self._band:
                style += " on $chart-band"
            parts.append((shape, style))
        return Content.assemble(*parts)

    def _axis(self) -> list[Content]:
        room = len(str(self.last)) + 4
        steps = (m * 10**p for p in range(12) for m in (1, 2, 5))
        step = next(s for s in steps if s * (self.columns - 1) >= room * self.last)
        rule, labels = ["─"] * self.columns, ""
        for n in range(step if self.first else 0, self.last + 1, step):
            x, label = self._x(n), str(n)
            rule[x] = "┬"
            labels = labels.ljust(min(x - len(label) // 2, self.columns - len(label))) + label
        return [
            Content.styled("└".rjust(self.margin) + "".join(rule), "$frame"),
            Content.styled(" " * self.margin + labels, "$muted"),
        ]
