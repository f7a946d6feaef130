"""Maps the paths that the tools agent names to files, and refuses those that are private."""

import os
import re
from dataclasses import replace
from pathlib import Path

from sia_tui.config.scope import CACHE_FOLDERS
from sia_tui.core.display import one_line
from sia_tui.core.errors import SiaError
from sia_tui.propose.errors import Refused
from sia_tui.propose.scratch.folders import Scratch
from sia_tui.sandbox.policy import moved, within
from sia_tui.workspace.tree import scan

_TEMP = re.compile(r"^\$(TMPDIR|\{TMPDIR\})(?![^/])")


class AgentPaths:
    """The agent sees its scratch folder laid over the project. The methods raise Refused."""

    def __init__(self, scratch: Scratch) -> None:
        self._scratch, self._top = scratch, scratch.visible.root
        beside = (*scratch.visible.beside, scratch.history, scratch.temp)
        self._visible = replace(scratch.visible, beside=beside)

    def to_read(self, path: str) -> Path:
        """Where to read a file or folder, which need not exist."""
        real = self._resolved(path)
        if self._is_beside(real):
            return real
        name = real.relative_to(self._top).as_posix()
        own = self._scratch.root / name
        if os.path.realpath(own) != str(own):
            raise Refused(f"{one_line(path)} is behind a link that a command made")
        is_own = name in self._scratch.targets or os.path.isfile(own)  # noqa: PTH113
        return own if is_own or not os.access(real, os.F_OK) else real

    def to_write(self, path: str) -> Path:
        """Where to write a target or a temp file. Its folder need not exist."""
        real, scope = self._resolved(path), self._scratch.scope
        if within(real, [self._scratch.temp]):
            return real
        name = os.path.relpath(real, self._top)
        if name.split("/")[0] in (".", "..") or not scope.is_target(name):
            targets = one_line(", ".join(scope.targets))
            raise Refused(f"{one_line(path)} is not among the targets: {targets}")
        if scope.is_protected(name):
            raise Refused(f"{one_line(path)} is protected")
        if name not in self._scratch.targets and os.path.lexists(real):
            raise Refused(f"{one_line(path)} exists, but is not a text file that may be edited")
        return self.to_read(path)

    def files(self, path: str = ".") -> list[str]:
        """The readable files at or below a path, in order. It blocks."""
        real, top = self._resolved(path), f"{self._top}/"
        if self._is_beside(real):
            return sorted(self._walk(real, real))
        own = moved(real, self._top, self._scratch.root)
        theirs = {name.removeprefix(top) for name in self._walk(real, real)} - self._scratch.targets
        return sorted(theirs | {name.removeprefix(top) for name in self._walk(own, real)})

    def _is_beside(self, real: Path) -> bool:
        scratch = self._scratch
        return within(real, [scratch.history, scratch.temp]) or not within(real, [self._top])

    def _resolved(self, path: str) -> Path:
        """The path in the project, or beside it, with no link in it."""
        try:
            named = self._top / _TEMP.sub(lambda _: str(self._scratch.temp), path)
            real = moved(Path(os.path.realpath(named)), self._scratch.root, self._top)
        except (OSError, ValueError):
            raise Refused(f"{one_line(path)!r} is not a usable path") from None
        if not self._visible.shows(str(real)):
            inside = within(real, [self._top, *self._visible.beside])
            raise Refused(f"{one_line(path)} is {'private' if inside else 'outside the project'}")
        return real

    def _walk(self, start: Path, seen_as: Path) -> list[str]:
        """Plain files only, by the absolute paths that they have when `start` is `seen_as`."""

        def skip(path: str) -> bool:
            is_cache = path.rpartition("/")[2] in CACHE_FOLDERS
            is_venv = os.access(f"{start}/{path}/pyvenv.cfg", os.F_OK)
            return is_cache or is_venv or not self._visible.shows(f"{seen_as}/{path}")

        if os.path.realpath(start) != str(start):
            return []
        if os.path.isfile(start):  # noqa: PTH113 - never raises
            return [str(seen_as)]
        try:
            return [f"{seen_as}/{path}" for path, e in scan(start, skip).items() if e.is_file]
        except SiaError:
            raise Refused("there are too many files there; name a folder in it") from None
