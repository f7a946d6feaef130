"""Listing a folder by stat."""

import os
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from sia_tui.core.errors import SiaError
from sia_tui.workspace.interface import USE_THE_PROJECT

MAX_FILES = 2_000_000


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

    def is_copy_of(self, other: "Entry | None") -> bool:
        return other is not None and (self.size, self.mtime) == (other.size, other.mtime)


Tree = dict[str, Entry]  # by relative path
FOLDER = Entry(stat.S_IFDIR | 0o755)


def link_to(target: Path | str) -> Entry:
    return Entry(stat.S_IFLNK, link=str(target))


def entry_of(top: Path, path: str, found: os.stat_result) -> Entry:
    if stat.S_ISDIR(mode := found.st_mode):
        return Entry(mode)
    if stat.S_ISLNK(mode):
        return link_to(os.readlink(f"{top}/{path}"))  # noqa: PTH115
    return Entry(mode, found.st_size, found.st_mtime_ns, found.st_ctime_ns, "")


def scan(top: Path, skip: Callable[[str], bool] | None = None) -> Tree:
    """Everything in a folder. It follows no link. Paths are strings, as pathlib is 3x slower."""
    tree: Tree = {}
    waiting = [""]
    while waiting:
        prefix = waiting.pop()
        with suppress(OSError), _listing(f"{top}/{prefix}") as items:
            for item in items:
                path = prefix + item.name
                if skip and skip(path):
                    continue
                try:
                    found = item.stat(follow_symlinks=False)
                    tree[path] = entry_of(top, path, found)
                except OSError:  # it has just gone
                    continue
                if stat.S_ISDIR(found.st_mode):
                    waiting.append(f"{path}/")
        if len(tree) > MAX_FILES:
            raise SiaError(
                f"{top} holds more than {MAX_FILES:,} files, which is too many to copy.",
                f"Move the data out of it, and leave a symbolic link. Or: {USE_THE_PROJECT}",
            )
    return tree


@contextmanager
def _listing(folder: str) -> Iterator[Iterator[os.DirEntry[str]]]:
    """Through a descriptor, so that each stat does not walk the whole path again."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        with os.scandir(descriptor) as items:
            yield items
    finally:
        os.close(descriptor)


def look_at(top: Path, paths: Iterable[str]) -> Tree:
    """The entries of those paths that exist."""
    tree = {}
    for path in paths:
        with suppress(OSError):
            tree[path] = entry_of(top, path, (top / path).lstat())
    return tree


def changed(old: Tree, new: Tree) -> list[str]:
    if old == new:
        return []
    differing = [path for path, entry in new.items() if old.get(path) != entry]
    return sorted([*differing, *(old.keys() - new.keys())])


def folders_above(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def covered(paths: Iterable[str]) -> Callable[[str], bool]:
    """A test for being one of these paths, or inside one."""
    prefixes = tuple(f"{path}/" for path in paths)
    return lambda path: f"{path}/".startswith(prefixes)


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


def is_plain(root: Path, path: str) -> bool:
    """Whether it is a file or absent, with no link on the way that could lead a write astray."""
    file = (root / path).resolve()
    return str(file) == os.path.normpath(root / path) and (file.is_file() or not file.exists())


def erase(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        with suppress(FileNotFoundError, NotADirectoryError):
            path.unlink()
        return
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():  # what is left lies in folders that a command made read-only
        path.chmod(0o700)
        for child in list(path.iterdir()):
            erase(child)
        path.rmdir()
