"""Whether a generation's gain is real, with as few further runs as that takes."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import mean

from sia_tui.config.schema import Config
from sia_tui.core.errors import LimitReached
from sia_tui.core.experiment import Direction, Experiment
from sia_tui.core.score import Sampler, Score
from sia_tui.search.cases import fixed_and_broken, p_value
from sia_tui.search.judge import Comparison, Judge
from sia_tui.search.sequential import STEADY, THRIFTY, SearchEffort
from sia_tui.store.archive import Archive

SIGNIFICANT = 0.001  # for each test, and a run makes many
PROMISING = 0.05  # a gain on noisy items that is worth further runs
MOST_NOISY_RUNS, MOST_STEADY_RUNS = 4, 8  # of each side

_WITHOUT_ITEMS = replace(THRIFTY, looks=1, confirm_from=2)  # generations are never combined
_NO_MEMORY = (0.0,) * 5  # of `SequentialTest`, to replace what was learnt on another task
_UNCONFIRMED = "not confirmed against noise"


class _Failed(Exception):
    def __init__(self, score: Score) -> None:
        self.score = score


class _Runs:
    """The scores of one generation, and a way to get another."""

    def __init__(self, scores: list[Score], sample: Sampler) -> None:
        self.scores, self._sample = scores, sample

    async def add(self) -> Score:
        if (score := await self._sample()).failure:
            raise _Failed(score)
        self.scores.append(score)
        return score

    @property
    def items(self) -> list[dict[str, float]]:
        return [_items(score) for score in self.scores]

    @property
    def metric(self) -> float:
        return mean(score.metric or 0 for score in self.scores)


class GenerationJudge(Judge):
    """Always against the best, never against a held generation, which was picked for its luck."""

    def __init__(self, config: Config, archive: Archive) -> None:
        super().__init__(config.direction, config.judge, archive)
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
        if first.metric is None or rival is None or rival.metric is None:
            return Comparison(first, better=not first.failure)
        new, old = _Runs([first], candidate), _Runs(self._runs_of(rival), sample_rival)
        ahead = self._is_enough(first.metric, rival.metric)
        tests = self._settings.repeats == "auto" and not self._always
        found = Comparison(first, ahead)
        if ahead and tests and rival is self._archive.best:
            found = await self._test(new, old, rival)
        if found.score.failure:
            return found
        if self._archive.best_n != best_n:  # if it is ahead, the loop brings it to the new best
            return Comparison(found.score, better=ahead)
        cases = fixed_and_broken(Direction.MAXIMIZE, new.items[:1], old.items[:1])
        return replace(found, reason="; ".join(filter(None, [cases, found.reason])))

    def _changed_cases(self, scores: list[Score], rival: Experiment) -> str:
        return ""  # `compare` counts them, with the unseen items

    async def _test(self, new: _Runs, old: _Runs, rival: Experiment) -> Comparison:
        first = new.scores[0]
        by_items = first.cases and "correct" in first.others  # else the metric is no count of them
        try:
            found = await (self._by_items if by_items else self._by_metric)(new, old, rival)
        except LimitReached as limit:
            found = Comparison(first, reason=f"not confirmed, because of {limit.reason}")
        except _Failed as failed:
            score = failed.score
            assert score.failure
            if score.generation != rival.generation:
                status, why = score.failure.status, score.failure.reason
                return Comparison(score.failed(status, f"when it ran again, {why}"))
            found = Comparison(first, reason="not confirmed, as that one failed when it ran again")
        metric, best = new.metric, rival.metric or 0
        holds = not found.better and self._is_enough(metric, best)
        return replace(
            found,
            score=first if _equal_repeats(new.scores) is not None else mean_of(new.scores, first),
            hold=self._direction.gain(metric, best) if holds else None,
        )

    async def _by_metric(self, new: _Runs, old: _Runs, rival: Experiment) -> Comparison:
        """The test of every other mode, with the first run as its first look."""
        unused = [*new.scores]

        async def candidate() -> Score:
            return unused.pop() if unused else await new.add()

        found = await super().compare(candidate, rival, old.add, _WITHOUT_ITEMS)
        runs = f"confirmed in {len(new.scores)} runs"
        return replace(found, reason=runs if found.better else _UNCONFIRMED)

    async def _by_items(self, new: _Runs, old: _Runs, rival: Experiment) -> Comparison:
        first, higher = new.scores[0], self._direction is Direction.MAXIMIZE
        if not old.scores:
            await old.add()
        while all(self._is_enough(new.metric, best) for best in (old.metric, rival.metric or 0)):
            chance = p_value(new.items, old.items) if higher else p_value(old.items, new.items)
            if chance <= SIGNIFICANT:
                return Comparison(first, True, "confirmed item by item")
            fewer = min(old, new, key=lambda side: len(side.scores))
            if None in (_equal_repeats(new.scores), _equal_repeats(old.scores)):
                most = MOST_NOISY_RUNS if chance <= PROMISING else 0
            elif len(fewer.scores) > 1 and self._is_steady(new.scores, rival):
                return Comparison(first, True, "repeats gave the same results")
            else:
                most = MOST_STEADY_RUNS
            if len(fewer.scores) >= most:
                break
            await fewer.add()
        return Comparison(first, reason=_UNCONFIRMED)

    def _is_steady(self, scores: list[Score], rival: Experiment) -> bool:
        """Whether enough repeats on this task gave the same results, and none gave others."""
        alike = (each for each in self._archive.history if each.evaluator == rival.evaluator)
        counts = [_equal_repeats(runs) for runs in (scores, *map(self._runs_of, alike))]
        return None not in counts and sum(filter(None, counts)) >= STEADY

    def _runs_of(self, experiment: Experiment) -> list[Score]:
        """Its first run and its repeats, without those of an attempt that was interrupted."""
        runs: list[Score] = []
        for score in self._archive.scores(experiment.version or "", experiment.snapshot):
            if score.generation and score.generation == experiment.generation and not score.failure:
                runs = [*runs, score] if score.is_repeat else [score]
        return runs

    def _is_enough(self, new: float, old: float) -> bool:
        gain, least = self._direction.gain(new, old), self._settings.min_gain.over(old)
        return gain > 0 and (gain >= least or math.isclose(gain, least))


def mean_of(scores: Sequence[Score], shown: Score) -> Score:
    """`shown` is the run that the generation's folder holds: the first or the last."""
    if len(scores) == 1:
        return shown
    unseen = [score.holdout for score in scores if score.holdout is not None]
    which = "first" if shown is scores[0] else "last"
    return replace(
        shown,
        metric=mean(score.metric or 0 for score in scores),
        holdout=mean(unseen) if unseen else None,
        summary=f"the mean of {len(scores)} runs, the {which} with {shown.summary}",
    )


def _items(score: Score) -> dict[str, float]:
    return {**score.cases, **score.unseen_cases}


def _equal_repeats(scores: Sequence[Score]) -> int | None:
    """None if any run differed from the first."""
    results = [(score.metric, _items(score)) for score in scores]
    return len(results[1:]) if all(each == results[0] for each in results) else None
