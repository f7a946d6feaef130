"""Keeping as many workers as the cluster has room for, while its nodes come and go."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from itertools import count
from secrets import token_hex

from sia_tui.config.schema import Config
from sia_tui.core.display import first_few, one_line
from sia_tui.core.errors import ConfigError, SiaError
from sia_tui.core.events import Emit, Notice, Phase, Working
from sia_tui.core.secrets import Secrets
from sia_tui.sandbox import Enforcement
from sia_tui.workspace.cluster.actor import Actor, ClusterNode
from sia_tui.workspace.cluster.link import Link
from sia_tui.workspace.cluster.node import NodeSettings
from sia_tui.workspace.cluster.upload import Upload
from sia_tui.workspace.cluster.wire import build
from sia_tui.workspace.interface import WorkerLost, Workspace
from sia_tui.workspace.local import SnapshotPool
from sia_tui.workspace.script_files import ScriptFiles
from sia_tui.workspace.snapshot import CopyRules

Nodes = list[tuple[str, str, float, float]]  # the id, address, CPUs and GPUs of each

_LOOK_SECONDS = 1  # between looks at the cluster's nodes
_SILENT_SECONDS = 30  # after which the cluster's head counts as gone
_REST_SECONDS = 5  # before a worker or a connection is made again


class RayPool(SnapshotPool):
    _upload: Upload
    _settings: NodeSettings
    _enforcement: Enforcement

    def __init__(
        self,
        config: Config,
        secrets: Secrets,
        rules: Callable[[], CopyRules],
        scripts: ScriptFiles | None = None,
    ) -> None:
        super().__init__(config, secrets, rules)
        self._address, self._scripts = str(config.workers), scripts
        self._link = Link(secrets)
        self._run = token_hex(4)
        self._keys = count(1)
        self._hosts: dict[str, ClusterNode] = {}
        self._following: asyncio.Task[None] | None = None  # watches the cluster's nodes
        self._started: set[Actor] = set()  # they may have files on their nodes
        self._ready: set[Actor] = set()  # those that have the project
        self._free: list[Actor] = []
        self._turn = asyncio.Lock()
        self._woken = asyncio.Event()  # set when a worker comes, goes or is free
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
        except WorkerLost as error:
            raise SiaError(f"The Ray cluster does not list its nodes: {error}") from None
        self._require_capacity(nodes)
        await self._open(emit, backend="")  # nothing runs on this machine
        await self.renew()
        emit(Working(Phase.STARTING, "Shipping the project to the Ray cluster"))
        env = {name: os.environ[name] for name in config.sandbox.env if name in os.environ}
        self._settings = NodeSettings(config.root, config.sandbox, env, self._secrets.names)
        self._start_following()
        async with self.lease():
            return self._enforcement

    async def renew(self) -> None:
        """Each worker catches up at its next lease."""
        before = self.snapshot
        await super().renew()
        if self.snapshot != before:
            self._upload = await self.thread.do(lambda: Upload(self._snapshot, self._secrets))

    @asynccontextmanager
    async def lease(self, n: int | None = None) -> AsyncIterator[Actor]:
        while True:
            async with self._turn:
                actor = await self._next_free()
            try:
                if await self._catch_up(actor):
                    yield actor
                    return
            finally:
                self._free.append(actor)
                self._woken.set()

    def distrust(self, workspace: Workspace, error: SiaError) -> None:
        assert isinstance(workspace, Actor)
        self._exclude(workspace.host, error)

    async def make_way(self) -> None:
        """End the workers, which hold the CPUs and GPUs that the other pool would ask for."""
        if self._following:
            self._following.cancel()
            await asyncio.wait([self._following])
            self._following = None
        await asyncio.gather(*(actor.close() for actor in self._started))
        await self._drop(*self._hosts)
        await self._link.close()

    async def close(self) -> None:
        await self.make_way()
        await super().close()

    def _start_following(self) -> None:
        self._following = asyncio.create_task(self._follow())
        self._following.add_done_callback(lambda _: self._woken.set())

    def _capacity(self, cpus: float, gpus: float) -> int:
        asked = self._config.ray
        fits = min(cpus / asked.cpus, gpus / asked.gpus) if asked.gpus else cpus / asked.cpus
        return int(fits + 1e-6)

    def _require_capacity(self, nodes: Nodes) -> None:
        asked = self._config.ray
        if not any(self._capacity(cpus, gpus) for _, _, cpus, gpus in nodes):
            sizes = sorted({f"{cpus:g} CPUs and {gpus:g} GPUs" for _, _, cpus, gpus in nodes})
            raise ConfigError(
                f"No node of the Ray cluster has the {asked.cpus:g} CPUs and {asked.gpus:g} GPUs"
                f" that a measurement asks for. Its nodes have {'; '.join(sizes[:5])}.",
                "Lower ray.cpus or ray.gpus, or add a node that has sia-tui[ray].",
            )
        if not asked.gpus and any(gpus for _, _, _, gpus in nodes):
            self._say_once("The cluster has GPUs. Set ray.gpus to give each worker its own.")

    async def _next_free(self) -> Actor:
        if not self._following:  # after `make_way`, if the other pool did not start
            await self._link.connect(self._address)
            self._start_following()
        while True:
            self._woken.clear()
            self._free = [actor for actor in self._free if not actor.gone.done()]
            if self._free:
                return self._free.pop()
            if self._following and self._following.done():
                self._following.result()
            faults = [host.fault for host in self._hosts.values() if host.capacity]
            if not self.vetted and faults and all(faults):
                raise next(filter(None, faults))
            if all(actor.gone.done() for actor in self._ready):
                phase = Phase.RETRYING if self.vetted else Phase.STARTING
                self._emit(Working(phase, "Waiting for a Ray node with free resources"))
            await self._woken.wait()

    async def _catch_up(self, actor: Actor) -> bool:
        try:
            if actor.upload is not self._upload:
                await actor.catch_up(self._upload)
        except WorkerLost:
            return False
        except SiaError as error:
            self._exclude(actor.host, error)
        return not actor.gone.done()

    def _exclude(self, host: ClusterNode, error: SiaError) -> None:
        """Stop using a node. The error ends the run if no node has ever worked."""
        if not host.fault:
            error.message = f"Ray's {host.name}: {error.message}"
            error.args, host.fault = (error.message,), error
            if len(self._hosts) > 1 or self.vetted:
                self._say_once(f"{error.message} That node is not used.", warning=True)
        self._lose_workers(host)

    def _lose_workers(self, host: ClusterNode) -> None:
        for actor in self._ready:
            if actor.host is host:
                actor.lose("")
        self._woken.set()

    async def _follow(self) -> None:
        while True:
            try:
                async with asyncio.timeout(_SILENT_SECONDS):  # wait_for can swallow a cancellation
                    nodes = await self._link.call("nodes")
                await self._match_nodes(nodes)
                await asyncio.sleep(_LOOK_SECONDS)
            except (WorkerLost, TimeoutError):
                self._emit(Notice("The Ray cluster has gone. Waiting for it to come back.", True))
                await self._drop(*self._hosts)
                await self._reconnect()

    async def _reconnect(self) -> None:
        while True:
            await self._link.close()
            await asyncio.sleep(_REST_SECONDS)
            self._link = Link(self._secrets)
            with suppress(SiaError):
                return await self._link.connect(self._address)

    async def _match_nodes(self, nodes: Nodes) -> None:
        """Forget the nodes that have gone, and fill the others with workers."""
        for gone in self._hosts.keys() - {node[0] for node in nodes}:
            if self._hosts[gone].supervisors:
                self._emit(Notice(f"Ray's {self._hosts[gone].name} has gone.", warning=True))
            await self._drop(gone)
        for node, address, cpus, gpus in nodes:
            found = ClusterNode(node, f"node {address} ({node[:6]})", self._capacity(cpus, gpus))
            host = self._hosts.setdefault(node, found)
            for supervisor in filter(asyncio.Task.done, host.supervisors):
                supervisor.result()  # raises whatever ended it
            every = (task for each in self._hosts.values() for task in each.supervisors)
            held = sum(not task.done() for task in every)
            spare = 0 if host.fault else self._config.ray.max_workers - held
            for index in range(len(host.supervisors), host.capacity)[:spare]:
                host.supervisors.append(asyncio.create_task(self._supervise(host, index)))

    async def _drop(self, *nodes: str) -> None:
        supervisors = []
        for host in map(self._hosts.pop, nodes):
            self._lose_workers(host)  # at once, as a lease may come while we wait below
            supervisors += host.supervisors
        for supervisor in supervisors:
            supervisor.cancel()
        await asyncio.gather(*supervisors, return_exceptions=True)

    async def _supervise(self, host: ClusterNode, index: int) -> None:
        """Start a worker, and start another whenever it dies while its node lives."""
        while not host.fault:
            actor = Actor(self._link, next(self._keys), host, self._scripts)
            try:
                await self._start_actor(actor, index)
                self._ready.add(actor)
                self._free.insert(0, actor)
                self._woken.set()
                if why := await asyncio.shield(actor.gone):
                    self._emit(Notice(f"Ray's {actor.name} has gone: {one_line(why, 150)}", True))
            except WorkerLost as error:
                self._say_once(
                    f"A worker could not be started on Ray's {host.name}: {error}", warning=True
                )
            except SiaError as error:
                self._exclude(host, error)
            finally:
                actor.lose("")
                self._ready.discard(actor)
                self._woken.set()
                if host.fault:
                    await actor.close()
                self._started.discard(actor)
                if all(other.host is not host for other in self._started):
                    host.upload = None  # nobody holds its mirror, so another run may remove it
            with suppress(WorkerLost):
                await actor.link.call("kill_actor", actor.key)
            await asyncio.sleep(_REST_SECONDS)

    async def _start_actor(self, actor: Actor, index: int) -> None:
        host, asked = actor.host, self._config.ray
        theirs = await actor.link.call("start_actor", actor.key, host.id, asked.cpus, asked.gpus)
        if theirs != build():
            raise SiaError(
                f"Of sia-tui it has {theirs}, and this machine has {build()}.",
                "Install the same sia-tui[ray] on every node, in the environment that runs Ray.",
            )
        self._started.add(actor)
        folder = f"{self._run}-{host.id[:8]}"
        self._enforcement = await actor.call("open", folder, str(index), self._settings)
        backend = self._enforcement.backend
        await actor.catch_up(self._upload)
        self._say_once(f"Ray's {host.name} takes up to {host.capacity} at once, under {backend}.")
        if withheld := sorted(self._upload.withheld):
            self._say_once(f"Not shipped, for secrecy: {first_few(withheld)}.")

    def _say_once(self, text: str, *, warning: bool = False) -> None:
        if text not in self._said:
            self._said.add(text)
            self._emit(Notice(text, warning))
