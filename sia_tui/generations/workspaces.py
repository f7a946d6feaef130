"""Where a task's commands run: each in a generation's own folder, here or on a Ray node."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

from sia_tui.config.schema import Config
from sia_tui.config.scope import Scope
from sia_tui.core.errors import SiaError
from sia_tui.core.events import Emit, Sealed
from sia_tui.core.secrets import Secrets
from sia_tui.sandbox import Enforcement, Runner, SandboxView
from sia_tui.store.session import SessionStore
from sia_tui.workspace.checkout import Checkout
from sia_tui.workspace.cluster.actor import Actor
from sia_tui.workspace.cluster.pool import RayPool
from sia_tui.workspace.interface import RunRequest, RunResult, WorkerLost, Workspace, WorkspacePool
from sia_tui.workspace.protected import ProtectedChanges, ProtectedHashes
from sia_tui.workspace.snapshot import CopyRules
from sia_tui.workspace.venv import provide

Say = Callable[[str], None]


class RunVenv:
    """The run's Python environment on this machine. `requirements` are the task's."""

    def __init__(self, folder: Path, requirements: Sequence[str]) -> None:
        self.folder, self.requirements = folder, requirements
        self._installing, self._released = asyncio.Lock(), asyncio.Event()
        self._in_use: list[str] = []  # the own requirements of each agent that runs now

    @asynccontextmanager
    async def turn(self, own: str) -> AsyncIterator[None]:
        """Other requirements may rebuild it, so they wait until it is not in use."""
        while any(other != own for other in self._in_use):
            self._released.clear()
            await self._released.wait()
        self._in_use.append(own)
        try:
            yield
        finally:
            self._in_use.pop()
            self._released.set()

    async def install(self, own: str, say: Say) -> str:
        """Returns why an agent's `own` requirements cannot be added, if they cannot."""
        async with self._installing:
            await provide(self.folder, self.requirements, say)
            try:
                await provide(self.folder, [*self.requirements, own], say)
            except SiaError as error:
                return f"{error.message}\n{error.hint}"
        return ""


def ray_nodes(config: Config, secrets: Secrets) -> RayPool:
    """Nodes that get no file of the project. `bool` withholds every path, and can be pickled."""
    return RayPool(config, secrets, lambda: CopyRules(Scope(config.root, (), ()), withholds=bool))


class FolderPool(WorkspacePool):
    is_copy = False

    def __init__(
        self,
        config: Config,
        store: SessionStore,
        checkout: Checkout,
        protected: ProtectedHashes,
        venv: RunVenv,
    ) -> None:
        self.store, self.seals, self.protected, self.venv = store, checkout.seals, protected, venv
        self.runner = Runner(config.sandbox, store.secrets)
        self._root = config.root
        self._workers = config.workers if isinstance(config.workers, int) else 0
        self._free = asyncio.Semaphore(self._workers)
        self._nodes = None if self._workers else ray_nodes(config, store.secrets)

    @property
    def size(self) -> int:
        return self._nodes.size if self._nodes else self._workers

    async def start(self, emit: Emit) -> Enforcement:
        here = await self.runner.start(self._root)
        return await self._nodes.start(emit) if self._nodes else here

    async def renew(self) -> None:
        """The task is read where it is, so there is no snapshot."""

    @asynccontextmanager
    async def lease(self, n: int | None = None) -> AsyncIterator[Workspace]:
        async with self._nodes.lease(n) if self._nodes else self._free as actor:
            if (branch := self.store.archive.branch).away:
                name = branch.name.removeprefix("refs/heads/")
                raise SiaError(
                    f"The session began on {name}, which is not checked out.",
                    "Switch back and run `sia resume`.",
                )
            if self._nodes and actor:
                yield _NodeWorkspace(self, self._nodes, actor)
            else:
                yield FolderWorkspace(self)

    async def make_way(self) -> None:
        if self._nodes:
            await self._nodes.make_way()

    async def close(self) -> None:
        await self.runner.close()
        if self._nodes:
            await self._nodes.close()


class FolderWorkspace(Workspace):
    """A result is void if the task has changed since the lease began."""

    def __init__(self, pool: FolderPool) -> None:
        self._pool, self._hashes = pool, pool.protected.current()

    @asynccontextmanager
    async def environment(self, own: str, say: Say) -> AsyncIterator[str]:
        """For an agent with its `own` requirements. Gives why they cannot be installed, or ""."""
        async with self._pool.venv.turn(own):
            yield await self._pool.venv.install(own, say)

    async def run(self, request: RunRequest, on_output: Say) -> RunResult:
        store, seals, protected = self._pool.store, self._pool.seals, self._pool.protected
        sealed = Sealed(protected.store(store.journal, self._hashes))
        if not seals and store.archive.protected != sealed.seal:
            store.write(sealed)
        seals.append(sealed)
        try:
            result = await self._run(request, on_output)
        finally:  # also when it is cancelled
            seals.remove(sealed)
            interference = ""
            if protected.changed(self._hashes):
                interference = ProtectedChanges(store, sealed.seal).report("during the measurement")
        return replace(result, interference=interference)

    async def has_saved(self, name: str) -> bool:
        return True  # a task has no warm-up and no build

    async def _run(self, request: RunRequest, on_output: Say) -> RunResult:
        assert request.folder
        return await request.run_in(self._pool.runner, SandboxView(request.folder), on_output)


class _NodeWorkspace(FolderWorkspace):
    """The agent and its training run on a node. The evaluator runs here, with the answers."""

    def __init__(self, pool: FolderPool, nodes: RayPool, actor: Actor) -> None:
        super().__init__(pool)
        self.name, self.machine = actor.name, actor.machine
        self._nodes, self._actor = nodes, actor

    @asynccontextmanager
    async def environment(self, own: str, say: Say) -> AsyncIterator[str]:
        venv, install = self._pool.venv, self._actor.install
        await venv.install("", say)  # for the evaluator
        problem = await install(venv.folder, [*venv.requirements, own], say)
        if problem and (fault := await install(venv.folder, [*venv.requirements, ""], say)):
            self._nodes.distrust(self._actor, SiaError(fault, "Every node needs a package index."))
            raise WorkerLost(fault)
        yield problem

    async def _run(self, request: RunRequest, on_output: Say) -> RunResult:
        return await (super()._run if request.holdout else self._actor.run)(request, on_output)
