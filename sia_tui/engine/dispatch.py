"""Starting iterations as there is room for them, until a limit or a person stops the run."""

import asyncio
from contextlib import suppress
from typing import NoReturn

from sia_tui.core.commands import Extend, Interruption
from sia_tui.core.errors import LimitReached
from sia_tui.core.events import Notice, Phase, Working
from sia_tui.core.experiment import ABANDONED, Author, Status
from sia_tui.core.score import Outcome
from sia_tui.engine.baseline import Baselines
from sia_tui.engine.combine import Combiner
from sia_tui.engine.extras import Extras
from sia_tui.engine.loop import Loop
from sia_tui.engine.pace import proposes_ahead
from sia_tui.engine.parts import Parts
from sia_tui.engine.settings import Reconfigure, SettingsFile
from sia_tui.engine.steering import Steering
from sia_tui.engine.watch import watch_files

_GROWTH_SECONDS = 1  # between looks at the pool, which may have gained workers


class Engine:
    """Runs under one Config. A change of settings ends it with Reconfigure."""

    def __init__(self, parts: Parts, steering: Steering, settings: SettingsFile) -> None:
        self.parts = parts
        self.limit: LimitReached | None = None
        self._steering, self._settings, self._running = steering, settings, steering.running
        self._config, self._store = parts.context.config, parts.context.store
        self._archive = self._store.archive
        self._baselines = Baselines(
            parts.evaluators, parts.judge, parts.strategy, steering, parts.after_decision
        )
        self._loop = Loop(parts, self._baselines, steering, settings)
        self._combiner = Combiner(self._store, parts.strategy, self._loop.admission)
        self._extras = Extras(parts, self._combiner, self._decide_combination)

    async def run(self) -> None:
        """Returns at a limit or a Stop; with a person attending, only at a Stop."""
        self._store.report_repairs()
        self._prepared = asyncio.create_task(self.parts.proposer.prepare())
        helpers = [self._prepared]
        if self._steering.attended:
            helpers.append(asyncio.create_task(watch_files(self.parts.context, self._steering)))
        try:
            await self._steering.drive(self._work, self._carry_out)
        finally:
            for helper in helpers:
                helper.cancel()
            await asyncio.gather(*helpers, return_exceptions=True)

    async def close(self, successor: "Engine | None" = None) -> None:
        await self.parts.context.close(
            keep=successor.parts.context.workspaces if successor else None
        )
        await self.parts.proposer.close()

    async def _work(self) -> None:
        self.limit = self.limit or await self._search()
        if self._steering.extras:
            await self._work_past_the_limit()
        self._store.emit(Working(Phase.FINISHED, self.limit.detail))
        while self._steering.attended:
            await self._steering.until(self._has_news)
            await self._work_past_the_limit()
            self._store.emit(Working(Phase.FINISHED, self.limit.detail))

    async def _work_past_the_limit(self) -> None:
        await self._steering.settled()  # an evaluation may call a model too
        await self._catch_up()
        await self._do_extras()

    async def _search(self) -> LimitReached:
        reached = None
        try:
            async with self._steering.timed(self._config.limits.timeout_seconds):
                while reached is None:
                    try:
                        await self._dispatch()
                    except LimitReached as limit:
                        reached = limit
                    if reached.reason != "stop_at":
                        await self._combine_what_is_left()
                    if reached.reason == "timeout":
                        with suppress(LimitReached):
                            self._check_time()
                            reached = None  # the combination took less than was set aside for it
                await self._baselines.verify()
                if self._archive.disturbances:
                    await self._baselines.catch_up()
                return reached
        except LimitReached as out_of_time:
            return reached or out_of_time

    async def _dispatch(self) -> NoReturn:
        async with self._running.supervised(self._abandon):
            while True:
                if not self._running:
                    await self._between_iterations()
                    self._check_limits()
                    if self._steering.paused:  # meanwhile, as a baseline may take long
                        continue
                    self._start()
                while self._has_room():
                    self._start()
                await self._running.wait_for_change(_GROWTH_SECONDS)
                self._steering.wake()  # a review may be about a version that is replaced now

    async def _combine_what_is_left(self) -> None:
        with suppress(LimitReached):
            while self._combiner.has_work:
                await self._between_iterations()
                self._combiner.combine_if_due(None)
                if (n := self._combiner.open) is None:
                    return
                await self._run_alone(n)

    async def _run_alone(self, n: int) -> None:
        async with self._running.supervised(self._abandon):
            self._running.start(n, self._iterate, proposing=False)
            while self._running:
                await self._running.wait_for_change(_GROWTH_SECONDS)
                self._steering.wake()

    async def _between_iterations(self) -> None:
        """Pauses, hand edits, settings and extras are taken in only when nothing is under way."""
        while True:
            await self._steering.unpaused()
            await self._catch_up()
            if not self._steering.extras:
                return
            await self._do_extras()

    async def _do_extras(self) -> None:
        while self._steering.extras:
            self._running.is_extra = True
            try:
                await self._extras.do(self._steering.extras.pop(0))
            except LimitReached as limit:  # of money or tokens, if the evaluation calls a model
                self._store.emit(Notice(f"{limit.detail}, so that was not done.", warning=True))
            finally:
                self._running.is_extra = False
            await self._catch_up()

    async def _decide_combination(self) -> None:
        while (n := self._combiner.open) is not None:
            await self._run_alone(n)
            await self._catch_up()

    def _start(self) -> None:
        self._combiner.combine_if_due(self._loop.effort)
        waiting = self._waiting()
        n = self._store.free_number if waiting is None else waiting
        self._running.start(n, self._iterate, proposing=waiting is None)

    async def _iterate(self, n: int) -> None:
        if n in self._running.proposing:
            name = self.parts.proposer.name
            self._store.emit(Working(Phase.PROPOSING, f"Asking {name} for #{n}", n))
            await asyncio.shield(self._prepared)
        await self._loop.iterate(n)

    def _waiting(self) -> int | None:
        """An open candidate that no iteration has. It goes before any new proposal."""
        proposed = (c.n for c in self._archive.open.values() if c.author != Author.HUMAN)
        return next((n for n in proposed if n not in self._running), None)

    def _has_room(self) -> bool:
        running, workers = self._running, self.parts.context.workspaces.size
        ahead = proposes_ahead(self._config, self.parts.llm, self._archive)
        if len(running) >= (2 * workers if ahead else workers):
            return False
        if len(running.proposing) >= workers and self._waiting() is None:
            return False
        try:
            self._check_limits()
        except LimitReached:
            return False
        return running.accepts_more and not (self._steering.paused or self._has_news())

    def _has_news(self) -> bool:
        """Whether a person has done something that waits until no iteration is under way."""
        return bool(self._steering.extras) or self._settings.saved() or self._baselines.outdated()

    async def _catch_up(self) -> None:
        settings, checkout = self._settings, self.parts.context.checkout
        if settings.path and settings.saved():
            await checkout.follow_git()
            if checkout.is_another_branches(settings.path):
                settings.ignore_save()
        await settings.follow(self._steering, self._store.emit)
        await self._baselines.catch_up()

    def _check_limits(self) -> None:
        self.parts.strategy.check_limits(
            len(self._running) - (self._combiner.open in self._running)
        )
        self._check_time()

    def _check_time(self) -> None:
        needed = self._baselines.closing_seconds()
        self._steering.check_time(self._config.limits.timeout_seconds, needed)

    def _abandon(self, n: int) -> None:
        author = Author.TUNER if self._config.llm.provider == "tuner" else Author.MODEL
        self._loop.admission.close(n, author, Outcome(Status.VOID, ABANDONED))

    def _carry_out(self, command: Interruption) -> None:
        if isinstance(command, Extend):
            self._steering.restart_clock()
            changes = dict(self.parts.strategy.extension(command.iterations))
            if self.limit and self.limit.reason == "stop_at":
                changes["limits.stop_at"] = None
            raise Reconfigure(changes)
        if experiment := self._steering.destination(command):
            self.parts.context.checkout.roll_back(experiment)
