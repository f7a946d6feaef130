"""What the engine gives a proposer, and what it expects back."""

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from sia_tui.core.events import Emit
from sia_tui.core.experiment import Author, Candidate, Experiment, Proposal, Record, Usage
from sia_tui.core.notebook import Notebook
from sia_tui.search.cases import Runs
from sia_tui.store.files import texts
from sia_tui.store.session import SessionStore


async def _no_diagnosis() -> str:
    return ""


@dataclass(frozen=True, kw_only=True)
class Brief:
    n: int  # the number that the proposal will have
    files: Mapping[str, str]  # the text of `current`, by path, secrets and all
    current: Experiment | None  # to build on, which need not be the best; None as in `sia plan`
    best: Experiment | None = None  # the version to beat, if that is not `current`
    held: Sequence[Experiment] = ()  # near misses that wait to be combined, oldest first
    history: Sequence[Experiment]  # the whole session, in the order of its decisions
    rejected: Sequence[Experiment] = ()  # of those, by a person
    experiments: Mapping[int, Experiment] = field(default_factory=dict)  # the same, by number
    reference: Mapping[str, float] = field(default_factory=dict)  # see `Archive`
    notes: Sequence[str] = ()  # from the person who watches
    notebook: Notebook = ()
    waiting: Collection[Candidate] = ()  # proposed, and not yet decided
    iterations: int = 0  # that are used, by those too
    step: int = 0  # as in `Candidate`
    rank: int = 0  # how many others are being written on the same knowledge
    record: Callable[[int], Record]  # reads the journal
    files_of: Callable[[str], Mapping[str, str]]  # a version's text; reads the journal
    cases: Callable[[Experiment], Runs] = lambda _: ()  # of each of its measurements
    diagnose: Callable[[], Awaitable[str]] = _no_diagnosis  # the output for `current`; may be slow
    emit: Emit  # for Said, Working, Notice and Spent
    afford: Callable[[Usage], None]  # raises LimitReached if this much more would break a limit

    @classmethod
    def first(
        cls, files: Mapping[str, str], emit: Emit, afford: Callable[[Usage], None]
    ) -> "Brief":
        """Outside any session, with nothing measured."""
        return cls(
            n=1,
            files=files,
            current=None,
            history=(),
            record=lambda _: Record(),
            files_of=lambda _: files,
            emit=emit,
            afford=afford,
        )

    @classmethod
    def of(
        cls, store: SessionStore, parent: Experiment | None, afford: Callable[[Usage], None]
    ) -> "Brief":
        archive = store.archive
        return cls(
            n=archive.next_n,
            files=texts(store.version(parent).files),
            current=parent,
            best=None if parent and parent.n == archive.best_n else archive.best,
            held=archive.near_misses,
            history=tuple(archive.history),  # the session may go on while `diagnose` runs
            rejected=tuple(archive.rejected),
            experiments=archive.experiments,
            waiting=tuple(archive.open.values()),
            iterations=archive.iterations
            + sum(c.author != Author.SIA for c in archive.open.values()),
            notes=archive.notes,
            notebook=archive.notebook,
            reference=archive.reference,
            record=store.record,
            files_of=lambda version: texts(store.files(version)),
            cases=lambda of: [
                s.cases for s in archive.scores(of.version or "", of.snapshot) if s.cases
            ],
            emit=store.emit,
            afford=afford,
        )


class Proposer(Protocol):
    """Cancelling any of these methods must end it at once."""

    name: str  # for the status line

    async def prepare(self) -> None:
        """Do slow set-up. It runs while the baseline is measured."""

    async def propose(self, brief: Brief) -> Proposal:
        """Raises SiaError if it cannot go on, and LimitReached if it has nothing left to try."""

    async def close(self) -> None: ...
