"""How far measurements of one version scatter, estimated so that a spike counts for little."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import NormalDist, fmean, median

WINDOW = 36  # differences remembered: enough for an estimate within about 15%
SETTLED = 6  # differences, before the estimate is relied on to give up early
OUTLIER = 4.0  # times the median difference: 1 in 140 of normal noise is as large
REACH = 1.5  # what was learnt at one value holds up to this factor away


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

    def at(self, value: float) -> "Noise":
        """What carries over to `value`: everything if it is close, else one weak guess.

        The spread of a timing shrinks with it and that of a score may not. Only new measurements
        can tell which this is, and they soon outweigh the guess.
        """
        if not self.differences:
            return Noise(value)
        if abs(value - self.home) <= (REACH - 1) * min(abs(value), abs(self.home)):
            return self
        # Across zero, or within the noise of it, a ratio means nothing.
        scalable = value * self.home > 0 and abs(self.home) > 4 * self.sd
        return Noise(value, (self.sd * math.sqrt(2) * (value / self.home if scalable else 1),))

    def learn(self, *series: Sequence[float]) -> "Noise":
        """Add repeated measurements, one series for each version."""
        new = differences(*series)
        # A long record of equal values would drown the first sign of noise.
        old = () if any(new) and not self.sd else self.differences
        return Noise(self.home, (*old, *new)[-WINDOW:])


def differences(*series: Sequence[float]) -> list[float]:
    """Between neighbours, not from the mean: slow drift is then not taken for noise."""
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
    """The mean, with values far from the median cut down."""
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
