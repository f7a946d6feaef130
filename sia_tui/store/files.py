"""The targets as they are on disk."""

import glob
import json
import os
import stat
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

from sia_tui.core.change import changes, diff
from sia_tui.core.errors import SiaError
from sia_tui.core.text import shown


@dataclass(frozen=True)
class File:
    data: bytes
    executable: bool = field(default=False, compare=False)


Files = Mapping[str, File]  # by path from the project root


@dataclass(frozen=True)
class Version:
    """The content of the targets."""

    name: str  # the SHA-256 of its manifest
    files: Files = field(compare=False)

    @classmethod
    def of(cls, files: Files) -> "Version":
        return cls(sha256(manifest(files)).hexdigest(), files)


def manifest(files: Files) -> bytes:
    rows = [(path, sha256(file.data).hexdigest(), file.executable) for path, file in files.items()]
    return json.dumps(sorted(rows)).encode()


Stamp = tuple[int, int, int]


def stamp(path: Path | str) -> Stamp | None:
    """Differs after any write: unlike the mtime, the ctime cannot be set back."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns


def texts(files: Files) -> dict[str, str]:
    return {path: shown(path, file.data) for path, file in files.items()}


def differing(one: Files, other: Files) -> list[str]:
    return sorted(path for path in one.keys() | other.keys() if one.get(path) != other.get(path))


def patch(old: Files, new: Files) -> bytes:
    """A patch that is exact to the byte, whatever the encoding and line ends."""
    before, after = (
        {path: file.data.decode(errors="surrogateescape") for path, file in files.items()}
        for files in (old, new)
    )
    return diff(changes(before, after)).encode(errors="surrogateescape")


class WorkingFiles:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._made: list[Path] = []  # folders that exist only for a file of ours

    def read(self, paths: Iterable[str]) -> dict[str, File]:
        """Those of the paths that exist."""
        files = {}
        for path in paths:
            with suppress(FileNotFoundError, NotADirectoryError):
                found = (file := (self.root / path)).lstat()
                # A pipe would hang us, and a link could show the model any file.
                if not stat.S_ISREG(found.st_mode):
                    raise SiaError(
                        f"{path} is no longer a plain file.",
                        "Move it out of the way. `sia resume` or `sia rollback` then goes on.",
                    )
                files[path] = File(file.read_bytes(), bool(found.st_mode & 0o100))
        return files

    def replace(self, old: Files, new: Files) -> list[str]:
        """Turn `old` into `new`, or write nothing and return the paths that are no longer `old`.

        All the bytes are on the disk before the first rename, so a full disk changes nothing.
        """
        paths = differing(old, new)
        try:
            for path in paths:
                if path in new:
                    self._stage((self.root / path), new[path])
            found = self.read(paths)
            if edited := [path for path in paths if found.get(path) != old.get(path)]:
                return edited
            for path in paths:
                self._publish((self.root / path), exists=path in new)
            for folder in {(self.root / path).parent for path in paths}:
                sync(folder)
            return []
        finally:
            self.tidy(paths)

    def missing_folders(self, paths: Iterable[str]) -> tuple[str, ...]:
        """Those that a write of these paths would make."""
        folders = {folder for path in paths for folder in Path(path).parents[:-1]}
        return tuple(str(folder) for folder in sorted(folders) if not (self.root / folder).exists())

    def tidy(self, paths: Iterable[str], made: Iterable[str] = ()) -> None:
        """Remove what an unfinished write of these paths left behind, and folders `made` for it."""
        self._made += [self.root / folder for folder in made]
        for path in paths:
            with suppress(OSError):
                _staged(self.root / path).unlink()
        for folder in sorted(self._made, reverse=True):
            with suppress(OSError):
                (folder / "__pycache__").rmdir()
            with suppress(OSError):
                folder.rmdir()
        self._made = [folder for folder in set(self._made) if folder.exists()]

    def _stage(self, path: Path, file: File) -> None:
        if not path.parent.is_dir():
            self._made += [folder for folder in reversed(path.parents) if not folder.exists()]
            path.parent.mkdir(parents=True, exist_ok=True)
        (beside := _staged(path)).unlink(missing_ok=True)
        mode = 0o777 if file.executable else 0o666
        descriptor = os.open(beside, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
        with os.fdopen(descriptor, "wb") as staged:
            with suppress(FileNotFoundError, PermissionError):
                existing = path.stat()
                os.fchmod(descriptor, stat.S_IMODE(existing.st_mode))
                os.fchown(descriptor, -1, existing.st_gid)  # allowed where the next is not
                os.fchown(descriptor, existing.st_uid, -1)
            staged.write(file.data)
            staged.flush()
            os.fsync(descriptor)

    def _publish(self, path: Path, *, exists: bool) -> None:
        if exists:
            # The kernel's own stamp is coarse, and can tie with a file that make just built.
            now = time.time_ns()
            os.utime(staged := _staged(path), ns=(now, now))
            staged.replace(path)
        else:
            path.unlink()
        if path.suffix == ".py":
            _forget_bytecode(path, Path(path.parent, "__pycache__"))
            forget_prefixed_bytecode(path)


def _staged(path: Path) -> Path:
    return path.with_name(f".{path.name[:200]}.sia-new")


def forget_prefixed_bytecode(source: Path) -> None:
    """Deletes what Python has cached for this file outside the project, as macOS's own does."""
    apples = f"{Path.home()}/Library/Caches/com.apple.python"
    for prefix in filter(None, (os.environ.get("PYTHONPYCACHEPREFIX"), apples)):
        _forget_bytecode(source, Path(prefix, *source.parent.parts[1:]))


def _forget_bytecode(source: Path, cache: Path) -> None:
    """Python trusts a .pyc whose source has the same size and the same mtime in whole seconds."""
    if os.path.isdir(cache):  # noqa: PTH112 (Path's own can raise)
        for bytecode in cache.glob(f"{glob.escape(source.stem)}.*.pyc"):
            bytecode.unlink(missing_ok=True)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError:
        if not path.is_dir():  # some network file systems cannot fsync a folder
            raise
    finally:
        os.close(descriptor)
