"""Where an agent works: the project with the brief's targets, less what it may not see."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path

from sia_tui.config.schema import Config
from sia_tui.config.scope import Scope
from sia_tui.core import jupyter
from sia_tui.core.display import one_line
from sia_tui.core.endpoint import GatewayEndpoint
from sia_tui.core.errors import SiaError
from sia_tui.core.events import Event, Notice, Working
from sia_tui.core.secrets import Secrets
from sia_tui.core.text import decode
from sia_tui.propose.agent_login import with_login
from sia_tui.propose.proposer import Brief
from sia_tui.propose.scratch.edits import Comparison
from sia_tui.propose.scratch.git import commit_targets
from sia_tui.propose.scratch.history import HistoryFiles
from sia_tui.propose.visible_paths import VisiblePaths
from sia_tui.sandbox import CommandResult
from sia_tui.store.files import Version, WorkingFiles
from sia_tui.workspace.copies_dir import CopiesDir
from sia_tui.workspace.interface import RunRequest
from sia_tui.workspace.local import CopyPool, LocalWorker
from sia_tui.workspace.snapshot import CopyRules
from sia_tui.workspace.tree import erase, scan


class Scratches:
    """Gives each proposal a `Scratch`. They share the history and a pool of project copies."""

    history: HistoryFiles  # from the first lease on

    def __init__(self, config: Config, secrets: Secrets, visible: VisiblePaths) -> None:
        self.visible = visible
        self.secrets = secrets
        self.scope = Scope.of(config)
        self.copies = CopyPool(with_login(config), secrets, self._rules, size=None)
        self._targets: set[str] = set()  # of every version so far
        self._preparing = asyncio.Lock()
        self._brief: Brief | None = None  # of the proposal that is told the copying's progress
        self._folder: CopiesDir | None = None  # hidden from measured code, and swept after a kill

    @asynccontextmanager
    async def lease(self, brief: Brief, hide: Callable[[str], str]) -> AsyncIterator["Scratch"]:
        """`hide` removes what a model must not see from the history."""
        async with AsyncExitStack() as stack:
            try:
                own = Path(tempfile.mkdtemp(dir=await self._open()))
                stack.push_async_callback(asyncio.to_thread, _remove, own)
                scratch = Scratch(self, brief, own, stack)
                await scratch.lay_out()
                await self.history.update(brief, hide)
            except OSError as error:
                hint = "Check the free space. XDG_STATE_HOME puts these files elsewhere."
                raise SiaError(f"The agent's files cannot be written: {error}.", hint) from error
            yield scratch

    async def start(self) -> None:
        async with self._preparing:
            if not self.copies.enforcement:
                self.copies.enforcement = await self.copies.start(self._emit, self.visible.project)

    async def take_copy(
        self, brief: Brief, targets: set[str], stack: AsyncExitStack
    ) -> LocalWorker:
        """Of the project as it is now, unless another agent is still using the last snapshot."""
        await self.start()
        async with self._preparing:
            self._brief = brief
            self._targets |= targets
            if self.copies.idle:
                await self.copies.renew()
            return await stack.enter_async_context(self.copies.lease())

    async def close(self) -> None:
        await self.copies.close()
        if self._folder:
            await asyncio.to_thread(self._folder.close)

    async def _open(self) -> Path:
        async with self._preparing:
            if not self._folder:
                folder = await asyncio.to_thread(CopiesDir)
                self.history = HistoryFiles(folder.path / "history", self.visible)
                self._folder = folder
        return self._folder.path

    def _rules(self) -> CopyRules:
        targets = frozenset(self._targets)
        return CopyRules(self.scope, targets, with_git=False, withholds=self.visible.withholds)

    def _emit(self, event: Event) -> None:
        if self._brief and isinstance(event, Working):
            self._brief.emit(replace(event, n=self._brief.n))


class Scratch:
    """Until a command is run, `root` holds only the targets, and the rest is read in place."""

    def __init__(self, owner: Scratches, brief: Brief, own: Path, stack: AsyncExitStack) -> None:
        self.root, self.temp, self.history = own / "draft", own / "temp", owner.history.folder
        self._owner, self._brief, self._stack = owner, brief, stack
        self.visible, self.scope = owner.visible, owner.scope
        self.given: dict[str, str] = {}  # the targets that it may see, masked
        self._laid: dict[str, bytes] = {}  # the same, as files
        self._copy: LocalWorker | None = None
        self._copying = asyncio.Lock()
        # The working files may hold a candidate, with files of its own.
        versions = filter(None, (candidate.version for candidate in brief.waiting))
        self.targets = {*brief.files, *(path for v in versions for path in brief.files_of(v))}

    async def lay_out(self) -> None:
        self.root.mkdir()
        self.temp.mkdir()
        for count, (path, text) in enumerate(self._brief.files.items(), 1):
            if not self.visible.withholds(path):
                self.given[path] = masked = self._owner.secrets.mask(text)
                (self.root / path).parent.mkdir(parents=True, exist_ok=True)
                self._laid[path] = data = self._laid_out(path, masked).encode()
                (self.root / path).write_bytes(data)
            if count % 20 == 0:
                await asyncio.sleep(0)  # a thread would go on writing after a cancellation

    def _laid_out(self, path: str, text: str) -> str:
        """A notebook is a real one, so that commands can run it, but has no outputs."""
        if not jupyter.is_named(path):
            return text
        like = ""
        with suppress(OSError, jupyter.InvalidNotebook):
            like = jupyter.without_outputs(decode((self.visible.root / path).read_bytes()))
        with suppress(jupyter.InvalidNotebook):
            return jupyter.from_text(text, like)
        return text

    async def run(
        self,
        command: str,
        timeout: float,
        on_output: Callable[[str], None] = lambda _: None,
        *,
        memory_mb: int | None = None,
        temp: Path | None = None,
        readable: tuple[Path, ...] = (),
        env: Mapping[str, str] | None = None,
        endpoint: GatewayEndpoint | None = None,
    ) -> CommandResult:
        """In the sandbox, on a copy of the project. The options are those of `RunRequest`."""
        request = RunRequest(
            command=command,
            version=Version.of({}),
            fresh=False,
            timeout=timeout,
            hidden=tuple(path for path in self.visible.hidden if path != self.visible.root),
            readable=(*self.visible.beside, self.history, *readable),
            memory_mb=memory_mb,
            temp=temp,
            env=env or {},
            endpoint=endpoint,
        )
        return await (await self._project_copy()).run(request, on_output)

    async def edits(self, written: Iterable[str] | None = None) -> dict[str, str]:
        """What has changed, with secrets still masked. Raises Unusable.

        Given the paths that were `written` on purpose, it takes no other new file.
        """
        absent = self.targets - self._brief.files.keys()
        comparison = Comparison(self.root, self.given, absent, self.visible, self.scope)
        if written is None:
            changed = await (await self._project_copy()).written()
            written = await asyncio.to_thread(comparison.without_litter, changed)
        edits, left_out = await asyncio.to_thread(comparison.of, written)
        if left_out:
            n, names = self._brief.n, one_line(self._owner.secrets.mask(", ".join(left_out)))
            self._brief.emit(Notice(f"#{n} goes without {names}: only text files can be added."))
        return edits

    async def _project_copy(self) -> LocalWorker:
        async with self._copying:
            if not self._copy:
                worker = await self._owner.take_copy(self._brief, self.targets, self._stack)
                await asyncio.to_thread(commit_targets, self.root, self._laid)
                draft = [path for path, entry in scan(self.root).items() if entry.is_file]
                await worker.load(Version.of(WorkingFiles(self.root).read(draft)))
                self._copy, self.root = worker, worker.copy.root
            return self._copy


def _remove(folder: Path) -> None:
    with suppress(OSError):  # what is left goes with its parent, at the end of the run
        erase(folder)
