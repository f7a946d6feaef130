"""Where a task's commands run: each in a generation's own folder, on this machine."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from sia_tui.config.schema import Config
from sia_tui.core.errors import SiaError
from sia_tui.core.events import Emit, Sealed
from sia_tui.sandbox import Enforcement, Runner, SandboxView
from sia_tui.store.session import SessionStore
from sia_tui.workspace.checkout import Checkout
from sia_tui.workspace.interface import RunRequest, RunResult, Workspace, WorkspacePool
from sia_tui.workspace.protected import ProtectedChanges, ProtectedHashes


class FolderPool(WorkspacePool):
    is_copy = False

    def __init__(
        self, config: Config, store: SessionStore, checkout: Checkout, protected: ProtectedHashes
    ) -> None:
        assert isinstance(config.workers, int)
        self._root, self._workers = config.root, config.workers
        self._store, self._checkout, self._protected = store, checkout, protected
        self._runner = Runner(config.sandbox, store.secrets)
        self._free = asyncio.Semaphore(config.workers)

    @property
    def size(self) -> int:
        return self._workers

    async def start(self, emit: Emit) -> Enforcement:
        return await self._runner.start(self._root)

    async def renew(self) -> None:
        """The task is read where it is, so there is no snapshot."""

    @asynccontextmanager
    async def lease(self, n: int | None = None) -> AsyncIterator[Workspace]:
        async with self._free:
            if (branch := self._store.archive.branch).away:
                name = branch.name.removeprefix("refs/heads/")
                raise SiaError(
                    f"The session began on {name}, which is not checked out.",
                    "Switch back and run `sia resume`.",
                )
            yield _FolderWorkspace(self._runner, self._store, self._checkout, self._protected)

    async def close(self) -> None:
        await self._runner.close()


class _FolderWorkspace(Workspace):
    """A result is void if the task has changed since the lease began."""

    def __init__(
        self, runner: Runner, store: SessionStore, checkout: Checkout, protected: ProtectedHashes
    ) -> None:
        self._runner, self._store, self._protected = runner, store, protected
        self._hashes, self._seals = protected.current(), checkout.seals

    async def run(self, request: RunRequest, on_output: Callable[[str], None]) -> RunResult:
        assert request.folder
        store = self._store
        sealed = Sealed(self._protected.store(store.journal, self._hashes))
        if not self._seals and store.archive.protected != sealed.seal:
            store.write(sealed)
        self._seals.append(sealed)
        try:
            result = await self._runner.run(
                request.command,
                request.applied_to(SandboxView(request.folder)),
                timeout=request.timeout,
                memory_mb=request.memory_mb,
                on_output=on_output,
            )
        finally:  # also when it is cancelled
            self._seals.remove(sealed)
            interference = ""
            if self._protected.changed(self._hashes):
                interference = ProtectedChanges(store, sealed.seal).report("during the measurement")
        return RunResult(**vars(result), interference=interference)

    async def has_saved(self, name: str) -> bool:
        return True  # a task has no warm-up and no build
