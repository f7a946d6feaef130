"""`workspace: project`: commands run in the user's own files, with the candidate written there."""

import asyncio
import os
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from dataclasses import replace
from pathlib import Path

from sia_tui.config.env_files import is_env_file, redact
from sia_tui.config.holdout import hidden_from_candidates
from sia_tui.config.schema import Config
from sia_tui.config.scope import CACHE_FOLDERS
from sia_tui.core.errors import SiaError
from sia_tui.core.events import Emit, Notice, Sealed, Writing
from sia_tui.core.experiment import Status
from sia_tui.core.score import Outcome
from sia_tui.sandbox import Enforcement, Runner, SandboxView
from sia_tui.store.files import Version, differing
from sia_tui.store.head import head, head_holds
from sia_tui.store.session import SessionStore
from sia_tui.workspace.checkout import Checkout
from sia_tui.workspace.interface import WARM_UP, RunRequest, RunResult, Workspace, WorkspacePool
from sia_tui.workspace.protected import Hashes, ProtectedChanges, ProtectedHashes
from sia_tui.workspace.repository import is_tracked


class ProjectWorkspace(Workspace, WorkspacePool):
    """A pool of one."""

    is_copy = False

    def __init__(
        self, config: Config, store: SessionStore, checkout: Checkout, protected: ProtectedHashes
    ) -> None:
        self._config, self._store, self._checkout = config, store, checkout
        self._protected, self._archive = protected, store.archive
        self._runner = Runner(config.sandbox, store.secrets)
        self._lock, self._held = asyncio.Lock(), ExitStack()
        self._env_files: list[Path] = []
        self._hidden: tuple[Path, ...] = ()
        self._hashes: Hashes = {}  # of the protected files when the lease began
        self._home = Version.of({})  # what the targets held then
        self._built = ""  # the version that is in the files, if `build` has run on it

    async def start(self, emit: Emit) -> Enforcement:
        self._temp = Path(self._held.enter_context(tempfile.TemporaryDirectory(prefix="sia-env-")))
        return await self._runner.start(self._config.root)

    async def renew(self) -> None:
        held, project = hidden_from_candidates(self._config), self._store.project
        if project.common_dir and is_tracked(project, map(str, held)):
            held.append(project.common_dir / "objects")  # `git show` would print it
        self._hidden = tuple(held)
        self._env_files = await asyncio.to_thread(_env_files, self._config.root)

    @asynccontextmanager
    async def lease(self, n: int | None = None) -> AsyncIterator[Workspace]:
        async with self._lock:
            checkout = self._checkout
            if checkout.away:
                branch = self._archive.branch.name.removeprefix("refs/heads/")
                raise SiaError(
                    f"The session measures in the files of {branch}, which is not checked out"
                    " or has a conflict.",
                    "Go back to it and run `sia resume`, or resume with --workspace copy.",
                )
            self._hashes = self._protected.current(with_git=True)
            commit = head(self._store.project)
            self._home, self._built = Version.of(checkout.left), ""
            try:
                yield self
            except BaseException as error:
                if n is not None and n in self._archive.open and self._archive.writing:
                    why = str(error) if isinstance(error, asyncio.CancelledError) else ""
                    outcome = Outcome(Status.VOID, why or "interrupted")
                    checkout.decide(self._archive.open[n], outcome)
                raise
            finally:
                if n is not None and (now := head(self._store.project)) and now != commit:
                    self._warn_of_commit(n, now[:8])

    async def run(self, request: RunRequest, on_output: Callable[[str], None]) -> RunResult:
        store, checkout, version = self._store, self._checkout, request.version
        sealed = Sealed(self._protected.store(store.journal, self._hashes))
        if edited := self._show(version, sealed):
            return RunResult(0, interference=checkout.report_edit(edited, version.name))
        if self._archive.protected != sealed.seal:
            store.write(sealed)
        view = self._view(request)
        try:
            with self._lending(request):
                result = await request.run_in(self._runner, view, on_output)
        finally:  # also when it is cancelled
            interference = ""
            if self._protected.changed(self._hashes):
                interference = ProtectedChanges(store, sealed.seal).report("during the measurement")
        if not interference and (edited := checkout.edits()):
            interference = checkout.report_edit(edited, version.name)
        if request.save_as and result.exit_code == 0:
            self._built = request.save_as
        return replace(result, interference=interference)

    async def has_saved(self, name: str) -> bool:
        return name in (WARM_UP, self._built)

    async def close(self) -> None:
        await self._runner.close()
        self._held.close()

    def _show(self, version: Version, sealed: Sealed) -> list[str]:
        """Put a version in the targets, or list those that somebody has edited."""
        store, checkout, home = self._store, self._checkout, self._home
        if version.files == checkout.left:
            return []
        self._built = ""
        checkout.withdraw()  # a repair knows of only one version at a time
        if version.files != home.files:
            way_back = (home.files.get(path) for path in differing(version.files, home.files))
            store.project.reserve(len(file.data) for file in way_back if file)
            names = [store.journal.put_version(each.files) for each in (version, home)]
            folders = checkout.disk.missing_folders(version.files)
            store.write(Writing(names[0], folders, back=names[1]), sealed)
        if not (edited := checkout.disk.replace(checkout.left, version.files)):
            checkout.left = version.files
        return edited

    def _view(self, request: RunRequest) -> SandboxView:
        root, project = self._config.root, self._store.project
        targets = () if request.exports else request.version.files
        named = (".git", ".sia", *self._protected.scope.protected_paths(), *targets)
        read_only = (project.git_dir, project.common_dir, *(root / path for path in named))
        redacted = {}
        for index, file in enumerate(self._env_files):
            if (data := redact(file, self._store.secrets, self._config.sandbox.env)) is not None:
                (stand_in := self._temp / str(index)).write_bytes(data)
                redacted[file] = stand_in
        return SandboxView(
            root,
            read_only=tuple(filter(None, read_only)),
            hidden=() if request.holdout else self._hidden,
            shared=redacted if self._runner.relocates else {},
        )

    @contextmanager
    def _lending(self, request: RunRequest) -> Iterator[None]:
        """Let a gate script write the targets. Save those bytes, in case they are the user's."""
        checkout = self._checkout
        with ExitStack() as stack:
            # By the first keep the best-so-far is known. A later new file may be the user's.
            decides = request.exports and request.command != self._config.recover
            if decides and not self._archive.kept:
                scope = self._protected.scope
                stack.enter_context(checkout.scripts.watching(scope, request.command))
            checkout.lent = request.exports
            try:
                yield
            finally:
                checkout.lent = False
                if request.exports and (found := checkout.read()) != checkout.left:
                    checkout.save(found, "What a gate script left in the targets")
                    checkout.disk.replace(found, checkout.left)

    def _warn_of_commit(self, n: int, commit: str) -> None:
        """The user has committed while this experiment was in the files."""
        if not (experiment := self._archive.experiments.get(n)):
            return
        files = self._store.files(experiment.version)
        unkept = {p: files[p] for p in differing(files, self._store.best_files) if p in files}
        if head_holds(self._store.project, unkept):
            text = f"The commit {commit} caught #{n}, which was {experiment.status}: amend it."
            self._store.emit(Notice(text, warning=True))


def _env_files(root: Path) -> list[Path]:
    found: list[Path] = []
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = [name for name in subfolders if name not in CACHE_FOLDERS]
        found += (Path(folder, name).resolve() for name in filter(is_env_file, names))
    return found
