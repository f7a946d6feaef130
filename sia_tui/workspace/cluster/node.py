"""What an actor does: keep the node's mirror of the project, and measure in a copy of it."""

import asyncio
import os
import pickle
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from sia_tui.config.schema import SandboxSettings
from sia_tui.core.errors import SiaError
from sia_tui.core.secrets import Secrets
from sia_tui.evaluate.metric import Metric
from sia_tui.evaluate.readers import Pick
from sia_tui.sandbox import CommandResult, Enforcement, Runner
from sia_tui.store.files import Files
from sia_tui.workspace.cluster.cargo import Piece
from sia_tui.workspace.copy import Copy
from sia_tui.workspace.pool import Order, Spoilt
from sia_tui.workspace.station import Station
from sia_tui.workspace.tree import Entry, Tree, erase, finish, make, require_room, scan, size_of
from sia_tui.workspace.yard import Yard

_NEWS_SECONDS = 5


@dataclass(frozen=True)
class Terms:
    root: Path  # on the driver's machine
    sandbox: SandboxSettings
    env: dict[str, str]
    secret: frozenset[str]  # the names of variables
    protected: list[str]
    writable: list[str]


class Node:
    """The workers of one node share its mirror. The driver lets one of them write at a time."""

    def __init__(self) -> None:
        self._held = AsyncExitStack()
        self._opening = asyncio.Lock()
        self._files: Files = {}
        self._running: asyncio.Task[CommandResult] | None = None
        self._cancelled = -1
        self._output: list[str] = []
        self._stirred = asyncio.Event()

    async def answer(self, request: bytes) -> bytes:
        method, arguments = pickle.loads(request)
        try:
            result = await getattr(self, method)(*arguments)
        except (SiaError, Spoilt) as error:
            result = error
        except OSError as error:
            result = SiaError(f"{error.filename or 'A file'}: {error.strerror or error}.")
        return pickle.dumps(result)

    async def open(self, yard: str, name: str, terms: Terms) -> tuple[Enforcement, bool]:
        """The sandbox, and whether it shows the copy at the project's own path."""
        async with self._opening:
            held = await asyncio.to_thread(Yard, yard)
            self._held.push_async_callback(asyncio.to_thread, held.close)
            return await self._open(held.path, name, terms)

    async def lacking(self, tree: Tree, stale: set[str]) -> list[str]:
        """Bring the mirror in line with a list, but for the files that have to be sent."""
        self._tree = tree
        return await asyncio.to_thread(self._clear, stale)

    async def receive(self, load: list[Piece]) -> None:
        await asyncio.to_thread(self._write, load)

    async def refresh(self) -> None:
        await self._station.refresh()

    async def begin(
        self,
        number: int,
        order: Order,
        metric: tuple[str, Pick] | None,
        paths: list[str],
        targets: frozenset[str],
    ) -> None:
        """`order` has only those of the files at `paths` that differ from the last order's."""
        await self.cancel(number - 1)
        if number <= self._cancelled:  # calls can overtake each other
            return
        known = {**self._files, **order.files}
        self._files = {path: known[path] for path in paths}
        like = order.workspace
        fixed = (os.path.relpath(path, like.root) for path in like.read_only)
        here = tuple(self._original / path for path in fixed if not path.startswith("../"))
        workspace = replace(like, root=self._original, read_only=here)
        order = replace(
            order,
            files=self._files,
            workspace=workspace,
            metric=Metric(*metric) if metric else None,
        )
        self._output = []
        self._running = asyncio.create_task(self._station.measure(order, targets, self._hear))
        self._running.add_done_callback(lambda _: self._stirred.set())

    async def news(self) -> tuple[str, CommandResult | None]:
        running = self._running
        if running and not running.done() and not self._output:
            self._stirred.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stirred.wait(), _NEWS_SECONDS)
        if not running or running.cancelled():
            return "", None
        text, self._output = "".join(self._output), []
        return text, running.result() if running.done() else None

    async def cancel(self, number: int) -> None:
        if number > self._cancelled:
            self._cancelled = number
            if self._running and self._running.cancel():
                await asyncio.wait([self._running])

    async def close(self) -> None:
        await self.cancel(self._cancelled + 1)
        async with self._opening:
            await self._held.aclose()

    async def _open(self, yard: Path, name: str, terms: Terms) -> tuple[Enforcement, bool]:
        self._mirror = yard / "mirror"
        self._mirror.mkdir(exist_ok=True)
        # If this node has the project too, an install may point at it: the copy takes its place.
        self._original = terms.root if os.access(terms.root, os.X_OK) else self._mirror
        os.environ.update(terms.env)
        secrets = Secrets(os.environ, also=terms.secret)
        token = filter(None, [os.environ.get("RAY_AUTH_TOKEN_PATH")])
        sandbox = terms.sandbox.model_copy(update={"hidden": (*terms.sandbox.hidden, *token)})
        runner = Runner(sandbox, secrets)
        self._held.push_async_callback(runner.close)
        enforcement = await runner.start(self._original)
        copy = Copy(
            self._mirror,
            yard / name,
            backend=enforcement.backend,
            protected=(self._mirror / path for path in terms.protected),
            writable=(self._mirror / path for path in terms.writable),
            leave_out=lambda path: path == ".git",  # the node's home may be a repository
        )
        self._station = Station(runner, copy, {})
        self._held.push_async_callback(self._station.close)
        return enforcement, runner.relocates and self._original == terms.root

    def _hear(self, text: str) -> None:
        self._output.append(text)
        self._stirred.set()

    def _clear(self, stale: set[str]) -> list[str]:
        tree, found = self._tree, scan(self._mirror)
        good = {p for p in found.keys() & tree.keys() - stale if _same(found[p], tree[p])}
        for path in sorted(found.keys() - good, reverse=True):
            erase(self._mirror / path)
        missing = sorted(tree.keys() - good)
        require_room(
            self._mirror,
            size_of(tree[path] for path in missing),
            "the project",
            "Data behind a symbolic link that leaves the project is not shipped.",
        )
        for path in missing:
            if not tree[path].is_file:
                make(self._mirror / path, tree[path])
        return [path for path in missing if tree[path].is_file]

    def _write(self, load: list[Piece]) -> None:
        for path, data, offset, mtime in load:
            file = self._mirror / path
            if offset:
                file.chmod(0o600)
            with file.open("ab" if offset else "wb") as writer:
                writer.write(data)
            finish(file, self._tree[path].mode, mtime)


def _same(found: Entry, wanted: Entry) -> bool:
    if found.is_folder or wanted.is_folder:
        return found.is_folder == wanted.is_folder
    return found._replace(ctime=0) == wanted._replace(ctime=0)
