"""One iteration: propose, guard, checkpoint, review, measure, judge, then keep, hold or drop."""

import time
from dataclasses import replace
from functools import partial

from sia_tui.core.experiment import Author, Candidate, Status
from sia_tui.core.score import Outcome, Sampler, Score
from sia_tui.engine.admit import Admission
from sia_tui.engine.baseline import Baselines
from sia_tui.engine.diagnoses import Diagnoses
from sia_tui.engine.parts import Parts
from sia_tui.engine.retests import RetestQueue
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
        self._retests = RetestQueue(self._store)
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
        async with self._retests.turn(n):
            if waiting := self._archive.open.get(n):
                candidate = self.admission.merge_onto_best(waiting)
            else:
                candidate = await self._propose(n)  # guarded and checkpointed
            if not (candidate and await self._reviewer.approves_measuring(candidate)):
                return
            async with self._parts.evaluators.lease(n, urgent=n in self._retests) as evaluator:
                if not self._reviewer.may_start(candidate):
                    return
                if outcome := await self._judge(candidate, evaluator):
                    evaluator.conclude(candidate, outcome)  # the journal, then the checkout
                    self._parts.after_decision()

    async def _judge(self, candidate: Candidate, evaluator: Evaluator) -> Outcome | None:
        comparison = await self._compare(candidate, evaluator)
        if await self._baselines.may_explain_crash(candidate, comparison.score):
            return None
        outcome = self._parts.strategy.outcome(comparison)
        if outcome.status == Status.HELD:
            return await self._check(candidate, outcome, evaluator)
        if not outcome.adopted:
            return outcome
        if not (confirmed := await self._confirm(candidate, outcome, evaluator)):
            self._retests.add(candidate, steady=not comparison.noise)
        return confirmed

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
        strategy, repeated = self._parts.strategy, self._retests.was_steady(candidate.n)
        rival, workspaces = strategy.rival(), self._parts.context.workspaces
        may_differ = bool(evaluator.workspace.machine) or workspaces.leads_outside
        doing = f"Measuring #{rival.n} again, to compare" if rival else ""
        return await self._parts.judge.compare(
            self._within_limit(
                partial(evaluator.measure_candidate, self._store.version(candidate))
            ),
            rival,
            self._within_limit(partial(evaluator.measure, self._store.version(rival), doing)),
            None if candidate.author == Author.SIA else self.effort,
            doubt_rival=may_differ or (strategy.remeasures_the_rival and not repeated),
            repeated=repeated,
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
        await self._parts.evaluators.release(evaluator)
        reviewed = await self._reviewer.before_keeping(candidate, outcome)
        is_outdated = reviewed is outcome and not await self._baselines.still_hold_for(candidate)
        return None if is_outdated else reviewed
