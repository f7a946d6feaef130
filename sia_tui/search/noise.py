"""Estimates measurement noise, in a way that is robust to outliers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import NormalDist, fmean, median

WINDOW = 36  # differences remembered: enough for an estimate within about 15%
SETTLED = 6  # differences needed before the estimate is used to stop early
OUTLIER = 4.0  # times the median difference: 1 in 140 of normal noise is as large
CARRIED = 14  # differences that are carried over to another value, where they may be wrong
REACH = 1.5  # an estimate is valid for values within this factor of where it was made


@dataclass(frozen=True)
class Noise:
    """Recent differences between repeated measurements, all taken near the value `home`."""

    home: float = 0.0
    differences: tuple[float, ...] = ()

    @cached_property
    def sd(self) -> float:
        return spread(self.differences)

    @property
    def settled(self) -> bool:
        return len(self.differences) >= SETTLED

    @property
    def equal_repeats(self) -> int:
        """How often a version has given the same value again, if none has ever given another."""
        return 0 if self.sd else len(self.differences)

    def at(self, value: float, repeats: Sequence[float] = ()) -> "Noise":
        """The estimate near `value`, with some `repeats` that were measured there.

        The spread of a timing grows and shrinks with it, and that of a score may not. The repeats
        tell which this is. Without any, it is taken for a timing.
        """
        if not self.sd:
            return Noise(value, self.differences).learn(repeats)
        if abs(value - self.home) <= (REACH - 1) * min(abs(value), abs(self.home)):
            return self.learn(repeats)
        scale = value / self.home if value * self.home > 0 else 1
        if seen := spread(differences(repeats)) / self.sd:
            scale = min(1, scale, key=lambda guess: abs(math.log(guess / seen)))
        elif abs(self.home) <= 4 * self.sd:  # within the noise of zero, a ratio means nothing
            scale = 1
        carried = tuple(scale * each for each in self.differences[-CARRIED:])
        return Noise(value, carried).learn(repeats)

    def learn(self, *series: Sequence[float]) -> "Noise":
        """Add repeated measurements, one series for each version."""
        new = differences(*series)
        # A long run of zero differences would hide the first sign of noise.
        old = () if any(new) and not self.sd else self.differences
        return Noise(self.home, (*old, *new)[-WINDOW:])


def differences(*series: Sequence[float]) -> list[float]:
    """Differences between consecutive measurements, so that slow drift is not counted as noise."""
    return [abs(b - a) for values in series for a, b in pairwise(values)]


def spread(differences: Sequence[float]) -> float:
    """The standard deviation of one measurement, with spikes left out."""
    # A rounded metric repeats itself so often that the median of all differences would be 0.
    moves = [difference for difference in differences if difference]
    if not moves:
        return 0.0
    limit = OUTLIER * median(moves)
    usual = [difference for difference in differences if difference <= limit]
    return math.hypot(*usual) / math.sqrt(2 * len(usual))


def centre(values: Sequence[float], sd: float) -> float:
    """A winsorised mean: values are clamped to within 2 sd of the median."""
    middle = median(values)
    return middle + fmean(clamp(value - middle, 2 * sd) for value in values)


def clamp(value: float, limit: float) -> float:
    return max(-limit, min(limit, value))


def student(p: float, freedom: int) -> float:
    """A quantile of Student's t by its Cornish-Fisher series: within 1% from 5 degrees on."""
    z = NormalDist().inv_cdf(p)
    return (
        z
        + (z**3 + z) / (4 * freedom)
        + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
        + (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / (384 * freedom**3)
    )
