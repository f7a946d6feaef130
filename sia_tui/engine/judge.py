"""Decides whether a candidate is better than the current version, or only lucky."""

import math
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from statistics import mean, median, stdev

from sia_tui.config.schema import JudgeSettings
from sia_tui.core.display import change, number
from sia_tui.core.experiment import Direction, Interval
from sia_tui.engine.noise import Noise, centre, clamp, differences, spread, student

Sample = Callable[[], Awaitable[float]]  # one fresh measurement of one version

BASELINE_REPEATS = 3
MIN_PAIRS, MAX_PAIRS = 3, 8
FINAL_PAIRS = 6
CONFIDENCE = 0.995  # at each look; there are several, but few useless changes get that far
SETTLED = 10  # differences, before the estimate of the noise is relied on to screen
STALE = 8  # candidates, before the current version is measured again in any case

# In standard deviations. benchmarks/judge.py shows what a change to any of them does.
PROMISING = 0.75  # a first measurement this much better earns more
HOPELESS = 1.0  # a mean gain under this earns no more
SURPRISING = 2.0  # a measurement this far off suggests that the machine has changed
CAP = 2.0  # the most that one pair can count, for or against
DETECTABLE = 3.0


@dataclass(frozen=True)
class Ruling:
    keep: bool
    metric: float  # the candidate's value, to record
    reason: str


class Judge:
    """Screens with one measurement, then confirms with fresh pairs. See docs/judge.md."""

    def __init__(
        self, direction: Direction, settings: JudgeSettings, memory: Sequence[float] = ()
    ) -> None:
        self._gain = direction.gain
        self._repeats = settings.repeats
        self._min_gain = settings.min_gain.over
        reference, level, age, home, *learnt = memory or (0, 0, STALE, 0)
        self._reference = reference  # the current version's recorded metric
        self._level = level  # what it measures lately, as the machine drifts
        self._age = age  # candidates since it was last measured
        self._noise = Noise(home, tuple(learnt))

    @property
    def memory(self) -> tuple[float, ...]:
        """All that has been learnt; a judge that is built from it rules the same."""
        noise = self._noise
        if not noise.differences:
            return ()
        return (self._reference, self._level, self._age, noise.home, *noise.differences)

    def noise(self, at: float) -> float:
        """The standard deviation of one measurement near this value."""
        return self._noise.at(at).sd

    def detectable(self, at: float) -> float:
        """The smallest gain that is kept nine times in ten."""
        sd, least = self.noise(at), self._min_gain(at)
        if self._repeats == "auto":
            return max(DETECTABLE * sd, least + 1.5 * sd)
        return least + 1.28 * sd * math.sqrt(2 / self._repeats)

    async def establish(self, sample: Sample) -> float:
        """The value of a version that is adopted whatever it scores."""
        count = BASELINE_REPEATS if self._repeats == "auto" else self._repeats
        return self._adopt([await sample() for _ in range(count)])

    async def compare(self, candidate: Sample, current: Sample, reference: float) -> Ruling:
        """Rule on a candidate; `reference` is the current version's recorded metric."""
        if self._repeats != "auto":
            values = [await candidate() for _ in range(self._repeats)]
            ruling = self._plain(mean(values), reference)
            if ruling.keep:
                self._adopt(values)
            return ruling
        if reference != self._reference or not self._noise.differences:  # a rollback, say
            self._reference, self._level, self._age = reference, reference, STALE
            self._noise = self._noise.at(reference)
        if not self._noise.differences:
            self._level = centre([await current() for _ in range(BASELINE_REPEATS)], 0)
        first = await candidate()
        if self._noise.sd:
            return await self._screen(first, current) or await self._confirm(
                first, candidate, current
            )
        ruling = self._plain(first, reference)
        if not ruling.keep:
            return ruling
        again = await candidate()
        if again == first:
            self._adopt([first, again])
            return ruling
        # The zeros on record would drown the first sign of noise.
        self._noise = Noise(reference).learn([first, again])
        return await self._confirm(first, candidate, current)

    async def verify(self, start: Sample, best: Sample) -> Interval:
        """Measure both afresh: the recorded values were chosen for being good, and may be old."""
        pairs = [await _pair(best, start, n) for n in range(FINAL_PAIRS)]
        gains = [self._gain(*pair) for pair in pairs]
        gain = mean(gains)
        margin = student(0.975, FINAL_PAIRS - 1) * stdev(gains) / math.sqrt(FINAL_PAIRS)
        new, old = map(mean, zip(*pairs, strict=True))
        return Interval(old, new, gain - margin, gain + margin, FINAL_PAIRS)

    async def _screen(self, first: float, current: Sample) -> Ruling | None:
        """Discard on one measurement, unless it is promising."""
        self._age += 1
        settled = len(self._noise.differences) >= SETTLED
        # A bad result may be the machine's fault, which only the current version can show.
        surprising = self._gain(first, self._level) < -SURPRISING * self._noise.sd
        if not self._promising(first) and (surprising or self._age >= STALE or not settled):
            value = await current()
            if not settled or self._age >= STALE:
                self._noise = self._noise.learn([self._level, value])
            self._follow([value])
        if self._promising(first):
            return None
        return self._discard(first, self._level, self._noise.sd)

    def _promising(self, value: float) -> bool:
        sd = self._noise.sd
        bar = PROMISING * sd if len(self._noise.differences) >= SETTLED else 0
        return self._gain(value, self._level) > max(bar, self._min_gain(self._level) - 2 * sd)

    async def _confirm(self, first: float, candidate: Sample, current: Sample) -> Ruling:
        """Measure pairs until the gain is proven or hopeless.

        `first` got here by being good, so it may argue for going on, but never for a keep.
        """
        news: list[float] = []
        olds: list[float] = []
        for n in range(1, MAX_PAIRS + 1):
            new, old = await _pair(candidate, current, n)
            news.append(new)
            olds.append(old)
            noise = self._noise.learn(news, olds)
            # The machine, or the candidate, may be noisier now than anything on record.
            sd = max(noise.sd, spread(differences(news, olds)) if n >= MIN_PAIRS else 0)
            gains = list(map(self._gain, news, olds))
            proven = n >= MIN_PAIRS and _proven(gains, sd, len(noise.differences))
            if proven or self._hopeless([first, *news], olds):
                break
        new, old = centre(news, sd), centre(olds, sd)
        self._noise = self._noise.learn(olds)
        self._follow(olds)
        if proven and self._enough(new, old):
            new = self._adopt(news)
            return Ruling(True, new, f"{change(new, old)}, confirmed in {n} pairs, {_of(sd, old)}")
        if self._noise.covers(new):
            self._noise = self._noise.learn(news)
        return self._discard(new, old, sd, pairs=n)

    def _hopeless(self, news: Sequence[float], olds: Sequence[float]) -> bool:
        sd = self._noise.sd
        bar = HOPELESS * sd if len(self._noise.differences) >= SETTLED else 0
        return self._gain(median(news), median(olds)) <= bar * min(1, len(olds) / 2)

    def _follow(self, values: Sequence[float]) -> None:
        """Move the level towards new measurements of the current version."""
        sd = self._noise.sd
        shift = centre(values, sd) - self._level
        jumped = abs(shift) > SURPRISING * sd
        self._level += shift if jumped else shift * len(values) / (len(values) + 2)
        self._age = 0

    def _adopt(self, values: Sequence[float]) -> float:
        noise = self._noise.at(median(values))
        if not noise.sd and len(set(values)) > 1:
            noise = Noise(median(values))
        self._noise = noise.learn(values)
        value = centre(values, self._noise.sd) if self._repeats == "auto" else mean(values)
        self._reference, self._level, self._age = value, value, 0
        return value

    def _enough(self, new: float, old: float) -> bool:
        gain, least = self._gain(new, old), self._min_gain(old)
        return gain > 0 and (gain >= least or math.isclose(gain, least))

    def _plain(self, new: float, old: float) -> Ruling:
        if self._enough(new, old):
            return Ruling(True, new, f"{change(new, old)}, better than {number(old)}")
        return self._discard(new, old, 0)

    def _discard(self, new: float, old: float, sd: float, pairs: int = 0) -> Ruling:
        gain = self._gain(new, old)
        if gain == 0:
            return Ruling(False, new, f"no change from {number(old)}")
        if gain < -SURPRISING * sd:
            why = f"worse than {number(old)}"
        elif gain > 0 and not self._enough(new, old):
            why = f"under the min_gain of {_size(self._min_gain(old), old)}"
        elif abs(gain) <= sd:
            why = f"within {_of(sd, old)}"
        elif gain > 0:
            why = f"not confirmed in {pairs} pairs, {_of(sd, old)}"
        else:
            why = f"no better, {_of(sd, old)}"
        return Ruling(False, new, f"{change(new, old)}, {why}")


async def _pair(new: Sample, old: Sample, n: int) -> tuple[float, float]:
    """One measurement of each. They take turns to go first, which cancels a steady drift."""
    if n % 2:
        before = await old()
        return await new(), before
    return await new(), await old()


def _proven(gains: Sequence[float], sd: float, freedom: int) -> bool:
    """A t test in which no single pair, however wild, can decide."""
    unit = sd * math.sqrt(2)
    total = sum(clamp(gain, CAP * unit) for gain in gains)
    return total > student(CONFIDENCE, freedom) * unit * math.sqrt(len(gains))


def _of(sd: float, at: float) -> str:
    return f"noise of {_size(sd, at)}"


def _size(amount: float, at: float) -> str:
    return change(at + amount, at).removeprefix("+")
