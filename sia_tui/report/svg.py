"""A chart's layout on a page, in percent of its width and height."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from sia_tui.account.account import UNDONE
from sia_tui.core.experiment import Author, Experiment, Status
from sia_tui.report.chart import HOLDOUT, Chart, Point, Step, shape

_SCALE_ROWS = 16
_COLUMNS, _ROWS = 120, 40  # only one dot of each kind is drawn in each cell of this grid
_LABELS = 6


class Dot(NamedTuple):
    x: float
    y: float
    kind: str  # its CSS class
    sign: str  # drawn in place of a circle
    span: tuple[float, float] | None  # the y values of its confidence interval
    experiment: Experiment
    value: float | None


class Drawing:
    def __init__(self, chart: Chart) -> None:
        self.chart, self.scale = chart, chart.scale(_SCALE_ROWS)
        drawn = (p for p in chart.points if p.value is not None or _crashed(p.experiment))
        self.dots = [
            *{
                (dot.kind, dot.x * _COLUMNS // 100, dot.y * _ROWS // 100): dot
                for dot in map(self._dot, drawn)
            }.values()
        ]

    def x(self, x: int) -> float:
        return round(2 + 96 * self.chart.across(x), 2)

    def y(self, value: float) -> float:
        return self._of_row(self.scale.row(value))

    def ticks(self) -> Iterator[tuple[float, str]]:
        labels = enumerate(map(self.scale.label, range(_SCALE_ROWS)))
        return ((self._of_row(row), label) for row, label in labels if label)

    def path(self, steps: list[Step]) -> str:
        corners = {self.x(step.x): self.y(step.value) for step in steps}
        moves = (f"H{x}V{y}" if k else f"M{x} {y}" for k, (x, y) in enumerate(corners.items()))
        return f"{''.join(moves)}H{self.x(self.chart.end)}" if steps else ""

    def labels(self) -> list[Dot]:
        """The keeps with the largest gains, skipping those whose labels would overlap."""
        keeps = [dot for dot in self.dots if dot.kind in ("kept", "baseline")]
        rises = sorted(pairwise(keeps), key=lambda pair: -abs(pair[0].y - pair[1].y))
        chosen: list[Dot] = []
        for before, dot in rises:
            apart = all(abs(dot.y - other.y) > 7 for other in chosen)
            if dot.kind == "kept" and abs(before.y - dot.y) > 3 and apart:
                chosen.append(dot)
        return chosen[:_LABELS]

    def _of_row(self, row: float) -> float:
        return round(min(max(100 - (row + 1) / (_SCALE_ROWS + 1) * 100, 0), 100), 2)

    def _dot(self, point: Point) -> Dot:
        x, value, label, e = point
        if value is None:
            return Dot(self.x(x), 100, "crashed", shape(label, e), None, e, value)
        y, ends = self.y(value), label != HOLDOUT and self.chart.account.accuracy_interval(e)
        span = (self.y(ends[0]), self.y(ends[1])) if ends else None
        sign = shape(label, e) if e.author is Author.SIA else ""
        kind = "held" if e.status is Status.HELD else "discarded"
        if label in (HOLDOUT, UNDONE):
            kind, sign = label, ""
        elif e.adopted:
            is_gain = label == "kept" and self.chart.account.step(e).gain >= 0
            kind = "kept" if is_gain else "baseline"
        elif not 0 < y < 100:
            kind, sign = "beyond", "↓" if y else "↑"
        return Dot(self.x(x), y, kind, sign, span, e, value)


def _crashed(experiment: Experiment) -> bool:
    return experiment.status is Status.CRASHED
