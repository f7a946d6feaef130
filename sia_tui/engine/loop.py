"""The loop: propose, guard, checkpoint, review, apply, measure, judge, keep or revert."""

import asyncio
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import NoReturn

from sia_tui.config.schema import Config, LlmSettings
from sia_tui.core.commands import Extend, GoTo, Interruption, Redo, Undo
from sia_tui.core.errors import LimitReached
from sia_tui.core.events import Notice, Phase, Working
from sia_tui.core.experiment import Author, Candidate, Experiment, Interval, Status
from sia_tui.engine.bench import Bench
from sia_tui.engine.budget import check_limits, check_spending
from sia_tui.engine.flight import ABANDONED
from sia_tui.engine.intake import Intake
from sia_tui.engine.ledger import Ledger, Outcome
from sia_tui.engine.pace import proposes_ahead
from sia_tui.engine.referee import Referee
from sia_tui.engine.rematch import Rematches
from sia_tui.engine.review import Outdated, Overtaken, Reviewer
from sia_tui.engine.settings import Reconfigure, SettingsFile
from sia_tui.engine.steering import Steering
from sia_tui.engine.trials import Trials
from sia_tui.engine.watch import watch_files
from sia_tui.guard import Guard
from sia_tui.propose.proposer import Brief, Proposer
from sia_tui.store.files import texts

_GROWTH_SECONDS = 1  # between looks at a pool, which may have gained workers


@dataclass(frozen=True)
class Parts:
    """What a mode supplies."""

    bench: Bench
    proposer: Proposer
    guard: Guard
    referee: Referee
    notices: tuple[Notice, ...]  # for the start of a run
    llm: LlmSettings | None = None  # the proposer's, if it may work during a measurement


class Engine:
    """Runs under one Config. A change of settings ends it with Reconfigure."""

    def __init__(self, parts: Parts, steering: Steering, settings: SettingsFile) -> None:
        bench = parts.bench
        self.parts = parts
        self.limit: LimitReached | None = None
        self.interval: Interval | None = None
        self._proposer = parts.proposer
        self._referee = parts.referee
        self._steering = steering
        self._settings = settings
        self._flight = steering.flight
        self._rematches = Rematches(self._rehearse)
        self._config, self._ledger, self._desk = bench.config, bench.ledger, bench.desk
        self._state = bench.ledger.state
        self._intake = Intake(bench, parts.guard)
        self._reviewer = Reviewer(bench, self._intake, steering, settings)
        self._trials = Trials(bench, parts.referee, steering)

    async def run(self) -> None:
        """Returns at a limit or a Stop; with a person attending, only at a Stop."""
        self._ledger.retell()
        self._prepared = asyncio.create_task(self._proposer.prepare())
        helpers = [self._prepared]
        if self._steering.attended:
            helpers.append(asyncio.create_task(watch_files(self.parts.bench, self._steering)))
        try:
            await self._steering.drive(self._work, self._carry_out)
        finally:
            for helper in helpers:
                helper.cancel()
            await asyncio.gather(*helpers, return_exceptions=True)

    async def close(self) -> None:
        await self.parts.bench.close()
        await self._proposer.close()

    async def _iterate(self, n: int) -> None:
        waiting = self._state.open.get(n)
        candidate = self._intake.carry_over(waiting) if waiting else await self._propose(n)
        if candidate is None:
            return
        try:
            if rejection := await self._reviewer.before_applying(candidate):
                self._ledger.decide(candidate, Outcome(Status.REJECTED, rejection))
            else:
                await self._trials.contest(candidate, self._reviewer)
        except Outdated as outdated:  # it stays open, and is the next to be taken up
            if isinstance(outdated, Overtaken):
                old, new = candidate.parent, self._state.best_n
                when = "after the winners before it" if old == new else f"on top of #{new}"
                self._ledger.emit(
                    Notice(f"#{n} did better than #{old}, and is tried again {when}.")
                )
                self._ledger.attempts[n].won = True

    async def _iterate_in_turn(self, n: int) -> None:
        async with self._rematches.turn(n) if self._ledger.attempts[n].won else nullcontext():
            await self._iterate(n)

    async def _rehearse(self, n: int, first: int) -> None:
        leader = self._state.open.get(first)
        if not (leader and self._trials.can_rehearse):
            return
        if likely := self._intake.foresee(self._state.open[n], leader):
            await self._trials.rehearse(likely, leader, self._reviewer)

    async def _dispatch(self) -> NoReturn:
        """Start iterations as there is room for them, until one cannot start even alone."""
        async with self._flight.under_way(self._abandon):
            while True:
                if not self._flight:
                    await self._steering.unpaused()
                    await self._catch_up()
                    self._check_limits()
                    if self._steering.paused:  # meanwhile, as a baseline may take long
                        continue
                    self._start()
                while self._has_room():
                    self._start()
                await self._flight.movement(_GROWTH_SECONDS if self.parts.bench.pool else None)
                self._steering.wake()  # a review may be about a version that is replaced now

    def _start(self) -> None:
        waiting = self._waiting()
        n = waiting.n if waiting else self._ledger.free_number
        self._flight.start(n, self._iterate_in_turn, writing=not waiting)

    def _waiting(self) -> Candidate | None:
        idle = (c for c in self._state.open.values() if c.n not in self._flight)
        return next((candidate for candidate in idle if candidate.author != Author.HUMAN), None)

    def _has_room(self) -> bool:
        """A pause, an edit or a limit starts no more, and is seen to when all have ended."""
        flight, pool = self._flight, self.parts.bench.pool
        workers = pool.size if pool else 1
        ahead = proposes_ahead(self._config, self.parts.llm, self._state)
        if len(flight) >= workers * (2 if ahead else 1):
            return False
        if len(flight.writing) >= workers and not self._waiting():
            return False
        try:
            self._check_limits()
        except LimitReached:
            return False
        held = self._steering.paused or self._settings.saved() or self._trials.behind()
        return flight.boarding and not held

    async def _work(self) -> None:
        self.limit = self.limit or await self._search()
        self._ledger.emit(Working(Phase.FINISHED, self.limit.detail))
        while self._steering.attended:
            await self._steering.until(lambda: self._trials.behind() or self._settings.saved())
            current = self._state.best
            await self._catch_up()
            self.interval = self.interval if self._state.best is current else None
            self._ledger.emit(Working(Phase.FINISHED, self.limit.detail))

    async def _search(self) -> LimitReached:
        reached = None
        try:
            async with self._steering.timed(self._config.limits.timeout_seconds):
                try:
                    await self._dispatch()
                except LimitReached as limit:
                    reached = limit
                self.interval = await self._trials.verify()
                if self._state.disturbances:
                    await self._trials.adopt()
                return reached
        except LimitReached as out_of_time:
            return reached or out_of_time

    async def _catch_up(self) -> None:
        """Take in whatever the user has saved."""
        await self._settings.follow(self._steering, self._ledger.emit)
        await self._trials.adopt()

    def _check_limits(self) -> None:
        self._referee.check_limits()
        check_limits(self._config, self._state, len(self._flight))
        start, best = self._state.baseline, self._state.best
        reserve = self._referee.verify_seconds(start, best) if start and best else 0
        self._steering.check_time(self._config.limits.timeout_seconds, reserve)

    async def _propose(self, n: int) -> Candidate | None:
        self._ledger.emit(Working(Phase.PROPOSING, f"Asking {self._proposer.name} for #{n}", n))
        await asyncio.shield(self._prepared)
        parent, rank = self._state.best_n, sum(other < n for other in self._flight.writing)
        with self.parts.bench.purse.share() as afford:
            brief = replace(brief_of(self._config, self._ledger), n=n, rank=rank, afford=afford)
            proposal = await self._proposer.propose(brief)
        self._flight.written(n)
        return self._intake.admit(proposal, n, parent)

    def _abandon(self, n: int) -> None:
        author = Author.TUNER if self._config.llm.provider == "tuner" else Author.MODEL
        self._intake.abandon(n, author, Outcome(Status.VOID, ABANDONED))

    def _carry_out(self, command: Interruption) -> None:
        state = self._state
        match command:
            case Undo():
                self._go_to(state.undo_target)
            case Redo() if state.undone:
                self._go_to(state.experiments[state.undone[-1]])
            case GoTo(n):
                self._go_to(state.experiments.get(n))
            case Extend(iterations):
                self._steering.restart_clock()
                changes = dict(self._referee.extension(iterations))
                if self.limit and self.limit.reason == "stop_at":
                    changes["limits.stop_at"] = None
                raise Reconfigure(changes)

    def _go_to(self, experiment: Experiment | None) -> None:
        if experiment and experiment.version:
            self._desk.roll_back(experiment)
            self.interval = None


def brief_of(config: Config, ledger: Ledger) -> Brief:
    return Brief(
        n=ledger.state.next_n,
        files=texts(ledger.current_files),
        current=ledger.state.best,
        history=ledger.state.history,
        experiments=ledger.state.experiments,
        waiting=ledger.state.open.values(),
        notes=ledger.state.notes,
        record=ledger.record,
        files_of=lambda version: texts(ledger.files(version)),
        emit=ledger.emit,
        afford=partial(check_spending, config, ledger.state),
    )
