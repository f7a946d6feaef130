"""Finding a project's running session, or what became of the last one."""

import fcntl
import os
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from sia_tui.core.commands import Question
from sia_tui.core.errors import SiaError
from sia_tui.core.events import Working
from sia_tui.session.channel import Client, NotRunning
from sia_tui.store.archive import Archive
from sia_tui.store.journal import read
from sia_tui.store.project import Project

_LOG_TAIL = 16_000  # bytes at the end of a log that are searched for an error


@dataclass(frozen=True)
class Live:
    pid: int
    detached: bool
    screens: int
    paused: bool
    working: tuple[Working, ...]  # oldest first
    question: Question | None
    waited: float  # seconds since the latest phase or question began


@dataclass(frozen=True)
class Status:
    session: str
    state: Archive
    live: Live | None = None
    log: Path | None = None  # if it runs detached, or last did
    error: str = ""  # the error at the end of the log
    unreachable: bool = False  # not ended, and the lock's holder has no channel
    unrepaired: bool = False  # it was cut off while the targets may have held a candidate

    @classmethod
    def of(cls, project: Project, prefix: str | None) -> "Status":
        with suppress(NotRunning), reach(project, prefix) as client, read(project) as journal:
            standing, name = client.standing, client.session
            live = Live(
                client.pid,
                standing.detached,
                standing.screens,
                client.paused,
                client.working,
                client.question,
                standing.waited,
            )
            log = log_of(project, name) if standing.detached else None
            return cls(name, Archive(journal.events(name)[: standing.count]), live, log)
        with read(project) as journal:
            name = journal.find(prefix, even_empty=True)
            state, starts = Archive(journal.events(name)), journal.sessions()
            log = log_of(project, name)
            if not (log.exists() and log.stat().st_mtime > starts[name] - 1):
                log = None
            error = _last_error(log) if log else ""
            latest = not (state.summary or error) and name == next(reversed(starts))
            unreachable = latest and locked(project)
            cut = journal.unfinished() == name
            return cls(name, state, None, log, error, unreachable, cut and not unreachable)

    @classmethod
    def after_leaving(cls, project: Project, session: str) -> "Status":
        """The status after detaching. If that ends the session, wait until it has ended."""
        with suppress(SiaError), reach(project, session) as client:
            if client.standing.ending:
                deque(client.events(), maxlen=0)
        return cls.of(project, session)


@contextmanager
def reach(project: Project, prefix: str | None, *, screen: bool = False) -> Iterator[Client]:
    """Join the running session, which `prefix` must name if it is given."""
    with Client.call(project.root) as client:
        if client is None:
            raise NotRunning(
                f"No session is running in {project.root}.",
                "`sia status` tells how the last one ended, and `sia resume` goes on with it.",
            )
        if prefix is not None:
            with read(project) as journal:
                known = client.session in journal.sessions()
                starting = not known and client.session.startswith(prefix.lower())
                if not starting and (named := journal.find(prefix)) != client.session:
                    raise NotRunning(
                        f"Session {named} is not running, but {client.session} is.",
                        "Leave --session out to reach that one.",
                    )
        client.join(screen=screen)
        yield client


def log_of(project: Project, session: str) -> Path:
    return project.state / "logs" / f"{session}.log"


def _last_error(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(log.stat().st_size - _LOG_TAIL, 0))
        last_run = f"\n{file.read().decode(errors='replace')}".rpartition("\nSession ")[2]
    return last_run.partition("\nerror: ")[2].strip()


def locked(project: Project) -> bool:
    folder = os.open(project.root, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(folder)
    return False
