"""One worker on a node, as sia sees it."""

import asyncio
import pickle
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any

from sia_tui.core.errors import SiaError
from sia_tui.workspace.cluster.link import Link
from sia_tui.workspace.cluster.upload import Upload, pieces, write_piece
from sia_tui.workspace.interface import RunRequest, RunResult, WorkerLost, Workspace
from sia_tui.workspace.local import Scripts
from sia_tui.workspace.replica import Layer
from sia_tui.workspace.tree import FOLDER, Tree, changed

_CANCEL_SECONDS, _CLOSE_SECONDS = 5, 20


@dataclass
class ClusterNode:
    id: str
    name: str
    room: int  # for this many workers
    keepers: list[asyncio.Task[None]] = field(default_factory=list)  # each keeps one worker
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)  # at uploading
    upload: Upload | None = None  # what its mirror of the project holds
    fault: SiaError | None = None  # why it is not used


class Actor(Workspace):
    reaches_original = True  # or the node lacks a library, which the same test shows

    def __init__(self, link: Link, key: int, host: ClusterNode, scripts: Scripts | None) -> None:
        self.link, self.key, self.host, self.machine = link, key, host, host.id
        self.name = f"worker {key} on {host.name}"
        self.gone: asyncio.Future[str] = asyncio.get_running_loop().create_future()  # and why
        self._numbers = count()
        self._upload: Upload | None = None
        self._scripts = scripts
        self._sent: Tree = {}  # the gate scripts' files, as the worker has them

    def lose(self, why: str) -> None:
        if not self.gone.done():
            self.gone.set_result(why)

    async def call(self, method: str, *arguments: object) -> Any:
        """Raises what the node raised, or WorkerLost."""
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
        if isinstance(result, Exception):
            raise result
        return result

    async def catch_up(self, upload: Upload) -> None:
        """Send what the node lacks, and bring this worker's copy in line."""
        if upload is not self._upload:
            async with self.host.turn:
                if self.host.upload is not upload:
                    await self._send(upload)
            await self.call("renew", upload.rules)
            self._upload = upload

    async def has_saved(self, name: str) -> bool:
        return bool(await self.call("has_saved", name))

    async def unshare(self, log: str) -> list[str]:
        return list(await self.call("unshare", log))

    async def save_outputs(self, folder: Path) -> list[str]:
        return await self._fetch("list_outputs", folder)

    async def run(self, request: RunRequest, on_output: Callable[[str], None]) -> RunResult:
        assert self._upload
        self._upload.check(request.version.files)
        layer = self._scripts.layer() if self._scripts else Layer()
        stale = changed(self._sent, layer.tree)
        new = await asyncio.to_thread(self._upload.script_files, layer.folder, stale)
        number, result = next(self._numbers), None
        try:
            await self._send_script_files(layer, stale, new)
            await self.call("begin", number, request)
            while not isinstance(result, RunResult):
                text, result = await self.call("news")
                if text:
                    on_output(self._upload.mask(text))
        except asyncio.CancelledError:
            with suppress(WorkerLost, TimeoutError):
                await asyncio.wait_for(self.call("cancel", number), _CANCEL_SECONDS)
            raise
        except SiaError as error:  # the node's own trouble, as when it is being shut down
            self.lose(error.message)
            raise WorkerLost(f"{self.name} failed: {error.message}") from None
        if request.exports and self._scripts:
            with tempfile.TemporaryDirectory(prefix="sia-script-") as folder:
                written = await self._fetch("list_script_writes", Path(folder))
                self._scripts.bring_in(Path(folder), written, layer.tree, self._upload.rules)
        return replace(result, log=self._upload.mask(result.log))  # a node knows fewer secrets

    async def close(self) -> None:
        """Remove its files. What is left goes with the next run on that node."""
        with suppress(WorkerLost, TimeoutError):
            closing = self.link.call("call", self.key, pickle.dumps(("close", ())))
            await asyncio.wait_for(closing, _CLOSE_SECONDS)

    async def _fetch(self, listing: str, folder: Path) -> list[str]:
        paths = await self.call(listing)
        while piece := await self.call("next_output"):
            write_piece(folder, piece)
        return list(paths)

    async def _send_script_files(self, layer: Layer, stale: list[str], new: list[str]) -> None:
        if stale:
            self._sent |= dict.fromkeys(stale, FOLDER)  # unknown, should this be cancelled
            await self.call("drop_script_files", stale)
            for piece in (piece for path in new for piece in pieces(layer.folder, path)):
                await self.call("receive_script_file", piece)
            self._sent = dict(layer.tree)

    async def _send(self, upload: Upload) -> None:
        before = self.host.upload.tree if self.host.upload else {}
        stale = {p for p, entry in before.items() if entry.is_file and upload.tree.get(p) != entry}
        batches = upload.batches(await self.call("lacking", upload.tree, stale))
        while batch := await asyncio.to_thread(next, batches, None):
            await self.call("receive", batch)
        self.host.upload = upload
