"""Telling an agent's change from the litter that it leaves around it."""

import os
import re
import stat
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from sia_tui.config.scope import CACHE_FOLDERS, Scope
from sia_tui.core.display import one_line
from sia_tui.core.text import shown
from sia_tui.propose.errors import Unusable
from sia_tui.propose.visible_paths import VisiblePaths
from sia_tui.store.project import Project
from sia_tui.store.targets import MAX_FILES, MAX_TOTAL_BYTES, size_limit

_LITTER = re.compile(r"(\.(pyc|orig|rej|bak|swp|tmp|log)|~|(^|/)nohup\.out)$|\.egg-info/")
_STRAYS, _STRAY_TEXT = 10, 2000  # enough to show why a proposal is blocked


class _NoText(Exception):
    """Says what a file is instead, or what became of it."""


@dataclass(frozen=True)
class Comparison:
    """Of a copy that any command may have written, so no link in it is followed."""

    copy: Path
    given: Mapping[str, str]  # the targets, as they were laid out
    absent: Collection[str]  # from that version, though a candidate may have them in the project
    visible: VisiblePaths
    scope: Scope

    def of(self, paths: Iterable[str]) -> tuple[dict[str, str], list[str]]:
        """The edits to the targets and `paths`, and the new targets that are left out as no text.

        It blocks, and raises Unusable.
        """
        edits = {path: text for path in self.given if (text := self._target(path)) is not None}
        strays: dict[str, str] = {}
        left_out = []
        for path in sorted(set(paths) - self.given.keys()):
            is_new, editable = self._is_new(path), self._editable(path)
            try:
                text = _text(self.copy, path)
            except _NoText as why:
                if is_new:  # most likely, something that a build made
                    left_out += [path] * editable
                    continue
                text = f"[The agent {why}.]\n"
            if editable and is_new:
                edits[path] = text
            elif editable:
                raise Unusable(f"{one_line(path)} exists, but is not one of this session's files")
            elif len(strays) < _STRAYS:
                strays[path] = text[:_STRAY_TEXT]
            if len(edits) > MAX_FILES or sum(map(len, edits.values())) > MAX_TOTAL_BYTES:
                limit = f"{MAX_FILES:,} files or {MAX_TOTAL_BYTES >> 20} MB"
                raise Unusable(f"the agent wrote more than {limit}")
        return edits | strays, left_out

    def _target(self, path: str) -> str | None:
        try:
            text = _text(self.copy, path)
        except _NoText as why:
            rule = "a proposal can only edit and add text files"
            raise Unusable(f"{one_line(path)}: the agent {why}, but {rule}") from None
        return None if text == self.given[path] else text

    def without_litter(self, changed: Iterable[str]) -> list[str]:
        """It blocks."""
        others = set(changed) - self.given.keys()
        paths = [path for path in others if not self._is_litter(path) and self._differs(path)]
        if not paths:
            return []
        # Where the targets are ignored themselves, so is a file that belongs with them.
        ignored = Project.at(self.visible.root).ignored([*paths, *self.given])
        spared = ignored >= self.given.keys()
        return [path for path in paths if path not in ignored or (spared and self._editable(path))]

    def _is_litter(self, path: str) -> bool:
        *folders, _ = parts = path.split("/")
        if parts[0] == ".git" or not CACHE_FOLDERS.isdisjoint(folders):
            return True
        if self.visible.withholds(path):  # as it was absent, it is made up
            return self._is_new(path) and any(part.startswith(".") for part in parts)
        above = (self.copy.joinpath(*folders[: depth + 1]) for depth in range(len(folders)))
        if any(os.path.lexists(folder / "CACHEDIR.TAG") for folder in above):
            return True
        own = (n for n, part in enumerate(parts, 1) if part.startswith("."))
        is_own = any(self._is_new("/".join(parts[:n])) for n in own)
        return is_own or bool(_LITTER.search(path)) or parts[0].startswith(".aider")

    def _differs(self, path: str) -> bool:
        """A formatter or a build may have written the same bytes again."""
        try:
            data = _data(self.copy, path)
            return path in self.absent or data != _data(self.visible.root, path)
        except _NoText:
            return os.path.lexists(self.copy / path) or not self._is_new(path)

    def _is_new(self, path: str) -> bool:
        return path in self.absent or not os.path.lexists(self.visible.root / path)

    def _editable(self, path: str) -> bool:
        return self.scope.is_target(path) and not self.scope.is_protected(path)


def _text(root: Path, path: str) -> str:
    if "\0" in (text := shown(path, _data(root, path))):
        raise _NoText("made it a binary file")
    return text


def _data(root: Path, path: str) -> bytes:
    file = root / path
    try:
        found = file.lstat()
        if not stat.S_ISREG(found.st_mode) or os.path.realpath(file) != str(file):
            raise _NoText("put a link or a folder in its place")
        if found.st_size > size_limit(path):
            raise _NoText(f"made it larger than {size_limit(path) >> 20} MB")
        return file.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        raise _NoText("deleted it") from None
    except OSError:
        raise _NoText("made it unreadable") from None
