"""Where commands run, and what the trials of one run share."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext

from sia_tui.config.schema import Config, LlmSettings
from sia_tui.core.errors import ConfigError
from sia_tui.core.events import Notice
from sia_tui.core.experiment import Candidate
from sia_tui.engine.budget import Purse
from sia_tui.engine.desk import Desk
from sia_tui.engine.ledger import Ledger
from sia_tui.engine.pace import require_parallel
from sia_tui.engine.trial import Trial
from sia_tui.providers.gateway import Gateway
from sia_tui.sandbox import Enforcement, Runner, sandbox_hint
from sia_tui.store.seal import Seal, fingerprint
from sia_tui.workspace import pool_of


class Bench:
    """With a `model`, commands can call it through the gateway."""

    def __init__(
        self, config: Config, ledger: Ledger, desk: Desk, seal: Seal, model: LlmSettings | None
    ) -> None:
        require_parallel(config)
        self.config = config
        self.ledger = ledger
        self.desk = desk
        self.seal = seal
        self.runner = Runner(config.sandbox, ledger.secrets)
        self.pool = pool_of(config, ledger.secrets)
        self.purse = Purse(config, ledger.state)
        self.model = model
        self._in_place, self._queue = asyncio.Lock(), asyncio.Lock()
        self._gateways: list[Gateway] = []  # that no measurement is using
        self._advised = {""}

    async def start(self) -> Enforcement:
        if self.pool and isinstance(self.config.workers, str):  # nothing runs on this machine
            return await self.pool.start(self.ledger.emit)
        enforcement = await self.runner.start(self.config.root)
        if self.model:
            self.runner.require_gateway()
            async with self.gateway(self.model) as gateway:
                if self.config.limits.max_cost is not None and not gateway.priced:
                    raise ConfigError(
                        f"limits.max_cost cannot be kept, as the price of {self.model.model} is"
                        " unknown.",
                        "Set `prices` in its profile, or llm.prices: {input: 3, output: 15}.",
                    )
        return await self.pool.start(self.ledger.emit) if self.pool else enforcement

    async def close(self) -> None:
        await self.runner.close()
        while self._gateways:
            await self._gateways.pop().close()
        if self.pool:
            await self.pool.close()

    @asynccontextmanager
    async def trial(self, candidate: Candidate) -> AsyncIterator[Trial]:
        """Waits for a worker, or for the working files, and has them to itself."""
        async with AsyncExitStack() as stack:
            # Winners go first: until one is kept, the others build on a lesser version.
            async with nullcontext() if self.ledger.attempts[candidate.n].won else self._queue:
                place = self.pool.lease() if self.pool else self._in_place
                worker = await stack.enter_async_context(place)
            yield Trial(self, candidate, worker, stack)

    @asynccontextmanager
    async def gateway(self, model: LlmSettings) -> AsyncIterator[Gateway]:
        """One for each measurement, so that every call is charged to its experiment."""
        if self._gateways:
            gateway = self._gateways.pop()
        else:
            gateway = Gateway(model, self.ledger.secrets)
            await gateway.start()
        try:
            yield gateway
        finally:
            self._gateways.append(gateway)

    def advise(self, n: int, log: str) -> None:
        """Say, once, which setting allows what a candidate seems to have been refused."""
        hint = sandbox_hint(log, self.config.sandbox)
        if hint not in self._advised:
            self._advised.add(hint)
            self.ledger.emit(Notice(f"#{n} may have failed because of the sandbox. {hint}", True))

    def evaluator(self) -> str:
        """Names the way of measuring. Metrics are comparable only while it stays the same."""
        config, model = self.config, self.model.model if self.model else None
        return fingerprint(
            self.seal.protected(), config.commands, config.metric, config.metric_pick, model
        )
