"""What an actor does: keep the node's mirror of the project, and measure in a copy of it."""

import asyncio
import os
import pickle
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial
from hashlib import sha256
from pathlib import Path

from sia_tui.config.schema import SandboxSettings
from sia_tui.config.scope import CACHE_FOLDERS
from sia_tui.core.endpoint import GatewayEndpoint
from sia_tui.core.errors import SiaError
from sia_tui.core.secrets import Secrets
from sia_tui.sandbox import Enforcement, Runner, SandboxView
from sia_tui.sandbox.policy import moved
from sia_tui.workspace.cluster.folders import ROOT, on_a_node
from sia_tui.workspace.cluster.tunnel import Chunk, TunnelEnd
from sia_tui.workspace.cluster.upload import Piece, next_batch, pieces, write_batch
from sia_tui.workspace.copies_dir import CopiesDir
from sia_tui.workspace.copy import Copy
from sia_tui.workspace.interface import RunRequest, RunResult
from sia_tui.workspace.local import FileThread, LocalWorker
from sia_tui.workspace.replica import Layer, make, require_room, size_of
from sia_tui.workspace.snapshot import CopyRules, Snapshot
from sia_tui.workspace.tree import Entry, Tree, erase, link_to, scan
from sia_tui.workspace.venv import provide

_NEWS_SECONDS = 5


class Place(Enum):
    """Where a node keeps what it is sent. Its workers share the first two."""

    PROJECT = auto()
    INPUTS = auto()  # see folders.py
    FOLDER = auto()
    SCRIPTS = auto()


@dataclass(frozen=True)
class NodeSettings:
    root: Path  # on the driver's machine
    sandbox: SandboxSettings
    env: dict[str, str]
    secret: frozenset[str]  # the names of variables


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
        self._tunnels: dict[int, TunnelEnd] = {}
        self._venvs: dict[Path, Path] = {}  # by their paths on sia's machine
        self._held.callback(self._close_tunnels)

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

    async def lacking(self, place: Place, tree: Tree, stale: set[str]) -> list[str]:
        """Bring a place in line with a list, but for the files that have to be sent."""
        return await self._thread.do(partial(_clear, self._places[place], tree, stale))

    async def receive(self, place: Place, batch: list[Piece]) -> None:
        await self._thread.do(partial(write_batch, self._places[place], batch))

    async def renew(self, rules: CopyRules) -> None:
        await self._thread.do(partial(self._worker.copy.snapshot.take, rules))

    async def has_saved(self, name: str) -> bool:
        return await self._worker.has_saved(name)

    async def unshare(self, log: str) -> list[str]:
        return await self._worker.unshare(log)

    async def list_outputs(self) -> list[str]:
        """After this or another `list_` call, `next_outputs` gives the files' bytes."""
        copy = self._worker.copy
        self._offer(copy.root, copy.entries(copy.outputs()))
        return copy.outputs()

    async def list_script_writes(self) -> list[str]:
        """The files that the last script wrote or deleted."""
        copy, written = self._worker.copy, self._worker.last_written
        written = [path for path in written if CACHE_FOLDERS.isdisjoint(path.split("/"))]
        self._offer(copy.root, found := copy.entries(written))
        return [path for path in written if path not in found or found[path].is_file]

    async def list_folder(self, folder: Path) -> Tree:
        """What a command has left in its folder."""
        top = moved(folder, ROOT, self._places[Place.FOLDER])
        self._offer(top, tree := await self._thread.do(partial(scan, top)))
        links = {
            p: link_to(self._as_at_home(entry.link)) for p, entry in tree.items() if entry.link
        }
        return tree | links

    async def next_outputs(self) -> list[Piece]:
        return await self._thread.do(partial(next_batch, self._outputs))

    async def open_tunnel(self, number: int, remote: GatewayEndpoint) -> GatewayEndpoint:
        """For the command that will have this number."""
        self._close_tunnels()
        tunnel = self._tunnels[number] = TunnelEnd()
        return await tunnel.listen(remote)

    async def take(self, number: int) -> list[Chunk]:
        with suppress(TimeoutError):
            async with asyncio.timeout(_NEWS_SECONDS):
                return await self._tunnels.get(number, TunnelEnd()).take()
        return []

    async def give(self, number: int, chunks: list[Chunk]) -> None:
        await self._tunnels.get(number, TunnelEnd()).give(chunks)

    async def begin(self, number: int, job: str, *arguments: object) -> None:
        """`job` is `install`, `run` or `run_in_folder`. `news` gives its output and its result."""
        await self.cancel(number - 1)
        if number <= self._cancelled:  # calls can overtake each other
            return
        self._output = []
        self._running = asyncio.create_task(getattr(self, job)(*arguments))
        self._running.add_done_callback(lambda _: self._woken.set())

    async def install(self, venv: Path, requirements: Sequence[str]) -> RunResult:
        """Later commands that name `venv` get one with these. The node keeps one for each list."""
        digest = sha256(repr(requirements).encode()).hexdigest()[:8]
        folder = self._mirror.with_name(f"venv-{digest}")
        try:
            await provide(folder, requirements, self._on_output)
        except SiaError as error:
            return RunResult(1, log=error.message)
        self._venvs[venv] = folder
        return RunResult(0)

    async def run(self, request: RunRequest) -> RunResult:
        folder = self._places[Place.SCRIPTS]
        scripts = Layer(folder, {path: e for path, e in scan(folder).items() if e.is_file})
        return await self._worker.run_with(scripts, request, self._on_output)

    async def run_in_folder(self, request: RunRequest) -> RunResult:
        assert request.folder
        folder = moved(request.folder, ROOT, self._places[Place.FOLDER])
        places = {request.folder: folder, **self._venvs, ROOT: self._places[Place.INPUTS]}
        result = await on_a_node(request, places).run_in(
            self._runner, SandboxView(folder), lambda text: self._on_output(self._as_at_home(text))
        )
        return replace(result, log=self._as_at_home(result.log))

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
        runner = self._runner = Runner(sandbox, secrets)
        self._held.push_async_callback(runner.close)
        enforcement = await runner.start(self._original)
        progress = self._thread.progress
        snapshot = Snapshot(self._mirror, None, enforcement.backend, secrets, progress)
        copy = Copy(snapshot, folder / name, self._original)
        self._places = {
            Place.PROJECT: self._mirror,
            Place.INPUTS: folder / "inputs",
            Place.FOLDER: folder / name / "folder",
            Place.SCRIPTS: folder / name / "scripts",
        }
        erase(self._places[Place.SCRIPTS])  # a worker that died may have left some
        self._worker = LocalWorker(runner, copy, self._thread)
        self._held.push_async_callback(self._thread.close, partial(erase, folder / name))
        return enforcement

    def _on_output(self, text: str) -> None:
        self._output.append(text)
        self._woken.set()

    def _as_at_home(self, text: str) -> str:
        """With the paths that sia's machine has for what was sent here."""
        for place in (Place.FOLDER, Place.INPUTS):
            text = text.replace(f"{self._places[place]}/", "/")
        return text

    def _offer(self, top: Path, tree: Tree) -> None:
        self._outputs = (piece for p, e in tree.items() if e.is_file for piece in pieces(top, p))

    def _close_tunnels(self) -> None:
        while self._tunnels:
            self._tunnels.popitem()[1].close()


def _clear(top: Path, tree: Tree, stale: set[str]) -> list[str]:
    top.mkdir(parents=True, exist_ok=True)
    found = scan(top)
    good = {p for p in found.keys() & tree.keys() - stale if _same(found[p], tree[p])}
    for path in sorted(found.keys() - good):  # a folder first, as it may be locked
        erase(top / path)
    missing = sorted(tree.keys() - good)
    require_room(top, size_of(tree[path] for path in missing))
    for path in missing:
        if not tree[path].is_file:
            make(top / path, tree[path])
    return [path for path in missing if tree[path].is_file]


def _same(found: Entry, wanted: Entry) -> bool:
    if found.is_folder or wanted.is_folder:
        return found.is_folder == wanted.is_folder
    return found._replace(ctime=0) == wanted._replace(ctime=0)
