"""A private copy of the project, which is set back before each measurement."""

import re
import time
from pathlib import Path, PurePosixPath

from sia_tui.sandbox import SandboxView
from sia_tui.store.files import Version, forget_prefixed_bytecode
from sia_tui.workspace import redirects
from sia_tui.workspace.copies_dir import copies_home
from sia_tui.workspace.interface import WARM_UP, RunRequest
from sia_tui.workspace.replica import Layer, Replica
from sia_tui.workspace.snapshot import PYTHON, SavedRun, Snapshot
from sia_tui.workspace.tree import FOLDER, Tree, changed, covered, erase

_RECENT_BUILDS = 3
_BYTECODE = re.compile(r"((?:.*/)?)__pycache__/([^/.]+)\.[^/]*")


class Copy:
    """Its methods block. It holds these layers, each on top of the one before:

    the snapshot, what the warm-up wrote, the gate scripts' files, the targets, and their build.
    """

    def __init__(self, snapshot: Snapshot, folder: Path, original: Path | None = None) -> None:
        """`original` is the path that commands know the project by, if not the snapshot's root."""
        self.snapshot, self.original = snapshot, original or snapshot.root
        self._folder = folder
        self.root = folder / "tree" / self.original.relative_to("/")
        self._replica = Replica(self.root, snapshot.progress)
        self._based_on: Layer | None = None
        self._warm_up: SavedRun | None = None
        self._builds: dict[str, SavedRun] = {}  # by version; the latest last
        self._targets = self._cmake_files = self._scripts = Layer()
        self._written: set[str] = set()  # by commands since the last `load`
        self._running = False  # a command may have written since the last look

    def has_saved(self, name: str) -> bool:
        self._follow_snapshot()
        if name == WARM_UP:
            return bool(self._warm_up or self.snapshot.warm_up)
        return name in self._builds

    def load(self, version: Version, scripts: Layer, *, to_build: bool = False) -> None:
        """Undo whatever commands wrote, and put in a version."""
        self._follow_snapshot()
        if self._running:
            self.look()
        snapshot = self.snapshot
        warm_up = self._warm_up or snapshot.warm_up or SavedRun(Layer(), Layer())
        if build := self._builds.pop(version.name, None):
            self._builds[version.name] = build  # now the latest
        else:
            # Every version looks newly edited, so that none runs from a cache that others lack.
            build = SavedRun(Layer.of_files(version.files, time.time_ns()), Layer())
            if to_build:  # which is not timed, so it may skip the targets that are unchanged
                for path, entry in warm_up.targets.tree.items():
                    if build.targets.data.get(path) == warm_up.targets.data[path]:
                        build.targets.tree[path] = entry
        self._replica.sync(snapshot.layer, self._cmake_files, warm_up.written, scripts, *build)
        for path in (*version.files, *scripts.tree):
            if path.endswith(".py"):
                forget_prefixed_bytecode(self.root / path)
        if snapshot.project.prefix and snapshot.backend == "none":  # a sandbox guards the real one
            redirects.reset_repository_above(snapshot.project, self.root)
        self._targets, self._scripts, self._written = build.targets, scripts, set()

    def prepare(self, request: RunRequest, scripts: Layer) -> bool:
        """Get ready for a command.

        Returns False if it is a gate script, and one of the scripts' files has changed both here
        and in the project since the load.
        """
        if request.fresh:
            self.load(request.version, scripts, to_build=request.save_as == request.version.name)
        elif request.exports:  # another worker's script may have run since the load
            stale = changed(self._scripts.tree, scripts.tree)
            if not self._written.isdisjoint(stale):
                return False
            self._replica.update(stale, scripts)
            self._scripts = scripts
        if request.holdout:
            self._replica.add(self.snapshot.holdout_layer)
        self._running = True
        return True

    def look(self) -> list[str]:
        """What the last command wrote or deleted."""
        written, self._running = self._replica.look(), False
        self._written.update(written)
        return written

    def written(self) -> list[str]:
        """The files that anything has written or deleted since the last load."""
        self.look()
        folders = {p for p, entry in self._replica.found.items() if entry.is_folder}
        return [path for path in self._replica.written() if path not in folders]

    def save(self, request: RunRequest) -> bool:
        """Keep what commands wrote, as `request.save_as` asks. False if there is nothing."""
        name = request.save_as
        paths = filter(self._is_cache, self._written) if name == WARM_UP else self._written
        layer = self._replica.save(paths, self._folder / name)
        saved, wrote = SavedRun(self._targets, layer), bool(layer.tree or layer.removed)
        if name != WARM_UP:
            self._builds[name] = saved
            for old in list(self._builds)[:-_RECENT_BUILDS]:
                if old not in request.builds_needed:
                    erase(self._builds.pop(old).written.folder)
        elif self.snapshot.relocated or not wrote:  # it names no path of this copy, so serves all
            self.snapshot.warm_up = saved
        else:
            self._warm_up = saved
        return wrote

    def tampered(self, written: list[str]) -> list[str]:
        """The protected files among these."""
        rules = self.snapshot.rules
        paths = filter(covered(rules.protected), written)
        litter = ("/__pycache__/", "/.pytest_cache/", "/.hypothesis/")
        return [
            path
            for path in paths
            if not any(name in f"/{path}/" for name in litter) and path not in self._targets.tree
        ]

    def entries(self, paths: list[str]) -> Tree:
        """Of those paths that were there at the last look. None of them is behind a link."""
        return {path: self._replica.found[path] for path in paths if path in self._replica.found}

    def outputs(self) -> list[str]:
        files = (path for path, entry in self._replica.found.items() if entry.is_file)
        named = filter(self.snapshot.rules.scope.is_output, files)
        return sorted(path for path in named if path not in self._targets.tree)

    def view(self, *, holdout: bool = False) -> SandboxView:
        snapshot, rules = self.snapshot, self.snapshot.rules
        held = () if holdout else rules.holdout
        shared = {p: source for p, source in snapshot.shared.items() if not covered(held)(p)}
        hidden = [copies_home(), *snapshot.withheld, *(snapshot.root / path for path in held)]
        protected = (path for path in rules.protected if not covered(snapshot.shared)(path))
        return SandboxView(
            self.root,
            read_only=tuple(self.root / path for path in protected),
            hidden=tuple(hidden),
            # An environment's scripts name its interpreter by the full path.
            readable=tuple(
                snapshot.root / path
                for path in snapshot.environments
                if not snapshot.relocated and path not in shared
            ),
            env=redirects.variables(snapshot, self.original, self.root),
            original=self.original,
            shared={self.root / path: source for path, source in shared.items()},
        )

    def _is_cache(self, path: str) -> bool:
        """Whether later measurements may start with this file of the warm-up's."""
        if bytecode := _BYTECODE.fullmatch(path):
            # Python trusts it if the source has the same size and was written in the same second.
            source = f"{bytecode[1]}{bytecode[2]}.py"
            found = self._replica.found.get(source, FOLDER)
            is_fixed = found.is_file and found.is_copy_of(self.snapshot.layer.tree.get(source))
            return is_fixed or "/site-packages/" in path
        return not (
            path in self._targets.tree
            or path.endswith(".pyc")  # under a pycache_prefix, where its source is not known
            or PurePosixPath(path).name == "__pycache__"
            or path.startswith((".git/", f"{PYTHON}/"))
            or self.snapshot.rules.scope.is_output(path)
            or self.snapshot.rules.scope.is_protected(path)
        )

    def _follow_snapshot(self) -> None:
        """Forget what was made from an earlier snapshot."""
        snapshot = self.snapshot
        if self._based_on is snapshot.layer:
            return
        for saved in filter(None, (self._warm_up, *self._builds.values())):
            erase(saved.written.folder)
        self._based_on, self._warm_up, self._builds = snapshot.layer, None, {}
        if not snapshot.relocated:
            redirects.link_neighbours(snapshot.project, self.original, self.root)
            self._cmake_files = redirects.cmake_files(snapshot.layer, self.original, self.root)
