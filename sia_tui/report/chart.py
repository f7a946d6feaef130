"""What a session's chart shows, and on which scale. The screen, the pages and Markdown draw it."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from statistics import median
from typing import NamedTuple

from sia_tui.account.account import UNDONE, Account
from sia_tui.core.experiment import Author, Experiment, Status

HOLDOUT = "hold-out"
# Each outcome has a shape of its own, so that it can be told without colour.
SHAPES = {
    "baseline": "■",
    "kept": "●",
    "by hand": "■",
    "re-scored": "■",
    UNDONE: "◌",
    "held": "◐",
    "was held": "◐",
    "discarded": "○",
    "crashed": "✗",
    "failed check": "✗",
    "blocked": "!",
    "rejected": "-",
    "invalid": "?",
    "void": "~",
    HOLDOUT: "◇",
}
COMBINED = {"kept": "▲", "discarded": "△"}
_SAMPLE = 500  # roughly how many values are sampled to find outliers


def shape(label: str, experiment: Experiment) -> str:
    return (experiment.author is Author.SIA and COMBINED.get(label)) or SHAPES[label]


class Point(NamedTuple):
    x: int
    value: float | None
    label: str  # the experiment's, or HOLDOUT
    experiment: Experiment


class Step(NamedTuple):
    """A level of a line, from `x` to the next step."""

    x: int
    value: float
    noise: float


class Chart:
    """By experiment number, or by generation. It is false if nothing has a score."""

    def __init__(self, account: Account) -> None:
        archive, self.account = account.archive, account
        shown = [e for e in archive.history if e.generation or not account.task]
        points = [Point(e.generation or e.n, e.metric, account.label(e), e) for e in shown]
        latest = max((point.x for point in points), default=0)
        self.first, self.last = 0, max(latest + 1, 5)
        if account.task:
            self.first, self.last = 1, max(account.settings.get("max_gen", 0), latest, 2)
        self.end = min(latest + 1, self.last)  # of the lines
        holdouts = [
            Point(x, e.holdout, HOLDOUT, e) for x, _, _, e in points if e.holdout is not None
        ]
        values = self._in_range(points)
        # A hold-out in other units would flatten the rest.
        if not (values and (account.task or _is_near(_values(holdouts), values))):
            holdouts = []
        values += _values(holdouts)
        self.extent = (min(values), max(values)) if values else None
        # Where points collide, the later one is shown.
        self.points = [*holdouts, *sorted(points, key=_prominence)]
        self.labels = {point.label for point in self.points}
        now = archive.best
        levels = [(x, e.best, e.noise) for x, _, _, e in points]
        self.best = _steps([*levels, (self.end, now.metric if now else None, 0)])
        levels = [(x, _holdout_after(e, account), 0) for x, _, _, e in points if holdouts]
        self.holdout = (
            _steps([*levels, (self.end, now.holdout if now else None, 0)]) if holdouts else []
        )

    def __bool__(self) -> bool:
        return self.extent is not None

    def scale(self, rows: int, log: bool | None = None) -> "RowScale":
        """`log` overrides the choice that the values suggest."""
        assert self.extent
        if not self.account.is_accuracy:
            return RowScale.fit(*self.extent, rows, log)
        return replace(RowScale.fit(*self.extent, rows, bool(log)), is_accuracy=True)

    def across(self, x: int) -> float:
        """From 0 at the left to 1 at the right."""
        return (x - self.first) / (self.last - self.first)

    def ticks(self, most: float) -> range:
        steps = (factor * 10**power for power in range(12) for factor in (1, 2, 5))
        step = next(step for step in steps if step * most >= self.last)
        return range(step if self.first else 0, self.last + 1, step)

    def legend(self) -> Iterator[tuple[str, str, str]]:
        """The label, shape and name of each main mark that is on the chart."""
        present = {label.removeprefix("was ") for label in self.labels}
        for label in ("kept", "held", "discarded", UNDONE):
            if label in present:
                yield label, SHAPES[label], label
        if any(point.experiment.author is Author.SIA for point in self.points):
            yield "kept", "".join(COMBINED.values()), "combined"
        if self.holdout:
            yield HOLDOUT, SHAPES[HOLDOUT], "unseen" if self.account.task else HOLDOUT

    def _in_range(self, points: list[Point]) -> list[float]:
        """The values to make room for: every version that was current, and all but far outliers."""
        values = _values(points)
        if self.account.task or not values:
            spans = (self.account.accuracy_interval(point.experiment) for point in points)
            return [*values, *(end for span in spans for end in span or ())]
        core = _values(point for point in points if point.experiment.adopted) or values
        sample = {core[0], *values[:: len(values) // _SAMPLE | 1]}
        low, high, middle = min(core), max(core), median(sample)
        reach = max((high - low) / 2, 5 * median(abs(value - middle) for value in sample))
        return [value for value in values if low - reach <= value <= high + reach]


def _holdout_after(e: Experiment, account: Account) -> float | None:
    """That of the current version once `e` was decided, where that version is known."""
    current = e if e.adopted else account.base(e)
    return current.holdout if current and current.metric == e.best else None


def _values(points: Iterable[Point]) -> list[float]:
    return [point.value for point in points if point.value is not None]


def _is_near(others: list[float], values: list[float]) -> bool:
    span, both = max(values) - min(values), [*others, *values]
    return max(both) - min(both) <= 4 * (span or abs(values[0]) / 10)


def _prominence(point: Point) -> int:
    if point.experiment.adopted:
        return 3 if point.label == UNDONE else 4
    return 2 if point.experiment.author is Author.SIA else point.experiment.status is Status.HELD


def _steps(levels: Iterable[tuple[int, float | None, float]]) -> list[Step]:
    """Decisions come in any order, but a line never runs backwards."""
    steps: list[Step] = []
    for x, value, noise in levels:
        if value is not None and not (steps and steps[-1].value == value):
            turn = steps.pop().x if steps and x <= steps[-1].x else x
            steps.append(Step(turn, value, noise))
    return steps


@dataclass(frozen=True)
class RowScale:
    """Rows of equal height, chosen so that every tick is a round number exactly on a row."""

    first: float  # the bottom row's value, in units
    unit: float
    every: int  # rows from one tick to the next; 0 in a log scale too short for powers of ten
    log: bool
    is_accuracy: bool = False

    @classmethod
    def fit(cls, low: float, high: float, rows: int, log: bool | None = None) -> "RowScale":
        decades = low > 0 and high / low >= 50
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
            roundest = (float(f"{exact:.{digits}g}") for digits in range(1, 12))
            near = (self._text(value) for value in roundest if abs(self.row(value) - row) <= 0.5)
            return "" if row % 2 else next(near, "")
        if (self.first + row) % self.every:
            return ""
        value = (self.first + row) * self.unit
        return self._text(10.0 ** min(round(value), 308) if self.log else value)

    def _text(self, value: float) -> str:
        if self.is_accuracy:
            return f"{value * 100:.11g}%" if 0 <= round(value, 9) <= 1 else ""
        for size, letter in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
            if max(size, 1e4) <= abs(value) < 1e12:
                return f"{value / size:.11g}{letter}"
        return f"{value:.11g}"
