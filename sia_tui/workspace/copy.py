"""A private copy of a project, with its ignored files, environments and build caches."""

import os
import stat
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from sia_tui.config.scope import CACHE_FOLDERS
from sia_tui.core.errors import SiaError
from sia_tui.sandbox import SandboxView
from sia_tui.sandbox.policy import moved, within
from sia_tui.store.files import Files, WorkingFiles, differing
from sia_tui.store.project import Project, git
from sia_tui.workspace.tree import (
    FOLDER,
    Entry,
    Replica,
    Tree,
    clone,
    erase,
    link_to,
    portable,
    require_room,
    scan,
    size_of,
)
from sia_tui.workspace.yard import yards

SHARED_BYTES = 64 << 20  # anything smaller is simply copied
_MOST_SHARED = 32  # each is a mount
_ENVIRONMENT_MARKS = ("/pyvenv.cfg", "/conda-meta")
# Of a git folder: the objects are shared, and reading needs none of the rest.
_NOT_OF_GIT = {"objects", "sia", "refs/sia", "hooks", "logs", "worktrees", "lfs"}


class Copy:
    """Its methods block, and are for one thread at a time, but for `stop`."""

    def __init__(
        self,
        original: Path,
        folder: Path,
        *,
        backend: str = "none",
        protected: Iterable[Path] = (),
        writable: Iterable[Path] = (),
        leave_out: Callable[[str], bool] = lambda path: False,
    ) -> None:
        """Large environments and `protected` paths are shared, unless they are `writable`.

        That needs the name of a sandbox `backend` that keeps commands from writing them.
        """
        self.original, self._folder = original.resolve(), folder.resolve()
        self._project = Project.at(self.original)
        self._git = Replica(self._folder / "project" / ".git")
        # git finds a file by its place in the repository.
        self.root = self._git.top.parent / self._project.prefix
        self._files = Replica(self.root, lambda path: path == ".git")
        self._disk = WorkingFiles(self.root)
        self._backend, self._protected, self._writable = backend, set(protected), set(writable)
        self._leave_out = leave_out
        self._left_out: list[str] = []
        self._environments: list[str] = []
        self._shared: list[str] = []
        self._shown: set[str] = set()

    def require_room(self, copies: int) -> None:
        """Raises SiaError unless that many copies like this one would fit."""
        self._reserve(self._wanted(), copies)

    def refresh(self) -> None:
        """Make it what the original is now. Whatever commands wrote in it goes."""
        try:
            self._files.sync(self.original, self._wanted(), self._reserve)
            self._copy_repository()
        except OSError as error:
            raise SiaError(
                f"The project could not be copied to {self.root}: {error.strerror or error}.",
                "Check the free space. XDG_STATE_HOME puts copies on another disk.",
            ) from error

    def show(self, files: Files, targets: Iterable[str] = ()) -> None:
        """Put in a version. A file that it lacks goes, if it was shown or is among `targets`."""
        self._shown |= {*files, *targets}
        for path in self._shown:
            self._clear_the_way(path)
        found = self._disk.read(self._shown)
        self._disk.replace(found, files)
        self._files.accept(differing(found, files) + self.changed(files))

    def workspace(self, like: SandboxView) -> SandboxView:
        """The same view, moved to the copy."""

        def here(paths: Iterable[Path]) -> tuple[Path, ...]:
            return tuple(moved(path, like.root, self.root) for path in paths)

        shared = {self.root / path: self.original / path for path in self._shared}
        if (common := self._project.common_dir) and not self._leave_out(".git"):
            shared[self._git.top / "objects"] = common / "objects"
        # An environment's scripts name its interpreter by the full path.
        environments = (self.original / path for path in self._environments)
        in_reach = tuple(f"{path}/" for path in (*self._shared, *self._environments))
        withheld = (self.original / path for path in self._left_out if path.startswith(in_reach))
        hidden = [path for path in like.hidden if path != like.root]
        seen = like.root if self._backend == "bubblewrap" else self.root
        return replace(
            like,
            root=self.root,
            original=like.root,
            shared=shared,
            read_only=here(like.read_only),
            hidden=(*hidden, *here(hidden), *withheld),
            readable=(*here(like.readable), *environments),
            env={**_private_caches(like.root, seen), **like.env},
        )

    def changed(self, under: Iterable[str] | None = None) -> list[str]:
        """The files that are not as `refresh` and `show` left them.

        With `under`, only those paths are looked at, and no cache folder in them.
        """
        left = self._files.left
        if under is None:
            found = self._files.scan()
        else:
            tops = {path for path in under if path != ".git" and not _behind_a_link(path, left)}
            found = scan(self.root, lambda p: p not in tops and _is_cache(p), tops) if tops else {}
            known = {path: left[path] for path in tops if path in left}
            if folders := tuple(f"{path}/" for path in known if known[path].is_folder):
                known |= {p: left[p] for p in left if p.startswith(folders) and not _is_cache(p)}
            left = known
        return sorted({path for path, entry in found.items() ^ left.items() if not entry.is_folder})

    def stop(self) -> None:
        """Cut short a `refresh` in another thread. Only `remove` is of use afterwards."""
        self._files.stopped = self._git.stopped = True

    def remove(self) -> None:
        erase(self._folder)

    def _wanted(self) -> Tree:
        ours = {os.path.relpath(path, self.original) for path in (yards(), self._folder)}
        ours |= {".git", ".sia"}
        self._left_out = []

        def skip(path: str) -> bool:
            if path not in ours and self._leave_out(path):
                self._left_out.append(path)
                return True
            return path in ours

        tree = scan(self.original, skip)
        marks = (path for path in tree if path.endswith(_ENVIRONMENT_MARKS))
        self._environments = [path.rpartition("/")[0] for path in marks]
        self._shared = [] if self._backend == "none" else self._worth_sharing(tree)
        inside = tuple(f"{path}/" for path in self._shared)
        tree = {path: entry for path, entry in tree.items() if not path.startswith(inside)}
        tree = portable(self.original, tree)
        for path in self._shared:
            mount_point = FOLDER if tree[path].is_folder else Entry(stat.S_IFREG | 0o444)
            mounted = self._backend == "bubblewrap"
            tree[path] = mount_point if mounted else link_to(self.original / path)
        return tree

    def _worth_sharing(self, tree: Tree) -> list[str]:
        named = {os.path.relpath(path, self.original) for path in self._protected}
        sizes = {
            path: 0
            for path in {*named, *self._environments} & tree.keys()
            if not any(within(open_, [self.original / path]) for open_ in self._writable)
        }
        folders = tuple(f"{path}/" for path in sizes if tree[path].is_folder)
        for path, entry in tree.items():
            if path.startswith(folders):
                sizes[min(f for f in folders if path.startswith(f))[:-1]] += size_of([entry])
            elif path in sizes:
                sizes[path] += entry.size
        large = (path for path in sizes if sizes[path] >= SHARED_BYTES)
        return sorted(large, key=sizes.__getitem__, reverse=True)[:_MOST_SHARED]

    def _reserve(self, missing: Tree, copies: int = 1) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        sample = next((path for path, entry in missing.items() if entry.size), None)
        if sample and not self._clones(self.original / sample):
            require_room(
                self._folder,
                copies * size_of(missing.values()),
                f"{copies} copies of the project" if copies > 1 else "a copy of the project",
                "Large data that `protect:` names, or that is behind a symbolic link, is shared"
                " and not copied.",
            )

    def _clones(self, file: Path) -> bool:
        with suppress(OSError), file.open("rb") as reader:  # noqa: SIM117
            with tempfile.TemporaryFile(dir=self._folder) as writer:
                return clone(reader, writer)
        return False

    def _copy_repository(self) -> None:
        """Its own refs and index, so that nothing done here reaches the user's."""
        own, common, top = self._project.git_dir, self._project.common_dir, self._git.top
        if not (own and common) or self._leave_out(".git"):
            return
        tree = scan(common, lambda path: path in _NOT_OF_GIT or path.endswith(".lock"))
        self._git.sync(common, portable(common, tree), lambda _: None)
        (top / "objects/info").mkdir(parents=True, exist_ok=True)
        (top / "objects/info/alternates").write_bytes(os.fsencode(f"{common}/objects\n"))
        # A worktree has its own of the first two, and the last may be a link to the user's.
        for file in (own / "HEAD", own / "index", common / "config"):
            with suppress(FileNotFoundError):
                erase(top / file.name)
                (top / file.name).write_bytes(file.read_bytes())
        for setting in ("core.worktree", "core.bare"):
            git(Path("/"), "config", "--file", str(top / "config"), "--unset-all", setting)

    def _clear_the_way(self, path: str) -> None:
        """A command may have left a link, to have us write where it cannot."""
        place = self.root
        for name in path.split("/"):
            place /= name
            try:
                mode = place.lstat().st_mode
            except FileNotFoundError:
                return
            if not (stat.S_ISREG(mode) if place == self.root / path else stat.S_ISDIR(mode)):
                erase(place)
                return


def _behind_a_link(path: str, tree: Tree) -> bool:
    while path := path.rpartition("/")[0]:
        if tree.get(path, FOLDER).link:
            return True
    return False


def _is_cache(path: str) -> bool:
    return not CACHE_FOLDERS.isdisjoint(path.split("/"))


def _private_caches(project: Path, seen: Path) -> dict[str, str]:
    """These go by a file's path or a module's name, so copies would run each other's code."""
    private = {"TORCH_EXTENSIONS_DIR": str(seen / "__pycache__/torch_extensions")}
    if os.environ.get("PYTHONPYCACHEPREFIX"):
        private["PYTHONPYCACHEPREFIX"] = ""
    if (built := os.environ.get("CARGO_TARGET_DIR")) and not within(project / built, [project]):
        private["CARGO_TARGET_DIR"] = str(seen / "target")
    return private
