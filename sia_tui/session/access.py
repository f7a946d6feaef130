"""Taking a project in order to write to it."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass

from sia_tui.core.errors import ConfigError, SiaError
from sia_tui.core.events import Emit, Event, Notice
from sia_tui.core.experiment import Experiment
from sia_tui.generations.checkout import WeightsCheckout, focus_of
from sia_tui.generations.folders import RunFolder
from sia_tui.store.journal import Journal, no_experiment, require_journal
from sia_tui.store.project import Project
from sia_tui.store.session import SessionStore
from sia_tui.workspace.checkout import Checkout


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
    events: list[Event] = [Notice(project.distrust, warning=True)] if project.distrust else []

    def repair_with(step: Callable[[Checkout], None]) -> None:
        if session := journal.unfinished():
            with closing(SessionStore(project, journal, session, events.append)) as store:
                step(checkout_of(store))

    with _explained(project), project.lock(holder), closing(Journal(project)) as journal:
        repair_with(Checkout.repair)
        try:
            with _explained(project):  # before the clean-up below frees any space
                yield journal, [event for event in events if isinstance(event, Notice)]
        finally:
            # A failed write may have left a candidate. The next repair does the rest.
            with suppress(OSError, SiaError):
                project.release()
                journal.require_sole_writer()
                repair_with(Checkout.withdraw)


def checkout_of(store: SessionStore) -> Checkout:
    return WeightsCheckout(store) if focus_of(store) == "weights" else Checkout(store)


class _DiskFull(SiaError):
    pass


@contextmanager
def _explained(project: Project) -> Iterator[None]:
    """SQLite, git and evaluations each have their own words for a full disk, or none."""
    try:
        yield
    except (ConfigError, _DiskFull):
        raise
    except Exception as error:
        if project.full():
            raise _DiskFull(
                f"The disk that holds {project.root} is full. {error}",
                "Make room. Nothing is lost: `sia resume` goes on, or `sia run` if none had begun.",
            ) from error
        if not isinstance(error, OSError):
            raise
        raise SiaError(
            f"{error.filename or 'A file operation failed'}: {error.strerror or error}.",
            "Check the free space and the permissions. Nothing is lost: `sia resume` goes on.",
        ) from error


@contextmanager
def take_session(
    project: Project, prefix: str | None, *, even_empty: bool
) -> Iterator[tuple[SessionStore, list[Notice]]]:
    """Like `take`, for a session that exists. The repair comes first: `sia check` has none."""
    require_journal(project)
    with take(project, "a session that is starting") as (journal, repairs):
        session = journal.find(prefix, even_empty=even_empty)
        project.sign(f"session {session}")
        with closing(SessionStore(project, journal, session)) as store:
            yield store, repairs


def roll_back(project: Project, prefix: str | None, to: int, emit: Emit) -> Rollback:
    """Restore the targets to an experiment."""
    with take_session(project, prefix, even_empty=False) as (store, repairs):
        store.listener = emit
        for notice in repairs:
            emit(notice)
        checkout, archive = checkout_of(store), store.archive
        if archive.started and (run_id := archive.started.settings.get("run_id")):
            RunFolder.at(project.root, run_id).claim(store.session)
        checkout.drop_open_edits()
        before, after = archive.best, archive.experiments.get(to)
        if after is None:
            raise no_experiment(store.session, to)
        return Rollback(store.session, before, after, checkout.roll_back(after))
