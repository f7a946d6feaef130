"""A tunable constant, with its scale and its adaptive step size."""

import math
from dataclasses import dataclass, field
from enum import Enum

from sia_tui.propose.tuner.constants import LARGEST, Constant, is_integer

_CLOSE_ENOUGH = 0.05  # to a bound, in a parameter's units
_TRUSTED_FOR = 8  # results, for each of a bound's `failures`


class MoveResult(Enum):
    """The result of a move. The values are shown in the transcript."""

    KEPT = "was kept"
    PROMISING = "looked better"
    WORSE = "was worse"
    UNCLEAR = "made no clear difference"
    FAILED = "was refused or gave no metric"


@dataclass
class Bound:
    """Where a parameter starts to fail, in one direction. Larger positions are further out."""

    worked: float = -math.inf  # the furthest position that gave a metric
    failed: float = math.inf  # the nearest one beyond it that gave none
    failures: int = 0  # the first, and each test of the lapsed bound; the others may be chance
    age: int = 0  # results since any failure

    @property
    def has_lapsed(self) -> bool:
        return self.age >= _TRUSTED_FOR * self.failures

    def learn(self, position: float, *, worked: bool) -> None:
        if worked:
            self.worked, self.age = max(self.worked, position), self.age + 1
        elif position > self.worked > -math.inf:
            self.failures += not self.failures or (self.has_lapsed and position >= self.failed)
            self.failed, self.age = min(self.failed, position), 0
        if self.worked >= self.failed:  # the failures had another cause
            self.failed, self.failures = math.inf, 0

    def furthest(self, precision: float) -> float:
        """Halfway to the failure, until that is close. An old bound may be tested again."""
        if self.has_lapsed:
            return math.inf
        gap = self.failed - self.worked
        return self.worked + gap / 2 if gap > precision else self.worked


@dataclass(eq=False)
class Parameter:
    """Steps are measured in `unit`s of the value, or of its logarithm if `logarithmic`."""

    integer: bool
    signed: bool
    logarithmic: bool
    unit: float
    priority: float  # its weight when choosing which parameter to move
    step: float = 0.8
    last: MoveResult | None = None
    misses: int = 0  # since its last keep
    turn: int = -1  # the experiment that last moved it
    upper: Bound = field(default_factory=Bound)
    lower: Bound = field(default_factory=Bound)  # of the negated positions

    @classmethod
    def of(cls, constant: Constant, literal: str, typical: float) -> "Parameter":
        """`typical` is the size of the other constants, used as the scale of a zero."""
        value, integer = float(literal), is_integer(literal)
        logarithmic = 0 < value < 0.01  # rates and tolerances, which matter by their magnitude
        unit = abs(value) or typical / 4
        if logarithmic:
            unit = 1.4
        elif 0.9 <= value < 1:
            unit = 1 - value  # a momentum or a decay, which matters by its distance from 1
        return cls(
            integer=integer,
            signed=constant.signed,
            logarithmic=logarithmic and not integer,
            unit=max(unit, 1) if integer else unit,
            priority=1 if constant.setting else 0.5,
            step=-0.8 if value < 0 else 0.8,
        )

    def position(self, value: float) -> float:
        return (math.log(max(value, 1e-300)) if self.logarithmic else value) / self.unit

    def moved(self, value: float, step: float) -> float:
        """The value a step away, with no more digits than the step needs."""
        if self.logarithmic:
            new = value * math.exp(max(-5, min(5, step * self.unit)))
        else:
            new = value + step * self.unit
        # Most constants make no sense with the other sign, so approach zero gradually.
        if new * value <= 0 and value and (not self.signed or abs(value) > self.unit / 3):
            new = value / 4
            if self.integer and not self.signed:
                new = math.copysign(max(1, abs(new)), value)
        if not self.signed and value == 0:
            new = abs(new)
        if new == value or not abs(new) < LARGEST:
            return value
        digits = 0 if self.integer else 1 - math.floor(math.log10(abs(new - value)))
        rounded = float(f"{round(new, digits):.12g}") + 0.0
        return rounded if rounded or self.signed else value

    def spell(self, value: float) -> str:
        if self.integer:
            return str(int(value))
        text = repr(float(value))
        return text if "." in text else text.replace("e", ".0e")  # YAML reads 1e-05 as a string

    def learn_bounds(self, value: float, *, worked: bool) -> None:
        self.upper.learn(self.position(value), worked=worked)
        self.lower.learn(-self.position(value), worked=worked)

    def bounded(self, value: float, step: float) -> float:
        """The step, shortened so that it stays clear of the values that have failed."""
        here, precision = self.position(value), max(_CLOSE_ENOUGH, 1.5 * self.integer / self.unit)
        lowest, highest = -self.lower.furthest(precision), self.upper.furthest(precision)
        return max(lowest - here, min(step, highest - here))

    def learn(self, step: float, outcome: MoveResult, n: int) -> None:
        """Adapts the step and priority after a move of this parameter alone."""
        size = min(abs(step), abs(self.step))  # a failed random jump must not enlarge the step
        match outcome:
            case MoveResult.KEPT:
                self.step, self.priority = 2 * step, 1
            case MoveResult.PROMISING:  # a longer step may gain enough to be confirmed
                self.step = math.copysign(min(2 * abs(step), 4), step)
            case MoveResult.UNCLEAR:
                self.step = math.copysign(min(1.5 * abs(self.step), 4), -step)
                self.priority *= 0.4
            case MoveResult.WORSE | MoveResult.FAILED:
                self.step = math.copysign(size / 2, -step)
                self.priority *= 0.9 if outcome is MoveResult.WORSE else 0.5
        self.priority = max(self.priority, 0.02)
        self.misses = 0 if outcome is MoveResult.KEPT else self.misses + 1
        self.last, self.turn = outcome, n
