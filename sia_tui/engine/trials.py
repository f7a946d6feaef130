"""Apply, measure, judge, then keep or revert, whatever happens in between."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

from sia_tui.core.commands import Choice
from sia_tui.core.display import number
from sia_tui.core.events import Notice, Shelved, Written
from sia_tui.core.experiment import Candidate, Experiment, Interval, Status
from sia_tui.engine.bench import Bench
from sia_tui.engine.desk import Edited
from sia_tui.engine.flight import ABANDONED
from sia_tui.engine.gate_files import restore_gate_files
from sia_tui.engine.ledger import Outcome
from sia_tui.engine.referee import (
    Referee,
    Unmeasurable,
    hold_out,
    unusable,
    warn_of_unmet_conditions,
)
from sia_tui.engine.review import Outdated, Overtaken, Reviewer
from sia_tui.engine.steering import Steering
from sia_tui.engine.tampering import Tampered
from sia_tui.engine.trial import Failed, Trial
from sia_tui.engine.untangle import untangle
from sia_tui.evaluate.metric import Metric
from sia_tui.store.files import differing
from sia_tui.store.head import HeadWatch
from sia_tui.workspace.pool import Lost

T = TypeVar("T")


class Trials:
    def __init__(self, bench: Bench, referee: Referee, steering: Steering) -> None:
        self._bench = bench
        self._referee = referee
        self._steering = steering
        self._config, self._ledger, self._desk = bench.config, bench.ledger, bench.desk
        self._state = bench.ledger.state
        self._head = HeadWatch(bench.ledger.project)
        self._alike = False  # there are workers, and each is known to score as the others do
        self._vetted = False

    async def adopt(self) -> None:
        """Measure the working files until the current version is what they hold."""
        while self.behind():
            await untangle(self._bench, self._steering)
            if hypothesis := self._reason_to_adopt():
                self._desk.left = self._desk.read()
                self._desk.drop_open_edits(but=self._desk.left)
                await self._adopt(self._desk.open_edit(self._desk.left, hypothesis))
        self._desk.drop_open_edits()
        self._desk.left = self._ledger.current_files
        self._follow_head(None)
        await self._vet_copies()

    def behind(self) -> bool:
        """Whether `adopt` has anything to do."""
        changed = self._desk.foreign if self._state.stray else self._reason_to_adopt
        return bool(self._state.disturbances or changed())

    async def contest(self, candidate: Candidate, reviewer: Reviewer) -> None:
        async def in_turn(trial: Trial) -> None:
            replaced = candidate.parent != self._state.best_n
            if replaced or reviewer.holds(candidate) or self.behind():
                raise Outdated
            await self._conduct(partial(self._contest, reviewer), trial)

        await self._try(candidate, in_turn)

    @property
    def can_rehearse(self) -> bool:
        """With noise, most winners lose their rematch."""
        return self._alike and bool(self._state.best and not self._state.best.noise)

    async def rehearse(self, likely: Candidate, leader: Candidate, reviewer: Reviewer) -> None:
        """Begin to measure a candidate as it will be if `leader` is kept."""

        async def if_still_likely(trial: Trial) -> None:
            awaited = leader.n == self._state.best_n or leader == self._state.open.get(leader.n)
            # It runs the leader's change too, which a person may not have approved yet.
            if not awaited or reviewer.holds(likely) or reviewer.holds(leader) or self.behind():
                return
            try:
                await self._referee.rehearse(trial)
            finally:
                trial.count()
                self._desk.clear()
                self._ledger.emit(Shelved(likely.n))

        with suppress(Failed, Tampered):  # its turn will show
            await self._try(likely, if_still_likely)

    async def verify(self) -> Interval | None:
        """Measure the start and the best afresh: a chain of keeps overstates a noisy gain."""
        start, best = self._state.baseline, self._state.best
        if not (start and best) or self._desk.edited():
            return None
        try:
            return await self._try(best, lambda trial: self._referee.verify(trial, start))
        except (Failed, Edited, Tampered) as trouble:
            self._ledger.emit(Notice(f"The gain could not be measured afresh: {trouble}.", True))
            return None
        finally:
            self._desk.clear()

    def _reason_to_adopt(self) -> str:
        current = self._state.best
        if current is None:
            return "Baseline" if self._desk.read() else ""  # generations start with no file
        if edited := differing(self._desk.read(), self._ledger.current_files):
            return f"Your edit of {', '.join(edited)}"
        if current.evaluator not in ("", self._bench.evaluator()):
            return f"#{current.n} again, since the evaluation has changed"
        if not current.evaluator or self._referee.needs_establishing(current):
            return f"#{current.n}, restored"
        return ""

    async def _vet_copies(self) -> None:
        pool, current, config = self._bench.pool, self._state.best, self._config
        if pool and current and config.evaluate and config.metric and not self._vetted:
            metric = Metric(config.metric, config.metric_pick)
            await pool.vet(
                Trial(self._bench, current).order(config.evaluate, metric), current.metric
            )
            self._vetted = True

    async def _adopt(self, candidate: Candidate) -> None:
        copied = None  # the evaluation may be saved again while it is being copied
        while self._bench.pool and copied != (copied := self._bench.evaluator()):
            await self._bench.pool.refresh()
        try:
            await self._try(candidate, partial(self._conduct, self._establish))
        except Unmeasurable as error:
            if not (self._steering.attended and self._state.baseline):
                raise
            # The user is probably halfway through editing the evaluation.
            await self._steering.choose(None, f"{error.message}\nTry again?", Choice.APPROVE)

    async def _establish(self, trial: Trial) -> Outcome:
        try:
            outcome = await self._referee.establish(trial)
        except Failed as failed:
            if not trial.calibration:
                where = " in a worker's copy of the project" * bool(trial.worker)
                raise unusable(
                    f"The baseline could not be measured{where}", str(failed), trial.log
                ) from None
            outcome = failed.outcome
        if outcome.status == Status.CRASHED:
            return replace(outcome, adopted=True)
        if not trial.calibration:
            await warn_of_unmet_conditions(self._config, trial, self._ledger.emit)
        outcome = await self._with_holdout(trial, outcome)
        trial.calibrate()
        if self._state.baseline:
            return replace(
                outcome, reason=outcome.reason or "adopted whatever it scores", adopted=True
            )
        return replace(outcome, status=Status.BASELINE, adopted=True)

    async def _contest(self, reviewer: Reviewer, trial: Trial) -> Outcome:
        candidate, current = trial.candidate, self._state.best
        outcome = await self._referee.contest(trial, current)
        if outcome.status in (Status.KEPT, Status.BASELINE):
            self._require_ahead(trial)
            outcome = await self._with_holdout(trial, outcome)
            await trial.release()  # a review may take hours
            self._require_ahead(trial)
            score = "" if outcome.metric is None else f"{number(outcome.metric)}, "
            try:
                rejection = await reviewer.before_keeping(candidate, score + outcome.reason)
            except Outdated:
                self._require_ahead(trial)  # it is a winner still, if another was approved first
                raise
            if rejection:
                details = outcome.details | {"gate_files": None}
                return replace(outcome, status=Status.REJECTED, reason=rejection, details=details)
            self._require_ahead(trial)
            outcome = replace(outcome, adopted=True)
        elif self._state.best is not current:  # what its judge learnt is about the old one
            outcome = replace(outcome, memory=())
        if outcome.adopted:
            self._desk.show(candidate.version)
            self._desk.verify()
        return outcome

    def _require_ahead(self, trial: Trial) -> None:
        """A winner is kept only on top of the very version that it beat."""
        if trial.candidate.parent != self._state.best_n:
            raise Overtaken
        if not self._state.stray and self.behind():  # otherwise the desk notices an edit
            raise Outdated

    async def _with_holdout(self, trial: Trial, outcome: Outcome) -> Outcome:
        holdout = await hold_out(self._config, trial, self._ledger.emit)
        return replace(outcome, details={"holdout": holdout} | outcome.details)

    async def _try(self, candidate: Candidate, steps: Callable[[Trial], Awaitable[T]]) -> T:
        """All of the steps on one worker. If that is lost, all of them again on another."""
        while True:
            with suppress(Lost):
                async with self._bench.trial(candidate) as trial:
                    self._alike = bool(trial.worker) and not trial.remote
                    return await steps(trial)

    async def _conduct(self, steps: Callable[[Trial], Awaitable[Outcome]], trial: Trial) -> None:
        candidate = trial.candidate
        try:
            outcome = await steps(trial)
        except Failed as failed:
            self._settle(trial, failed.outcome)
            if failed.fatal:
                raise failed.fatal from None
        except (Edited, Tampered) as trouble:
            if isinstance(trouble, Edited):
                self._desk.note_edit(trouble, candidate.version)
            self._settle(trial, Outcome(Status.VOID, str(trouble)))
        except BaseException as error:
            if self._state.stray:  # otherwise it stays open, for the next round or run
                reason = ABANDONED if error.args == (ABANDONED,) else "interrupted"
                self._settle(trial, Outcome(Status.VOID, reason))
            else:
                trial.count()
            self._desk.clear()
            raise
        else:
            self._settle(trial, outcome)

    def _settle(self, trial: Trial, outcome: Outcome) -> None:
        """Set the files right first, so that a reported experiment is a finished one."""
        if outcome.adopted:
            restore_gate_files(self._ledger, outcome.details.get("gate_files"))
        elif outcome.status == Status.DISCARDED:
            self._desk.withdraw()  # what gate scripts note of their own discard is theirs to keep
        else:
            self._desk.withdraw()
            current = self._state.best
            restore_gate_files(self._ledger, current.gate_files if current else None)
        outcome = trial.complete(outcome)
        self._follow_head(self._ledger.decide(trial.candidate, outcome, Written()))
        self._referee.settled()

    def _follow_head(self, decided: Experiment | None) -> None:
        if commit := self._head.moved():
            said, caught = f"HEAD moved to {commit[:8]}.", False
            if decided and not decided.adopted:
                files = self._ledger.files(decided.version)
                changed = differing(files, self._ledger.current_files)
                if caught := self._head.holds({p: files[p] for p in changed if p in files}):
                    said += (
                        f" That commit caught #{decided.n}, which was {decided.status}: amend it."
                    )
            self._ledger.emit(Notice(said, warning=caught))
