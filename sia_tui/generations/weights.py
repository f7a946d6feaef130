"""Stores each generation's trained weights, and a symlink to the current generation's.

A generation has weights once its manifest is on disk. The manifest is written last.
"""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from hashlib import file_digest
from itertools import islice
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
    """One generation's. `files` is their manifest, and is empty if the generation has none."""

    def __init__(self, run: RunFolder, generation: int) -> None:
        self.generation, self.folder = generation, run.trained(generation)
        self._manifest = self.folder.with_suffix(".json")
        try:
            found = json.loads(self._manifest.read_bytes())
            self.files = {name: _Entry(*entry) for name, entry in found["files"].items()}
            self.origin = Origin(*found["origin"])
        except (OSError, ValueError, TypeError, AttributeError, KeyError):
            self.files, self.origin = {}, Origin()

    @property
    def size(self) -> int:
        return sum(entry.size for entry in self.files.values())

    def are_intact(self) -> bool:
        same = (_unchanged(self.folder / name, entry) for name, entry in self.files.items())
        try:
            return bool(self.files) and all(same)
        except OSError:
            return False

    def delete(self) -> None:
        erase(self._manifest)
        erase(self.folder)

    def store(self, written: Path, parent: "Weights | None", origin: Origin) -> None:
        """Moves a folder into place, durably and read-only. May raise NoScore."""
        if written.is_symlink() or not written.is_dir():
            raise NoScore("it did not leave --weights_out as a folder")
        self.folder.parent.mkdir(exist_ok=True)
        written.chmod(0o755)
        written.rename(self.folder)  # before checking, since relative links depend on the location
        try:
            paths = _checked(self.folder)
        except NoScore:
            erase(self.folder)
            raise
        before = {e.digest: parent.folder / n for n, e in parent.files.items()} if parent else {}
        self._write_manifest({name: _freeze(path, before) for name, path in paths.items()}, origin)

    def inherit(self, parent: "Weights") -> None:
        """Takes the parent's files, as hard links."""
        for name in parent.files:
            path, copy = parent.folder / name, self.folder / name
            copy.parent.mkdir(parents=True, exist_ok=True)
            try:
                os.link(path, copy, follow_symlinks=False)
            except OSError:  # a file system without hard links
                shutil.copy2(path, copy, follow_symlinks=False)
                _freeze(copy, {})
        self._write_manifest(parent.files, Origin())

    def _write_manifest(self, files: dict[str, _Entry], origin: Origin) -> None:
        self.files, self.origin, file = files, origin, self._manifest
        for folder, _, _ in os.walk(self.folder):
            sync(Path(folder))
        write_file(file.parent, file.name, json.dumps({"files": files, "origin": origin}))
        for path in (file, *file.parents[:2]):
            sync(path)


def trained_in(run: RunFolder, lineage: Iterable[Experiment]) -> Iterator[Weights]:
    """Of each generation whose training worked, intact or not. The first are the version's own."""
    for experiment in lineage:
        if experiment.generation:
            weights = Weights(run, experiment.generation)
            if weights.files or experiment.status != Status.CRASHED:
                yield weights


def link_weights(run: RunFolder, lineage: Iterable[Experiment]) -> None:
    """Links to a version's weights, or to none if they are gone: others would pass for them."""
    link, staged = run.weights, run.path / ".weights.sia-new"
    if link.exists() and not link.is_symlink():  # the user put something there
        link.rename(run.unused("weights.yours-{}"))
    own = next(trained_in(run, lineage), None)
    wanted = own.folder.relative_to(run.path) if own and own.are_intact() else None
    if wanted == (link.readlink() if link.is_symlink() else None):
        return
    if wanted:
        staged.unlink(missing_ok=True)
        staged.symlink_to(wanted)
        staged.replace(link)
    else:
        link.unlink()
    sync(run.path)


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
