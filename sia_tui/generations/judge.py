"""Whether a generation's gain is real, with as few further runs as that takes."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import mean

from sia_tui.config.schema import Config
from sia_tui.core.errors import LimitReached
from sia_tui.core.experiment import Direction, Experiment
from sia_tui.core.score import Sampler, Score, medians
from sia_tui.generations.results import COUNTS
from sia_tui.search.cases import (
    MOST_RUNS,
    SIGNIFICANT,
    chance,
    dispersions,
    fixed_and_broken,
    share_luck,
)
from sia_tui.search.judge import Comparison, Judge, Samples, Settled
from sia_tui.search.noise import differences, spread
from sia_tui.search.secondary import TIE
from sia_tui.search.sequential import STEADY, THRIFTY, Ruling, SearchEffort
from sia_tui.store.archive import Archive

PROMISING = 0.05  # a gain on noisy items that is worth further runs
MOST_STEADY_RUNS = 8  # of each side

_WITHOUT_ITEMS = replace(THRIFTY, looks=1, confirm_from=2)  # generations are never combined
_NO_MEMORY = (0.0,) * 5  # of `SequentialTest`, to replace what was learnt on another task
_UNCONFIRMED = "not confirmed against noise"


class GenerationJudge(Judge):
    """Always against the best, never against a held generation, which was picked for its luck."""

    def __init__(self, config: Config, archive: Archive) -> None:
        super().__init__(config.direction, config.judge, archive, config.secondary)
        self._always = config.keep == "always"

    async def estimate(self, sample: Sampler, *, afresh: bool = False) -> Comparison:
        score = await sample()
        return Comparison(score, not score.failure, memory=_NO_MEMORY if afresh else ())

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
        best_n, first = self._archive.best_n, await candidate()
        if first.failure or first.metric is None or rival is None or rival.metric is None:
            return Comparison(first, better=not first.failure)
        new, old = Samples(candidate, [first]), Samples(sample_rival, (), self._scores_of(rival))
        found = Comparison(first, ahead := self.test().is_enough(first.metric, rival.metric))
        if rival is self._archive.best and not self._always:
            found = await self._test(found, new, old, rival, doubt_rival)
        if found.score.failure:
            return found
        if self._archive.best_n != best_n:  # if it may win, the loop brings it to the new best
            return Comparison(found.score, better=ahead or bool(self._secondary))
        cases = fixed_and_broken(Direction.MAXIMIZE, new.cases[:1], old.cases[:1])
        return replace(found, reason="; ".join(filter(None, [cases, found.reason])))

    async def _test(
        self, found: Comparison, new: Samples, old: Samples, rival: Experiment, doubt_rival: bool
    ) -> Comparison:
        """Tests a lead against noise and breaks a tie. `found` goes by the first run alone."""
        first, best = found.score, rival.metric or 0
        needs_test = found.better and self._settings.repeats == "auto"
        try:
            if needs_test:
                found = await self._confirm(first, new, old, rival, doubt_rival)
            if self._secondary and not found.better and self._ties(new, rival):
                tie = Ruling(False, best, found.reason)
                ruling = await self._break_tie(self.test(), tie, new, old, rival)
                first = replace(first, kept_for=ruling.kept_for)
                found = replace(found, better=ruling.keep, reason=ruling.reason)
        except LimitReached as limit:
            found = Comparison(first, reason=f"not confirmed, because of {limit.reason}")
        except Settled as failed:
            score = failed.score
            if score.failure and score.generation != rival.generation:
                status, why = score.failure.status, score.failure.reason
                return Comparison(score.failed(status, f"when it ran again, {why}"))
            found = Comparison(first, reason="not confirmed, as that one failed when it ran again")
        metric = mean(new.metrics)
        holds = needs_test and not found.better and self.test().is_enough(metric, best)
        return replace(
            found,
            score=first if _equal_repeats(new.all) is not None else mean_of(new.all, first),
            hold=self._direction.gain(metric, best) if holds else None,
        )

    async def _confirm(
        self, first: Score, new: Samples, old: Samples, rival: Experiment, doubt_rival: bool
    ) -> Comparison:
        """Item by item if possible, else as in every other mode, with `first` as the first look."""
        if first.cases and "correct" in first.others and self._items_are_independent(new, rival):
            reason = await self._by_items(new, old, rival)
            return Comparison(first, bool(reason), reason or _UNCONFIRMED)
        test, ruling = await self._by_metric(
            new, old, rival.metric or 0, _WITHOUT_ITEMS, doubt_rival=doubt_rival
        )
        reason = f"confirmed in {len(new.scores)} runs" if ruling.keep else _UNCONFIRMED
        return Comparison(first, ruling.keep, reason, memory=test.memory)

    async def _by_items(self, new: Samples, old: Samples, rival: Experiment) -> str:
        """Why it is to be kept, or "". The side with fewer runs runs again while that can tell."""
        if not old.all:
            await old()
        while self._items_are_independent(new, rival) and all(
            self.test().is_enough(mean(new.metrics), best)
            for best in (mean(old.metrics), rival.metric or 0)
        ):
            if (p := chance(self._direction, new.cases, old.cases)) <= SIGNIFICANT:
                return "confirmed item by item"
            fewer = min(old, new, key=lambda side: len(side.all))
            if None in (_equal_repeats(new.all), _equal_repeats(old.all)):
                most = MOST_RUNS if p <= PROMISING else 0
            elif len(fewer.all) > 1 and self._is_steady(new.all, rival):
                return "repeats gave the same results"
            else:
                most = MOST_STEADY_RUNS
            if len(fewer.all) >= most:
                break
            await fewer()
        return ""

    def _items_are_independent(self, new: Samples, rival: Experiment) -> bool:
        """Runs are expensive, so this is assumed until repeats show that a run shares its luck."""
        versions = (new.all, *self._recent_scores(rival))
        return not share_luck(dispersions([s.every_case for s in runs] for runs in versions))

    def _is_steady(self, scores: list[Score], rival: Experiment) -> bool:
        """Whether enough repeats on this task gave the same results, and none gave others."""
        counts = [_equal_repeats(runs) for runs in (scores, *self._recent_scores(rival))]
        return None not in counts and sum(filter(None, counts)) >= STEADY

    def _ties(self, new: Samples, rival: Experiment) -> bool:
        """Whether it is behind by no more than the noise that repeats have shown."""
        repeats = ([score.metric or 0 for score in runs] for runs in self._recent_scores(rival))
        noise = spread(differences(new.metrics, *repeats))
        return self._direction.gain(rival.metric or 0, mean(new.metrics)) <= TIE * noise

    def _scores_of(self, experiment: Experiment) -> list[Score]:
        """Its first run and its repeats, without those of an attempt that was interrupted."""
        runs: list[Score] = []
        for score in self._archive.scores(experiment.version or "", experiment.snapshot):
            if score.generation and score.generation == experiment.generation and not score.failure:
                runs = [*runs, score] if score.is_repeat else [score]
        return runs


def mean_of(scores: Sequence[Score], shown: Score) -> Score:
    """`shown` is the run that the generation's folder holds: the first or the last."""
    if len(scores) == 1:
        return shown
    unseen = [score.holdout for score in scores if score.holdout is not None]
    which = "first" if shown is scores[0] else "last"
    return replace(
        shown,
        metric=mean(score.metric or 0 for score in scores),
        others={**shown.others, **medians(scores, shown.others.keys() - COUNTS)},
        holdout=mean(unseen) if unseen else None,
        summary=f"the mean of {len(scores)} runs, the {which} with {shown.summary}",
    )


def _equal_repeats(scores: Sequence[Score]) -> int | None:
    """The number of repeats, or None if any differed from the first run."""
    results = [(score.metric, score.every_case) for score in scores]
    return len(results[1:]) if all(each == results[0] for each in results) else None
