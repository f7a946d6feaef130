"""The layout of a report's chart, in percent of its width and height."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from sia_tui.core.experiment import Direction, Experiment, Status
from sia_tui.report.source import ReportSource
from sia_tui.session.inspection import interval

_COLUMNS, _ROWS = 120, 40  # only one dot of each kind is drawn in each cell of this grid
_LABELS = 6
_MARGIN = 6  # percent, above and below


@dataclass(frozen=True)
class Dot:
    x: float
    y: float
    kind: str  # kept, held, discarded, beyond (the scale), crashed or holdout
    experiment: Experiment
    span: tuple[float, float] | None = None  # the y values of its confidence interval


class PercentScale:
    def __init__(self, values: Sequence[float], *, is_accuracy: bool) -> None:
        low, high = min(values), max(values)
        if low == high:
            low, high = low - (abs(low) / 20 or 1), high + (abs(high) / 20 or 1)
        self.low, self.high, self._is_accuracy = low, high, is_accuracy
        self.log = not is_accuracy and low > 0 and high / low > 30
        self._bottom = self._transform(low)
        self._height = self._transform(high) - self._bottom or 1

    def y(self, value: float) -> float:
        part = (self._transform(value) - self._bottom) / self._height
        return round(min(max(100 - _MARGIN - part * (100 - 2 * _MARGIN), 0), 100), 2)

    def ticks(self) -> Iterator[tuple[float, str]]:
        if self.log:
            powers = range(math.floor(math.log10(self.low)), math.floor(math.log10(self.high)) + 1)
            factors = (1, 3) if len(powers) < 5 else (1,)
            values = [f * 10.0**p for p in powers[:: len(powers) // 8 + 1] for f in factors]
        else:
            values = _round_values(self.low, self.high, 5)
        values = [value for value in values if 1 < self.y(value) < 96]
        for digits in range(4, 17):
            texts = [self._text(value, digits) for value in values]
            if len(set(texts)) == len(texts):
                break
        return zip(map(self.y, values), texts, strict=True)

    def _text(self, value: float, digits: int) -> str:
        if self._is_accuracy:
            return f"{value * 100:.{digits}g}%"
        for size, letter in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
            if 1e4 <= abs(value) < 1e12 and abs(value) >= size:
                return f"{value / size:.{digits}g}{letter}"
        return f"{value:.{digits}g}"

    def _transform(self, value: float) -> float:
        if self.log:
            return math.log10(value) if value > 0 else -math.inf
        return value / 2  # so that no difference overflows


class ChartLayout:
    """Experiments are plotted in the order of their decisions, which may differ from their `n`."""

    def __init__(self, source: ReportSource) -> None:
        history = source.archive.history
        self.generations = bool(source.task_name)
        self._shown = [e for e in history if e.generation] if self.generations else history
        self.lower = source.started.direction == Direction.MINIMIZE
        self._scores = [e.metric for e in self._shown if e.metric is not None]
        if not self._scores:
            return
        values = self._range()
        holdouts = [e.holdout for e in self._shown if e.holdout is not None]
        # A hold-out in other units would flatten the rest. Its figures are above the chart.
        self.holdout = bool(holdouts) and (self.generations or _is_near(holdouts, values))
        values += holdouts if self.holdout else []
        self.scale = PercentScale(values, is_accuracy=source.is_accuracy)
        current = source.archive.best
        self.best = self._steps([e.best for e in self._shown], current.metric if current else None)
        self.holdouts = self._steps([e.holdout if e.adopted else None for e in self._shown], None)

    def __bool__(self) -> bool:
        return bool(self._scores)

    def ticks(self) -> Iterator[tuple[float, str]]:
        last = len(self._shown) - 1
        places = range(last + 1) if last < 10 else map(round, _round_values(0, last, 6))
        for place in places:
            if 0 <= place <= last:
                yield self._x(place), f"{self._shown[place].generation or place:,}"

    def labels(self) -> list[Dot]:
        """The keeps with the largest gains, skipping those whose labels would overlap."""
        keeps = [dot for dot in self.dots if dot.kind == "kept"]
        rises = sorted(pairwise(keeps), key=lambda pair: -abs(pair[0].y - pair[1].y))
        chosen: list[Dot] = []
        for before, dot in rises:
            if abs(before.y - dot.y) > 3 and all(abs(dot.y - other.y) > 7 for other in chosen):
                chosen.append(dot)
        return chosen[:_LABELS]

    def text(self, width: int = 64, height: int = 14) -> str:
        """The same chart in characters."""
        grid = [[" "] * width for _ in range(height)]
        marks = [(x, y, "─") for x, y in _sample_steps(self.best, width)]
        signs = {"discarded": "·", "beyond": "·", "held": "○", "holdout": "◇", "kept": "●"}
        marks += [(d.x, d.y, sign) for k, sign in signs.items() for d in self.dots if d.kind == k]
        for x, y, sign in marks:
            grid[round(y / 100 * (height - 1))][round(x / 100 * (width - 1))] = sign
        left = {round(y / 100 * (height - 1)): text for y, text in self.scale.ticks()}
        rows = [f"{left.get(k, ''):>9} │{''.join(row)}" for k, row in enumerate(grid)]
        axis = ""
        for x, text in self.ticks():
            axis = axis.ljust(round(x / 100 * (width - 1))) + text
        return "\n".join(map(str.rstrip, [*rows, f"{'└':>11}{'─' * width}", " " * 11 + axis]))

    def _range(self) -> list[float]:
        """The values that set the y range: all keeps, and discards that are not far outliers."""
        if self.generations:
            return [*self._scores, *(end for e in self._shown for end in interval(e) or ())]
        kept = [e.metric for e in self._shown if e.adopted and e.metric is not None] or self._scores
        low, high = min(kept), max(kept)
        away = sorted(max(low - score, score - high, 0) for score in self._scores)
        reach = max((high - low) / 4, away[len(away) * 3 // 4] * 2)
        return [score for score in self._scores if low - reach <= score <= high + reach]

    def _x(self, place: int) -> float:
        margin = 8 if len(self._shown) < 10 else 1.5
        return round(margin + place / max(len(self._shown) - 1, 1) * (100 - 2 * margin), 2)

    @property
    def kinds(self) -> set[str]:
        return {dot.kind for dot in self.dots}

    @cached_property
    def dots(self) -> list[Dot]:
        cells = {
            (dot.kind, int(dot.x * _COLUMNS / 100), int(dot.y * _ROWS / 100)): dot
            for place, experiment in enumerate(self._shown)
            for dot in self._dots_of(experiment, self._x(place))
        }
        # Keeps are drawn last, on top of the rest.
        return sorted(cells.values(), key=lambda d: (d.kind == "kept", d.kind == "holdout"))

    def _dots_of(self, experiment: Experiment, x: float) -> Iterator[Dot]:
        if experiment.metric is not None:
            y, ends = self.scale.y(experiment.metric), interval(experiment)
            span = (self.scale.y(ends[0]), self.scale.y(ends[1])) if ends else None
            missed = "held" if experiment.status == Status.HELD else "discarded"
            kind = "kept" if experiment.adopted else missed if 0 < y < 100 else "beyond"
            yield Dot(x, y, kind, experiment, span)
            if self.holdout and experiment.holdout is not None:
                yield Dot(x, self.scale.y(experiment.holdout), "holdout", experiment)
        elif experiment.status == Status.CRASHED:
            yield Dot(x, 100, "crashed", experiment)

    def _steps(self, values: list[float | None], last: float | None) -> list[tuple[float, float]]:
        corners: list[tuple[float, float]] = []
        level = None
        for place, value in enumerate([*values, last]):
            if value not in (None, level):
                level, y = value, self.scale.y(value or 0)
                if not corners or corners[-1][1] != y:
                    corners.append((self._x(place) if place < len(values) else 100, y))
        return corners


def _sample_steps(corners: list[tuple[float, float]], count: int) -> Iterator[tuple[float, float]]:
    for x in (100 * k / (count - 1) for k in range(count)):
        if before := [y for start, y in corners if start <= x]:
            yield x, before[-1]


def _is_near(others: list[float], values: list[float]) -> bool:
    span, both = max(values) - min(values), [*others, *values]
    return max(both) - min(both) <= 4 * (span or abs(values[0]) / 10)


def _round_values(low: float, high: float, count: int) -> list[float]:
    rough = high / count - low / count
    if not 1e-300 < rough < 1e300:
        return [low, high]
    unit = 10.0 ** math.floor(math.log10(rough))
    step = min((unit * factor for factor in (1, 2, 5, 10)), key=lambda s: abs(math.log(s / rough)))
    return [k * step for k in range(math.floor(low / step), math.ceil(high / step) + 1)]
