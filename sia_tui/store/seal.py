"""Noticing changes to the files that must stay as they are."""

import json
import os
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache, partial
from hashlib import file_digest, sha256
from pathlib import Path

from sia_tui.config.scope import Scope
from sia_tui.core.secrets import is_sensitive_path
from sia_tui.store.journal import Journal
from sia_tui.store.project import Project

_HASHED_BYTES = 64 << 20  # a larger file is known by its size and mtime
_KEPT_BYTES, _KEPT_FILES = 256 << 10, 100  # of the files whose bytes are kept, for a restore

Stamp = tuple[int, int, int]


def stamp(path: Path | str) -> Stamp | None:
    """Differs after any write: unlike the mtime, the ctime cannot be set back."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns


class Seal:
    """It is compared several times in each trial, so its paths are strings: a Path costs 10 us."""

    def __init__(self, project: Project, scope: Scope, settings_file: Path | None) -> None:
        self._project = project
        self._scope = scope
        self._settings_file = settings_file  # protected, but a change to it voids nothing
        self._known: dict[str, tuple[Stamp | None, str]] = {}
        self._name = cache(partial(os.path.relpath, start=project.root))
        self._kept: tuple[Mapping[str, str], str] | None = None

    @classmethod
    def recall(cls, project: Project, journal: Journal, name: str) -> tuple["Seal", dict[str, str]]:
        """What `keep` stored. A repair has no settings to go by."""
        root, patterns, settings, digests = json.loads(journal.blob(name))
        scope = Scope(Path(os.path.normpath(project.root / root)), (), tuple(patterns))
        return cls(project, scope, settings and scope.root / settings), digests

    def keep(self, journal: Journal, digests: Mapping[str, str]) -> str:
        """Store `everything`, with the bytes of the small files, and name it."""
        if not self._kept or self._kept[0] != digests:
            scope, settings = self._scope, self._settings_file
            root = os.path.relpath(scope.root, self._project.root)
            seal = [
                root,
                scope.protected,
                settings and os.path.relpath(settings, scope.root),
                digests,
            ]
            with journal.transaction():
                for path in self._small():
                    with suppress(OSError):
                        journal.put(path.read_bytes())
                self._kept = digests, journal.put(json.dumps(seal).encode())
        return self._kept[1]

    def changed(self, digests: Mapping[str, str]) -> list[str]:
        return sorted({path for path, _ in self.everything().items() ^ digests.items()})

    def read_only(self) -> list[Path]:
        """What no evaluation may write, the targets aside."""
        here, project = partial(Path, self._project.root), self._project
        paths = [here(".git"), here(".sia"), project.git_dir, project.common_dir]
        for pattern in self._scope.protected:
            paths += map(here, [pattern] if here(pattern).exists() else self._scope.expand(pattern))
        return [path for path in dict.fromkeys(paths) if path]

    def protected(self) -> dict[str, str]:
        """A digest of each protected file."""
        return self._digests(self._protected())

    def everything(self) -> dict[str, str]:
        """The same, and of the files through which git would run a command."""
        return self._digests([*self._protected(), *self._gits()])

    def _protected(self) -> list[str]:
        scope, root = self._scope, str(self._scope.root).rstrip("/")
        paths = (f"{root}/{path}" for pattern in scope.protected for path in scope.expand(pattern))
        return [path for path in paths if path != str(self._settings_file)]

    def _gits(self) -> list[str]:
        if not (git := self._project.common_dir):
            return []
        hooks = []
        with suppress(OSError):
            hooks = sorted(os.listdir(f"{git}/hooks"))  # noqa: PTH208
        return [f"{git}/config", *(f"{git}/hooks/{name}" for name in hooks)]

    def _small(self) -> list[Path]:
        root = self._scope.root
        plain = (p for p in self._protected() if not is_sensitive_path(os.path.relpath(p, root)))
        sizes = {p: p.stat().st_size for p in map(Path, (*plain, *self._gits())) if p.is_file()}
        small = (path for path, size in sizes.items() if size <= _KEPT_BYTES)
        # Scripts lie near the root, and data further down.
        return sorted(small, key=lambda path: len(path.parts))[:_KEPT_FILES]

    def _digests(self, paths: Iterable[str]) -> dict[str, str]:
        return {self._name(path): self._digest(path) for path in paths}

    def _digest(self, path: str) -> str:
        now = stamp(path)
        if path not in self._known or self._known[path][0] != now:
            digest = "unreadable"
            with suppress(OSError), Path(path).open("rb") as file:
                status = os.fstat(file.fileno())
                large = status.st_size > _HASHED_BYTES
                digest = (
                    f"{status.st_size} {status.st_mtime_ns}"
                    if large
                    else file_digest(file, "sha256").hexdigest()
                )
            self._known[path] = now, digest
        return self._known[path][1]


def fingerprint(digests: Mapping[str, str], *settings: object) -> str:
    digest = sha256(json.dumps([digests, settings], sort_keys=True).encode()).hexdigest()[:16]
    return sys.intern(digest)  # every experiment holds it
