"""One worker on a node, as sia sees it."""

import asyncio
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from sia_tui.core.endpoint import GatewayEndpoint
from sia_tui.core.errors import SiaError
from sia_tui.sandbox.policy import within
from sia_tui.workspace.cluster.folders import ROOT, listing
from sia_tui.workspace.cluster.link import Link
from sia_tui.workspace.cluster.node import Place
from sia_tui.workspace.cluster.tunnel import TunnelEnd
from sia_tui.workspace.cluster.upload import Piece, Upload, next_batch, write_batch
from sia_tui.workspace.interface import RunRequest, RunResult, WorkerLost, Workspace
from sia_tui.workspace.replica import Layer, make
from sia_tui.workspace.script_files import ScriptFiles
from sia_tui.workspace.tree import FOLDER, Tree, changed, erase, folders_above

_CANCEL_SECONDS, _CLOSE_SECONDS = 5, 20


@dataclass
class ClusterNode:
    id: str
    name: str
    capacity: int  # in workers
    supervisors: list[asyncio.Task[None]] = field(default_factory=list)  # one for each worker
    uploading: asyncio.Lock = field(default_factory=asyncio.Lock)
    installing: asyncio.Lock = field(default_factory=asyncio.Lock)
    upload: Upload | None = None  # what its mirror of the project holds
    reading: dict["Actor", set[Path]] = field(default_factory=dict)  # each worker's latest inputs
    inputs: Tree = field(default_factory=dict)  # all of those, as they were last sent
    fault: SiaError | None = None  # why it is not used


class _NodeError(SiaError):
    """Raised on the node, and not here."""


class Actor(Workspace):
    upload: Upload  # what its copy was made from, once it has caught up
    reaches_original = True  # so that every node is vetted, which also finds a missing library

    def __init__(
        self, link: Link, key: int, host: ClusterNode, scripts: ScriptFiles | None
    ) -> None:
        self.link, self.key, self.host, self.machine = link, key, host, host.id
        self.name = f"worker {key} on {host.name}"
        self.gone: asyncio.Future[str] = asyncio.get_running_loop().create_future()  # and why
        self._numbers = count()
        self._scripts = scripts
        self._sent_scripts: Tree | None = {}  # as the worker has them, if that is known
        self._venv: Path | None = None

    def lose(self, why: str) -> None:
        if not self.gone.done():
            self.gone.set_result(why)

    async def call(self, method: str, *arguments: object) -> Any:
        """Raises a SiaError that the node raised, or WorkerLost."""
        request = pickle.dumps((method, arguments))
        calling = asyncio.ensure_future(self.link.call("call", self.key, request))
        try:
            await asyncio.wait([calling, self.gone], return_when=asyncio.FIRST_COMPLETED)
        finally:
            calling.cancel()
        if calling.done() and (error := calling.exception()):
            self.lose(str(error))
        if self.gone.done():
            raise WorkerLost(f"{self.name} has gone")
        result = pickle.loads(calling.result())
        if isinstance(result, SiaError):
            raise _NodeError(result.message, result.hint)
        return result

    async def catch_up(self, upload: Upload) -> None:
        """Send what the node lacks, and bring this worker's copy in line."""
        async with self.host.uploading:
            if self.host.upload is not upload:
                before = self.host.upload.tree if self.host.upload else {}
                stale = before.keys() & changed(before, upload.tree)
                await self._send(Place.PROJECT, upload.tree, stale, upload.read_project)
                self.host.upload = upload
        await self.call("renew", upload.rules)
        self.upload = upload

    async def has_saved(self, name: str) -> bool:
        return bool(await self.call("has_saved", name))

    async def unshare(self, log: str) -> list[str]:
        return list(await self.call("unshare", log))

    async def save_outputs(self, folder: Path) -> list[str]:
        paths = await self.call("list_outputs")
        await self._fetch(folder)
        return list(paths)

    async def install(
        self, venv: Path, requirements: Sequence[str], say: Callable[[str], None]
    ) -> str:
        """Make a Python environment that stands for `venv`. Returns why not, if that fails."""
        self._venv = venv
        async with self.host.installing:
            return (await self._job(say, "install", venv, requirements)).log

    async def run(self, request: RunRequest, on_output: Callable[[str], None]) -> RunResult:
        self.upload.refuse_secrets(request.version.files)
        try:
            if request.folder:
                return await self._run_in_folder(request, request.folder, on_output)
            return await self._run_in_copy(request, on_output)
        except _NodeError as error:  # the node's own trouble, as when it is being shut down
            self.lose(error.message)
            raise WorkerLost(f"{self.name} failed: {error.message}") from None

    async def close(self) -> None:
        """Remove its files. What is left goes with the next run on that node."""
        with suppress(WorkerLost, TimeoutError):
            closing = self.link.call("call", self.key, pickle.dumps(("close", ())))
            await asyncio.wait_for(closing, _CLOSE_SECONDS)

    async def _run_in_copy(
        self, request: RunRequest, on_output: Callable[[str], None]
    ) -> RunResult:
        layer = self._scripts.layer() if self._scripts else Layer()
        tree = self.upload.allowed(layer.tree)
        if tree != self._sent_scripts:
            before, self._sent_scripts = self._sent_scripts or {}, None
            folders = {folder: FOLDER for path in tree for folder in folders_above(path)}
            read = partial(self.upload.read_needed, layer.folder)
            await self._send(Place.SCRIPTS, folders | tree, changed(before, tree), read)
            self._sent_scripts = tree
        result = await self._job(on_output, "run", request, gateway=request.endpoint)
        if request.exports and self._scripts and not result.interference:
            with tempfile.TemporaryDirectory(prefix="sia-script-") as folder:
                written = await self.call("list_script_writes")
                await self._fetch(Path(folder))
                self._scripts.bring_in(Path(folder), written, layer.tree, self.upload.rules)
        return result

    async def _run_in_folder(
        self, request: RunRequest, folder: Path, on_output: Callable[[str], None]
    ) -> RunResult:
        """The folder goes to the node, and comes back as the command has left it."""
        host, read = self.host, partial(self.upload.read_needed, ROOT)
        async with host.uploading:
            outside = (path for path in request.readable if not within(path, [folder]))
            host.reading[self] = {path for path in outside if path != self._venv}
            host.reading = {a: paths for a, paths in host.reading.items() if not a.gone.done()}
            inputs = await asyncio.to_thread(listing, set().union(*host.reading.values()))
            stale = host.inputs.keys() & changed(host.inputs, inputs)
            await self._send(Place.INPUTS, inputs, stale, read)
            host.inputs = inputs
        own = listing([folder])
        await self._send(Place.FOLDER, own, own, read)
        result = await self._job(on_output, "run", request, gateway=request.endpoint)
        left: Tree = await self.call("list_folder", folder)
        erase(folder)
        for path in ["", *sorted(path for path in left if left[path].is_folder)]:
            make(folder / path, FOLDER)
        await self._fetch(folder)
        for path in (path for path in left if left[path].link):  # last: nothing goes through one
            make(folder / path, left[path])
        return result

    async def _job(
        self,
        on_output: Callable[[str], None],
        *job: object,
        gateway: GatewayEndpoint | None = None,
    ) -> RunResult:
        """Run a job on the node, to its end. `job` is a method's name and its arguments."""
        number, result = next(self._numbers), None
        mask = self.upload.mask  # a node knows fewer secrets
        tunnel = TunnelEnd(partial(self.call, "from_gateway", number), gateway)
        try:
            await self.call("begin", number, *job)
            while not isinstance(result, RunResult):
                output, chunks, result = await self.call("news", number)
                if output:
                    on_output(mask(output))
                try:
                    for chunk in chunks:
                        await tunnel.receive(*chunk)
                except OSError as error:  # without its model, a score would be wrong
                    self.lose(f"its way to the gateway failed: {error}")
                    raise WorkerLost(f"{self.name} has gone") from error
        except asyncio.CancelledError:
            with suppress(WorkerLost, TimeoutError):
                await asyncio.wait_for(self.call("cancel", number), _CANCEL_SECONDS)
            raise
        finally:
            tunnel.close()
        return replace(result, log=mask(result.log))

    async def _fetch(self, folder: Path) -> None:
        while batch := await self.call("next_listed"):
            write_batch(folder, batch)

    async def _send(
        self,
        place: Place,
        tree: Tree,
        stale: Iterable[str],
        read: Callable[[list[str]], Iterator[Piece]],
    ) -> None:
        """Make a place hold a tree. `stale` files are sent even if they look the same."""
        files = {path for path in stale if path in tree and tree[path].is_file}
        pieces = read(await self.call("lacking", place, tree, files))
        while batch := await asyncio.to_thread(next_batch, pieces):
            await self.call("receive", place, batch)
