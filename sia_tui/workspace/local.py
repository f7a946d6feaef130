"""Copies of the project on this machine."""

import asyncio
import os
import re
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from sia_tui.config.schema import Config
from sia_tui.core.errors import SiaError
from sia_tui.core.events import Emit, Notice, Phase, Working
from sia_tui.core.secrets import Secrets
from sia_tui.sandbox import Enforcement, Runner
from sia_tui.store.files import Version
from sia_tui.workspace.copies_dir import CopiesDir
from sia_tui.workspace.copy import Copy
from sia_tui.workspace.gpus import Gpus, find_gpus
from sia_tui.workspace.interface import (
    STALE_SCRIPT_FILES,
    USE_THE_PROJECT,
    WARM_UP,
    RunRequest,
    RunResult,
    Workspace,
    WorkspacePool,
)
from sia_tui.workspace.replica import Layer, Progress, Replica, amount
from sia_tui.workspace.script_files import ScriptFiles
from sia_tui.workspace.snapshot import CopyRules, Snapshot
from sia_tui.workspace.tree import look_at

T = TypeVar("T")
_PROGRESS_SECONDS = 2
_SHUT_OUT = re.compile(r"permission denied|not permitted|EACCES|EPERM", re.I)


class FileThread:
    """Does a pool's slow file work in order. A step that is cancelled runs on to its end."""

    def __init__(self) -> None:
        self.progress = Progress()
        self._thread = ThreadPoolExecutor(1, "sia-copy")

    async def do(self, step: Callable[[], T], emit: Emit | None = None) -> T:
        """With `emit`, a step that takes long says how far it is."""
        running = asyncio.get_running_loop().run_in_executor(self._thread, step)
        try:
            while emit and not (await asyncio.wait([running], timeout=_PROGRESS_SECONDS))[0]:
                done, total = self.progress.done, self.progress.total
                how_far = f": {amount(done)} of {amount(total)}" if done < total else ""
                emit(Working(Phase.COPYING, f"Copying the project{how_far}"))
            return await running
        except OSError as error:
            raise SiaError(
                f"The copy of the project failed: {error}.",
                f"Check the free space. XDG_STATE_HOME puts copies elsewhere. {USE_THE_PROJECT}",
            ) from error
        finally:
            running.cancel()

    async def close(self, last_step: Callable[[], object]) -> None:
        if self.progress.stopped:
            return
        self.progress.stopped = True
        await self.do(last_step)
        self._thread.shutdown(wait=False)


class LocalWorker(Workspace):
    def __init__(
        self, runner: Runner, copy: Copy, thread: FileThread, scripts: ScriptFiles | None = None
    ) -> None:
        self.copy = copy
        self.env: dict[str, str] = {}  # names its GPU
        self.last_written: list[str] = []  # or deleted, by the last command
        self.reaches_original = not runner.relocates or runner.reaches_servers
        self._runner, self._thread, self._scripts = runner, thread, scripts

    async def run(self, request: RunRequest, on_output: Callable[[str], None]) -> RunResult:
        copy, scripts = self.copy, self._scripts.layer() if self._scripts else Layer()
        result = await self.run_with(scripts, request, on_output)
        if request.exports and self._scripts and not result.interference:
            self._scripts.bring_in(copy.root, self.last_written, scripts.tree, copy.snapshot.rules)
        return result

    async def run_with(
        self, scripts: Layer, request: RunRequest, on_output: Callable[[str], None]
    ) -> RunResult:
        """Run with these gate scripts' files, and bring nothing back. A Ray node calls it too."""
        copy = self.copy

        def as_in_the_project(text: str) -> str:
            return text.replace(str(copy.root), str(copy.original))

        if not await self._thread.do(partial(copy.prepare, request, scripts)):
            return RunResult(0, interference=STALE_SCRIPT_FILES)
        view = copy.view(holdout=request.holdout)
        view = replace(view, env={**self.env, **view.env})
        result = await request.run_in(self._runner, view, lambda t: on_output(as_in_the_project(t)))
        self.last_written = await self._thread.do(copy.look)
        done = replace(result, log=as_in_the_project(result.log))
        if tampered := copy.tampered(self.last_written):
            paths = ", ".join(tampered[:5])
            return replace(done, interference=f"it wrote to {paths}, which is protected")
        wrote = any("__pycache__" not in path for path in self.last_written)
        if request.save_as == WARM_UP or (request.save_as and result.exit_code == 0):
            wrote = await self._thread.do(partial(copy.save, request))
        failed = result.exit_code != 0 or result.reading.problem
        return replace(done, wrote=wrote, shut_out=self._shut_out(result.log) if failed else "")

    async def load(self, version: Version, emit: Emit | None = None) -> None:
        await self._thread.do(self.copy.look)
        await self._thread.do(partial(self.copy.load, version, Layer()), emit)

    async def written(self) -> list[str]:
        return await self._thread.do(self.copy.written)

    async def has_saved(self, name: str) -> bool:
        return self.copy.has_saved(name)

    async def unshare(self, log: str) -> list[str]:
        return await self._thread.do(partial(self.copy.snapshot.unshare, log))

    async def save_outputs(self, folder: Path) -> list[str]:
        await self.save_files(outputs := self.copy.outputs(), folder)
        return outputs

    async def save_files(self, paths: list[str], folder: Path) -> None:
        files = {p: entry for p, entry in look_at(self.copy.root, paths).items() if entry.is_file}
        await self._thread.do(partial(Replica(folder).sync, Layer(), Layer(self.copy.root, files)))

    def _shut_out(self, log: str) -> str:
        """The last line in which a command is refused a path of the project itself."""
        if self._runner.relocates:
            return ""
        names_it = re.compile(rf"(?<![\w.-]){re.escape(str(self.copy.original))}(?![\w.-])")
        refusals = filter(_SHUT_OUT.search, reversed(log.splitlines()))
        return next(filter(names_it.search, refusals), "")


class SnapshotPool(WorkspacePool):
    """Workspaces that are all made from one snapshot, which is kept on this machine."""

    _emit: Emit
    _snapshot: Snapshot

    def __init__(self, config: Config, secrets: Secrets, rules: Callable[[], CopyRules]) -> None:
        self.thread = FileThread()
        self._config, self._secrets, self._rules = config, secrets, rules
        self._folder: CopiesDir | None = None

    async def renew(self) -> None:
        await self.thread.do(partial(self._snapshot.take, self._rules()), self._emit)
        self.snapshot = self._snapshot.name
        self.leads_outside = await self.thread.do(self._snapshot.leads_outside)

    async def changes(self) -> list[str]:
        rules = self._rules()
        return [] if rules.branch else await self.thread.do(partial(self._snapshot.changes, rules))

    async def close(self) -> None:
        await self.thread.close(lambda: self._folder.close() if self._folder else None)

    async def _open(self, emit: Emit, backend: str) -> Path:
        def make_folder() -> Path:
            self._folder = CopiesDir()
            return self._folder.path

        self._emit, folder = emit, await self.thread.do(make_folder)
        root, progress = self._config.root, self.thread.progress
        self._snapshot = Snapshot(root, folder / "snapshot", backend, self._secrets, progress)
        return folder


class CopyPool(SnapshotPool):
    """`size` copies. With no size, as many as are leased at once."""

    def __init__(
        self,
        config: Config,
        secrets: Secrets,
        rules: Callable[[], CopyRules],
        size: int | None = 1,
        scripts: ScriptFiles | None = None,
    ) -> None:
        super().__init__(config, secrets, rules)
        self.runner = Runner(config.sandbox, secrets)
        self._size, self._scripts = size, scripts
        self._workers: list[LocalWorker] = []
        self._free: asyncio.LifoQueue[LocalWorker] = asyncio.LifoQueue()  # warm caches first
        self._turn = asyncio.Lock()  # makes leases first come, first served

    @property
    def size(self) -> int:
        return self._size or 1

    @property
    def idle(self) -> bool:
        return self._free.qsize() == len(self._workers)

    async def start(self, emit: Emit, sandbox_root: Path | None = None) -> Enforcement:
        enforcement = await self.runner.start(sandbox_root or self._config.root)
        self._path = await self._open(emit, enforcement.backend)
        workers = [self._new_worker() for _ in range(self._size or 0)]
        if len(workers) > 1:
            self._share_the_machine(await asyncio.to_thread(find_gpus))
        for worker in reversed(workers):
            self._free.put_nowait(worker)
        return enforcement

    async def renew(self) -> None:
        before = self.snapshot
        await super().renew()
        if self.snapshot != before:  # copy now, while progress can be shown
            for worker in self._workers:
                await worker.load(Version.of({}), self._emit)
        snapshot = self._snapshot
        large = snapshot.shared.keys() & snapshot.listing.keys() - {*snapshot.environments}
        if large and snapshot.backend == "none" and not before:
            text = (
                f"Too large to copy: {', '.join(sorted(large))}. With no sandbox, a command that"
                " writes there changes your own files. Name it in sandbox.writable to copy it."
            )
            self._emit(Notice(text, warning=True))

    @asynccontextmanager
    async def lease(self, n: int | None = None) -> AsyncIterator[LocalWorker]:
        async with self._turn:
            grows = self._size is None and self._free.empty()
            worker = self._new_worker() if grows else await self._free.get()
        try:
            yield worker
        finally:
            self._free.put_nowait(worker)

    async def close(self) -> None:
        await self.runner.close()
        await super().close()

    def _new_worker(self) -> LocalWorker:
        copy = Copy(self._snapshot, self._path / str(len(self._workers) + 1))
        self._workers.append(worker := LocalWorker(self.runner, copy, self.thread, self._scripts))
        return worker

    def _share_the_machine(self, gpus: Gpus) -> None:
        """Name the workers, hand out the GPUs, and say what the workers compete for."""
        size, cores, count = self.size, _cores(), len(gpus.each)
        for index, worker in enumerate(self._workers):
            worker.name = f"worker {index + 1}"
            worker.machine = "" if gpus.alike else f"GPU {index % count}"
            worker.env = gpus.each[index % count] if count > 1 else {}
        text = (
            f"{size} workers share {cores} {'core' if cores == 1 else 'cores'}, memory and the"
            " disk, so timings suffer. If the metric depends on time, prefer --workers 1."
        )
        self._emit(Notice(text, warning=size > cores or self._config.metric == "@seconds"))
        if size > count > 0:
            text = (
                f"{size} workers share {count} {'GPU' if count == 1 else 'GPUs'}. If the evaluation"
                f" uses one, it may be slower or run out of memory: prefer --workers {count}."
            )
            self._emit(Notice(text, warning=True))
        elif count:
            self._emit(Notice("Each worker has a GPU of its own."))


def _cores() -> int:
    with suppress(AttributeError):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
