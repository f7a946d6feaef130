"""Finding a project's running session, or what became of the last one."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from sia_tui.account.account import Account
from sia_tui.core.errors import SiaError
from sia_tui.session.channel.client import ChannelClient, NotRunning
from sia_tui.session.channel.wire import SessionInfo
from sia_tui.store.archive import Archive
from sia_tui.store.journal import read
from sia_tui.store.lock import Holder
from sia_tui.store.project import Project


@dataclass(frozen=True)
class SessionStatus:
    session: str
    account: Account
    live: SessionInfo | None = None
    log: Path | None = None  # if it runs detached, or last did
    unreachable: Holder | None = None  # not ended, and the lock's holder has no channel here
    unrepaired: bool = False  # it was cut off while the targets may have held a candidate

    @classmethod
    def of(cls, project: Project, prefix: str | None) -> "SessionStatus":
        with (
            suppress(NotRunning),
            connect(project, prefix) as client,
            read(project) as journal,
        ):
            info, name = client.info, client.session
            log = log_path(project, name) if info.detached else None
            return cls(name, Account(Archive(journal.events(name)[: info.count])), info, log)
        with read(project) as journal:
            name = journal.find(prefix, even_empty=True)
            archive, starts = Archive(journal.events(name)), journal.sessions()
            log = log_path(project, name)
            if not (log.exists() and log.stat().st_mtime > starts[name] - 1):
                log = None
            latest = not archive.summary and name == next(reversed(starts))
            holder = project.locks.holder if latest else None
            cut = journal.unfinished() == name
            return cls(name, Account(archive), None, log, holder, cut and not holder)

    @classmethod
    def after_detaching(cls, project: Project, session: str) -> "SessionStatus":
        """The status after detaching. If that ends the session, wait until it has ended."""
        with suppress(SiaError), connect(project, session) as client:
            if client.info.ending:
                deque(client.events(), maxlen=0)
        return cls.of(project, session)


@contextmanager
def connect(
    project: Project, prefix: str | None, *, screen: bool = False
) -> Iterator[ChannelClient]:
    """Join the running session, which `prefix` must name if it is given."""
    with ChannelClient.connect(project.root) as client:
        if client is None:
            if (holder := project.locks.holder) and holder.elsewhere:
                refusal = project.locks.refusal(holder)
                raise NotRunning(refusal.message, refusal.hint)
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


def log_path(project: Project, session: str) -> Path:
    return project.state / "logs" / f"{session}.log"
