"""The copies in which agents' commands run. Each is made when it is first needed, and reused."""

import asyncio
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from sia_tui.config.schema import Config
from sia_tui.config.scope import Scope
from sia_tui.core.secrets import Secrets
from sia_tui.propose.visible_paths import VisiblePaths
from sia_tui.sandbox import Runner, SandboxView
from sia_tui.store.files import Files
from sia_tui.workspace.copy import Copy
from sia_tui.workspace.yard import Yard

T = TypeVar("T")


class Redacted:
    """A copy that lacks what an agent may not see."""

    def __init__(
        self, visible: VisiblePaths, folder: Path, backend: str, protected: list[Path]
    ) -> None:
        self._visible = visible
        self._withheld: set[Path] = set()
        self._copy = Copy(
            visible.root, folder, backend=backend, protected=protected, leave_out=self._withholds
        )
        self.root = self._copy.root
        # A thread cannot be cancelled, so what comes next has to queue behind it.
        self._thread = ThreadPoolExecutor(1)

    async def renew(self, files: Files, absent: Iterable[str]) -> None:
        def work() -> None:
            self._copy.refresh()
            self._copy.show(files, absent)

        await self._call(work)

    async def changed(self) -> list[str]:
        return await self._call(self._copy.changed)

    def workspace(self, readable: Iterable[Path]) -> SandboxView:
        # Those that were not copied may lie in a large folder that is shared with the project.
        hidden = tuple({*self._visible.hidden, *self._withheld})
        readable = (*self._visible.beside, *readable)
        return self._copy.workspace(
            SandboxView(self._visible.root, hidden=hidden, readable=readable)
        )

    async def close(self) -> None:
        self._copy.stop()
        await self._call(self._copy.remove)
        self._thread.shutdown()

    def _withholds(self, name: str) -> bool:
        if self._visible.shows(f"{self._visible.root}/{name}"):
            return False
        self._withheld.add(self._visible.root / name)
        return True

    async def _call(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)


class Copies:
    def __init__(
        self, config: Config, secrets: Secrets, visible: VisiblePaths, scope: Scope
    ) -> None:
        self.runner = Runner(config.sandbox, secrets)
        self._visible = visible
        self._protected = [visible.root / pattern for pattern in scope.protected]
        self._backend = ""
        self._starting = asyncio.Lock()
        self._yard: Yard | None = None
        self._all: list[Redacted] = []
        self._idle: list[Redacted] = []

    async def start(self) -> None:
        async with self._starting:
            self._backend = (
                self._backend or (await self.runner.start(self._visible.project)).backend
            )

    async def take(self) -> Redacted:
        await self.start()
        if self._idle:
            return self._idle.pop()
        self._yard = self._yard or Yard()
        folder = self._yard.path / f"agent-{len(self._all) + 1}"
        self._all.append(copy := Redacted(self._visible, folder, self._backend, self._protected))
        return copy

    def give_back(self, copy: Redacted) -> None:
        self._idle.append(copy)

    async def close(self) -> None:
        await self.runner.close()
        self._idle.clear()
        while self._all:
            await self._all.pop().close()
        if self._yard:
            self._yard.close()
            self._yard = None
