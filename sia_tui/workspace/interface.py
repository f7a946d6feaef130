"""What the rest of sia expects of the places where commands run."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path

from sia_tui.core.endpoint import GatewayEndpoint
from sia_tui.core.errors import SiaError
from sia_tui.core.events import Emit
from sia_tui.sandbox import CommandResult, Enforcement, Runner, SandboxView
from sia_tui.sandbox.reader import Reader
from sia_tui.store.files import Version

WARM_UP = "warm-up"  # what a first run of the baseline wrote; every measurement starts with it
STALE_SCRIPT_FILES = "a file of the gate scripts changed both in the project and in the copy"
USE_THE_PROJECT = "--workspace project measures in your own files instead of a copy."


@dataclass(frozen=True, kw_only=True)
class RunRequest:
    """One command, on one version of the targets."""

    command: str
    version: Version
    timeout: float
    memory_mb: int | None = None
    reader: Callable[[Path], Reader] | None = None  # given the folder that the command runs in
    fresh: bool = True  # False: it also sees what the last commands wrote
    save_as: str = ""  # WARM_UP, or a version's name for its build. What it writes is then kept
    builds_needed: tuple[str, ...] = ()  # versions whose builds must stay saved
    holdout: bool = False  # it may read the hold-out's data, or a task's answers
    exports: bool = False  # what it writes goes to the project, as a gate script needs
    endpoint: GatewayEndpoint | None = None
    folder: Path | None = None  # a generation's, to run in instead of the project
    hidden: tuple[Path, ...] = ()  # these three add to the sandbox's view
    readable: tuple[Path, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    temp: Path | None = None  # see `SandboxView`

    async def run_in(
        self, runner: Runner, view: SandboxView, on_output: Callable[[str], None]
    ) -> "RunResult":
        view = replace(
            view,
            hidden=(*view.hidden, *self.hidden),
            readable=(*view.readable, *self.readable),
            env={**view.env, **self.env},
            endpoint=self.endpoint,
            temp=self.temp,
        )
        result = await runner.run(
            self.command,
            view,
            reader=self.reader(view.root) if self.reader else None,
            timeout=self.timeout,
            memory_mb=self.memory_mb,
            on_output=on_output,
        )
        return RunResult(**vars(result))


@dataclass(frozen=True)
class RunResult(CommandResult):
    interference: str = ""  # why it proves nothing, such as that a protected file changed
    shut_out: str = ""  # a line of the log that shows it failing to reach the project from a copy
    wrote: bool = False  # it left files in its copy that a later command could use


class WorkerLost(Exception):
    """A workspace has gone, through no known fault of the candidate's."""


class Workspace(ABC):
    name = ""  # such as "worker 3", where there are several
    machine = ""  # timings compare only if this is the same
    reaches_original = False  # a command may be reading the user's files, and not this copy

    @abstractmethod
    async def run(self, request: RunRequest, on_output: Callable[[str], None]) -> RunResult:
        """May raise WorkerLost. Cancelling it ends the command."""

    @abstractmethod
    async def has_saved(self, name: str) -> bool:
        """Whether a request with this `save_as` is still in effect."""

    async def unshare(self, log: str) -> list[str]:
        """Copy the shared paths that the warm-up, whose output this is, wanted to write."""
        return []

    async def save_outputs(self, folder: Path) -> list[str]:
        """Copy the files that the `outputs` setting names, and list them."""
        return []


class WorkspacePool(ABC):
    is_copy = True
    enforcement: Enforcement | None = None  # once it has started
    vetted: frozenset[str] = frozenset()  # machines that are known to measure their own copy
    snapshot = ""  # the name of the snapshot that all of its workspaces hold
    leads_outside = False  # commands can read files outside the snapshot, which may change unseen

    @property
    def size(self) -> int:
        """How many workspaces can be leased at once, as far as is known now."""
        return 1

    @abstractmethod
    async def start(self, emit: Emit) -> Enforcement:
        """Raises SiaError if it cannot work. `emit` is for Notice and Working, now or later."""

    @abstractmethod
    async def renew(self) -> None:
        """Take in the project as it is now. No workspace may be leased meanwhile."""

    async def changes(self) -> list[str]:
        """The files of the project that differ from the snapshot."""
        return []

    @abstractmethod
    def lease(self, n: int | None = None) -> AbstractAsyncContextManager[Workspace]:
        """The next free workspace, for experiment `n`. First come, first served."""

    def distrust(self, workspace: Workspace, error: SiaError) -> None:
        """Its measurements would be wrong. Raises the error, unless others can stand in."""
        raise error

    async def make_way(self) -> None:  # noqa: B027 - only a cluster has resources to give up
        """Another pool is about to start. This one may still be leased from afterwards."""

    @abstractmethod
    async def close(self) -> None: ...
