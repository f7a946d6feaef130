"""`workers: N`: that many copies on this machine."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from sia_tui.config.schema import Config
from sia_tui.core.events import Emit, Notice, Phase, Working
from sia_tui.core.secrets import Secrets
from sia_tui.sandbox import CommandResult, Enforcement, Runner
from sia_tui.workspace.copy import Copy
from sia_tui.workspace.gpus import Gpus, find_gpus
from sia_tui.workspace.pool import Order, Spoilt, Worker
from sia_tui.workspace.station import Station, protected_and_writable
from sia_tui.workspace.vetting import Untrusted, refuse_if_shut_out, vet
from sia_tui.workspace.yard import Yard

Output = Callable[[str], None]


@dataclass
class _Worker:
    name: str
    remote: bool
    station: Station
    run: Callable[[Station, Order, Output], Awaitable[CommandResult]]

    async def measure(self, order: Order, on_output: Output) -> CommandResult:
        return await self.run(self.station, order, on_output)


class LocalPool:
    _emit: Emit

    def __init__(self, config: Config, secrets: Secrets, size: int) -> None:
        self.size = size
        self._config = config
        self._runner = Runner(config.sandbox, secrets)
        self._yard: Yard | None = None
        self._stations: list[Station] = []
        self._free: asyncio.LifoQueue[_Worker] = asyncio.LifoQueue()  # the warmest caches first
        self._turn = asyncio.Lock()
        self._targets: frozenset[str] = frozenset()
        self._in_doubt = False
        self._latest: tuple[Order, CommandResult] | None = None

    async def start(self, emit: Emit) -> Enforcement:
        self._emit = emit
        enforcement = await self._runner.start(self._config.root)
        self._in_doubt = not self._runner.relocates
        emit(Working(Phase.STARTING, f"Copying the project for {self.size} workers"))
        gpus = await asyncio.to_thread(find_gpus)
        yard = self._yard = await asyncio.to_thread(Yard)
        copies = await asyncio.to_thread(self._plan_copies, yard, enforcement.backend)
        for index, copy in reversed(list(enumerate(copies))):
            env = gpus.each[index % len(gpus.each)] if len(gpus.each) > 1 else {}
            self._stations.append(station := Station(self._runner, copy, env))
            self._free.put_nowait(
                _Worker(f"worker {index + 1}", not gpus.alike, station, self._measure)
            )
        await self.refresh()
        for notice in self._cautions(gpus):
            emit(notice)
        return enforcement

    async def vet(self, order: Order, usual: float | None) -> None:
        self._targets |= order.files.keys()
        if not self._in_doubt:
            return
        self._emit(Working(Phase.STARTING, "Checking that a copy measures its own targets"))
        async with self.lease() as worker:

            async def measure(order: Order) -> CommandResult:
                return await worker.measure(order, lambda _: None)

            try:
                known = self._latest
                same = known and (known[0].command, known[0].files) == (order.command, order.files)
                intact = known[1] if known and same else await measure(order)
                self._in_doubt = False  # from here on, the targets are not the user's
                await vet(measure, order, intact, self._emit)
            except Spoilt as spoilt:
                raise Untrusted(f"The evaluation changes {spoilt.paths[0]}.", "") from None

    async def refresh(self) -> None:
        await asyncio.gather(*(station.refresh() for station in self._stations))

    @asynccontextmanager
    async def lease(self) -> AsyncIterator[Worker]:
        async with self._turn:
            worker = await self._free.get()
        try:
            yield worker
        finally:
            self._free.put_nowait(worker)

    async def close(self) -> None:
        await self._runner.close()
        stations, self._stations = self._stations, []
        await asyncio.gather(*(station.close() for station in stations), return_exceptions=True)
        if self._yard:
            await asyncio.to_thread(self._yard.close)

    async def _measure(self, station: Station, order: Order, on_output: Output) -> CommandResult:
        self._targets |= order.files.keys()
        result = await station.measure(order, self._targets, on_output)
        if self._in_doubt:
            refuse_if_shut_out(order, result)
            if order.command == self._config.evaluate:
                self._latest = order, result
        return result

    def _plan_copies(self, yard: Yard, backend: str) -> list[Copy]:
        root = self._config.root
        protected, writable = protected_and_writable(self._config)
        copies = [
            Copy(
                root,
                yard.path / str(index + 1),
                backend=backend,
                protected=(root / path for path in protected),
                writable=(root / path for path in writable),
            )
            for index in range(self.size)
        ]
        copies[0].require_room(self.size)
        return copies

    def _cautions(self, gpus: Gpus) -> list[Notice]:
        size, cores, count = self.size, _cores(), len(gpus.each)
        notices = [
            Notice(
                f"{size} workers share {cores} {'core' if cores == 1 else 'cores'}, memory and the"
                " disk, so timings suffer. If the metric depends on time, prefer --workers 1.",
                warning=size > cores or self._config.metric == "@seconds",
            )
        ]
        if size > count > 0:
            text = (
                f"{size} workers share {count} {'GPU' if count == 1 else 'GPUs'}. If the evaluation"
                f" uses one, it may be slower or run out of memory: prefer --workers {count}."
            )
            notices.append(Notice(text, warning=True))
        elif count:
            notices.append(Notice("Each worker has a GPU of its own."))
        return notices


def _cores() -> int:
    with suppress(AttributeError):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
