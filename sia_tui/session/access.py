"""Taking a project in order to write to it."""

import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from sia_tui.core.errors import SiaError
from sia_tui.core.events import Emit, Event, Notice
from sia_tui.core.experiment import Experiment
from sia_tui.engine.desk import Desk
from sia_tui.engine.ledger import Ledger
from sia_tui.store.journal import Journal, no_experiment, require_journal
from sia_tui.store.project import Project


@dataclass(frozen=True)
class Rollback:
    session: str
    before: Experiment | None
    after: Experiment
    changed: list[str]


def new_id() -> str:
    # A letter first, so that no tool takes an id for a number.
    return secrets.choice("abcdefghjk") + "".join(
        secrets.choice("0123456789abcdefghjkmnpqrstuvwxyz") for _ in range(5)
    )


@contextmanager
def take(project: Project, holder: str) -> Iterator[tuple[Journal, list[Notice]]]:
    """Lock the project, and repair an interrupted experiment. The notices say what was repaired."""
    notices: list[Notice] = []

    def collect(event: Event) -> None:
        if isinstance(event, Notice):
            notices.append(event)

    try:
        with project.lock(holder), closing(Journal(project)) as journal:
            if session := journal.unfinished():
                with closing(Ledger(project, journal, session, collect)) as cut:
                    Desk(cut).repair()
            yield journal, notices
    except OSError as error:
        raise SiaError(
            f"{error.filename or 'A file operation failed'}: {error.strerror or error}.",
            "Check the free space and the permissions. Nothing is lost: `sia resume` goes on.",
        ) from error


@contextmanager
def take_session(
    project: Project, prefix: str | None, *, even_empty: bool
) -> Iterator[tuple[Ledger, list[Notice]]]:
    """Like `take`, for a session that exists. The repair comes first: `sia check` has none."""
    require_journal(project)
    with take(project, "a session that is starting") as (journal, repairs):
        session = journal.find(prefix, even_empty=even_empty)
        project.sign(f"session {session}")
        with closing(Ledger(project, journal, session)) as ledger:
            yield ledger, repairs


def roll_back(project: Project, prefix: str | None, to: int, emit: Emit) -> Rollback:
    """Restore the targets to an experiment."""
    with take_session(project, prefix, even_empty=False) as (ledger, repairs):
        ledger.listener = emit
        for notice in repairs:
            emit(notice)
        desk, state = Desk(ledger), ledger.state
        desk.drop_open_edits()
        before, after = state.current, state.experiments.get(to)
        if after is None:
            raise no_experiment(ledger.session, to)
        return Rollback(ledger.session, before, after, desk.roll_back(after))
