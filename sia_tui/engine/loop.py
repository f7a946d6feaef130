"""The loop: propose, guard, checkpoint, review, apply, measure, judge, keep or revert."""

import asyncio
from functools import partial

from sia_tui.config.schema import Config
from sia_tui.core.commands import Choice, Redo, Undo
from sia_tui.core.errors import LimitReached
from sia_tui.core.events import Phase, Working
from sia_tui.core.experiment import Candidate, Interval, Level, Proposal, Review, Status
from sia_tui.engine.bench import Bench
from sia_tui.engine.budget import check_limits, check_spending
from sia_tui.engine.intake import Intake
from sia_tui.engine.ledger import Ledger, Outcome
from sia_tui.engine.referee import Referee
from sia_tui.engine.steering import Steering
from sia_tui.engine.trials import Trials
from sia_tui.guard import Guard
from sia_tui.propose.proposer import Brief, Proposer
from sia_tui.store.files import texts


class Engine:
    def __init__(
        self, bench: Bench, proposer: Proposer, guard: Guard, referee: Referee, steering: Steering
    ) -> None:
        self.limit: LimitReached | None = None
        self.interval: Interval | None = None
        self._bench = bench
        self._proposer = proposer
        self._referee = referee
        self._steering = steering
        self._config, self._ledger, self._desk = bench.config, bench.ledger, bench.desk
        self._state = bench.ledger.state
        self._intake = Intake(bench.ledger, guard)
        self._trials = Trials(bench, referee, steering)

    async def run(self) -> None:
        """Returns at a limit or a Stop; with a person attending, only at a Stop."""
        self._prepared = asyncio.create_task(self._proposer.prepare())
        try:
            await self._steering.drive(self._work, self._move)
        finally:
            self._prepared.cancel()
            await asyncio.gather(self._prepared, return_exceptions=True)

    async def _iterate(self) -> None:
        await self._steering.unpaused()
        await self._trials.adopt()
        self._check_limits()
        evaluator = self._bench.evaluator()
        candidate = self._intake.carry_over(evaluator)
        candidate = candidate or self._intake.admit(await self._propose(), evaluator)
        # If the user has edited anything meanwhile, the candidate waits for the next round.
        if not candidate or self._desk.edited():
            return
        if not await self._approved(candidate):
            self._ledger.decide(candidate, Outcome(Status.REJECTED, "a person rejected it"))
        elif not self._desk.edited() and evaluator == self._bench.evaluator():
            await self._trials.contest(candidate)

    async def _work(self) -> None:
        if not self.limit:
            try:
                async with self._steering.timed():
                    try:
                        while True:
                            await self._iterate()
                    except LimitReached as limit:
                        self.limit = limit
                    self.interval = await self._trials.verify()
            except LimitReached as out_of_time:
                self.limit = self.limit or out_of_time
        self._ledger.emit(Working(Phase.FINISHED, self.limit.detail))
        await self._steering.until(lambda: not self._steering.attended)

    def _check_limits(self) -> None:
        check_limits(self._config, self._state)
        start, best = self._state.baseline, self._state.current
        if (
            start
            and best
            and not self._steering.has_time(self._referee.verify_seconds(start, best))
        ):
            raise self._steering.out_of_time()

    async def _propose(self) -> Proposal:
        n = self._state.next_n
        self._ledger.emit(Working(Phase.PROPOSING, f"Asking {self._proposer.name} for #{n}", n))
        await asyncio.shield(self._prepared)
        return await self._proposer.propose(brief_of(self._config, self._ledger))

    async def _approved(self, candidate: Candidate) -> bool:
        risky = any(verdict.level == Level.WARN for verdict in candidate.verdicts)

        def unneeded() -> bool:
            review = self._state.review
            return not (review == Review.EACH or (review == Review.RISKY and risky))

        if unneeded():
            return True
        question = f"Apply #{candidate.n} and measure it?"
        choices = Choice.APPROVE, Choice.REJECT
        return (
            await self._steering.ask(candidate.n, question, *choices, moot=unneeded)
            != Choice.REJECT
        )

    def _move(self, command: Undo | Redo) -> None:
        state = self._state
        redo = state.experiments[state.undone[-1]] if state.undone else None
        if to := state.undo_target if command == Undo() else redo:
            self._desk.roll_back(to)
            self.interval = None


def brief_of(config: Config, ledger: Ledger) -> Brief:
    return Brief(
        n=ledger.state.next_n,
        files=texts(ledger.current_files),
        current=ledger.state.current,
        history=ledger.state.history,
        notes=ledger.state.notes,
        record=ledger.record,
        files_of=lambda version: texts(ledger.files(version)),
        emit=ledger.emit,
        afford=partial(check_spending, config, ledger.state),
    )
