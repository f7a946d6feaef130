"""Listing a folder by stat, and making another folder match the list."""

import fcntl
import os
import shutil
import stat
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from sia_tui.core.errors import SiaError

MAX_FILES = 2_000_000
_FICLONE = 0x40049409
_BLOCK = 4096
_SPARE = 256 << 20  # left free, for the journal and for what commands write
_PIECE = 8 << 20


class Entry(NamedTuple):
    mode: int
    size: int = 0
    mtime: int = 0
    ctime: int = 0  # no write can avoid changing it
    link: str = ""

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.mode)


Tree = dict[str, Entry]  # by relative path
FOLDER = Entry(stat.S_IFDIR | 0o755)


def link_to(target: Path | str) -> Entry:
    return Entry(stat.S_IFLNK, link=str(target))


def scan(top: Path, skip: Callable[[str], bool] | None = None, under: Iterable[str] = ()) -> Tree:
    """Everything in `top`, or just these paths and what they hold. It follows no link."""
    tree: Tree = {}
    base, waiting = f"{top}/", list(under) or _names(str(top))
    while waiting:
        path = waiting.pop()
        if path in tree or (skip and skip(path)):
            continue
        with suppress(OSError):  # it has just gone
            tree[path] = entry = _entry(base + path)
            if entry.is_folder:
                waiting += (f"{path}/{name}" for name in _names(base + path))
        if len(tree) > MAX_FILES:
            raise SiaError(
                f"{top} holds more than {MAX_FILES:,} files, which is too many to copy.",
                "Move the data out of the project, and leave a symbolic link to it.",
            )
    return tree


def portable(top: Path, tree: Tree) -> Tree:
    """Without sockets and pipes, and with links that mean the same from another folder."""
    kept = {path: entry for path, entry in tree.items() if entry.is_file or entry.is_folder}
    for path, entry in tree.items():
        if entry.link:
            kept[path] = link_to(_redirected(top, Path(path).parent, entry.link))
    return kept


def _redirected(top: Path, folder: Path, link: str) -> str:
    if Path(os.path.normpath(folder / link)).parts[:1] not in (("/",), ("..",)):
        return link
    start = top / folder
    real = os.path.realpath(start / link)
    for target in (os.path.normpath(start / link), real):  # the project may have other names
        if Path(target).is_relative_to(top):
            return os.path.relpath(target, start)
    return link if link.startswith("/") else real


def size_of(entries: Iterable[Entry]) -> int:
    return sum(entry.size + _BLOCK for entry in entries)


def require_room(folder: Path, size: int, what: str, hint: str) -> None:
    free = shutil.disk_usage(folder).free
    if size and size + _SPARE > free:
        raise SiaError(
            f"There is no room for {what}: that needs {amount(size + _SPARE)}, and {folder} has"
            f" {amount(free)} free.",
            f"{hint} XDG_STATE_HOME puts copies on another disk.",
        )


def amount(size: int) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.1f} MB"


class Replica:
    """A folder that is kept in line with a tree, whatever else has written to it."""

    def __init__(self, top: Path, skip: Callable[[str], bool] | None = None) -> None:
        self.top = top
        self.left: Tree = {}  # as we left it
        self.stopped = False  # another thread may set it, to cut the work short
        self._made_from: Tree = {}
        self._skip = skip

    def sync(self, source: Path, wanted: Tree, reserve: Callable[[Tree], None]) -> None:
        """`reserve` is told what is about to be written."""
        if self.top.is_symlink() or self.top.is_file():  # we would empty what a link leads to
            self.top.unlink()
        self.top.mkdir(parents=True, exist_ok=True)
        found = self.scan()
        good = {
            path
            for path, entry in wanted.items()
            if path in found
            and ((found[path].is_folder and entry.is_folder) or self._holds(path, found, entry))
        }
        for path in sorted(found.keys() - good):
            if not (folder := path.rpartition("/")[0]) or folder in good:
                erase(self.top / path)
        missing = {path: wanted[path] for path in sorted(wanted.keys() - good)}
        reserve(missing)
        self.left = {path: found[path] for path in good}
        for path, entry in missing.items():
            if self.stopped:
                return
            self._make(source / path, self.top / path, entry)
        self.left |= scan(self.top, under=missing) if missing else {}
        self._made_from = dict(wanted)

    def scan(self, under: Iterable[str] = ()) -> Tree:
        return scan(self.top, self._skip, under)

    def accept(self, paths: list[str]) -> None:
        """Take these files as they are now, until the next `sync`."""
        for path in paths:
            self._made_from.pop(path, None)
            self.left.pop(path, None)
        self.left |= self.scan(paths) if paths else {}

    def _holds(self, path: str, found: Mapping[str, Entry], entry: Entry) -> bool:
        return found[path] == self.left.get(path) and entry == self._made_from.get(path)

    def _make(self, source: Path, place: Path, entry: Entry) -> None:
        if not entry.is_file:
            make(place, entry)
            return
        try:
            reader = source.open("rb") if entry.size else None
        except (FileNotFoundError, PermissionError):  # a command could not read it either
            return
        mtime = entry.mtime
        with place.open("xb") as writer:
            if reader:
                with reader:
                    self._fill(reader, writer)
                    mtime = os.fstat(reader.fileno()).st_mtime_ns
        finish(place, entry.mode, mtime)

    def _fill(self, reader: BinaryIO, writer: BinaryIO) -> None:
        if not clone(reader, writer):
            while not self.stopped and (piece := reader.read(_PIECE)):
                writer.write(piece)


def make(place: Path, entry: Entry) -> None:
    """A link or a folder. A folder is always open to its owner, who has to fill it."""
    if entry.link:
        place.symlink_to(entry.link)
    else:
        place.mkdir()
        place.chmod(stat.S_IMODE(entry.mode) | 0o700)


def finish(file: Path, mode: int, mtime: int) -> None:
    """Build tools go by the mtime: give that of the bytes read, which a listing's may predate."""
    file.chmod(mode & 0o777)
    os.utime(file, ns=(mtime, mtime))


def clone(reader: BinaryIO, writer: BinaryIO) -> bool:
    """Share the blocks until either file is written, where the file system can."""
    if sys.platform == "linux":
        with suppress(OSError):
            fcntl.ioctl(writer, _FICLONE, reader.fileno())
            return True
    return False


def erase(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():  # what is left lies in folders that a command made read-only
        path.chmod(0o700)
        for name in _names(str(path)):
            erase(path / name)
        path.rmdir()


def _names(folder: str) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208 (pathlib would triple the cost of a scan)
    except OSError:
        return []


def _entry(path: str) -> Entry:
    found = os.lstat(path)
    if stat.S_ISDIR(found.st_mode):
        return Entry(found.st_mode)
    if stat.S_ISLNK(found.st_mode):
        return link_to(os.readlink(path))  # noqa: PTH115
    return Entry(found.st_mode, found.st_size, found.st_mtime_ns, found.st_ctime_ns)
