"""Taking a project in order to write to it."""

import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager

from sia_tui.core.errors import SiaError
from sia_tui.core.events import Emit, Event, Notice
from sia_tui.core.experiment import Experiment
from sia_tui.engine.desk import Desk
from sia_tui.engine.ledger import Ledger
from sia_tui.store.journal import Journal, no_experiment, read
from sia_tui.store.project import Project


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


def roll_back(
    project: Project, prefix: str | None, to: int, emit: Emit
) -> tuple[str, Experiment | None, Experiment]:
    """Restore the targets to an experiment. Returns the session, and its old and new current."""
    with read(project) as journal:
        session = journal.find(prefix)
    with (
        take(project, f"a rollback of session {session}") as (journal, repairs),
        closing(Ledger(project, journal, session, emit)) as ledger,
    ):
        for notice in repairs:
            emit(notice)
        desk = Desk(ledger)
        desk.drop_open_edits()
        before, experiment = ledger.state.current, ledger.state.experiments.get(to)
        if experiment is None:
            raise no_experiment(session, to)
        desk.roll_back(experiment)
        return session, before, experiment
