"""Comparing two versions, with as many measurements as the noise calls for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import mean

from sia_tui.config.schema import JudgeSettings
from sia_tui.config.values import Objective
from sia_tui.core.experiment import Direction, Experiment, Interval, Status
from sia_tui.core.score import Failure, Sampler, Score, medians
from sia_tui.search.cases import fixed_and_broken
from sia_tui.search.secondary import TIE, TieBreak
from sia_tui.search.sequential import Ruling, SearchEffort, SequentialTest
from sia_tui.store.archive import Archive


@dataclass(frozen=True)
class Comparison:
    score: Score  # the candidate's last, with the judge's estimate as its metric; or a failure
    better: bool = False
    reason: str = ""
    hold: float | None = None  # see `Ruling`
    noise: float = 0.0
    memory: tuple[float, ...] = ()  # what the judge has learnt, for the next comparison


class _Settled(Exception):
    """A score with no metric to compare ends the statistics."""

    def __init__(self, score: Score) -> None:
        self.score = score


class _Metrics:
    """A sampler as the statistics need it: a source of numbers."""

    def __init__(self, sample: Sampler, rival: Experiment | None = None) -> None:
        self.scores: list[Score] = []
        self._sample, self._rival = sample, rival

    async def __call__(self) -> float:
        self.scores.append(score := await self._sample())
        if score.failure and self._rival:
            why = f"#{self._rival.n} failed when measured again: {score.failure.reason}"
            raise _Settled(score.failed(Status.VOID, why))
        if score.failure or score.metric is None:
            raise _Settled(score)
        return score.metric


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
        test, metrics = self.test(afresh=afresh), _Metrics(sample)
        try:
            return self._comparison(test, metrics, Ruling(True, await test.estimate(metrics), ""))
        except _Settled as settled:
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
        test, best_n, reference = self.test(), self._archive.best_n, rival.metric
        new, old = _Metrics(candidate), _Metrics(sample_rival, rival)
        try:
            was_steady = not test.noise(reference)
            ruling = await test.compare(new, old, reference, effort, repeat=not repeated)
            if was_steady and self._archive.best_n == best_n and self.test().noise(reference):
                test = self.test()  # another worker has found noise meanwhile
                ruling = await test.compare(new, old, reference, effort)
            if ruling.keep and doubt_rival and not old.scores and await old() != reference:
                test = self.test()
                ruling = await test.compare(new, old, await test.estimate(old), effort)
            behind = self._direction.gain(test.level, ruling.metric)
            if self._secondary and not ruling.keep and behind <= TIE * test.noise(test.level):
                ruling = await self._break_tie(test, ruling, new, old, rival)
        except _Settled as settled:
            return _without_statistics(settled.score)
        found = self._comparison(test, new, ruling)
        if cases := self._changed_cases(new.scores, rival):
            found = replace(found, reason=f"{found.reason}; {cases}")
        # What it learnt is about the rival, which may have been replaced meanwhile.
        return found if self._archive.best_n == best_n else replace(found, memory=())

    async def verify(self, start: Sampler, best: Sampler) -> Interval | Failure:
        """Measure a session's whole gain afresh: a chain of keeps overstates a noisy one."""
        try:
            return await self.test().verify(_Metrics(start), _Metrics(best))
        except _Settled as settled:
            return settled.score.failure or Failure(Status.VOID, "there is no metric")

    def agrees(self, recorded: Experiment, score: Score) -> bool:
        """Whether a new measurement is what an experiment's recorded metric leads one to expect."""
        if recorded.metric is None or score.metric is None:
            return recorded.status == Status.CRASHED and score.failure is not None
        return abs(score.metric - recorded.metric) <= 3 * self.test().noise(recorded.metric)

    def _changed_cases(self, scores: list[Score], rival: Experiment) -> str:
        recorded = self._archive.scores(rival.version or "", rival.snapshot)
        new, old = ([score.cases for score in side if score.cases] for side in (scores, recorded))
        return fixed_and_broken(self._direction, new, old)

    async def _break_tie(
        self, test: SequentialTest, tie: Ruling, new: _Metrics, old: _Metrics, rival: Experiment
    ) -> Ruling:
        contest = TieBreak(self._direction, self._secondary, self._archive, rival, new.scores)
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

    def _comparison(self, test: SequentialTest, metrics: _Metrics, ruling: Ruling) -> Comparison:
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
