"""Decides whether a candidate is better than the current version, or only lucky."""

import math
import sys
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
CONFIDENCE = 0.998  # per test; the test repeats, but few useless changes get that far
WEIGHT = 2  # the weight of the running level, in measurements
BENEFIT = 0.75  # benefit of the doubt: higher finds more gains, with more measurements

# In standard deviations.
DETECTABLE = 3.0  # the gain that the rule is built to find
DETECTABLE_IF_NOISY = 2.0  # the same, when the noise is over a sixth of the value
SURPRISING = 2.0  # a candidate this much worse may be the machine's fault
JUMP = 3.0  # the current version this far from its level: the machine has changed
SPIKE = 4.0  # a measurement this far from the others of its version is an outlier
CAP = 2.0  # the most that one pair can count, for or against
SMALL = 1.2  # the gain that is worth holding, which a candidate's first looks test for

# A flaky metric repeats itself for a while. These count equal repeats, with none that differed.
STEADY, PROVED_STEADY = 6, 16  # a winner is repeated until the first, and then once
SPOT_CHECK = 20  # after the second, only if this many candidates have gone by without a repeat


@dataclass(frozen=True)
class SearchEffort:
    """How many measurements go into each candidate. Gains are in standard deviations."""

    looks: int  # the most measurements before it is held, discarded or confirmed
    paired: bool  # the current version is measured after each look, and there are two at least
    odds: tuple[float, float, float]  # log odds of a SMALL gain at which to give up, hold, stop
    confirm_from: float  # a smaller gain waits for a combination
    combine_at: float  # held changes are combined once their expected gains add up to this
    stale: int  # candidates after which the current version is always measured again


THOROUGH = SearchEffort(
    looks=12, paired=True, odds=(-1.2, 0.6, 2.2), confirm_from=1.8, combine_at=5, stale=1
)
THRIFTY = SearchEffort(
    looks=2, paired=False, odds=(0.2, 0.35, 0.6), confirm_from=8, combine_at=10, stale=12
)


@dataclass(frozen=True)
class Ruling:
    keep: bool
    metric: float  # the candidate's value, to record
    reason: str
    hold: float | None = None  # if it is to be held: the gain to expect, or 0 for an exact tie
    kept_for: str = ""  # see `Experiment`
    against: float | None = None  # see `Experiment`


class SequentialTest:
    """Looks at a candidate, then drops it, holds it or confirms it. See docs/judge.md."""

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

    @property
    def level(self) -> float:
        """What the current version is expected to measure now."""
        return self._level

    def learn(self, *series: Sequence[float]) -> None:
        """Take in repeated measurements that were made elsewhere, one series for each version."""
        self._noise = self._noise.learn(*series)

    def noise(self, at: float) -> float:
        """The standard deviation of one measurement near this value."""
        return self._noise.at(at).sd

    def is_enough(self, new: float, old: float) -> bool:
        """Whether it is a gain, of `min_gain` at least."""
        gain, least = self._gain(new, old), self._min_gain(old)
        return gain > 0 and (gain >= least or math.isclose(gain, least))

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
        self,
        candidate: Sample,
        current: Sample,
        reference: float,
        effort: SearchEffort | None,
        *,
        repeat: bool = True,
    ) -> Ruling:
        """Rule on a candidate; `reference` is the current version's recorded metric.

        With no `effort` it goes straight to confirmation, and is never held for a small gain.
        """
        if self._repeats != "auto":
            self._level = reference
            values = [await candidate() for _ in range(self._repeats)]
            return self._keep_if_better(values, reference)
        if not self._noise.differences:
            await self.estimate(current)
            self._reference = reference
        elif reference != self._reference:  # a rollback, or a keep that was then refused
            self._adopt(reference, [reference])
            self._age = SPOT_CHECK
        self._age += 1
        looks: list[float] = []
        olds: list[float] = []
        if not self._noise.sd:  # no noise so far: repeat a winner, in case there is some
            looks = [await candidate()]
            for _ in range(self._repeats_for(looks[0]) if repeat else 0):
                looks.append(await candidate())
                if looks[-1] != looks[0]:
                    break
            if looks[-1] == looks[0]:
                return self._rule_on_steady(looks)
            self._noise = self._noise.learn(looks)
        elif effort:
            looks, olds = await self._look(candidate, current, effort)
            if self._gain_in_sd(looks, olds) < effort.confirm_from:
                ruling = self._hold_or_discard(looks, olds, effort)
                self._track(looks, olds)
                return ruling
            self._track(looks, olds)
        return await self._confirm(looks, candidate, current, effort)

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

    def _repeats_for(self, value: float) -> int:
        """How often to measure a winner again, to see that it has no noise."""
        known = self._noise.equal_repeats
        if not self.is_enough(value, self._level):
            return 0
        if known >= PROVED_STEADY and self._age < SPOT_CHECK:
            return 0
        return max(1, STEADY - known)

    def _rule_on_steady(self, values: Sequence[float]) -> Ruling:
        age, level = self._age, self._level
        ruling = self._keep_if_better(values, level)
        if values[0] == level:  # a tie shows steadiness as well as a repeat does
            self._noise = self._noise.learn([level, level])
        self._age = age if len(values) == 1 else 0
        return ruling

    async def _look(
        self, candidate: Sample, current: Sample, effort: SearchEffort
    ) -> tuple[list[float], list[float]]:
        """Measure a candidate until a small gain is likely or unlikely: a sequential test.

        Gives its values and the current version's. A real machine's speed wanders between one
        candidate and the next, so measuring both is better where it can be afforded.
        """
        news, (give_up, _, stop) = [await candidate()], effort.odds
        olds = [await current()] if self._age >= effort.stale else []
        while True:
            is_known = self._noise.learn(news, olds).settled
            if not is_known and self._gain_in_sd(news, olds) >= effort.confirm_from:
                return news, olds  # its confirmation will show the noise too
            is_clear = len(news) >= effort.looks or not give_up < self._log_odds(news, olds) < stop
            if is_known and is_clear and len(news) > effort.paired:  # a spike must not end a gain
                return news, olds
            if len(olds) < len(news) and (effort.paired or not is_known):
                olds.append(await current())
            else:
                news.append(await candidate())

    def _usual(self, news: Sequence[float]) -> float:
        """The mean without spikes. Of two values far apart, the better one counts."""
        middle = median_high(self._gain(new, self._level) for new in news)
        reach = SPIKE * self._noise.sd
        return fmean(v for v in news if abs(self._gain(v, self._level) - middle) <= reach)

    def _log_odds(self, news: Sequence[float], olds: Sequence[float]) -> float:
        """The log odds of a SMALL gain against no gain."""
        return SMALL * (self._gain_in_sd(news, olds) - SMALL / 2) / _variance(news, olds)

    def _gain_in_sd(self, news: Sequence[float], olds: Sequence[float]) -> float:
        sd = self._noise.learn(news, olds).sd or sys.float_info.min  # it may have turned steady
        return self._gain(self._usual(news), self._updated_level(olds)) / sd

    def _hold_or_discard(
        self, news: Sequence[float], olds: Sequence[float], effort: SearchEffort | None
    ) -> Ruling:
        new, old = self._usual(news), self._updated_level(olds)
        sd = self._noise.learn(news, olds).sd
        if not effort or self._log_odds(news, olds) <= effort.odds[1]:
            return self._discard(new, old, sd)
        # It was chosen for looking good, so expect less than it showed.
        expected = self._gain(new, old) / (1 + 0.4 * _variance(news, olds))
        why = f"not confirmed against noise of {share(sd, old)}"
        return Ruling(False, new, f"{change(new, old)}, {why}", hold=expected, against=old)

    async def _confirm(
        self, looks: list[float], candidate: Sample, current: Sample, effort: SearchEffort | None
    ) -> Ruling:
        """Measure both in turn until the gain is proven or hopeless.

        `looks` were selected for being good, so they count towards going on, never towards a keep.
        """
        news: list[float] = []
        olds: list[float] = []
        # Alternate strictly, so that a burst of load does not look like a difference.
        for values, sample in [(news, candidate), (olds, current)] * MAX_PAIRS:
            values.append(await sample())
            proven = len(news) == len(olds) >= MIN_PAIRS and self._proven(news, olds)
            either = (news, [*looks, *news])
            if proven or (len(news) > 1 and all(self._is_futile(each, olds) for each in either)):
                break
        if not proven:
            ruling = self._hold_or_discard([*looks, *news], olds, effort)
            self._track(news, olds)
            return ruling
        sd = self._sd(news, olds)
        self._track((), olds)
        new, old = centre(news, sd), centre(olds, sd)
        if not self.is_enough(new, old):
            return self._discard(new, old, sd)
        self._adopt(new, news)
        why = f"confirmed in {len(news)} pairs against noise of {share(sd, old)}"
        return Ruling(True, new, f"{change(new, old)}, {why}", against=old)

    def _is_futile(self, news: Sequence[float], olds: Sequence[float]) -> bool:
        """Whether "no gain" fits clearly better than a detectable one: a likelihood ratio test."""
        sd, level = self._noise.sd, self._updated_level(olds)
        gains = [self._gain(new, level) for new in news]
        usual = [gain for gain in gains if abs(gain - median_high(gains)) <= SPIKE * sd]
        doubt = BENEFIT * sd * _variance(usual, olds)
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
        known = self._noise.learn(news, olds).differences
        # Where outliers are common, as with two humps, many pairs reach the cap by chance.
        variance = max(1, fmean(clamp(difference / unit, CAP) ** 2 for difference in known))
        total = sum(clamp(gain / unit, CAP) for gain in gains)
        return total > student(CONFIDENCE, len(known)) * math.sqrt(len(gains) * variance)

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

    def _track(self, news: Sequence[float], olds: Sequence[float]) -> None:
        """Learn the level and the noise from the candidate's values and the current version's."""
        level = self._updated_level(olds)
        self._noise = self._noise.learn(news, [self._last, *olds] if len(olds) == 1 else olds)
        if olds:
            self._level, self._last, self._age = level, olds[-1], 0

    def _adopt(self, value: float, values: Sequence[float]) -> None:
        self._reference, self._level, self._last, self._age = value, value, values[-1], 0
        self._noise = self._noise.at(value, values)

    def _keep_if_better(self, values: Sequence[float], old: float) -> Ruling:
        """Keeps the candidate if its mean is better, with no test for noise."""
        new = mean(values)  # exact, unlike fmean: the mean of equal values must be a tie
        if not self.is_enough(new, old):
            return self._discard(new, old, 0)
        self._adopt(new, values)
        return Ruling(True, new, f"{change(new, old)}, better than {number(old)}", against=old)

    def _discard(self, new: float, old: float, sd: float) -> Ruling:
        gain = self._gain(new, old)
        if gain == 0:
            return Ruling(
                False, new, f"no change from {number(old)}", None if sd else 0, against=old
            )
        if gain < -SURPRISING * sd:
            why = f"worse than {number(old)}"
        elif gain > 0 and not self.is_enough(new, old):
            why = f"under the min_gain of {share(self._min_gain(old), old)}"
        elif abs(gain) <= sd:
            why = f"within noise of {share(sd, old)}"
        else:
            why = f"{'not confirmed' if gain > 0 else 'no gain'} against noise of {share(sd, old)}"
        return Ruling(False, new, f"{change(new, old)}, {why}", against=old)


def _variance(news: Sequence[float], olds: Sequence[float]) -> float:
    """The variance of a gain, in units of sd squared. The running level counts beside `olds`."""
    return 1 / len(news) + 1 / (len(olds) + WEIGHT)
