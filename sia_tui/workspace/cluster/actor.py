"""One worker on a node, as sia sees it."""

import asyncio
import pickle
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

from sia_tui.core.errors import SiaError
from sia_tui.sandbox import CommandResult
from sia_tui.store.files import Files, differing
from sia_tui.workspace.cluster.cargo import Cargo
from sia_tui.workspace.cluster.link import Link
from sia_tui.workspace.pool import Lost, Order
from sia_tui.workspace.vetting import refuse_if_shut_out

_CANCEL_SECONDS, _CLOSE_SECONDS = 5, 20


@dataclass
class Host:
    """A node of the cluster."""

    id: str
    name: str
    room: int  # for this many workers
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)  # at shipping, and at vetting
    cargo: Cargo | None = None  # what its mirror holds
    in_place: bool = False  # its copies appear at the project's own path
    vetted: bool = False
    fault: SiaError | None = None  # why it is not used


@dataclass
class Course:
    """What all the workers of a run go by."""

    cargo: Cargo
    targets: frozenset[str] = frozenset()
    trial: Order | None = None  # what each node has to pass, once the baseline is known
    proven: bool = False  # one has passed, so it is worth waiting for another


class Actor:
    remote = True

    def __init__(self, link: Link, key: int, host: Host, course: Course) -> None:
        self.link, self.key, self.host, self._course = link, key, host, course
        self.name = f"worker {key} on {host.name}"
        self.gone: asyncio.Future[str] = asyncio.get_running_loop().create_future()  # and why
        self._numbers = count()
        self._cargo: Cargo | None = None
        self._sent: Files = {}

    def lose(self, why: str) -> None:
        if not self.gone.done():
            self.gone.set_result(why)

    async def call(self, method: str, *arguments: object) -> Any:
        """Raises what the node raised, or Lost."""
        request = pickle.dumps((method, arguments))
        calling = asyncio.ensure_future(self.link.call("call", self.key, request))
        try:
            await asyncio.wait([calling, self.gone], return_when=asyncio.FIRST_COMPLETED)
        finally:
            calling.cancel()
        if calling.done() and (error := calling.exception()):
            self.lose(str(error))
        if self.gone.done():
            raise Lost(f"{self.name} has gone")
        result = pickle.loads(calling.result())
        if isinstance(result, Exception):
            raise result
        return result

    async def catch_up(self) -> None:
        """Ship what the node lacks, and bring this worker's copy in line."""
        while (cargo := self._course.cargo) is not self._cargo:
            async with self.host.turn:
                if self.host.cargo is not self._course.cargo:
                    await self._ship(self._course.cargo)
            await self.call("refresh")
            self._cargo = cargo

    async def measure(self, order: Order, on_output: Callable[[str], None]) -> CommandResult:
        course, number = self._course, next(self._numbers)
        course.targets |= order.files.keys()
        changed = {
            p: order.files[p] for p in differing(order.files, self._sent) if p in order.files
        }
        course.cargo.check(changed)
        light = replace(order, files=changed, metric=None)  # a Metric cannot be pickled
        metric = order.metric and (order.metric.spec, order.metric.pick)
        try:
            self._sent = {}  # until it is sure that they have arrived
            await self.call("begin", number, light, metric, [*order.files], course.targets)
            self._sent, result = order.files, None
            while not isinstance(result, CommandResult):
                text, result = await self.call("news")
                if text:
                    on_output(text)
        except asyncio.CancelledError:
            with suppress(Lost, TimeoutError):
                await asyncio.wait_for(self.call("cancel", number), _CANCEL_SECONDS)
            raise
        except SiaError as error:  # the node's own trouble, as when it is being shut down
            self.lose(error.message)
            raise Lost(f"{self.name} failed: {error.message}") from None
        if not (course.trial or course.proven or self.host.in_place):
            refuse_if_shut_out(order, result)
        return result

    async def close(self) -> None:
        """Remove its files. What is left goes with the next run on that node."""
        with suppress(Lost, TimeoutError):
            closing = self.link.call("call", self.key, pickle.dumps(("close", ())))
            await asyncio.wait_for(closing, _CLOSE_SECONDS)

    async def _ship(self, cargo: Cargo) -> None:
        before = self.host.cargo.tree if self.host.cargo else {}
        stale = {
            path
            for path, entry in before.items()
            if entry.is_file and cargo.tree.get(path) != entry
        }
        loads = cargo.loads(await self.call("lacking", cargo.tree, stale))
        while load := await asyncio.to_thread(next, loads, None):
            await self.call("receive", load)
        self.host.cargo = cargo
