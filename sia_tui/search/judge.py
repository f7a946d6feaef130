"""Comparing two versions, with as many measurements as the noise calls for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import mean

from sia_tui.config.schema import JudgeSettings
from sia_tui.config.values import Objective
from sia_tui.core.display import change
from sia_tui.core.experiment import Direction, Experiment, Interval, Status
from sia_tui.core.score import Failure, Sampler, Score, medians
from sia_tui.search.cases import (
    LATEST,
    MOST_RUNS,
    SIGNIFICANT,
    chance,
    counts_cases,
    dispersions,
    fixed_and_broken,
    share_luck,
    widened,
)
from sia_tui.search.noise import SETTLED
from sia_tui.search.secondary import TIE, TieBreak
from sia_tui.search.sequential import Ruling, Sample, SearchEffort, SequentialTest
from sia_tui.store.archive import Archive

_RECENT = 40  # experiments whose repeats show how the evaluation behaves
_PROMISING = 0.01  # the chance of a gain in cases that is worth another run


@dataclass(frozen=True)
class Comparison:
    score: Score  # the candidate's last, with the judge's estimate as its metric; or a failure
    better: bool = False
    reason: str = ""
    hold: float | None = None  # see `Ruling`
    noise: float = 0.0
    memory: tuple[float, ...] = ()  # what the judge has learnt, for the next comparison


class Settled(Exception):
    """Ends a comparison early, because a score has failed or has no metric."""

    def __init__(self, score: Score) -> None:
        self.score = score


class Samples:
    """One version's scores in a comparison. Calling it measures again, and gives the metric."""

    def __init__(
        self,
        sample: Sampler,
        scores: Sequence[Score] = (),
        earlier: Sequence[Score] = (),
        rival: Experiment | None = None,
    ) -> None:
        """`earlier` are from before the comparison. A `rival` is not at fault for a failure."""
        self.scores, self.earlier = list(scores), earlier
        self._sample, self._rival = sample, rival

    async def __call__(self) -> float:
        return self._take(await self._sample())

    async def differs_from(self, recorded: float) -> bool:
        """Measures again. A crash shows no other value, and must not stop a winner that works."""
        for _ in range(2):
            score = await self._sample()
            if not (score.failure and score.failure.status == Status.CRASHED):
                return self._take(score) != recorded
        return False

    def _take(self, score: Score) -> float:
        if score.failure and self._rival:
            why = f"#{self._rival.n} failed when measured again: {score.failure.reason}"
            raise Settled(score.failed(Status.VOID, why))
        if score.failure or score.metric is None:
            raise Settled(score)
        self.scores.append(score)
        return score.metric

    @property
    def all(self) -> list[Score]:
        return [*self.earlier, *self.scores]

    @property
    def metrics(self) -> list[float]:
        return [score.metric or 0 for score in self.all]

    @property
    def cases(self) -> list[Mapping[str, float]]:
        return [score.every_case for score in self.all]

    def from_the_start(self) -> Sample:
        """A sampler that replays the scores so far, and then measures."""
        unused = [score.metric or 0 for score in self.scores]

        async def sample() -> float:
            return unused.pop(0) if unused else await self()

        return sample


class Judge:
    """It reads the archive, and asks samplers for scores. See docs/judge.md."""

    def __init__(
        self,
        direction: Direction,
        settings: JudgeSettings,
        archive: Archive,
        secondary: Sequence[Objective] = (),
    ) -> None:
        self._direction, self._settings, self._archive = direction, settings, archive
        self._secondary = secondary

    def test(self, *, afresh: bool = False) -> SequentialTest:
        """With what is known of the noise so far, unless it is to be learnt `afresh`."""
        return SequentialTest(
            self._direction, self._settings, () if afresh else self._archive.memory
        )

    async def estimate(self, sample: Sampler, *, afresh: bool = False) -> Comparison:
        """The metric of a version that has no rival."""
        test, metrics = self.test(afresh=afresh), Samples(sample)
        try:
            return self._comparison(test, metrics, Ruling(True, await test.estimate(metrics), ""))
        except Settled as settled:
            return _without_statistics(settled.score)

    async def compare(
        self,
        candidate: Sampler,
        rival: Experiment | None,
        sample_rival: Sampler,
        effort: SearchEffort | None,
        *,
        doubt_rival: bool = False,
        repeated: bool = False,
    ) -> Comparison:
        """`doubt_rival`: the rival's recorded metric may not hold where these samplers run.

        `repeated`: the candidate's change has already given one value twice, on another parent.
        """
        if rival is None or rival.metric is None:
            alone = await self.estimate(candidate)
            if rival and alone.score.metric is not None and not alone.reason:
                return replace(alone, reason=f"it works, and #{rival.n} did not")
            return alone
        best_n, recorded = self._archive.best_n, self._scores_of(rival)
        new, old = Samples(candidate), Samples(sample_rival, (), recorded[-LATEST:], rival)
        try:
            test = self.test()
            if not (ruling := await self._by_cases(test, new, old, rival)):
                test, ruling = await self._by_metric(
                    new, old, rival.metric, effort, doubt_rival=doubt_rival, repeated=repeated
                )
            behind = self._direction.gain(test.level, ruling.metric)
            if self._secondary and not ruling.keep and behind <= TIE * test.noise(test.level):
                ruling = await self._break_tie(test, ruling, new, old, rival)
        except Settled as settled:
            return _without_statistics(settled.score)
        found = self._comparison(test, new, ruling)
        if cases := fixed_and_broken(self._direction, new.cases, old.cases):
            found = replace(found, reason=f"{found.reason}; {cases}")
        # What it learnt is about the rival, which may have been replaced meanwhile.
        return found if self._archive.best_n == best_n else replace(found, memory=())

    async def verify(self, start: Sampler, best: Sampler) -> Interval | Failure:
        """Measure a session's whole gain afresh: a chain of keeps overstates a noisy one."""
        try:
            return await self.test().verify(Samples(start), Samples(best))
        except Settled as settled:
            return settled.score.failure or Failure(Status.VOID, "there is no metric")

    def agrees(self, recorded: Experiment, score: Score) -> bool:
        """Whether a new measurement is what an experiment's recorded metric leads one to expect."""
        if recorded.metric is None or score.metric is None:
            return recorded.status == Status.CRASHED and score.failure is not None
        return abs(score.metric - recorded.metric) <= 3 * self.test().noise(recorded.metric)

    async def _by_cases(
        self, test: SequentialTest, new: Samples, old: Samples, rival: Experiment
    ) -> Ruling | None:
        """A keep in fewer runs, if the metric counts cases that are known to be independent."""
        if not (self._settings.repeats == "auto" and counts_cases(old.all)):
            return None
        known = dispersions([s.cases for s in scores] for scores in self._recent_scores(rival))
        if len(known) < SETTLED or share_luck(known):
            return None
        gain = self._direction.gain
        for side in (new, new, old, *[new, old] * (MOST_RUNS - 2)):
            await side()
            metric, level = mean(new.metrics), mean(old.metrics)
            spread = [*known, *dispersions([new.cases, old.cases[len(old.earlier) - 1 :]])]
            if share_luck(spread) or not (
                test.is_enough(metric, level) and counts_cases([*new.all, *old.all])
            ):
                break
            p = chance(self._direction, new.cases, old.cases)
            # The rival's latest run is fresh, and so shows any drift since the others.
            apart = old.scores and all(gain(each, old.metrics[-1]) > 0 for each in new.metrics)
            if apart and widened(p, spread) <= SIGNIFICANT:
                test.learn(new.metrics)
                return Ruling(
                    True, metric, f"{change(metric, level)}, confirmed case by case", against=level
                )
            if p > _PROMISING:
                break
        return None

    async def _by_metric(
        self,
        new: Samples,
        old: Samples,
        reference: float,
        effort: SearchEffort | None,
        *,
        doubt_rival: bool,
        repeated: bool = False,
    ) -> tuple[SequentialTest, Ruling]:
        """The sequential test. It is run again if what it assumed turns out to be wrong."""
        test, best_n = self.test(), self._archive.best_n
        was_steady, so_far = not test.noise(reference), (new.from_the_start(), old.from_the_start())
        ruling = await test.compare(*so_far, reference, effort, repeat=not repeated)
        if was_steady and self._archive.best_n == best_n and self.test().noise(reference):
            test = self.test()  # another worker has found noise meanwhile
            ruling = await test.compare(new, old, reference, effort)
        if ruling.keep and doubt_rival and not old.scores and await old.differs_from(reference):
            test = self.test()  # the rival scores differently here
            ruling = await test.compare(new, old, await test.estimate(old), effort)
        return test, ruling

    async def _break_tie(
        self, test: SequentialTest, tie: Ruling, new: Samples, old: Samples, rival: Experiment
    ) -> Ruling:
        past = list(self._recent_scores(rival))
        contest = TieBreak(self._direction, self._secondary, self._archive, rival, new.scores, past)
        news: list[float] = []
        olds: list[float] = []
        while (found := contest.finding()) is None:
            olds.append(await old())
            news.append(await new())
            contest.add(new.scores[-1], old.scores[-1])
        test.learn(news, olds)
        if found.kept_for:
            reason = f"the metric ties; {found.reason}"
            return Ruling(True, mean(news), reason, kept_for=found.kept_for)
        if tie.hold == 0 and (loss := contest.loss()):  # not worth building on
            return replace(tie, hold=None, reason=f"{tie.reason}; {loss} is worse")
        return replace(tie, reason="; ".join(filter(None, (tie.reason, found.reason))))

    def _scores_of(self, experiment: Experiment) -> list[Score]:
        scores = self._archive.scores(experiment.version or "", experiment.snapshot)
        return [score for score in scores if not score.failure]

    def _recent_scores(self, rival: Experiment) -> Iterator[list[Score]]:
        """The rival's, and then those of each other version that it compares with, newest first."""
        recent = (rival, *reversed(self._archive.history[-_RECENT:]))
        alike = (each for each in recent if each.evaluator == rival.evaluator)
        versions: dict[tuple[str | None, int | None], Experiment] = {}
        for each in alike:
            versions.setdefault((each.version, each.generation), each)
        return map(self._scores_of, versions.values())

    def _comparison(self, test: SequentialTest, metrics: Samples, ruling: Ruling) -> Comparison:
        last, names = metrics.scores[-1], (objective.name for objective in self._secondary)
        others = {**last.others, **medians(metrics.scores, names)}
        score = replace(
            last,
            metric=ruling.metric,
            others=others,
            kept_for=ruling.kept_for,
            against=ruling.against,
        )
        noise = test.noise(ruling.metric)
        return Comparison(score, ruling.keep, ruling.reason, ruling.hold, noise, test.memory)


def _without_statistics(score: Score) -> Comparison:
    if score.failure:
        return Comparison(score, reason=score.failure.reason)
    return Comparison(score, better=True)  # a task with no evaluator
