"""The journal: one SQLite file of append-only events, the bytes of versions, and long texts.

docs/storage.md describes the format. Whatever one release wrote, every later one must read, and
any change to what is written (an event, a field, a status, a setting) needs a higher FORMAT.
"""

import json
import sqlite3
import time
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from hashlib import sha256
from threading import RLock
from typing import Any, get_args

from pydantic import TypeAdapter

from sia_tui.core.errors import ConfigError, SiaError
from sia_tui.core.events import Durable
from sia_tui.core.experiment import Record
from sia_tui.store.files import File, Files
from sia_tui.store.project import Project

FORMAT = 1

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
_KINDS = {kind.__name__: kind for kind in get_args(Durable)}


@cache
def _adapter(kind: str) -> TypeAdapter[Any]:
    return TypeAdapter(_KINDS[kind])


class Journal:
    """Safe to use from several threads."""

    def __init__(self, project: Project) -> None:
        self.path = project.state / "journal.db"
        self._project = project.key
        self._mutex = RLock()
        with self._errors():
            self._db = sqlite3.connect(
                self.path, timeout=30, isolation_level=None, check_same_thread=False
            )
            (found,) = self._db.execute("PRAGMA user_version").fetchone()
            if found > FORMAT:
                self._db.close()
                raise SiaError(
                    f"{self.path} has format {found}; this sia-tui knows formats up to {FORMAT}.",
                    "Upgrade sia-tui. The journal was not touched.",
                )
            self._db.execute("PRAGMA synchronous = FULL")
            if found == 0:
                self._db.execute("PRAGMA journal_mode = WAL")
                self._db.executescript(_SCHEMA)

    def close(self) -> None:
        with self._mutex:
            self._db.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All that is written inside is durable at the end of the outermost one, or none is."""
        with self._mutex, self._errors():
            if self._db.in_transaction:
                yield
            else:
                self._db.execute("BEGIN IMMEDIATE")
                with self._db:
                    yield

    def append(self, session: str, event: Durable) -> None:
        kind = type(event).__name__
        text = json.dumps(_adapter(kind).dump_python(event, mode="json"), ensure_ascii=False)
        data = text.encode(
            errors="replace"
        ).decode()  # half a surrogate pair could not be read back
        self._query(
            "INSERT INTO events (project, session, at, kind, data) VALUES (?, ?, ?, ?, ?)",
            *(self._project, session, time.time(), kind, data),
        )

    def events(self, session: str) -> list[Durable]:
        rows = self._query("SELECT kind, data FROM events WHERE session = ? ORDER BY id", session)
        with self._errors():
            return [_adapter(kind).validate_json(data) for kind, data in rows]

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
        """The session that was cut off while bytes of its own were in the working files."""
        rows = self._query(
            "SELECT kind, session FROM events WHERE id = (SELECT max(id) FROM events"
            " WHERE project = ? AND kind IN ('Writing', 'Written'))",
            self._project,
        )
        return next((session for kind, session in rows if kind == "Writing"), None)

    def put_version(self, files: Files) -> str:
        with self.transaction():
            for file in files.values():
                self._put(file.data)
            return self._put(_manifest(files))

    def version(self, name: str) -> dict[str, File]:
        manifest = json.loads(self._get(name))
        return {path: File(self._get(blob), executable) for path, blob, executable in manifest}

    def holds(self, data: bytes) -> bool:
        return bool(self._query("SELECT 1 FROM blobs WHERE id = ?", sha256(data).hexdigest()))

    def put_record(self, session: str, n: int, record: Record) -> None:
        data = zlib.compress(json.dumps(vars(record)).encode(), 1)
        self._query("INSERT OR REPLACE INTO records VALUES (?, ?, ?)", session, n, data)

    def record(self, session: str, n: int) -> Record:
        rows = self._query("SELECT data FROM records WHERE session = ? AND n = ?", session, n)
        with self._errors():
            return Record(**json.loads(zlib.decompress(rows[0][0]))) if rows else Record()

    def _put(self, data: bytes) -> str:
        name = sha256(data).hexdigest()
        if not self.holds(data):
            self._query("INSERT INTO blobs VALUES (?, ?)", name, zlib.compress(data, 1))
        return name

    def _get(self, name: str) -> bytes:
        with self._errors():
            ((data,),) = self._query("SELECT data FROM blobs WHERE id = ?", name)
            return zlib.decompress(data)

    def _query(self, sql: str, *values: object) -> list[Any]:
        with self._mutex, self._errors():
            return self._db.execute(sql, values).fetchall()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise SiaError(
                f"Cannot use the journal {self.path}: {error}.",
                "Check the free space and the folder's permissions, then run `sia resume`.",
            ) from error
        except (sqlite3.DatabaseError, zlib.error, ValueError, KeyError) as error:
            raise SiaError(
                f"The journal {self.path} is damaged: {error}",
                "Move it aside to start afresh. The checkpoints are still in git, under refs/sia/.",
            ) from error


def read(project: Project) -> closing[Journal]:
    """Open a journal that exists. This takes no lock, and never waits for a run."""
    require_journal(project)
    return closing(Journal(project))


def require_journal(project: Project) -> None:
    if not (project.state / "journal.db").exists():
        raise _no_sessions()


def no_experiment(session: str, n: int) -> ConfigError:
    return ConfigError(
        f"Session {session} has no experiment {n}.",
        "`sia history` lists its experiments, and `sia history --sessions` the other sessions.",
    )


def _no_sessions() -> ConfigError:
    return ConfigError(
        "There is no session in this folder yet.",
        "Start one with `sia run`, or go to the folder that it ran in.",
    )


def version_name(files: Files) -> str:
    """What `put_version` calls these files."""
    return sha256(_manifest(files)).hexdigest()


def _manifest(files: Files) -> bytes:
    rows = [(path, sha256(file.data).hexdigest(), file.executable) for path, file in files.items()]
    return json.dumps(sorted(rows)).encode()
