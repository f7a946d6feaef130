"""Apply, measure, judge, then keep or revert, whatever happens in between."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from sia_tui.core.commands import Choice
from sia_tui.core.display import number
from sia_tui.core.errors import SiaError
from sia_tui.core.events import Notice, Written
from sia_tui.core.experiment import Author, Candidate, Experiment, Interval, Status
from sia_tui.engine.bench import Bench, Failed, Tampered, Trial
from sia_tui.engine.desk import Edited
from sia_tui.engine.gate_files import restore_gate_files
from sia_tui.engine.ledger import Outcome
from sia_tui.engine.referee import Referee, hold_out, unusable, warn_of_unmet_conditions
from sia_tui.engine.review import Outdated, Reviewer
from sia_tui.engine.steering import ABANDONED, Steering
from sia_tui.store.files import differing
from sia_tui.store.head import HeadWatch
from sia_tui.store.merge import merge


class Trials:
    def __init__(self, bench: Bench, referee: Referee, steering: Steering) -> None:
        self._bench = bench
        self._referee = referee
        self._steering = steering
        self._config, self._ledger, self._desk = bench.config, bench.ledger, bench.desk
        self._state = bench.ledger.state
        self._head = HeadWatch(bench.ledger.project)

    async def adopt(self) -> None:
        """Measure the working files until the current version is what they hold."""
        while hypothesis := self._reason_to_adopt():
            self._desk.left = self._desk.read()
            self._desk.drop_open_edits(but=self._desk.left)
            await self._conduct(self._desk.open_edit(self._desk.left, hypothesis), self._establish)
        self._desk.drop_open_edits()
        self._desk.left = self._ledger.current_files
        self._follow_head(None)

    def behind(self) -> bool:
        """Whether `adopt` has anything to do."""
        return bool(self._reason_to_adopt())

    async def contest(self, candidate: Candidate, reviewer: Reviewer) -> None:
        await self._conduct(candidate, partial(self._contest, reviewer))

    async def verify(self) -> Interval | None:
        """Measure the start and the best afresh: a chain of keeps overstates a noisy gain."""
        start, best = self._state.baseline, self._state.current
        if not (start and best) or self._desk.edited():
            return None
        try:
            return await self._referee.verify(Trial(self._bench, best), start)
        except (Failed, Edited, Tampered) as trouble:
            self._ledger.emit(Notice(f"The gain could not be measured afresh: {trouble}.", True))
            return None
        finally:
            self._desk.clear()
            self._desk.warn_if_edited(start)

    def _reason_to_adopt(self) -> str:
        current = self._state.current
        if current is None or self._state.baseline is None:
            return "Baseline"
        if edited := differing(self._desk.read(), self._ledger.current_files):
            return f"Your edit of {', '.join(edited)}"
        if not current.evaluator or self._referee.needs_establishing(current):
            return f"#{current.n}, restored"
        if current.evaluator != self._bench.evaluator():
            return f"#{current.n} again, since the evaluation has changed"
        return ""

    async def _establish(self, trial: Trial) -> Outcome:
        try:
            outcome = await self._referee.establish(trial)
        except Failed as failed:
            if not trial.calibration:
                raise unusable(
                    "The baseline could not be measured", str(failed), trial.log
                ) from None
            return replace(failed.outcome, adopted=True)
        if not trial.calibration:
            await warn_of_unmet_conditions(self._config, trial, self._ledger.emit)
        outcome = await self._with_holdout(trial, outcome)
        trial.calibrate()
        if self._state.baseline:
            return replace(outcome, reason="adopted whatever it scores", adopted=True)
        return replace(outcome, status=Status.BASELINE, adopted=True)

    async def _contest(self, reviewer: Reviewer, trial: Trial) -> Outcome:
        candidate, current = trial.candidate, self._state.current
        assert current
        if self.behind():
            raise Outdated
        outcome = await self._referee.contest(trial, current)
        if outcome.status != Status.KEPT:
            return outcome
        outcome = await self._with_holdout(trial, outcome)
        result = ("" if outcome.metric is None else f"{number(outcome.metric)}, ") + outcome.reason
        if rejection := await reviewer.before_keeping(candidate, result):
            details = outcome.details | {"gate_files": None}
            return replace(outcome, status=Status.REJECTED, reason=rejection, details=details)
        self._desk.show(candidate.version)
        self._desk.verify()
        return replace(outcome, adopted=True)

    async def _with_holdout(self, trial: Trial, outcome: Outcome) -> Outcome:
        holdout = await hold_out(self._config, trial, self._ledger.emit)
        return replace(outcome, details=outcome.details | {"holdout": holdout})

    async def _conduct(
        self, candidate: Candidate, steps: Callable[[Trial], Awaitable[Outcome]]
    ) -> None:
        trial = Trial(self._bench, candidate)
        try:
            outcome = await steps(trial)
        except Failed as failed:
            self._settle(trial, failed.outcome)
            if failed.fatal:
                raise failed.fatal from None
        except (Edited, Tampered) as trouble:
            self._settle(trial, Outcome(Status.VOID, str(trouble)))
            await self._untangle(candidate, trouble)
        except BaseException as error:
            if self._state.stray:  # otherwise it stays open, for the next round or run
                reason = ABANDONED if error.args == (ABANDONED,) else "interrupted"
                self._settle(trial, Outcome(Status.VOID, reason))
                self._desk.warn_if_edited(candidate)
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
            current = self._state.current
            restore_gate_files(self._ledger, current.gate_files if current else None)
        self._follow_head(self._ledger.decide(trial.candidate, trial.complete(outcome), Written()))

    async def _untangle(self, candidate: Candidate, trouble: Edited | Tampered) -> None:
        """Let a person decide about files that changed under a measurement."""
        n, files = candidate.n, self._ledger.files(candidate.version)
        if isinstance(trouble, Tampered):
            self._desk.warn_if_edited(candidate)
            if not self._steering.attended:
                raise SiaError(
                    f"#{n} is void: {trouble}.",
                    "Check the change. `sia resume` accepts it, and measures the best again.",
                )
            await self._steering.choose(
                n, f"{trouble}. Check it: go on with it as it is?", Choice.LEAVE
            )
        while isinstance(trouble, Edited):
            found, current = self._desk.read(files), self._ledger.current_files
            saved = self._desk.save(found, f"Your edit, made during #{n}")
            if not self._steering.attended:
                back = self._state.current or candidate
                raise SiaError(
                    f"#{n} is void: {trouble}. The file is left as it is, and saved as #{saved.n};"
                    f" it may still hold the change of #{n}.",
                    f"`sia resume` goes on from it, and `sia rollback --to {back.n}` restores the"
                    " version before. A file that the evaluation writes cannot be a target.",
                )
            results = {
                Choice.MERGE: merge(files, found, current)
                if candidate.author != Author.HUMAN
                else None,
                Choice.LEAVE: found,
                Choice.RESTORE: current or files,
            }
            offered = [choice for choice, result in results.items() if result is not None]
            choice = await self._steering.choose(n, f"{trouble} (saved as #{saved.n}).", *offered)
            if self._desk.overwrite(found, results[choice] or {}):
                return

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
