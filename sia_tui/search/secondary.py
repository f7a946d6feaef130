"""Deciding by the `secondary` objectives, where the metric ties. See docs/evaluations.md."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, median

from sia_tui.config.values import Objective
from sia_tui.core.display import change, counted, number
from sia_tui.core.experiment import Direction, Experiment, lineage
from sia_tui.core.score import Score, medians
from sia_tui.search.noise import WINDOW, centre, differences, spread, student
from sia_tui.store.archive import Archive

MIN_PAIRS, MAX_PAIRS = 3, 6  # for a noisy value
CONFIDENCE = 0.9995  # at each pair
STEADY = 6  # equal repeats in the session, with none that differed

# In standard deviations of one measurement.
TIE = 2.5  # a metric that is further behind does not tie
PROMISING = 1.0  # a smaller gain cannot be confirmed in so few pairs
SLACK = 2.0  # the most that a chain of keeps may lose on what comes before their objective
# In standard errors.
CLEAR, DOUBTFUL = 2.5, 1.0

METRIC = ""  # its name as an objective


@dataclass(frozen=True)
class Values:
    """One objective's measurements of two versions, in order, with signs so that more is better."""

    news: Sequence[float]
    olds: Sequence[float]

    @classmethod
    def of(cls, objective: Objective, news: Iterable[Score], olds: Iterable[Score]) -> "Values":
        return cls(_signed(objective, news), _signed(objective, olds))

    @cached_property
    def repeats(self) -> list[float]:
        return differences(self.olds[-WINDOW:], self.news)

    @cached_property
    def sd(self) -> float:
        return spread(self.repeats)

    @property
    def gain(self) -> float:
        return median(self.news) - median(self.olds) if self.news and self.olds else 0

    def sign(self, errors: float) -> int:
        """1 or -1 if the new version is ahead or behind by more than so many standard errors."""
        if not self.gain:
            return 0
        margin = errors * self.sd * math.sqrt(1 / len(self.news) + 1 / len(self.olds))
        return (self.gain > margin) - (self.gain < -margin)

    def gains(self, pairs: int) -> list[float]:
        return [new - old for new, old in zip(self.news[-pairs:], self.olds[-pairs:], strict=True)]

    def is_better(self, pairs: int, *, steady: bool) -> bool:
        """Only the last `pairs` count: what came before them was chosen for being good."""
        apart = min(self.news[-pairs:]) > max(self.olds[-pairs:])
        if apart and (steady or pairs == MAX_PAIRS):  # by chance, once in 924 times
            return True
        if pairs < MIN_PAIRS or not self.sd:
            return False
        # Outliers count here, or the distance between two humps would pass for a gain.
        error = math.hypot(*self.repeats) / math.sqrt(len(self.repeats) * pairs)
        return fmean(self.gains(pairs)) > student(CONFIDENCE, len(self.repeats)) * error

    def is_worse(self, pairs: int) -> bool:
        """It has the benefit of the doubt until the last pair."""
        if len(set(self.olds)) == 1 and min(self.news[-pairs:]) < self.olds[0]:
            return True
        unit = self.sd * math.sqrt(2)
        errors = DOUBTFUL if pairs == MAX_PAIRS else CLEAR
        return centre(self.gains(pairs), unit) < -errors * unit / math.sqrt(pairs)


@dataclass(frozen=True)
class Finding:
    kept_for: str = ""  # the objective that is better, if the candidate is to be kept
    reason: str = ""


class TieBreak:
    """One candidate against its rival. It takes no measurement, but says when one is needed."""

    def __init__(
        self,
        direction: Direction,
        secondary: Sequence[Objective],
        archive: Archive,
        rival: Experiment,
        looks: Sequence[Score],
        past: Sequence[Sequence[Score]],
    ) -> None:
        """`looks` are the candidate's scores so far; `past` the rival's, then other versions'."""
        self._metric = Objective(name=METRIC, direction=direction)
        self._secondary, self._archive, self._rival = secondary, archive, rival
        self._news, self._pairs = list(looks), 0
        self._olds = list(past[0]) or [Score(metric=rival.metric, others=rival.others)]
        self._past = past[1:]

    def add(self, new: Score, old: Score) -> None:
        self._news.append(new)
        self._olds.append(old)
        self._pairs += 1

    def finding(self) -> Finding | None:
        """None if it takes another pair."""
        if not any(map(self._is_promising, self._secondary)):
            return Finding()
        pairs, earlier = self._pairs, list[Objective]()
        if not pairs:
            return None
        for objective in (self._metric, *self._secondary):
            values, name = self._values(objective), objective.name or "the metric"
            if len(_signed(objective, self._olds[-pairs:])) < pairs:
                continue
            if len(_signed(objective, self._news[-pairs:])) < pairs:
                return Finding(reason=f"{name} was not printed")
            if values.is_worse(pairs):
                return Finding(reason=f"{name} looks worse in {counted(pairs, 'pair')}")
            if objective.name and values.is_better(pairs, steady=self._is_steady(objective)):
                return self._keep(objective, earlier)
            if pairs < MAX_PAIRS and (values.sd or (objective.name and values.gain > 0)):
                return None
            earlier.append(objective)
        return Finding()

    def loss(self) -> str:
        """In words, if the first objective that clearly differs is worse."""
        for objective in self._secondary:
            if sign := self._values(objective).sign(CLEAR):
                return "" if sign > 0 else describe(objective, self._news, self._olds)
        return ""

    def _keep(self, objective: Objective, earlier: Sequence[Objective]) -> Finding:
        if lost := next(filter(self._has_slipped, earlier), None):
            name = lost.name or "the metric"
            return Finding(reason=f"{name} has fallen too far behind its last gain")
        pairs = self._pairs
        found = describe(objective, self._news[-pairs:], self._olds[-pairs:])
        return Finding(objective.name, f"{found}, confirmed in {counted(pairs, 'pair')}")

    def _has_slipped(self, objective: Objective) -> bool:
        """Losses that are each too small to see must not add up over many keeps."""
        names = [each.name for each in (self._metric, *self._secondary)]
        later = names[names.index(objective.name) + 1 :]
        line = lineage(self._rival, self._archive.experiments)
        anchor = next(each for each in line if each.kept_for not in later)
        if anchor is self._rival:
            return False
        recorded = Score(metric=anchor.metric, others=anchor.others)
        since = Values.of(objective, self._news[-self._pairs :], [recorded])
        return since.gain < -SLACK * self._values(objective).sd

    def _is_promising(self, objective: Objective) -> bool:
        values, pairs = self._values(objective), self._pairs
        if not (values.news and values.olds):  # the value may be newer than the rival's scores
            return bool(values.news) and not pairs
        fresh = Values(values.news[-pairs:], values.olds[-pairs:]) if pairs else values
        return fresh.gain > PROMISING * values.sd

    def _is_steady(self, objective: Objective) -> bool:
        past = differences(*(_signed(objective, scores) for scores in self._past))
        repeats = [*past, *self._values(objective).repeats]
        return len(repeats) >= STEADY and not any(repeats)

    def _values(self, objective: Objective) -> Values:
        return Values.of(objective, self._news, self._olds)


def ahead(
    objectives: Iterable[Objective], news: Sequence[Score], olds: Sequence[Score], errors: float
) -> Iterator[Objective]:
    """Those on which `news` are better than `olds`, by more than so many standard errors."""
    return (each for each in objectives if Values.of(each, news, olds).sign(errors) > 0)


def describe(objective: Objective, news: Sequence[Score], olds: Sequence[Score]) -> str:
    new, old = (medians(scores, [objective.name])[objective.name] for scores in (news, olds))
    return f"{objective.name} {number(old)} -> {number(new)} ({change(new, old)})"


def _signed(objective: Objective, scores: Iterable[Score]) -> list[float]:
    name = objective.name
    values = (score.metric if name == METRIC else score.others.get(name) for score in scores)
    return [objective.direction.gain(value, 0) for value in values if value is not None]
