"""Where an agent works: the project with the brief's targets, less what it may not see."""

import asyncio
import os
import re
import tempfile
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from sia_tui.config.schema import Config
from sia_tui.config.scope import CACHE_FOLDERS, Scope
from sia_tui.core import jupyter
from sia_tui.core.display import one_line
from sia_tui.core.endpoint import GatewayEndpoint
from sia_tui.core.errors import SiaError
from sia_tui.core.events import Event, Notice, Working
from sia_tui.core.secrets import Secrets
from sia_tui.core.text import decode
from sia_tui.propose.agent_login import with_login
from sia_tui.propose.errors import Refused
from sia_tui.propose.proposer import Brief
from sia_tui.propose.scratch.edits import Comparison
from sia_tui.propose.scratch.git import commit_targets
from sia_tui.propose.scratch.history import HistoryFiles
from sia_tui.propose.visible_paths import VisiblePaths
from sia_tui.sandbox import CommandResult
from sia_tui.sandbox.policy import moved, within
from sia_tui.store.files import Version, WorkingFiles
from sia_tui.workspace.copies_dir import CopiesDir
from sia_tui.workspace.interface import RunRequest
from sia_tui.workspace.local import CopyPool, LocalWorker
from sia_tui.workspace.snapshot import CopyRules
from sia_tui.workspace.tree import erase

_TEMP = re.compile(r"^\$(TMPDIR|\{TMPDIR\})(?![^/])")


@dataclass(frozen=True)
class AgentEnv:
    """What an outside agent's own program needs in the sandbox."""

    env: Mapping[str, str]
    readable: tuple[Path, ...]
    endpoint: GatewayEndpoint | None


class Scratches:
    """One for a proposer. It copies the project only when a command is run."""

    history: HistoryFiles  # from the first lease on

    def __init__(self, config: Config, secrets: Secrets, visible: VisiblePaths) -> None:
        self.visible = visible
        self.secrets = secrets
        self.scope = Scope.of(config)
        self.memory_mb = config.limits.max_memory_mb
        self.copies = CopyPool(with_login(config), secrets, self._rules, size=None)
        self._targets: set[str] = set()  # of every version so far
        self._preparing = asyncio.Lock()
        self._brief: Brief | None = None  # that waits for a copy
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
            started = self.copies.enforcement
            self.copies.enforcement = started or await self.copies.start(
                self._emit, self.visible.project
            )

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
        beside = (*owner.visible.beside, self.history, self.temp)
        self._visible = replace(owner.visible, beside=beside)
        self.given: dict[str, str] = {}  # the targets that it may see, masked
        self._laid: dict[str, bytes] = {}  # the same, as files
        self._copy: LocalWorker | None = None
        self._copying = asyncio.Lock()
        # The working files may hold a candidate, with files of its own.
        versions = filter(None, (candidate.version for candidate in brief.waiting))
        self._targets = {*brief.files, *(path for v in versions for path in brief.files_of(v))}

    async def lay_out(self) -> None:
        self.root.mkdir()
        self.temp.mkdir()
        for count, (path, text) in enumerate(self._brief.files.items(), 1):
            if not self._visible.withholds(path):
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
            like = jupyter.without_outputs(decode((self._visible.root / path).read_bytes()))
        with suppress(jupyter.InvalidNotebook):
            return jupyter.from_text(text, like)
        return text

    def locate(self, path: str) -> Path:
        """Where to read a file or folder, which need not exist."""
        real = self._resolved(path)
        if self._is_beside(real):
            return real
        name = real.relative_to(self._visible.root).as_posix()
        own = self.root / name
        if os.path.realpath(own) != str(own):
            raise Refused(f"{one_line(path)} is behind a link that a command made")
        is_ours = name in self._targets or os.path.isfile(own) or not os.access(real, os.F_OK)  # noqa: PTH113
        return own if is_ours else real

    def place(self, path: str) -> Path:
        """Where to write a target or a temp file. Its folder need not exist."""
        real, scope = self._resolved(path), self._owner.scope
        if within(real, [self.temp]):
            return real
        name = os.path.relpath(real, self._visible.root)
        if name.split("/")[0] in (".", "..") or not scope.is_target(name):
            targets = one_line(", ".join(scope.targets))
            raise Refused(f"{one_line(path)} is not among the targets: {targets}")
        if scope.is_protected(name):
            raise Refused(f"{one_line(path)} is protected")
        if name not in self._targets and os.path.lexists(real):
            raise Refused(f"{one_line(path)} exists, but is not a text file that may be edited")
        return self.locate(path)

    def files(self, path: str = ".") -> Iterator[str]:
        """The readable files at or below a path, in order. It blocks."""
        real, top = self._resolved(path), self._visible.root
        if self._is_beside(real):
            return iter(sorted(self._walk(real, real)))
        own = moved(real, top, self.root)
        theirs = {name[len(f"{top}/") :] for name in self._walk(real, real)} - self._targets
        ours = {name[len(f"{top}/") :] for name in self._walk(own, real)}
        return iter(sorted(theirs | ours))

    async def run(
        self,
        command: str,
        *,
        timeout: float,
        on_output: Callable[[str], None] = lambda _: None,
        agent_env: AgentEnv | None = None,
    ) -> CommandResult:
        """In the sandbox. The limit on memory is for the project's code, not for an agent's own.

        An outside agent is a single command, so its usual temp folder lasts long enough.
        """
        readable = (*self._owner.visible.beside, self.history)
        request = RunRequest(
            command=command,
            version=Version.of({}),
            fresh=False,
            timeout=timeout,
            memory_mb=None if agent_env else self._owner.memory_mb,
            hidden=tuple(path for path in self._visible.hidden if path != self._visible.root),
            readable=(*readable, *(agent_env.readable if agent_env else ())),
            temp=None if agent_env else self.temp,
            env=agent_env.env if agent_env else {},
            endpoint=agent_env.endpoint if agent_env else None,
        )
        return await (await self._whole()).run(request, on_output)

    async def edits(self, written: Iterable[str] | None = None) -> dict[str, str]:
        """What has changed, with secrets still masked. Raises Unusable.

        Given the paths that were `written` on purpose, it takes no other new file.
        """
        absent = self._targets - self._brief.files.keys()
        comparison = Comparison(self.root, self.given, absent, self._visible, self._owner.scope)
        if written is None:
            changed = await (await self._whole()).written()
            written = await asyncio.to_thread(comparison.without_litter, changed)
        edits, left_out = await asyncio.to_thread(comparison.of, written)
        if left_out:
            n, names = self._brief.n, one_line(self._owner.secrets.mask(", ".join(left_out)))
            self._brief.emit(Notice(f"#{n} goes without {names}: only text files can be added."))
        return edits

    async def _whole(self) -> LocalWorker:
        async with self._copying:
            if not self._copy:
                worker = await self._owner.take_copy(self._brief, self._targets, self._stack)
                await asyncio.to_thread(commit_targets, self.root, self._laid)
                await worker.load(Version.of(WorkingFiles(self.root).read(self._draft())))
                self._copy, self.root = worker, worker.copy.root
            return self._copy

    def _draft(self) -> list[str]:
        files = filter(Path.is_file, self.root.rglob("*"))
        return [file.relative_to(self.root).as_posix() for file in files]

    def _is_beside(self, real: Path) -> bool:
        return within(real, [self.history, self.temp]) or not within(real, [self._visible.root])

    def _resolved(self, path: str) -> Path:
        """The path in the project, or beside it, with no link in it."""
        top = self._visible.root
        try:
            named = top / _TEMP.sub(lambda _: str(self.temp), path)
            real = moved(Path(os.path.realpath(named)), self.root, top)
        except (OSError, ValueError):
            raise Refused(f"{one_line(path)!r} is not a usable path") from None
        if not self._visible.shows(str(real)):
            inside = within(real, [top, *self._visible.beside])
            why = "private" if inside else "outside the project"
            raise Refused(f"{one_line(path)} is {why}")
        return real

    def _walk(self, start: Path, seen_as: Path) -> Iterator[str]:
        """Plain files only, by the absolute paths that they have when `start` is `seen_as`."""
        if os.path.realpath(start) != str(start):
            return
        if os.path.isfile(start):  # noqa: PTH113 - never raises
            yield str(seen_as)
        for folder, subfolders, names in os.walk(start):
            there = f"{seen_as}{folder[len(str(start)) :]}"
            if "pyvenv.cfg" in names and folder != str(start):
                subfolders[:] = names[:] = []
            subfolders[:] = [
                name
                for name in subfolders
                if name not in CACHE_FOLDERS and self._visible.shows(f"{there}/{name}")
            ]
            for name in names:
                file, seen = Path(folder, name), f"{there}/{name}"
                if self._visible.shows(seen) and file.is_file() and not file.is_symlink():
                    yield seen


def _remove(folder: Path) -> None:
    with suppress(OSError):  # what is left goes with its parent, at the end of the run
        erase(folder)
