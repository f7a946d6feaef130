"""Keeping the best version's score true while the user changes the project."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import PurePath

from sia_tui.core.commands import Choice
from sia_tui.core.events import Notice, Verified
from sia_tui.core.experiment import Candidate, Experiment, Status
from sia_tui.core.score import Failure, Outcome, Score
from sia_tui.engine.steering import Steering
from sia_tui.evaluate.bounds import unprinted
from sia_tui.evaluate.context import Unmeasurable
from sia_tui.evaluate.evaluator import Evaluator
from sia_tui.evaluate.pool import EvaluatorPool
from sia_tui.search.judge import Judge
from sia_tui.search.sequential import BASELINE_REPEATS, FINAL_PAIRS
from sia_tui.search.strategy import Strategy
from sia_tui.store.files import differing
from sia_tui.workspace.disturbances import resolve_disturbances

_MOST_RENEWALS = 2  # for one winner, or a file that changes all the time would stop every keep
_SAME_CRASHES = 3  # in a row, after which the evaluation itself may be what is broken


class Baselines:
    """The first version and each hand edit are measured, and adopted whatever they score."""

    def __init__(
        self,
        evaluators: EvaluatorPool,
        judge: Judge,
        strategy: Strategy,
        steering: Steering,
        after_decision: Callable[[], None] = lambda: None,
    ) -> None:
        self._evaluators, self._judge, self._strategy = evaluators, judge, strategy
        self._steering, self._after_decision = steering, after_decision
        self._context = context = evaluators.context
        self._store, self._archive = context.store, context.store.archive
        self._checkout, self._workspaces = context.checkout, context.workspaces
        self._snapshot_is_old = True
        self._renewals = Counter[int]()
        self._checked: tuple[int | None, str] | None = None  # a best, on a snapshot
        self._worked_at = 0  # the history's length when the best version was last seen to work

    def outdated(self) -> bool:
        """Whether `catch_up` has anything to do."""
        checkout = self._checkout
        if self._snapshot_is_old or self._archive.disturbances or checkout.branch_changed():
            return True
        if checkout.edits() or self._context.current_setup() != self._context.setup:
            return True
        is_doubtful = self._keeps_crashing or self._has_shifted or not self._is_checked
        return is_doubtful or bool(self._reason_to_measure_again())

    async def still_hold_for(self, winner: Candidate) -> bool:
        """Whether it may be kept: nothing that it was compared on has changed since."""
        if self._renewals[winner.n] < _MOST_RENEWALS and await self._workspaces.changes():
            self._renewals[winner.n] += 1
            self._snapshot_is_old = True
        return winner.parent == self._archive.best_n and not self.outdated()

    async def may_explain_crash(self, candidate: Candidate, score: Score) -> bool:
        """Whether it may have crashed for lack of the user's newer code. If so, that is copied."""
        crashed = score.failure and score.failure.status == Status.CRASHED
        if not crashed or self._renewals[candidate.n]:
            return False
        kinds = {PurePath(path).suffix for path in self._checkout.targets}
        changed = map(PurePath, await self._workspaces.changes())
        if needed := any(path.suffix in kinds or path.name in score.log for path in changed):
            self._renewals[candidate.n] += 1
            self._snapshot_is_old = True
        return needed

    async def catch_up(self, *, vetted: bool = True) -> None:
        """Take in what the user has changed. Nothing else may be measured meanwhile."""
        checkout, steering = self._checkout, self._steering
        while self.outdated():
            await checkout.follow_git()
            ask = steering.choose if steering.attended else None
            await resolve_disturbances(self._store, checkout, ask)
            if not (checkout.away and self._context.setup):
                await self._context.renew()
            self._snapshot_is_old = False
            try:
                await self._measure_what_is_new(vetted)
            except Unmeasurable as error:
                if not (steering.attended and self._archive.baseline):
                    raise
                # The user is probably halfway through editing the evaluation.
                await steering.choose(None, f"{error.message}\nTry again?", [Choice.APPROVE])
                self._snapshot_is_old = True
        checkout.drop_open_edits()

    async def verify(self) -> None:
        """Measure the start and the best afresh, if the recorded gain is in doubt."""
        start, best = self._archive.baseline, self._archive.best
        while start and best and self._gain_in_doubt() and not self._checkout.edits():
            async with self._evaluators.lease(best.n) as evaluator:
                old, new = (
                    partial(evaluator.measure, self._store.version(e), f"Measuring #{e.n} again")
                    for e in (start, best)
                )
                if isinstance(found := await self._judge.verify(old, new), Failure):
                    text = f"The gain could not be measured afresh: {found.reason}."
                    self._store.emit(Notice(text, warning=True))
                else:
                    self._store.write(Verified(best.n, found))
                return

    def closing_seconds(self) -> float:
        """About how long the last combination and `verify` take, and an iteration before them."""
        usual, command = self._archive.calibration, self._context.config.main_command
        combines = self._strategy.worth_combining(self._strategy.near_misses(), None)
        each = usual.seconds.get(command, 0) if usual and (combines or self._gain_in_doubt()) else 0
        return (2 * FINAL_PAIRS * (2 if combines else 1) + 3) * each

    def _gain_in_doubt(self) -> bool:
        start, best = self._archive.baseline, self._archive.best
        if not (start and best and self._strategy.verifies_the_gain) or best.metric is None:
            return False
        noisy = self._judge.test().noise(best.metric) > 0
        return start.version != best.version and (noisy or start.evaluator != best.evaluator)

    @property
    def _is_checked(self) -> bool:
        """Whether the best version is known to score on this snapshot what it is recorded at."""
        if self._checked is None:
            return False
        (n, snapshot), best = self._checked, self._archive.best
        was_measured_on_it = best is not None and best.snapshot == snapshot
        return snapshot == self._workspaces.snapshot and (
            n == self._archive.best_n or was_measured_on_it
        )

    @property
    def _keeps_crashing(self) -> bool:
        """Whether the latest candidates all crashed in the same way, though the best did not."""
        history, best = self._archive.history, self._archive.best
        latest = history[max(self._worked_at, len(history) - _SAME_CRASHES) :]
        crashes = [e.reason for e in latest if e.status == Status.CRASHED and not e.failed_check]
        works = best and best.status != Status.CRASHED and self._strategy.needs_working_baseline
        return bool(works) and len(crashes) == _SAME_CRASHES and len(set(crashes)) == 1

    @property
    def _has_shifted(self) -> bool:
        """Whether the best version now steadily scores something else, for no known cause."""
        best = self._archive.best
        if not best or best.metric is None or best.evaluator != self._context.series:
            return False
        if not self._strategy.verifies_the_gain or self._judge.test().noise(best.metric):
            return False
        version, snapshot = best.version or "", self._workspaces.snapshot
        local = self._archive.scores(version, snapshot, machine="")
        if len(local) <= BASELINE_REPEATS:
            return False
        newest = self._archive.scores(version, snapshot)[-1]  # another machine may have taken over
        latest = {score.metric for score in (*local[-BASELINE_REPEATS:], newest)}
        return len(latest) == 1 and latest.isdisjoint((best.metric, None))

    def _reason_to_measure_again(self) -> str:
        best, context = self._archive.best, self._context
        if best is None:
            return ""
        if best.evaluator not in ("", context.series):
            what = "evaluation" if context.series == context.setup else "project"
            return f"#{best.n} again, since the {what} has changed"
        uncalibrated = not context.calibration and best.status != Status.CRASHED
        if not best.evaluator or uncalibrated or self._checkout.lacks_state(best):
            return f"#{best.n}, restored"
        return ""

    async def _measure_what_is_new(self, vetted: bool) -> None:
        checkout, best = self._checkout, self._archive.best
        targets = sorted(self._store.best_files)
        if best and targets and self._strategy.needs_working_baseline and not checkout.read():
            raise Unmeasurable(
                f"No target is left: {', '.join(targets[:5])} has gone.",
                f"`sia rollback --to {best.n}` writes it again, and `sia resume` then goes on."
                " A target with a new name needs a new run.",
            )
        if self._has_shifted:
            self._context.start_series()
        if best and not self._reason_to_measure_again():
            await self._complete_calibration(best)
            await self._check_on_this_snapshot(best)
        found = checkout.left = checkout.read()
        if best is None:
            reason = "Baseline" if found else ""  # generations start with no file
        elif edited := differing(found, self._store.best_files):
            reason = f"Your edit of {', '.join(edited)}"
        else:
            reason = self._reason_to_measure_again()
        if reason:
            checkout.drop_open_edits(but=found)
            await self._adopt(checkout.open_edit(found, reason))
        if self._keeps_crashing and (best := self._archive.best):
            await self._require_working(best)
        if vetted and (best := self._archive.best):
            async with self._evaluators.lease(best.n) as evaluator:
                await evaluator.warm_up(self._store.version(best))
        self._checked = self._archive.best_n, self._workspaces.snapshot
        self._warn_of_unprinted_names()

    async def _require_working(self, best: Experiment) -> None:
        """No more proposals are paid for if something outside the snapshot has broken."""
        version, failures = self._store.version(best), 0
        while self._keeps_crashing:
            async with self._evaluators.lease(best.n, vetted=False) as evaluator:
                score = await evaluator.measure(version, f"Checking that #{best.n} still works")
                if not score.failure:
                    self._worked_at = len(self._archive.history)
                elif (failures := failures + 1) == _SAME_CRASHES:
                    what = f"The best version, #{best.n}, no longer works either"
                    raise self._context.unmeasurable(what, score.failure.reason, score.log)

    def _warn_of_unprinted_names(self) -> None:
        """The settings may be newer than the baseline, which would have refused them."""
        best = self._archive.best
        if not best or best.status == Status.CRASHED:
            return
        scores = self._archive.scores(best.version or "", self._workspaces.snapshot)
        others = next((s.others for s in reversed(scores) if not s.failure), best.others)
        for error in unprinted(self._context.config, others):
            self._store.emit(Notice(f"{error.message} {error.hint}", warning=True))

    async def _complete_calibration(self, best: Experiment) -> None:
        """Formats 1 and 2 do not say which unit the best was recorded in, or how a run ends."""
        context = self._context
        if best.metric is None or best.generation:
            return
        while context.calibration and not context.calibration.output:
            async with self._evaluators.lease(best.n, vetted=False) as evaluator:
                version = self._store.version(best)
                score = await evaluator.measure(version, f"Measuring #{best.n} again")
                evaluator.calibrate()
                is_silent = score.metric is None and not score.failure  # a gate's benchmark
                if not (is_silent or self._judge.agrees(best, score)):
                    context.start_series()

    async def _check_on_this_snapshot(self, best: Experiment) -> None:
        """If the project has changed what the best scores, earlier metrics no longer compare."""
        version, snapshot = self._store.version(best), self._workspaces.snapshot
        if not snapshot or best.snapshot == snapshot:
            return
        while not (scores := self._archive.scores(version.name, snapshot)):
            async with self._evaluators.lease(best.n, vetted=False) as evaluator:
                await evaluator.measure(version, f"Measuring #{best.n} in the changed project")
        if not self._judge.agrees(best, scores[0]):
            self._context.start_series()

    async def _adopt(self, candidate: Candidate) -> None:
        while candidate.n in self._archive.open:
            async with self._evaluators.lease(candidate.n, vetted=False) as evaluator:
                outcome = await self._measure_baseline(candidate, evaluator)
                evaluator.conclude(candidate, outcome)
                self._after_decision()

    async def _measure_baseline(self, candidate: Candidate, evaluator: Evaluator) -> Outcome:
        version, is_first = self._store.version(candidate), not self._context.calibration
        sample = partial(evaluator.measure_baseline, version)
        found = await self._judge.estimate(sample, afresh=is_first)
        should_work = self._strategy.needs_working_baseline and not self._archive.disturbances
        if found.score.failure and should_work and not is_first:
            # Anything that works replaces a crashed edit, so a passing fault must not count.
            found = await self._judge.estimate(sample)
        score = found.score
        if failure := score.failure:
            if is_first and should_work:
                what = "The baseline could not be measured"
                if self._archive.baseline:
                    what = "The changed project could not be measured"
                raise self._context.unmeasurable(what, failure.reason, score.log)
            is_void = bool(self._archive.disturbances)  # somebody else wrote: a person decides
            status = Status.VOID if is_void else Status.CRASHED
            return Outcome(status, failure.reason, score, adopted=not is_void)
        score = await evaluator.complete_baseline(version, score)
        evaluator.calibrate()
        outcome = Outcome(Status.BASELINE, score.summary, score, True, found.noise, found.memory)
        if not self._archive.baseline:
            return outcome
        return replace(
            outcome, status=Status.KEPT, reason=score.summary or "adopted whatever it scores"
        )
