"""What an actor does: keep the node's mirror of the project, and measure in a copy of it."""

import asyncio
import os
import pickle
from collections.abc import Callable, Coroutine, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial
from hashlib import sha256
from pathlib import Path

from sia_tui.config.schema import SandboxSettings
from sia_tui.config.scope import CACHE_FOLDERS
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

_NEWS_SECONDS = 5  # that a call waits for any
_QUEUED_CHUNKS = 32
News = tuple[str, list[Chunk], RunResult | None]  # new output, bytes for the gateway, and the end


class Place(Enum):
    """Where a node keeps what it is sent. Its workers share the first two."""

    PROJECT = auto()
    INPUTS = auto()  # what a task's commands only read; see folders.py
    FOLDER = auto()  # a generation's
    SCRIPTS = auto()  # the gate scripts' files


@dataclass(frozen=True)
class NodeSettings:
    root: Path  # the project, on sia's machine
    sandbox: SandboxSettings
    env: dict[str, str]
    secret: frozenset[str]  # the names of variables


class Job:
    """A command or an installation. sia polls it for news, as Ray's client has no streams."""

    def __init__(
        self, number: int, work: Callable[["Job"], Coroutine[None, None, RunResult]]
    ) -> None:
        self.number, self.tunnel = number, TunnelEnd(self._send)
        self._output: list[str] = []
        self._chunks: asyncio.Queue[Chunk] = asyncio.Queue(_QUEUED_CHUNKS)
        self._has_news = asyncio.Event()
        self.task = asyncio.create_task(work(self))
        self.task.add_done_callback(lambda _: self.tunnel.close())
        self.task.add_done_callback(lambda _: self._has_news.set())

    def show(self, text: str) -> None:
        self._output.append(text)
        self._has_news.set()

    async def news(self) -> News:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._has_news.wait(), _NEWS_SECONDS)
        self._has_news.clear()
        output, self._output = "".join(self._output), []
        chunks = [self._chunks.get_nowait() for _ in range(self._chunks.qsize())]
        has_ended = self.task.done() and not self.task.cancelled()
        return output, chunks, self.task.result() if has_ended else None

    async def _send(self, chunk: Chunk) -> None:
        await self._chunks.put(chunk)
        self._has_news.set()


class NodeWorker:
    """sia calls its public methods by name, through `answer`.

    The workers of one node share its mirror. sia lets one of them write there at a time.
    """

    def __init__(self) -> None:
        self._held = AsyncExitStack()
        self._opening = asyncio.Lock()
        self._thread = FileThread()
        self._job: Job | None = None
        self._cancelled = -1  # jobs up to this number may not run
        self._venvs: dict[Path, Path] = {}  # by their paths on sia's machine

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
        """After this or another `list_` call, `next_listed` gives the files' bytes."""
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
            p: link_to(self._with_sias_paths(entry.link)) for p, entry in tree.items() if entry.link
        }
        return tree | links

    async def next_listed(self) -> list[Piece]:
        return await self._thread.do(partial(next_batch, self._listed))

    async def begin(self, number: int, method: str, *arguments: object) -> None:
        """Start `install` or `run`. Jobs are numbered, as calls can overtake each other."""
        await self.cancel(number - 1)
        if number > self._cancelled:
            self._job = Job(number, partial(getattr(self, method), *arguments))

    async def news(self, number: int) -> News:
        if self._job and self._job.number == number:
            return await self._job.news()
        return "", [], None

    async def from_gateway(self, number: int, chunk: Chunk) -> None:
        if self._job and self._job.number == number:
            await self._job.tunnel.receive(*chunk)

    async def cancel(self, number: int) -> None:
        if number > self._cancelled:
            self._cancelled = number
            if self._job and self._job.task.cancel():
                await asyncio.wait([self._job.task])

    async def install(self, venv: Path, requirements: Sequence[str], job: Job) -> RunResult:
        """Later commands that name `venv` get one with these. The node keeps one for each list."""
        digest = sha256(repr(requirements).encode()).hexdigest()[:8]
        folder = self._mirror.with_name(f"venv-{digest}")
        try:
            await provide(folder, requirements, job.show)
        except SiaError as error:
            return RunResult(1, log=error.message)
        self._venvs[venv] = folder
        return RunResult(0)

    async def run(self, request: RunRequest, job: Job) -> RunResult:
        if request.endpoint:
            request = replace(request, endpoint=await job.tunnel.listen(request.endpoint))
        if not request.folder:
            folder = self._places[Place.SCRIPTS]
            scripts = Layer(folder, {path: e for path, e in scan(folder).items() if e.is_file})
            return await self._worker.run_with(scripts, request, job.show)
        folder = moved(request.folder, ROOT, self._places[Place.FOLDER])
        places = {request.folder: folder, **self._venvs, ROOT: self._places[Place.INPUTS]}
        result = await on_a_node(request, places).run_in(
            self._runner, SandboxView(folder), lambda text: job.show(self._with_sias_paths(text))
        )
        return replace(result, log=self._with_sias_paths(result.log))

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

    def _with_sias_paths(self, text: str) -> str:
        """Names what was sent here by the paths that it has on sia's machine."""
        for place in (Place.FOLDER, Place.INPUTS):
            text = text.replace(f"{self._places[place]}/", "/")
        return text

    def _offer(self, top: Path, tree: Tree) -> None:
        self._listed = (piece for p, e in tree.items() if e.is_file for piece in pieces(top, p))


def _clear(top: Path, tree: Tree, stale: set[str]) -> list[str]:
    """Remove what differs from `tree`, make its folders and links, and list the files to send."""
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
