"""Keeping as many workers as the cluster has room for, while its nodes come and go."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from itertools import count
from secrets import token_hex

from sia_tui.config.schema import Config
from sia_tui.core.display import one_line
from sia_tui.core.errors import ConfigError, SiaError
from sia_tui.core.events import Emit, Notice, Phase, Working
from sia_tui.core.secrets import Secrets
from sia_tui.sandbox import CommandResult, Enforcement
from sia_tui.workspace.cluster.actor import Actor, Course, Host
from sia_tui.workspace.cluster.cargo import Cargo
from sia_tui.workspace.cluster.link import Link
from sia_tui.workspace.cluster.node import Terms
from sia_tui.workspace.cluster.wire import build
from sia_tui.workspace.pool import Lost, Order, Spoilt, Worker
from sia_tui.workspace.station import protected_and_writable
from sia_tui.workspace.vetting import UNCHECKED, refuse_if_shut_out, vet

_LOOK_SECONDS = 1  # between looks at the cluster's nodes
_SILENT_SECONDS = 30  # after which the cluster's head counts as gone
_REST_SECONDS = 5  # before a worker or a connection is made again


class RayPool:
    _emit: Emit
    _course: Course
    _terms: Terms
    _enforcement: Enforcement

    def __init__(self, config: Config, secrets: Secrets, address: str) -> None:
        self._config, self._secrets, self._address = config, secrets, address
        self._link = Link(secrets)
        self._run = token_hex(4)
        self._keys = count(1)
        self._hosts: dict[str, Host] = {}
        self._posts: dict[str, list[asyncio.Task[None]]] = {}  # by node; each keeps one worker
        self._following: asyncio.Task[None] | None = None
        self._hired: set[Actor] = set()  # they may have files on their nodes
        self._ready: set[Actor] = set()
        self._free: list[Actor] = []
        self._turn = asyncio.Lock()
        self._stirred = asyncio.Event()
        self._said: set[str] = set()

    @property
    def size(self) -> int:
        return max(1, sum(not actor.gone.done() for actor in self._ready))

    async def start(self, emit: Emit) -> Enforcement:
        self._emit, config = emit, self._config
        emit(Working(Phase.STARTING, "Connecting to Ray"))
        await self._link.connect(self._address)
        try:
            nodes = await self._link.call("nodes")
        except Lost as error:
            raise SiaError(f"The Ray cluster does not list its nodes: {error}") from None
        self._require_room(nodes)
        emit(Working(Phase.STARTING, "Shipping the project to the Ray cluster"))
        self._course = Course(await asyncio.to_thread(Cargo, config, self._secrets))
        env = {name: os.environ[name] for name in config.sandbox.env if name in os.environ}
        paths = await asyncio.to_thread(protected_and_writable, config)
        self._terms = Terms(config.root, config.sandbox, env, self._secrets.names, *paths)
        self._following = asyncio.create_task(self._follow())
        self._following.add_done_callback(lambda _: self._stirred.set())
        async with self.lease():
            return self._enforcement

    async def vet(self, order: Order, usual: float | None) -> None:
        """One node now, and each other before its first lease."""
        if usual is None:
            self._emit(UNCHECKED)
        else:
            self._course.trial = order
        self._course.targets |= order.files.keys()
        self._emit(Working(Phase.STARTING, "Checking that a node measures its own targets"))
        async with self.lease():
            self._course.proven = True

    async def refresh(self) -> None:
        """Each worker catches up at its next lease."""
        self._course.cargo = await asyncio.to_thread(Cargo, self._config, self._secrets)

    @asynccontextmanager
    async def lease(self) -> AsyncIterator[Worker]:
        while True:
            async with self._turn:
                actor = await self._next_free()
            try:
                if await self._admit(actor):
                    yield actor
                    return
            finally:
                self._free.append(actor)
                self._stirred.set()

    async def close(self) -> None:
        if self._following:
            self._following.cancel()
            await asyncio.wait([self._following])
        await asyncio.gather(*(actor.close() for actor in self._hired))
        await self._drop(*self._posts)
        await self._link.close()

    def _room(self, cpus: float, gpus: float) -> int:
        asked = self._config.ray
        room = min(cpus / asked.cpus, gpus / asked.gpus) if asked.gpus else cpus / asked.cpus
        return int(room + 1e-6)

    def _require_room(self, nodes: list[tuple[str, str, float, float]]) -> None:
        asked = self._config.ray
        if not any(self._room(cpus, gpus) for _, _, cpus, gpus in nodes):
            sizes = sorted({f"{cpus:g} CPUs and {gpus:g} GPUs" for _, _, cpus, gpus in nodes})
            raise ConfigError(
                f"No node of the Ray cluster has the {asked.cpus:g} CPUs and {asked.gpus:g} GPUs"
                f" that a measurement asks for. Its nodes have {'; '.join(sizes[:5])}.",
                "Lower ray.cpus or ray.gpus, or add a node that has sia-tui[ray].",
            )
        if not asked.gpus and any(gpus for _, _, _, gpus in nodes):
            self._say("The cluster has GPUs. Set ray.gpus to give each worker its own.", False)

    async def _next_free(self) -> Actor:
        while True:
            self._stirred.clear()
            self._free = [actor for actor in self._free if not actor.gone.done()]
            if self._free:
                return self._free.pop()
            if self._following and self._following.done():
                self._following.result()
            faults = [host.fault for host in self._hosts.values() if host.room]
            if not self._course.proven and faults and all(faults):
                raise next(filter(None, faults))
            if all(actor.gone.done() for actor in self._ready):
                phase = Phase.RETRYING if self._course.proven else Phase.STARTING
                self._emit(Working(phase, "Waiting for a Ray node with free resources"))
            await self._stirred.wait()

    async def _admit(self, actor: Actor) -> bool:
        try:
            await actor.catch_up()
            async with actor.host.turn:
                if self._course.trial and not actor.host.vetted:
                    await self._vet(actor, self._course.trial)
        except Lost:
            return False
        except Spoilt as spoilt:
            self._shun(actor.host, SiaError(f"The evaluation changes {spoilt.paths[0]}."))
        except SiaError as error:
            self._shun(actor.host, error)
        return not actor.gone.done()

    async def _vet(self, actor: Actor, order: Order) -> None:
        """A node that lacks a library would crash every candidate that it got."""

        async def measure(order: Order) -> CommandResult:
            return await actor.measure(order, lambda _: None)

        intact = await measure(order)
        if intact.value is None:  # one failure may be bad luck
            intact = await measure(order)
        if not actor.host.in_place:
            refuse_if_shut_out(order, intact)
        if intact.value is None:
            raise SiaError(
                f"The evaluation gives no metric there: {one_line(intact.log[-300:], 300)}"
                f" ({intact.problem}).",
                "Install what it needs on every node.",
            )
        await vet(measure, order, intact, self._emit)
        actor.host.vetted = True

    def _shun(self, host: Host, error: SiaError) -> None:
        if not host.fault:
            error.message = f"Ray's {host.name}: {error.message}"
            error.args, host.fault = (error.message,), error
            if len(self._hosts) > 1 or self._course.proven:
                self._say(f"{error.message} That node is not used.")
        for actor in self._ready:
            if actor.host is host:
                actor.lose("")
        self._stirred.set()

    async def _follow(self) -> None:
        while True:
            try:
                await self._staff(await asyncio.wait_for(self._link.call("nodes"), _SILENT_SECONDS))
                await asyncio.sleep(_LOOK_SECONDS)
            except (Lost, TimeoutError):
                self._emit(Notice("The Ray cluster has gone. Waiting for it to come back.", True))
                await self._drop(*self._posts)
                await self._reconnect()

    async def _reconnect(self) -> None:
        while True:
            await self._link.close()
            await asyncio.sleep(_REST_SECONDS)
            self._link = Link(self._secrets)
            with suppress(SiaError):
                return await self._link.connect(self._address)

    async def _staff(self, nodes: list[tuple[str, str, float, float]]) -> None:
        for gone in self._hosts.keys() - {node[0] for node in nodes}:
            if self._posts[gone]:
                self._emit(Notice(f"Ray's {self._hosts[gone].name} has gone.", warning=True))
            await self._drop(gone)
        for node, address, cpus, gpus in nodes:
            if node not in self._hosts:
                name = f"node {address} ({node[:6]})"
                self._hosts[node], self._posts[node] = Host(node, name, self._room(cpus, gpus)), []
            host, posts = self._hosts[node], self._posts[node]
            for post in filter(asyncio.Task.done, posts):
                post.result()
            held = sum(not post.done() for posts in self._posts.values() for post in posts)
            more = min(host.room - len(posts), self._config.ray.max_workers - held)
            if not host.fault:
                numbers = range(len(posts), len(posts) + more)
                posts += (asyncio.create_task(self._keep(host, number)) for number in numbers)

    async def _drop(self, *nodes: str) -> None:
        posts = [post for node in nodes for post in self._posts.pop(node)]
        for node in nodes:
            del self._hosts[node]
        for post in posts:
            post.cancel()
        await asyncio.gather(*posts, return_exceptions=True)

    async def _keep(self, host: Host, post: int) -> None:
        """One worker, and another whenever it dies while its node lives."""
        while not host.fault:
            actor = Actor(self._link, next(self._keys), host, self._course)
            try:
                await self._hire(actor, post)
                self._ready.add(actor)
                self._free.insert(0, actor)
                self._stirred.set()
                if why := await asyncio.shield(actor.gone):
                    self._emit(Notice(f"Ray's {actor.name} has gone: {one_line(why, 150)}", True))
            except Lost as error:
                self._say(f"A worker could not be started on Ray's {host.name}: {error}")
            except SiaError as error:
                self._shun(host, error)
            finally:
                actor.lose("")
                self._ready.discard(actor)
                self._stirred.set()
                if host.fault:
                    await actor.close()
                self._hired.discard(actor)
                if all(other.host is not host for other in self._hired):
                    host.cargo = None  # nobody holds its mirror, so another run may remove it
            with suppress(Lost):
                await actor.link.call("dismiss", actor.key)
            await asyncio.sleep(_REST_SECONDS)

    async def _hire(self, actor: Actor, post: int) -> None:
        host, asked = actor.host, self._config.ray
        theirs = await actor.link.call("hire", actor.key, host.id, asked.cpus, asked.gpus)
        if theirs != build():
            raise SiaError(
                f"Of sia-tui it has {theirs}, and this machine has {build()}.",
                "Install the same sia-tui[ray] on every node, in the environment that runs Ray.",
            )
        self._hired.add(actor)
        yard = f"{self._run}-{host.id[:8]}"
        self._enforcement, host.in_place = await actor.call("open", yard, str(post), self._terms)
        backend = self._enforcement.backend
        await actor.catch_up()
        self._say(f"Ray's {host.name} takes up to {host.room} at once, under {backend}.", False)
        if withheld := sorted(self._course.cargo.withheld):
            more = f" and {len(withheld) - 5} more" if len(withheld) > 5 else ""
            self._say(f"Not shipped, for secrecy: {', '.join(withheld[:5])}{more}.", False)

    def _say(self, text: str, warning: bool = True) -> None:
        if text not in self._said:
            self._said.add(text)
            self._emit(Notice(text, warning))
