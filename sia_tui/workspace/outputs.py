"""Files that a command wrote in a copy, on their way into the project."""

import shutil
from hashlib import file_digest
from pathlib import Path

from sia_tui.core.events import Notice
from sia_tui.store.session import SessionStore
from sia_tui.workspace.tree import erase, is_plain, look_at, scan


class Outputs:
    """The `outputs` of each version that was kept are stored, so that a rollback restores them."""

    def __init__(self, store: SessionStore) -> None:
        self._store = store
        self._top = store.project.state / "outputs" / store.session

    def folder(self, n: int) -> Path:
        return self._top / str(n)

    def exist(self) -> bool:
        return any(self._top.glob("*"))

    def forget(self, n: int) -> None:
        erase(self.folder(n))

    def write(self, n: int) -> None:
        """Put experiment n's into the project, in place of those of any other."""
        root = self._store.project.root
        stored = {folder: scan(folder) for folder in self._top.glob("*")}
        wanted = stored.get(self.folder(n), {})
        paths = {path for tree in stored.values() for path, e in tree.items() if e.is_file}
        found = look_at(root, paths)
        for path in sorted(paths):
            now = found.get(path)
            is_ours = now is not None and any(now.is_copy_of(t.get(path)) for t in stored.values())
            if path in wanted and not wanted[path].is_copy_of(now):
                bring(self._store, self.folder(n), root, path, keep_old=not is_ours)
            elif path not in wanted and is_ours:
                (root / path).unlink()


def bring(store: SessionStore, source: Path, root: Path, path: str, *, keep_old: bool) -> None:
    """Copy a file by rename, or delete it if `source` lacks it. `keep_old` saves what was there."""
    new, place = source / path, root / path
    if not (is_plain(root, path) and is_plain(source, path)):
        store.emit(Notice(f"{path} is not written, as a link or folder is in the way.", True))
        return
    if keep_old and place.exists():
        with place.open("rb") as file:
            copy = store.project.place_aside(path, file_digest(file, "sha256").hexdigest())
        shutil.copy2(place, copy)
        store.emit(Notice(f"{path} is replaced. What it held is in {copy}."))
    if new.exists():
        place.parent.mkdir(parents=True, exist_ok=True)
        (staged := place.with_name(f".{place.name[:200]}.sia-new")).unlink(missing_ok=True)
        shutil.copy2(new, staged)
        staged.replace(place)
    else:
        place.unlink(missing_ok=True)
