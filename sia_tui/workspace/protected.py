"""Noticing changes to the files that must stay as they are, and putting them back."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from hashlib import file_digest
from pathlib import Path

from sia_tui.config.scope import Scope
from sia_tui.core.events import Disturbed, Notice
from sia_tui.core.secrets import is_sensitive_path
from sia_tui.store.files import File, Files, Stamp, WorkingFiles, stamp
from sia_tui.store.journal import Journal
from sia_tui.store.project import Project
from sia_tui.store.session import SessionStore
from sia_tui.workspace.tree import is_plain

_HASHED_BYTES = 64 << 20  # a larger file is known by its size and mtime
_KEPT_BYTES, _KEPT_FILES = 256 << 10, 100  # of the files whose bytes are kept, for a restore
Hashes = Mapping[str, str]  # by path from the project's root


class ProtectedHashes:
    """Hashes the protected files. One is read again only if `stat` shows a change."""

    def __init__(self, project: Project, scope: Scope, settings_file: Path | None) -> None:
        self.scope = scope
        self._project = project
        self._settings_file = settings_file  # protected, but a change to it voids nothing
        self._known: dict[Path, tuple[Stamp | None, str, str]] = {}  # with its name and its hash
        self._stored: tuple[Hashes, str] | None = None

    def current(self, *, with_git: bool = False) -> dict[str, str]:
        """`with_git` adds the files through which git would run a command."""
        return dict(map(self._hash, self._files(with_git)))

    def store(self, journal: Journal, hashes: Hashes) -> str:
        """Put them in the journal, with the bytes of the small files, and return their name."""
        if not self._stored or self._stored[0] != hashes:
            scope, settings = self.scope, self._settings_file
            root = os.path.relpath(scope.root, self._project.root)
            file = settings and os.path.relpath(settings, scope.root)
            with journal.transaction():
                for path in self._small(hashes):
                    with suppress(OSError):
                        journal.put(path.read_bytes())
                name = journal.put(json.dumps([root, scope.protected, file, hashes]).encode())
            self._stored = hashes, name
        return self._stored[1]

    def changed(self, hashes: Hashes) -> list[str]:
        """The files that were changed, added or deleted since these hashes were taken."""
        git = self._project.common_dir
        with_git = bool(git) and os.path.relpath(f"{git}/config", self._project.root) in hashes
        return sorted(
            {path for path, _ in self.current(with_git=with_git).items() ^ hashes.items()}
        )

    def _files(self, with_git: bool) -> list[Path]:
        scope, git = self.scope, self._project.common_dir
        paths = [scope.root / path for pattern in scope.protected for path in scope.expand(pattern)]
        if with_git and git:
            paths += [git / "config", *sorted(git.glob("hooks/*"))]
        return [path for path in paths if path != self._settings_file]

    def _small(self, hashes: Hashes) -> list[Path]:
        root, git = self._project.root, self._project.common_dir
        files = (Path(os.path.normpath(root / path)) for path in hashes)
        small = [
            file
            for file in files
            if (git in file.parents or not is_sensitive_path(os.path.relpath(file, root)))
            and file.is_file()
            and file.stat().st_size <= _KEPT_BYTES
        ]
        # Scripts lie near the root, and data further down.
        return sorted(small, key=lambda file: len(file.parts))[:_KEPT_FILES]

    def _hash(self, path: Path) -> tuple[str, str]:
        now = stamp(path)
        if path not in self._known or self._known[path][0] != now:
            digest = "unreadable"
            with suppress(OSError), path.open("rb") as file:
                status = os.fstat(file.fileno())
                if status.st_size > _HASHED_BYTES:
                    digest = f"{status.st_size} {status.st_mtime_ns}"
                else:
                    digest = file_digest(file, "sha256").hexdigest()
            self._known[path] = now, os.path.relpath(path, self._project.root), digest
        return self._known[path][1:]


class ProtectedChanges:
    """How the protected files differ now from hashes that are in the journal."""

    def __init__(self, store: SessionStore, name: str) -> None:
        self._store, self._name, project = store, name, store.project
        # A repair has no settings to go by, so the patterns were stored too.
        root, patterns, settings, self._hashes = json.loads(store.journal.blob(name))
        scope = Scope(Path(os.path.normpath(project.root / root)), (), tuple(patterns))
        now = ProtectedHashes(project, scope, settings and scope.root / settings)
        self.paths = now.changed(self._hashes)
        self._originals: Files = {
            path: File(data, executable=data.startswith(b"#!"))
            for path in self.paths
            if (data := store.journal.find_blob(self._hashes.get(path, ""))) is not None
        }

    def report(self, when: str) -> str:
        """Journal the change, for a person to decide about, and return what happened."""
        reason = f"{', '.join(self.paths[:5])} changed {when}, and is protected"
        if all(known.seal != self._name for known in self._store.archive.disturbances):
            self._store.write(Disturbed(reason, None, self._name))
        self._store.emit(Notice(f"{reason}. {self.way_back()}".strip(), warning=True))
        return reason

    def way_back(self) -> str:
        """Put the earlier bytes where a person can get them, and say where."""
        aside = self._store.project.set_aside
        said = [f"{p} as it was is in {aside(p, f.data)}." for p, f in self._originals.items()]
        return " ".join(said[:5])

    @property
    def restorable(self) -> bool:
        root = self._store.project.root
        return all(
            (path in self._originals or path not in self._hashes) and is_plain(root, path)
            for path in self.paths
        )

    def restore(self) -> None:
        project = self._store.project
        disk = WorkingFiles(project.root)
        found = disk.read(self.paths)
        for path, file in found.items():  # the change may be a person's
            copy = project.set_aside(path, file.data)
            self._store.emit(Notice(f"{path} is set back. Its copy is {copy}.", warning=True))
        disk.replace(found, self._originals)
