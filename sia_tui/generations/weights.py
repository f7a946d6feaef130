"""Stores each generation's trained weights, and a symlink to the current generation's.

A generation has weights once its manifest is on disk. The manifest is written last.
"""

import json
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from hashlib import file_digest
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

from sia_tui.core.experiment import Experiment, Status
from sia_tui.generations.folders import NoScore, RunFolder, checked_files, write_file
from sia_tui.store.files import sync
from sia_tui.workspace.tree import erase

MAX_FILES = 100_000


class _Entry(NamedTuple):
    size: int
    mtime: int
    digest: str  # for a symlink, its target


class Origin(NamedTuple):
    """How weights were made, so that an interrupted generation need not train again."""

    recipe: str = ""
    log: str = ""


class Weights:
    def __init__(self, run: RunFolder) -> None:
        self._run = run

    def owner(self, lineage: Iterable[Experiment]) -> int | None:
        """The generation that owns a version's weights: its own or its nearest trained ancestor."""
        for experiment in lineage:
            if (generation := experiment.generation) and (
                experiment.status != Status.CRASHED or self._manifest(generation)
            ):
                return generation
        return None

    def nearest(self, lineage: Iterable[Experiment]) -> int | None:
        """The first generation in `lineage` whose weights are intact."""
        generations = (experiment.generation for experiment in lineage if experiment.generation)
        return next(filter(self.whole, generations), None)

    def whole(self, generation: int) -> bool:
        """Whether a generation's weights still match its manifest."""
        folder, listed = self._run.trained(generation), self._manifest(generation)
        try:
            return bool(listed) and all(_unchanged(folder / name, listed[name]) for name in listed)
        except OSError:
            return False

    def size(self, generation: int) -> int:
        return sum(entry.size for entry in self._manifest(generation).values())

    def origin(self, generation: int) -> Origin:
        return self._read(generation)[1]

    def forget(self, generation: int) -> None:
        """Removes the weights of a generation that did not finish."""
        erase(self._manifest_path(generation))
        erase(self._run.trained(generation))

    def store(self, generation: int, written: Path, parent: int | None, origin: Origin) -> None:
        """Moves a folder into place, durably and read-only. May raise NoScore."""
        folder = self._run.trained(generation)
        if written.is_symlink() or not written.is_dir():
            raise NoScore("it did not leave --weights_out as a folder")
        folder.parent.mkdir(exist_ok=True)
        written.chmod(0o755)
        written.rename(folder)  # before checking, since relative links depend on the location
        try:
            files = _checked(folder)
        except NoScore:
            erase(folder)
            raise
        before = self._by_digest(parent) if parent else {}
        listed = {name: _freeze(path, before) for name, path in files.items()}
        self._write_manifest(generation, listed, origin)

    def inherit(self, generation: int, parent: int) -> None:
        """Gives a generation its parent's weights, as hard links."""
        for name in self._manifest(parent):
            path, copy = (self._run.trained(each) / name for each in (parent, generation))
            copy.parent.mkdir(parents=True, exist_ok=True)
            try:
                os.link(path, copy, follow_symlinks=False)
            except OSError:  # a file system without hard links
                shutil.copy2(path, copy, follow_symlinks=False)
                _freeze(copy, {})
        self._write_manifest(generation, self._manifest(parent), Origin())

    def follow(self, lineage: Iterable[Experiment]) -> None:
        """Link to a version's weights, or to none if they are gone: others would pass for them."""
        owner = self.owner(lineage)
        self._point_at(owner if owner and self.whole(owner) else None)

    def _point_at(self, generation: int | None) -> None:
        """Replaces the symlink atomically."""
        link, staged = self._run.weights, self._run.path / ".weights.sia-new"
        if link.exists() and not link.is_symlink():  # the user put something there
            names = (link.with_name(f"weights.yours-{k}") for k in count(1))
            link.rename(next(name for name in names if not os.path.lexists(name)))
        wanted = self._run.trained(generation).relative_to(link.parent) if generation else None
        if wanted == (link.readlink() if link.is_symlink() else None):
            return
        if wanted:
            staged.unlink(missing_ok=True)
            staged.symlink_to(wanted)
            staged.replace(link)
        else:
            link.unlink()
        sync(link.parent)

    def _write_manifest(self, generation: int, listed: dict[str, _Entry], origin: Origin) -> None:
        file = self._manifest_path(generation)
        for folder, _, _ in os.walk(self._run.trained(generation)):
            sync(Path(folder))
        write_file(file.parent, file.name, json.dumps({"files": listed, "origin": origin}))
        for path in (file, file.parent, self._run.path):
            sync(path)

    def _manifest_path(self, generation: int) -> Path:
        return self._run.trained(generation).with_suffix(".json")

    def _manifest(self, generation: int) -> dict[str, _Entry]:
        return self._read(generation)[0]

    def _read(self, generation: int) -> tuple[dict[str, _Entry], Origin]:
        try:
            found = json.loads(self._manifest_path(generation).read_bytes())
            listed = {name: _Entry(*entry) for name, entry in found["files"].items()}
            return listed, Origin(*found["origin"])
        except (OSError, ValueError, TypeError, AttributeError, KeyError):
            return {}, Origin()

    def _by_digest(self, generation: int) -> dict[str, Path]:
        folder = self._run.trained(generation)
        return {entry.digest: folder / name for name, entry in self._manifest(generation).items()}


def _checked(folder: Path) -> dict[str, Path]:
    paths = list(islice(checked_files(folder, "it"), MAX_FILES + 1))
    if len(paths) > MAX_FILES:
        raise NoScore(f"it wrote more than {MAX_FILES:,} files")
    if not any(path.lstat().st_size for path in paths if not path.is_symlink()):
        raise NoScore("it wrote no weights into --weights_out")
    return {path.relative_to(folder).as_posix(): path for path in paths}


def _freeze(path: Path, before: dict[str, Path]) -> _Entry:
    """Makes a file read-only and durable, and hard-links it if the parent has the same content."""
    if path.is_symlink():
        digest = _digest(path)
    else:
        path.chmod(0o444)
        digest = _digest(path)
        if (same := before.get(digest)) and not same.samefile(path):
            with suppress(OSError):
                os.link(same, staged := path.with_name(f".{digest}"))
                staged.replace(path)
        sync(path)
    status = path.lstat()
    return _Entry(status.st_size, status.st_mtime_ns, digest)


def _unchanged(path: Path, entry: _Entry) -> bool:
    """Compares size and mtime. Hashes the file only if its mtime differs, as after a copy."""
    status = path.lstat()
    return status.st_size == entry.size and (
        status.st_mtime_ns == entry.mtime or _digest_once(path, status.st_ctime_ns) == entry.digest
    )


@lru_cache(maxsize=MAX_FILES)
def _digest_once(path: Path, ctime: int) -> str:
    return _digest(path)


def _digest(path: Path) -> str:
    if path.is_symlink():
        return f"link to {path.readlink()}"
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()
