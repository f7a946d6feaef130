"""One iteration: propose, guard, checkpoint, review, measure, judge, then keep, hold or drop."""

import asyncio
import time
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

from sia_tui.core.events import Notice
from sia_tui.core.experiment import Author, Candidate, Status
from sia_tui.core.score import Outcome, Sampler, Score
from sia_tui.engine.admit import Admission
from sia_tui.engine.baseline import Baselines
from sia_tui.engine.diagnoses import Diagnoses
from sia_tui.engine.parts import Parts
from sia_tui.engine.review import Reviewer
from sia_tui.engine.settings import SettingsFile
from sia_tui.engine.steering import Steering
from sia_tui.evaluate.evaluator import Evaluator
from sia_tui.propose.proposer import Brief
from sia_tui.search.judge import Comparison
from sia_tui.search.sequential import SearchEffort


class Loop:
    """Iterations may overlap. One that returns without a decision leaves its candidate open.

    That happens if the best version, the user's files or the settings change meanwhile. The
    candidate is then taken up again, and merged onto the new best.
    """

    def __init__(
        self, parts: Parts, baselines: Baselines, steering: Steering, settings: SettingsFile
    ) -> None:
        self._parts, self._baselines, self._running = parts, baselines, steering.running
        self._store, self._archive = parts.context.store, parts.context.store.archive
        self._retests: dict[int, bool] = {}  # outdated winners, and whether each showed no noise
        self._retesting = asyncio.Lock()  # of the winners that meet one version, only one is kept
        self._diagnoses = Diagnoses(parts.evaluators)
        self.admission = Admission(parts.context, parts.guard, parts.strategy)
        self._reviewer = Reviewer(self._archive, self.admission, baselines, steering, settings)
        self._proposal_seconds = 0.0  # of the last
        self._exploring: int | None = None  # the latest proposal of a change of approach
        self._measuring = 0

    @property
    def effort(self) -> SearchEffort:
        return self._parts.strategy.effort(self._proposal_seconds)

    async def iterate(self, n: int) -> None:
        parts, reviewer, retests = self._parts, self._reviewer, self._retests
        async with self._retesting if n in retests else nullcontext():
            if waiting := self._archive.open.get(n):
                candidate = self.admission.merge_onto_best(waiting)
            else:
                candidate = await self._propose(n)
            if not (candidate and await reviewer.approves_measuring(candidate)):
                return
            async with parts.evaluators.lease(n, urgent=n in retests) as evaluator:
                if not reviewer.may_start(candidate):
                    return
                comparison = await self._compare(candidate, evaluator)
                if await self._crashed_on_an_old_project(candidate, comparison.score):
                    return
                outcome: Outcome | None = parts.strategy.outcome(comparison)
                if outcome and outcome.adopted:
                    outcome = await self._confirm(candidate, outcome, evaluator)
                elif outcome and outcome.status == Status.HELD:
                    outcome = await self._check(candidate, outcome, evaluator)
                if outcome:
                    evaluator.conclude(candidate, outcome)
                    parts.after_decision()
                else:
                    self._retest(candidate, steady=not comparison.noise)

    def _retest(self, winner: Candidate, *, steady: bool) -> None:
        """It won against a version or a project that has changed since."""
        n, old, new = winner.n, winner.parent, self._archive.best_n
        if self._archive.open.get(n) == winner:  # or a person has just edited it
            self._retests[n] = steady
            how = "with your latest changes" if old == new else f"on top of #{new}"
            self._store.emit(Notice(f"#{n} did better than #{old}, and is tried again {how}."))
        else:
            self._retests.pop(n, None)

    async def _propose(self, n: int) -> Candidate | None:
        parts, best, began = self._parts, self._archive.best_n, time.monotonic()
        plan = parts.strategy.plan(may_explore=self._exploring not in self._running)
        self._exploring = n if plan.step else self._exploring
        rank = sum(other < n for other in self._running.proposing)

        async def diagnose() -> str:
            nonlocal began
            output, began = await self._diagnoses.of(plan.parent), time.monotonic()
            return output

        with parts.context.budget.reservation() as afford:
            brief = replace(Brief.of(self._store, plan.parent, afford), diagnose=diagnose)
            proposal = await parts.proposer.propose(replace(brief, n=n, rank=rank, step=plan.step))
        self._proposal_seconds = time.monotonic() - began
        self._running.proposed(n)
        return self.admission.admit(proposal, n, best, plan)

    async def _compare(self, candidate: Candidate, evaluator: Evaluator) -> Comparison:
        rival, workspaces = self._parts.strategy.rival(), self._parts.context.workspaces
        doing = f"Measuring #{rival.n} again, to compare" if rival else ""
        return await self._parts.judge.compare(
            self._within_limit(
                partial(evaluator.measure_candidate, self._store.version(candidate))
            ),
            rival,
            self._within_limit(partial(evaluator.measure, self._store.version(rival), doing)),
            None if candidate.author == Author.SIA else self.effort,
            doubt_rival=bool(evaluator.workspace.machine) or workspaces.leads_outside,
            repeated=self._retests.get(candidate.n, False),
        )

    def _within_limit(self, sample: Sampler) -> Sampler:
        async def counted() -> Score:
            if not self._running.is_extra:
                self._parts.strategy.check_measurement(self._measuring)
            self._measuring += 1
            try:
                return await sample()
            finally:
                self._measuring -= 1

        return counted

    async def _check(self, candidate: Candidate, held: Outcome, evaluator: Evaluator) -> Outcome:
        """A held change that fails a check would spoil everything that is built on it."""
        score = await evaluator.check(self._store.version(candidate), held.score)
        return self._parts.strategy.outcome(Comparison(score)) if score.failure else held

    async def _crashed_on_an_old_project(self, candidate: Candidate, score: Score) -> bool:
        crashed = score.failure is not None and score.failure.status == Status.CRASHED
        return crashed and await self._baselines.may_explain(candidate, score)

    async def _confirm(
        self, candidate: Candidate, outcome: Outcome, evaluator: Evaluator
    ) -> Outcome | None:
        """A winner is kept only on top of the version that it beat, in the project as it is now."""
        if candidate.parent != self._archive.best_n:
            return None
        score = await evaluator.complete_winner(self._store.version(candidate), outcome.score)
        if score.failure and not outcome.score.failure:
            return self._parts.strategy.outcome(Comparison(score))
        outcome = replace(outcome, score=score)
        if not await self._baselines.still_hold_for(candidate):
            return None
        if score.failure or not self._reviewer.reviews_keep(candidate):
            return outcome
        self._parts.evaluators.release(evaluator)
        reviewed = await self._reviewer.before_keeping(candidate, outcome)
        is_outdated = reviewed is outcome and not await self._baselines.still_hold_for(candidate)
        return None if is_outdated else reviewed
