"""A session without files or processes: the real judge, strategy and archive, on numbers.

A version is a set of edits, each with a true gain. Gains add up, and no two edits collide.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sia_tui.config.schema import Config
from sia_tui.core.errors import LimitReached
from sia_tui.core.events import Decided, Measured
from sia_tui.core.experiment import Author, Experiment, Status
from sia_tui.core.score import Outcome, Score
from sia_tui.search.judge import Judge
from sia_tui.search.sequential import SearchEffort
from sia_tui.search.strategy import Strategy
from sia_tui.store.archive import Archive


@dataclass(frozen=True)
class Result:
    edits: list[float]  # the true gain of each edit in the best version
    keeps: int
    false_keeps: int  # that gained nothing on the version that they replaced
    proposals: int
    measurements: int


class Simulation:
    def __init__(
        self, settings: dict, gains: Iterator[float], measure: Callable[[float], float]
    ) -> None:
        """`measure` turns a version's true gain into one measurement of it."""
        config = Config(root=Path(), **settings)
        self._archive = Archive()
        self._judge = Judge(config.direction, config.judge, self._archive)
        self._strategy = Strategy(config, self._archive)
        self._gains, self._measure = gains, measure
        self._edits: dict[int, dict[int, float]] = {0: {}}  # by experiment
        self._false_keeps = 0

    async def run(self) -> Result:
        archive, strategy = self._archive, self._strategy
        found = await self._judge.estimate(self._sampler(0, 0))
        outcome = Outcome(Status.BASELINE, "", found.score, True, found.noise, found.memory)
        self._decide(0, Author.HUMAN, (), outcome)
        with suppress(LimitReached):
            while True:
                strategy.check_limits(0)
                if not await self._combine(effort := strategy.effort(proposal_seconds=0)):
                    await self._propose(effort)
        with suppress(LimitReached):
            await self._combine(None)
        edits = list(self._edits[archive.best_n].values())
        return Result(
            edits, archive.kept, self._false_keeps, archive.iterations, archive.measurements
        )

    async def _propose(self, effort: SearchEffort) -> None:
        n, base = self._archive.next_n, self._strategy.plan(may_explore=False).parent.n
        self._edits[n] = {**self._edits[base], n: next(self._gains)}
        await self._judge_it(n, Author.MODEL, (base,) * (base != self._archive.best_n), effort)

    async def _combine(self, effort: SearchEffort | None) -> bool:
        n, parts = self._archive.next_n, self._strategy.near_misses()
        if not self._strategy.worth_combining(parts, effort):
            return False
        self._edits[n] = dict(self._edits[self._archive.best_n])
        for part in parts:
            self._edits[n] |= self._edits[part.n]
        await self._judge_it(n, Author.SIA, tuple(part.n for part in parts), None)
        return True

    async def _judge_it(
        self, n: int, author: Author, parents: tuple[int, ...], effort: SearchEffort | None
    ) -> None:
        best = self._archive.best
        samplers = self._sampler(n, n), self._sampler(n, best.n)
        found = await self._judge.compare(samplers[0], best, samplers[1], effort)
        outcome = self._strategy.outcome(found)
        self._false_keeps += outcome.adopted and self._truth(n) <= self._truth(best.n)
        self._decide(n, author, parents, outcome)

    def _truth(self, n: int) -> float:
        return sum(self._edits[n].values())

    def _sampler(self, n: int, version: int) -> Callable:
        truth = self._truth(version)

        async def sample() -> Score:
            self._strategy.check_measurement(0)
            score = Score(metric=self._measure(truth))
            self._archive.apply(Measured(n=n, version="", snapshot="", machine="", score=score))
            return score

        return sample

    def _decide(self, n: int, author: Author, parents: tuple[int, ...], outcome: Outcome) -> None:
        experiment = Experiment(
            n=n,
            parent=self._archive.best_n,
            parents=parents,
            author=author,
            hypothesis="",
            status=outcome.status,
            adopted=outcome.adopted,
            metric=outcome.score.metric,
            gain=outcome.gain,
            noise=outcome.noise,
            measurements=self._archive.effort[n].measurements,
        )
        self._archive.apply(Decided(experiment, outcome.memory))
