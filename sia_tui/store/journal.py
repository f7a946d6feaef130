"""The journal: one SQLite file of append-only events, the bytes of versions, and long texts.

README.md here describes the format. Whatever one release wrote, every later one must read, and
any change to what is written (an event, a field, a status, a setting) needs a higher FORMAT.
"""

import json
import os
import re
import shlex
import shutil
import sqlite3
import time
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import RLock
from typing import Any

from sia_tui.core.errors import ConfigError, SiaError
from sia_tui.core.events import Durable
from sia_tui.core.experiment import Record
from sia_tui.store import codec
from sia_tui.store.files import File, Files, manifest
from sia_tui.store.project import Project

FORMAT = 3

_DELETED = "deleted-"  # before the name of a session that `sia prune` has deleted
_DELETED_ROWS = "events WHERE project = '' AND kind = 'Deleted'"
_HASH = re.compile(rb'"([0-9a-f]{64})"')

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS events (
    id INTEGER PRIMARY KEY, project TEXT NOT NULL, session TEXT NOT NULL,
    at REAL NOT NULL, kind TEXT NOT NULL, data TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS events_by_session ON events (session);
CREATE INDEX IF NOT EXISTS events_by_kind ON events (project, kind);
CREATE TABLE IF NOT EXISTS blobs (id TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS records (
    session TEXT NOT NULL, n INTEGER NOT NULL, data BLOB NOT NULL, PRIMARY KEY (session, n)
);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Journal:
    """Safe to use from several threads."""

    def __init__(self, project: Project) -> None:
        self.path = project.state / "journal.db"
        self._project = project.key
        self._mutex = RLock()
        # An older copy, or one that is cut to nothing, is sound and only shorter. This tells.
        self._counter = project.state / "journal.count"
        self._appended = self._committed = 0  # the last ids that this object wrote
        self._wrote = False
        if not self.path.exists():
            self._counter.unlink(missing_ok=True)
        with self._errors(), ExitStack() as opened:
            file = self._readable(opened)
            if written := self._read_counter():
                self._verify(file, written)
            self._db = opened.enter_context(_connect(file))
            found = self._format(self._db)
            self._db.execute("PRAGMA synchronous = FULL")
            self._db.execute("PRAGMA journal_size_limit = 1000000")
            self._older = 0 < found < FORMAT
            if found == 0:
                self._db.executescript(_SCHEMA)
            self._opened = opened.pop_all()

    def close(self) -> None:
        with self._mutex:
            self._opened.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All that is written inside is durable at the end of the outermost one, or none is."""
        with self._mutex, self._errors():
            if self._db.in_transaction:
                yield
            else:
                if not self._wrote:
                    self._use_rollback_journal("PERSIST")
                self._db.execute("BEGIN IMMEDIATE")
                self._wrote, self._appended = True, 0
                with self._db:
                    self.require_sole_writer()
                    yield
                self._committed = self._appended or self._committed
                self._write_counter()

    def require_sole_writer(self) -> None:
        """On NFS, a machine that is cut off for a while loses its lock, and is not told."""
        sql = "SELECT 1 FROM events WHERE id > ? AND +project = ? LIMIT 1"  # + skips an index
        if self._committed and self._query(sql, self._committed, self._project):
            raise SiaError(
                "Another sia has taken this project over, so this one stops.",
                "Its lock was lost or deleted. `sia status` tells what runs now.",
            )

    def append(self, session: str, event: Durable) -> None:
        self._insert(self._project, session, *codec.encode(event))

    def events(self, session: str) -> list[Durable]:
        return [event for _, _, event in self.events_after(session, 0)]

    def events_of_kind(self, session: str, kind: type[Durable]) -> list[Durable]:
        sql = "SELECT id, kind, data FROM events WHERE session = ? AND kind = ? ORDER BY id"
        with self._errors():
            return [codec.decode(*row) for row in self._query(sql, session, kind.__name__)]

    def count(self, session: str, kind: str = "%") -> int:
        sql = "SELECT count(*) FROM events WHERE session = ? AND kind LIKE ?"
        return int(self._query(sql, session, kind)[0][0])

    def events_after(self, session: str, after: int) -> list[tuple[int, float, Durable]]:
        """The events whose id is above `after`, each with its id and its time."""
        sql = "SELECT id, at, kind, data FROM events WHERE session = ? AND id > ? ORDER BY id"
        rows = self._query(sql, session, after)
        with self._errors():
            return [(number, at, codec.decode(number, *stored)) for number, at, *stored in rows]

    def sessions(self) -> dict[str, float]:
        """This project's sessions and when each last started, the latest last."""
        return dict(
            self._query(
                "SELECT session, at FROM events WHERE project = ? AND kind = 'Started'"
                " AND id IN (SELECT max(id) FROM events WHERE project = ? AND kind = 'Started'"
                " GROUP BY session) ORDER BY id",
                *(self._project, self._project),
            )
        )

    def find(self, prefix: str | None, *, even_empty: bool = False) -> str:
        """The one session whose id starts so, or else the latest that has an experiment."""
        sessions = list(self.sessions())
        if not sessions:
            raise _no_sessions()
        if prefix is None:
            decided = "SELECT 1 FROM events WHERE session = ? AND kind = 'Decided' LIMIT 1"
            full = (name for name in reversed(sessions) if even_empty or self._query(decided, name))
            return next(full, sessions[-1])
        matches = [session for session in sessions if session.startswith(prefix.lower())]
        if len(matches) != 1:
            raise ConfigError(
                f"{len(matches) or 'No'} sessions start with {prefix!r}.",
                f"Choose from: {', '.join((matches or sessions)[-10:])}.",
            )
        return matches[0]

    def unfinished(self) -> str | None:
        """The session that was cut off while it was writing to the user's files."""
        rows = self._query(
            "SELECT kind, session FROM events WHERE id = (SELECT max(id) FROM events"
            " WHERE project = ? AND kind IN ('Writing', 'Sealed', 'GateWatched', 'Written'))",
            self._project,
        )
        return next((session for kind, session in rows if kind != "Written"), None)

    def put_version(self, files: Files) -> str:
        with self.transaction():
            for file in files.values():
                self.put(file.data)
            return self.put(manifest(files))

    def version(self, name: str) -> dict[str, File]:
        rows = json.loads(self.blob(name))
        return {path: File(self.blob(blob), executable) for path, blob, executable in rows}

    def holds(self, data: bytes) -> bool:
        return bool(self._query("SELECT 1 FROM blobs WHERE id = ?", sha256(data).hexdigest()))

    def put_record(self, session: str, n: int, record: Record) -> None:
        data = zlib.compress(json.dumps(vars(record)).encode(), 1)
        self._query("INSERT OR REPLACE INTO records VALUES (?, ?, ?)", session, n, data)

    def record(self, session: str, n: int) -> Record:
        rows = self._query("SELECT data FROM records WHERE session = ? AND n = ?", session, n)
        with self._errors():
            stored = json.loads(zlib.decompress(rows[0][0])) if rows else {}
            found: Record = codec.adapter(Record).validate_python(stored)
            return found

    def put(self, data: bytes) -> str:
        name = sha256(data).hexdigest()
        if not self.holds(data):
            self._query("INSERT INTO blobs VALUES (?, ?)", name, zlib.compress(data, 1))
        return name

    def find_blob(self, name: str) -> bytes | None:
        rows = self._query("SELECT data FROM blobs WHERE id = ?", name)
        with self._errors():
            return zlib.decompress(rows[0][0]) if rows else None

    def blob(self, name: str) -> bytes:
        with self._errors():
            if (data := self.find_blob(name)) is None or sha256(data).hexdigest() != name:
                raise ValueError(f"it has lost the bytes of {name[:12]}")
            return data

    def last_used(self) -> dict[str, float]:
        """The time of the last event under each of this project's names."""
        sql = "SELECT session, max(at) FROM events WHERE project = ? AND kind != 'Deleted'"
        return dict(self._query(f"{sql} GROUP BY session", self._project))

    def delete(self, sessions: Collection[str]) -> None:
        """With the blobs that only they need. A `Deleted` row stands in for each one's events."""
        if not sessions:
            return
        self._query("PRAGMA secure_delete = OFF")  # it needs room, and `shrink` does the same
        with self.transaction():
            for session in sessions:
                self._insert("", _DELETED + session, "Deleted", str(self.count(session)))
                self._query("DELETE FROM events WHERE session = ?", session)
                self._query("DELETE FROM records WHERE session = ?", session)
            stored = {name for (name,) in self._query("SELECT id FROM blobs")}
            events = self._db.execute("SELECT CAST(data AS BLOB) FROM events")
            needed = _hashes_in(data for (data,) in events) & stored
            needed |= _hashes_in(map(self.blob, list(needed)))  # a version names its files
            self._db.executemany("DELETE FROM blobs WHERE id = ?", zip(stored - needed))

    def deleted(self) -> set[str]:
        rows = self._query(f"SELECT session FROM {_DELETED_ROWS}")
        return {name.removeprefix(_DELETED) for (name,) in rows}

    def shrink(self) -> None:
        self._use_rollback_journal("DELETE")  # a journal that persists would hold the old pages
        self._query("VACUUM")

    def _insert(self, project: str, session: str, kind: str, data: str) -> None:
        sql = "INSERT INTO events (project, session, at, kind, data) VALUES (?, ?, ?, ?, ?)"
        with self.transaction():
            if self._older:  # it reads as it is, but its own release cannot read what we add
                self._query(f"PRAGMA user_version = {FORMAT}")
            row = (project, session, time.time(), kind, data)
            self._appended = self._db.execute(sql, row).lastrowid or 0

    def _use_rollback_journal(self, mode: str) -> None:
        """Earlier releases used WAL, whose shared memory does not reach other machines."""
        with self._mutex, suppress(sqlite3.OperationalError):  # a reader can keep it in WAL
            self._db.execute(f"PRAGMA journal_mode = {mode}")

    def _readable(self, opened: ExitStack) -> Path:
        """The file, or a copy of it if SQLite would have to write to a read-only folder first."""
        if os.access(self.path.parent, os.W_OK):
            return self.path
        with suppress(sqlite3.OperationalError), _connect(self.path) as db:
            self._format(db)
            return self.path
        folder = Path(opened.enter_context(TemporaryDirectory()))
        for file in self.path.parent.glob(f"{self.path.name}*"):
            shutil.copyfile(file, folder / file.name)
        return folder / self.path.name

    def _format(self, db: sqlite3.Connection) -> int:
        found: int = db.execute("PRAGMA user_version").fetchone()[0]
        if found > FORMAT:
            raise SiaError(
                f"{self.path} has format {found}; this sia-tui knows formats up to {FORMAT}.",
                "Upgrade sia-tui. The journal was not touched.",
            )
        return found

    def _verify(self, file: Path, written: int) -> None:
        if not file.stat().st_size:  # even a reader would delete its WAL
            raise ValueError("it is empty")
        # A writer would fold half a WAL in, and delete the rest.
        with _connect(file, "ro" if Path(f"{file}-wal").exists() else "rw") as db:
            sql = f"SELECT count(*) + (SELECT total(data) FROM {_DELETED_ROWS}) FROM events"
            count = int(db.execute(sql).fetchone()[0]) if self._format(db) else 0
        if count < written:
            raise ValueError(f"it holds {count} of the {written} events that were written")

    def _read_counter(self) -> int:
        try:
            return int(self._counter.read_bytes())
        except (OSError, ValueError):
            return 0

    def _write_counter(self) -> None:
        """After the commit and not synced, so it may be behind but never ahead."""
        if self._appended:
            with suppress(OSError):
                file = os.open(self._counter, os.O_WRONLY | os.O_CREAT, 0o666)
                try:
                    os.write(file, b"%15d\n" % self._appended)
                finally:
                    os.close(file)

    def _query(self, sql: str, *values: object) -> list[Any]:
        with self._mutex, self._errors():
            return self._db.execute(sql, values).fetchall()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, zlib.error, ValueError, KeyError, TypeError) as error:
            # A plain SQLITE_ERROR from our fixed statements means a lost table or column.
            code = getattr(error, "sqlite_errorname", "SQLITE_ERROR")
            if code == "SQLITE_READONLY_DBMOVED":
                raise SiaError(
                    f"The journal {self.path} has been moved or deleted.",
                    "If the project was moved, `sia resume` goes on in its new place.",
                ) from error
            if code == "SQLITE_BUSY":
                raise SiaError(
                    f"Another program keeps the journal {self.path} locked.",
                    "Close it, be it a database viewer or a suspended sia. Nothing is lost.",
                ) from error
            if isinstance(error, sqlite3.OperationalError) and code != "SQLITE_ERROR":
                raise SiaError(
                    f"Cannot use the journal {self.path}: {error}.",
                    "Check the free space and the folder's permissions, then run `sia resume`.",
                ) from error
            private = self.path.with_name("checkpoints.git")
            where = f" --git-dir {shlex.quote(str(private))}" * private.exists()
            raise SiaError(
                f"The journal {self.path} is damaged: {error}.",
                f"To start afresh, move {self.path.name}* out of that folder. A target may still"
                " hold a candidate; each session's kept versions are on a branch:"
                f" git{where} branch --list 'sia/*'",
            ) from error


def read(project: Project) -> closing[Journal]:
    """Open a journal that exists. This does not take the project, so it works during a run."""
    require_journal(project)
    return closing(Journal(project))


def require_journal(project: Project) -> None:
    project.require_access()
    if not (project.state / "journal.db").exists():
        raise _no_sessions()


def no_experiment(session: str, n: int) -> ConfigError:
    return ConfigError(
        f"Session {session} has no experiment {n}.",
        "`sia history` lists its experiments, and `sia history --sessions` the other sessions.",
    )


def _connect(file: Path, mode: str = "rwc") -> closing[sqlite3.Connection]:
    uri = f"{file.as_uri()}?mode={mode}"
    db = sqlite3.connect(uri, uri=True, timeout=30, isolation_level=None, check_same_thread=False)
    return closing(db)


def _hashes_in(documents: Iterable[bytes]) -> set[str]:
    """Any text that could name a blob, so that no field can be overlooked."""
    return {name.decode() for data in documents for name in _HASH.findall(data)}


def _no_sessions() -> ConfigError:
    return ConfigError(
        "There is no session in this folder yet.",
        "Start one with `sia run`, or go to the folder that it ran in.",
    )
