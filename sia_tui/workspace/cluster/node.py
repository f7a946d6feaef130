"""What an actor does: keep the node's mirror of the project, and measure in a copy of it."""

import asyncio
import os
import pickle
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from sia_tui.config.schema import SandboxSettings
from sia_tui.config.scope import CACHE_FOLDERS
from sia_tui.core.errors import SiaError
from sia_tui.core.secrets import Secrets
from sia_tui.sandbox import Enforcement, Runner
from sia_tui.workspace.cluster.upload import Piece, pieces, write_piece
from sia_tui.workspace.copies_dir import CopiesDir
from sia_tui.workspace.copy import Copy
from sia_tui.workspace.interface import RunRequest, RunResult
from sia_tui.workspace.local import FileThread, LocalWorker
from sia_tui.workspace.replica import Layer, make, require_room, size_of
from sia_tui.workspace.snapshot import CopyRules, Snapshot
from sia_tui.workspace.tree import Entry, Tree, erase, scan

_NEWS_SECONDS = 5


@dataclass(frozen=True)
class NodeSettings:
    root: Path  # on the driver's machine
    sandbox: SandboxSettings
    env: dict[str, str]
    secret: frozenset[str]  # the names of variables


class NodeScripts:
    """One worker's copy of the gate scripts' files. The driver takes in what a script wrote."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.written: list[str] = []  # by the last script

    def layer(self) -> Layer:
        return Layer(self.folder, {p: e for p, e in scan(self.folder).items() if e.is_file})

    def bring_in(self, copy: Path, written: list[str], loaded: Tree, rules: CopyRules) -> None:
        self.written = [path for path in written if CACHE_FOLDERS.isdisjoint(path.split("/"))]


class NodeWorker:
    """The workers of one node share its mirror. The driver lets one of them write at a time."""

    def __init__(self) -> None:
        self._held = AsyncExitStack()
        self._opening = asyncio.Lock()
        self._thread = FileThread()
        self._running: asyncio.Task[RunResult] | None = None
        self._cancelled = -1
        self._output: list[str] = []
        self._woken = asyncio.Event()

    async def answer(self, request: bytes) -> bytes:
        method, arguments = pickle.loads(request)
        try:
            result = await getattr(self, method)(*arguments)
        except SiaError as error:
            result = error
        except OSError as error:
            result = SiaError(f"{error.filename or 'A file'}: {error.strerror or error}.")
        return pickle.dumps(result)

    async def open(self, folder: str, name: str, settings: NodeSettings) -> Enforcement:
        async with self._opening:
            held = await asyncio.to_thread(CopiesDir, folder)
            self._held.push_async_callback(asyncio.to_thread, held.close)
            return await self._open(held.path, name, settings)

    async def lacking(self, tree: Tree, stale: set[str]) -> list[str]:
        """Bring the mirror in line with a list, but for the files that have to be sent."""
        return await self._thread.do(partial(self._clear, tree, stale))

    async def receive(self, batch: list[Piece]) -> None:
        for piece in batch:
            await self._thread.do(partial(write_piece, self._mirror, piece))

    async def renew(self, rules: CopyRules) -> None:
        await self._thread.do(partial(self._worker.copy.snapshot.take, rules))

    async def has_saved(self, name: str) -> bool:
        return await self._worker.has_saved(name)

    async def unshare(self, log: str) -> list[str]:
        return await self._worker.unshare(log)

    async def list_outputs(self) -> list[str]:
        copy = self._worker.copy
        self._outputs = (piece for path in copy.outputs() for piece in pieces(copy.root, path))
        return copy.outputs()

    async def drop_script_files(self, paths: list[str]) -> None:
        for path in paths:
            await self._thread.do(partial(erase, self._scripts.folder / path))

    async def receive_script_file(self, piece: Piece) -> None:
        await self._thread.do(partial(write_piece, self._scripts.folder, piece))

    async def list_script_writes(self) -> list[str]:
        """The files that the last script wrote or deleted. `next_output` gives their bytes."""
        copy, written, self._scripts.written = self._worker.copy, self._scripts.written, []
        found = copy.entries(written)
        files = [path for path, entry in found.items() if entry.is_file]
        self._outputs = (piece for path in files for piece in pieces(copy.root, path))
        return [*files, *(path for path in written if path not in found)]

    async def next_output(self) -> Piece | None:
        return await self._thread.do(lambda: next(self._outputs, None))

    async def begin(self, number: int, request: RunRequest) -> None:
        await self.cancel(number - 1)
        if number <= self._cancelled:  # calls can overtake each other
            return
        self._output = []
        self._running = asyncio.create_task(self._worker.run(request, self._on_output))
        self._running.add_done_callback(lambda _: self._woken.set())

    async def news(self) -> tuple[str, RunResult | None]:
        running = self._running
        if running and not running.done() and not self._output:
            self._woken.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), _NEWS_SECONDS)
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

    async def _open(self, folder: Path, name: str, settings: NodeSettings) -> Enforcement:
        self._mirror = folder / "mirror"
        self._mirror.mkdir(exist_ok=True)
        # If this node has the project too, an install may point at it: the copy takes its place.
        self._original = settings.root if os.access(settings.root, os.X_OK) else self._mirror
        os.environ.update(settings.env)
        secrets = Secrets(os.environ, also=settings.secret)
        token = filter(None, [os.environ.get("RAY_AUTH_TOKEN_PATH")])
        sandbox = settings.sandbox.model_copy(update={"hidden": (*settings.sandbox.hidden, *token)})
        runner = Runner(sandbox, secrets)
        self._held.push_async_callback(runner.close)
        enforcement = await runner.start(self._original)
        progress = self._thread.progress
        snapshot = Snapshot(self._mirror, None, enforcement.backend, secrets, progress)
        copy = Copy(snapshot, folder / name, self._original)
        self._scripts = NodeScripts(folder / name / "scripts")
        erase(self._scripts.folder)  # a worker that died may have left some
        self._worker = LocalWorker(runner, copy, self._thread, self._scripts)
        self._held.push_async_callback(self._thread.close, partial(erase, folder / name))
        return enforcement

    def _on_output(self, text: str) -> None:
        self._output.append(text)
        self._woken.set()

    def _clear(self, tree: Tree, stale: set[str]) -> list[str]:
        found = scan(self._mirror)
        good = {p for p in found.keys() & tree.keys() - stale if _same(found[p], tree[p])}
        for path in sorted(found.keys() - good, reverse=True):
            erase(self._mirror / path)
        missing = sorted(tree.keys() - good)
        require_room(self._mirror, size_of(tree[path] for path in missing))
        for path in missing:
            if not tree[path].is_file:
                make(self._mirror / path, tree[path])
        return [path for path in missing if tree[path].is_file]


def _same(found: Entry, wanted: Entry) -> bool:
    if found.is_folder or wanted.is_folder:
        return found.is_folder == wanted.is_folder
    return found._replace(ctime=0) == wanted._replace(ctime=0)
