"""A folder that is set back to given contents by comparing, whatever has written to it."""

import fcntl
import os
import shutil
import stat
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from sia_tui.core.errors import SiaError
from sia_tui.store.files import Files
from sia_tui.workspace.interface import USE_THE_PROJECT
from sia_tui.workspace.tree import (
    FOLDER,
    Entry,
    Tree,
    changed,
    entry_of,
    erase,
    folders_above,
    scan,
)

_FICLONE = 0x40049409
_BLOCK = 4096
_PIECE = 1 << 20
_SPARE = 256 << 20  # left free by a large copy, for the journal and for what commands write


@dataclass(frozen=True)
class Layer:
    """Files to put on top of those of earlier layers."""

    folder: Path = Path()  # where their bytes are, unless they are in `data`
    tree: Tree = field(default_factory=dict)
    data: Mapping[str, bytes] = field(default_factory=dict)
    removed: frozenset[str] = frozenset()  # from the earlier layers

    @classmethod
    def of_files(cls, files: Files, mtime: int) -> "Layer":
        def entry(data: bytes, executable: bool) -> Entry:
            mode = stat.S_IFREG | (0o755 if executable else 0o644)
            return Entry(mode, len(data), mtime, hash(data))

        tree = {path: entry(file.data, file.executable) for path, file in files.items()}
        return cls(Path(), tree, {path: file.data for path, file in files.items()})

    @classmethod
    def flattened(cls, folder: Path, layers: Sequence["Layer"]) -> "Layer":
        """Merge layers whose bytes are all in this folder or in their `data`."""
        data = {path: content for layer in layers for path, content in layer.data.items()}
        return cls(folder, _merged(layers), data)

    def read(self, path: str) -> bytes:
        return self.data[path] if path in self.data else (self.folder / path).read_bytes()


@dataclass
class Progress:
    """Shared with the thread that copies."""

    done: int = 0  # bytes
    total: int = 0
    stopped: bool = False  # set to cut the work short


class Replica:
    """Its methods block. Nothing is synced to the disk, as a copy can always be made again."""

    def __init__(self, top: Path, progress: Progress | None = None) -> None:
        self.top = top
        self.found: Tree = {}  # what the folder held at the last look
        self._left: Tree = {}  # what it held after the last sync
        self._made: Tree = {}  # the layers' entries at the last sync
        self._progress = progress or Progress()

    def look(self) -> list[str]:
        """Scan the folder, and list what has changed since the last look."""
        before, self.found = self.found, self._scan()
        return changed(before, self.found)

    def sync(self, *layers: Layer) -> None:
        """Make the folder hold these layers. If anything else has written it, `look` first."""
        self._make_top()
        wanted = _merged(layers)
        wrong = {*changed(self._made, wanted), *self.written()}
        self._remove(wrong, wanted)
        missing = {path: wanted[path] for path in sorted(wrong & wanted.keys())}
        self._progress.done, self._progress.total = 0, size_of(missing.values())
        require_room(self.top, self._progress.total)
        try:
            for path, entry in missing.items():
                if self._progress.stopped:
                    return
                layer = next((one for one in reversed(layers) if path in one.tree), layers[0])
                self._make(path, entry, layer)
                self._made[path] = entry
        finally:
            self._left = dict(self.found)

    def add(self, layer: Layer) -> None:
        """Put in what the folder lacks of a layer, and leave the rest as it is."""
        for path, entry in sorted(layer.tree.items()):
            parent = self.found.get(path.rpartition("/")[0]) if "/" in path else FOLDER
            if path not in self.found and parent and parent.is_folder:
                self._make(path, entry, layer)

    def update(self, paths: list[str], layer: Layer) -> None:
        """Set only these paths to what a layer has, and leave the rest as it is."""
        self._remove(set(paths), {})
        new = Layer(tree={path: layer.tree[path] for path in paths if path in layer.tree})
        self.add(Layer.flattened(layer.folder, [Layer(), new]))

    def written(self) -> list[str]:
        """What has changed since the last sync."""
        return changed(self._left, self.found)

    def save(self, paths: Iterable[str], folder: Path) -> Layer:
        """Copy these paths elsewhere, as a layer that brings them back."""
        found = {path: self.found.get(path) for path in paths}
        tree = {p: e for p, e in found.items() if e and (e.is_file or e.is_folder or e.link)}
        erase(folder)
        (saved := Replica(folder, self._progress)).sync(Layer(), Layer(self.top, tree))
        tree = {path: tree[path] for path in tree.keys() & saved.found.keys()}  # it was readable
        self._made |= tree
        self._left |= tree
        return Layer(folder, tree, removed=frozenset(found.keys() - tree.keys()))

    def _make_top(self) -> None:
        if self.top.is_symlink() or self.top.is_file():  # we would empty what a link leads to
            self.top.unlink()
        self.top.mkdir(parents=True, exist_ok=True)

    def _scan(self) -> Tree:
        """A folder that a command has locked is opened, so that it can be listed and set back."""
        self._make_top()
        found, locked = {}, {"": Entry(self.top.stat().st_mode)}
        while locked:
            for path, entry in locked.items():
                make(self.top / path, entry)
            found = scan(self.top)
            locked = {p: e for p, e in found.items() if e.mode & 0o700 != 0o700 and e.is_folder}
        return found

    def _remove(self, wrong: set[str], wanted: Tree) -> None:
        """All removals come before any link is made, so that none can go through a link."""
        for path in sorted(wrong):
            self._made.pop(path, None)
            found = self.found.pop(path, None)
            if found and not (found.is_folder and wanted.get(path, Entry(0)).is_folder):
                erase(self.top / path)

    def _make(self, path: str, entry: Entry, layer: Layer) -> None:
        place = f"{self.top}/{path}"
        if not entry.is_file:
            make(Path(place), entry)
            self.found[path] = entry_of(self.top, path, os.lstat(place))
        else:
            # A file that has gone, or that a command could not read either, is left out.
            with suppress(FileNotFoundError, PermissionError):
                self.found[path] = self._write(path, entry, layer)
        self._progress.done += _BLOCK

    def _write(self, path: str, entry: Entry, layer: Layer) -> Entry:
        place, mtime = f"{self.top}/{path}", entry.mtime
        if path in layer.data or not entry.size:
            with open(place, "xb") as writer:  # noqa: PTH123
                writer.write(layer.data.get(path, b""))
        else:
            with open(f"{layer.folder}/{path}", "rb", 0) as reader, open(place, "xb") as writer:  # noqa: PTH123
                self._fill(reader, writer, entry.size)
                mtime = os.fstat(reader.fileno()).st_mtime_ns  # of the bytes that were read
        stamp_file(place, entry.mode, mtime)
        return entry_of(self.top, path, os.lstat(place))

    def _fill(self, reader: BinaryIO, writer: BinaryIO, size: int) -> None:
        if size > _PIECE and sys.platform == "linux":
            with suppress(OSError):  # share the blocks, where the file system can
                fcntl.ioctl(writer, _FICLONE, reader.fileno())
                self._progress.done += size
                return
        while not self._progress.stopped and (piece := reader.read(min(size, _PIECE))):
            self._progress.done += writer.write(piece)


def _merged(layers: Sequence[Layer]) -> Tree:
    """What the layers add up to. Only the first has to list the folders above its files."""
    wanted = dict(layers[0].tree)
    for layer in layers[1:]:
        gone = [*layer.removed, *(p for p, entry in layer.tree.items() if not entry.is_folder)]
        # What lay in a folder that is now a link would be written through that link.
        if folders := {path for path in gone if path in wanted and wanted[path].is_folder}:
            wanted = {p: e for p, e in wanted.items() if folders.isdisjoint(folders_above(p))}
        for path in layer.removed:
            wanted.pop(path, None)
        for folder in {folder for path in layer.tree for folder in folders_above(path)}:
            if not wanted.get(folder, Entry(0)).is_folder:
                wanted[folder] = FOLDER
        wanted |= layer.tree
    return wanted


def make(place: Path, entry: Entry) -> None:
    """A link or a folder. A folder is always open to its owner, who has to fill it."""
    if entry.link:
        place.symlink_to(entry.link)
    else:
        place.mkdir(exist_ok=True)
        place.chmod(stat.S_IMODE(entry.mode) | 0o700)


def stamp_file(file: Path | str, mode: int, mtime: int) -> None:
    """Build tools go by the mtime, so a copy keeps it."""
    os.chmod(file, mode & 0o777)  # noqa: PTH101
    os.utime(file, ns=(mtime, mtime))


def size_of(entries: Iterable[Entry]) -> int:
    return sum(entry.size + _BLOCK for entry in entries)


def require_room(folder: Path, size: int) -> None:
    if size > _SPARE // 8 and size + _SPARE > (free := shutil.disk_usage(folder).free):
        raise SiaError(
            f"There is no room to copy the project: that needs {amount(size + _SPARE)}, and"
            f" {folder} has {amount(free)} free.",
            f"XDG_STATE_HOME puts copies on another disk. {USE_THE_PROJECT}",
        )


def amount(size: int) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.1f} MB"
