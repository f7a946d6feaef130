"""What the engine expects of places, other than the project itself, where commands can run."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Protocol

from sia_tui.core.events import Emit
from sia_tui.evaluate.metric import Metric
from sia_tui.sandbox import CommandResult, Enforcement, SandboxView
from sia_tui.store.files import Files


@dataclass(frozen=True)
class Order:
    """One command, on one version of the targets."""

    command: str
    files: Files
    workspace: SandboxView  # as it would be in the project itself
    metric: Metric | None
    timeout: float
    memory_mb: int | None


class Lost(Exception):
    """A worker has gone, through no known fault of the candidate's."""


class Spoilt(Exception):
    """A command changed the targets or protected files of its copy, which is mended again."""

    def __init__(self, paths: list[str]) -> None:
        super().__init__(paths)  # as given, so that it survives pickling
        self.paths = paths


class Worker(Protocol):
    name: str  # such as "worker 3"
    remote: bool  # its measurements compare only with its own

    async def measure(self, order: Order, on_output: Callable[[str], None]) -> CommandResult:
        """May raise Lost or Spoilt. Cancelling it ends the command."""


class Pool(Protocol):
    @property
    def size(self) -> int:
        """How many workers can be leased at once, as far as is known now; 1 at least."""

    async def start(self, emit: Emit) -> Enforcement:
        """Raises SiaError if it cannot work. `emit` is for Notice and Working, now or later."""

    async def vet(self, order: Order, usual: float | None) -> None:
        """Raise SiaError if a command in a copy would use the project's own targets.

        `order` is the evaluation of the current version, and `usual` its recorded metric.
        """

    async def refresh(self) -> None:
        """Take in what has changed in the project. No worker is leased meanwhile."""

    def lease(self) -> AbstractAsyncContextManager[Worker]:
        """The next free worker, first come first served. It is one machine until the block ends."""

    async def close(self) -> None: ...
