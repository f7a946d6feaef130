"""Decides whether a candidate is better than the current version, or only lucky."""

import math
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from statistics import fmean, mean, median, median_high, stdev

from sia_tui.config.schema import JudgeSettings
from sia_tui.core.display import change, number, share
from sia_tui.core.experiment import Direction, Interval
from sia_tui.search.noise import Noise, centre, clamp, differences, spread, student

Sample = Callable[[], Awaitable[float]]  # one fresh measurement of one version

# benchmarks/judge.py shows what a change to any of these does.
BASELINE_REPEATS = 3
MIN_PAIRS, MAX_PAIRS, FINAL_PAIRS = 3, 12, 6
CONFIDENCE = 0.997  # per test; the test repeats, but few useless changes get that far
STALE = 6  # candidates after which the current version is always measured again
WEIGHT = 2  # the weight of the running level, in measurements
BENEFIT = 0.75  # benefit of the doubt: higher finds more gains, with more measurements

# In standard deviations.
DETECTABLE = 3.0  # the gain that the rule is built to find
DETECTABLE_IF_NOISY = 2.0  # the same, when the noise is over a sixth of the value
SURPRISING = 2.0  # a candidate this much worse may be the machine's fault
JUMP = 3.0  # the current version this far from its level: the machine has changed
SPIKE = 4.0  # a measurement this far from the others of its version is an outlier
CAP = 2.0  # the most that one pair can count, for or against


@dataclass(frozen=True)
class Ruling:
    keep: bool
    metric: float  # the candidate's value, to record
    reason: str


class SequentialTest:
    """Screens with one measurement, then confirms with fresh pairs. See docs/judge.md."""

    def __init__(
        self, direction: Direction, settings: JudgeSettings, memory: Sequence[float] = ()
    ) -> None:
        self._gain = direction.gain
        self._repeats = settings.repeats
        self._min_gain = settings.min_gain.over
        reference, level, last, age, home, *learnt = memory or (0.0,) * 5
        self._reference = reference  # the current version's recorded metric
        self._level = level  # its running estimate, which follows drift
        self._last = last  # its last measurement
        self._age = age  # candidates since then
        self._noise = Noise(home, tuple(learnt))

    @property
    def memory(self) -> tuple[float, ...]:
        """The test's state. A test built from it makes the same decisions."""
        state = (self._reference, self._level, self._last, self._age, self._noise.home)
        return state + self._noise.differences if self._noise.differences else ()

    def noise(self, at: float) -> float:
        """The standard deviation of one measurement near this value."""
        return self._noise.at(at).sd

    def detectable(self, at: float) -> float:
        """The smallest gain that is kept nine times in ten."""
        sd, least = self.noise(at), self._min_gain(at)
        if self._repeats == "auto":
            return max(DETECTABLE * sd, least + DETECTABLE / 2 * sd)
        return least + 1.28 * sd * math.sqrt(2 / self._repeats)  # 1.28: the normal 90% point

    async def estimate(self, sample: Sample) -> float:
        """Measures a baseline: a version that is adopted whatever it scores."""
        count = BASELINE_REPEATS if self._repeats == "auto" else self._repeats
        values = [await sample() for _ in range(count)]
        value = median(values) if self._repeats == "auto" else mean(values)
        self._adopt(value, values)
        return value

    async def compare(
        self, candidate: Sample, current: Sample, reference: float, *, repeat: bool = True
    ) -> Ruling:
        """Rule on a candidate; `reference` is the current version's recorded metric."""
        if self._repeats != "auto":
            values = [await candidate() for _ in range(self._repeats)]
            return self._keep_if_better(values, reference)
        if not self._noise.differences:
            await self.estimate(current)
            self._reference = reference
        elif reference != self._reference:  # a rollback, or a keep that was then refused
            self._adopt(reference, [reference])
            self._age = STALE
        first = await candidate()
        if not self._noise.sd:
            repeat = repeat and self._enough(first, self._level)  # to see that it has no noise
            values = [first, await candidate()] if repeat else [first]
            if values[-1] == first:
                return self._keep_if_better(values, self._level)
            self._noise = self._noise.learn(values)
        elif not await self._screen(first, current):
            return self._discard(first, self._level, self._noise.sd)
        return await self._confirm(first, candidate, current)

    async def verify(self, start: Sample, best: Sample) -> Interval:
        """Measures both versions again, since recorded values are biased by selection, and old."""
        news: list[float] = []
        olds: list[float] = []
        for _ in range(FINAL_PAIRS):
            olds.append(await start())
            news.append(await best())
        gains = list(map(self._gain, news, olds))
        gain = mean(gains)
        margin = student(0.975, FINAL_PAIRS - 1) * stdev(gains) / math.sqrt(FINAL_PAIRS)
        return Interval(mean(olds), mean(news), gain - margin, gain + margin, FINAL_PAIRS)

    async def _screen(self, first: float, current: Sample) -> bool:
        """Whether a first measurement is promising enough to confirm."""
        self._age += 1
        surprising = self._gain(first, self._level) < -SURPRISING * self._noise.sd
        unsure = surprising or self._age >= STALE or not self._noise.settled
        if unsure and self._is_futile([first], []):
            values = [await current()]
            self._track(values, [self._last, *values])
        return not self._is_futile([first], [])

    async def _confirm(self, first: float, candidate: Sample, current: Sample) -> Ruling:
        """Measure both in turn until the gain is proven or hopeless.

        `first` was selected for being good, so it counts towards continuing, never towards a keep.
        """
        news: list[float] = []
        olds: list[float] = []
        # Alternate strictly, so that a burst of load does not look like a difference.
        for values, sample in [(news, candidate), (olds, current)] * MAX_PAIRS:
            values.append(await sample())
            proven = len(news) == len(olds) >= MIN_PAIRS and self._proven(news, olds)
            if proven or self._is_futile([first, *news], olds):
                break
        sd = self._sd(news, olds)
        if olds:
            self._track(olds, olds)
        new = centre(news if proven else [first, *news], sd)
        old = centre(olds, sd) if proven else self._level
        if proven and self._enough(new, old):
            self._adopt(new, news)
            why = f"confirmed in {len(news)} pairs against noise of {share(sd, old)}"
            return Ruling(True, new, f"{change(new, old)}, {why}")
        self._noise = self._noise.learn(news)
        return self._discard(new, old, sd)

    def _is_futile(self, news: Sequence[float], olds: Sequence[float]) -> bool:
        """Whether "no gain" fits clearly better than a detectable one: a likelihood ratio test."""
        sd, level = self._noise.sd, self._updated_level(olds)
        gains = [self._gain(new, level) for new in news]
        usual = [gain for gain in gains if abs(gain - median_high(gains)) <= SPIKE * sd]
        doubt = BENEFIT * sd * (1 / len(usual) + 1 / (len(olds) + WEIGHT))
        # On a very noisy machine even a halved time is under 3 sd. It is worth a closer look.
        sought = (
            DETECTABLE_IF_NOISY
            if sd / 2 < self._gain(level / 2, level) < DETECTABLE * sd
            else DETECTABLE
        )
        bar = sought / 2 * sd - doubt * DETECTABLE / sought if self._noise.settled else 0
        return fmean(usual) <= max(bar, self._min_gain(level) - DETECTABLE * doubt)

    def _proven(self, news: Sequence[float], olds: Sequence[float]) -> bool:
        """A paired t test with clamped gains, so that no single outlier can decide it."""
        gains = list(map(self._gain, news, olds))
        unit = self._sd(news, olds) * math.sqrt(2)
        if not unit:
            return min(gains) > 0
        freedom = len(self._noise.learn(news, olds).differences)
        total = sum(clamp(gain / unit, CAP) for gain in gains)
        return total > student(CONFIDENCE, freedom) * math.sqrt(len(gains))

    def _sd(self, news: Sequence[float], olds: Sequence[float]) -> float:
        """The machine, or the candidate, may be noisier now than anything on record."""
        return max(self._noise.learn(news, olds).sd, spread(differences(news, olds)))

    def _updated_level(self, olds: Sequence[float]) -> float:
        """The running level, updated with new measurements of the current version."""
        if not olds:
            return self._level
        sd = self._noise.sd
        fresh = centre(olds, sd)
        if abs(fresh - self._level) > JUMP * sd:
            return fresh
        return self._level + (fresh - self._level) * len(olds) / (len(olds) + WEIGHT)

    def _track(self, olds: Sequence[float], repeats: Sequence[float]) -> None:
        self._level, self._last, self._age = self._updated_level(olds), olds[-1], 0
        self._noise = self._noise.learn(repeats)

    def _adopt(self, value: float, values: Sequence[float]) -> None:
        self._reference, self._level, self._last, self._age = value, value, values[-1], 0
        self._noise = self._noise.at(value).learn(values)

    def _enough(self, new: float, old: float) -> bool:
        gain, least = self._gain(new, old), self._min_gain(old)
        return gain > 0 and (gain >= least or math.isclose(gain, least))

    def _keep_if_better(self, values: Sequence[float], old: float) -> Ruling:
        """Keeps the candidate if its mean is better, with no test for noise."""
        new = mean(values)  # exact, unlike fmean: the mean of equal values must be a tie
        if not self._enough(new, old):
            return self._discard(new, old, 0)
        self._adopt(new, values)
        return Ruling(True, new, f"{change(new, old)}, better than {number(old)}")

    def _discard(self, new: float, old: float, sd: float) -> Ruling:
        gain = self._gain(new, old)
        if gain == 0:
            return Ruling(False, new, f"no change from {number(old)}")
        if gain < -SURPRISING * sd:
            why = f"worse than {number(old)}"
        elif gain > 0 and not self._enough(new, old):
            why = f"under the min_gain of {share(self._min_gain(old), old)}"
        elif abs(gain) <= sd:
            why = f"within noise of {share(sd, old)}"
        else:
            why = f"{'not confirmed' if gain > 0 else 'no gain'} against noise of {share(sd, old)}"
        return Ruling(False, new, f"{change(new, old)}, {why}")
