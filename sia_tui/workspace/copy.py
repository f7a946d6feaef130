"""A private copy of the project, which is set back before each measurement."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path, PurePosixPath

from sia_tui.sandbox import SandboxView
from sia_tui.sandbox.policy import within
from sia_tui.store.files import Version, forget_prefixed_bytecode
from sia_tui.workspace.copies_dir import copies_home
from sia_tui.workspace.interface import WARM_UP, RunRequest
from sia_tui.workspace.replica import Layer, Replica
from sia_tui.workspace.repository import private_repository
from sia_tui.workspace.snapshot import CACHE, PYTHON, Snapshot
from sia_tui.workspace.tree import FOLDER, Tree, changed, covered, erase, link_to

_RECENT_BUILDS = 3
_FROM_CMAKE = re.compile(r"CMakeCache\.txt$|Makefile$|\.(cmake|ninja)$|CMakeFiles/.*(?<!\.o)$")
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
        self._warm_up: tuple[Layer, Layer] | None = None  # the targets that it had, and its writes
        self._builds: dict[str, tuple[Layer, Layer]] = {}  # the same, by version; the latest last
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
        warm_targets, warm = self._warm_up or self.snapshot.warm_up or (Layer(), Layer())
        if version.name in self._builds:
            self._targets, built = self._builds[version.name] = self._builds.pop(version.name)
        else:
            # Every version looks newly edited, so that none runs from a cache that others lack.
            self._targets, built = Layer.of_files(version.files, time.time_ns()), Layer()
            for path, entry in warm_targets.tree.items() if to_build else ():
                if self._targets.data.get(path) == warm_targets.data[path]:  # a build is not timed
                    self._targets.tree[path] = entry
        self._replica.sync(
            self.snapshot.layer, self._cmake_files, warm, scripts, self._targets, built
        )
        for path in (*version.files, *scripts.tree):
            if path.endswith(".py"):
                forget_prefixed_bytecode(self.root / path)
        self._reset_repository_above()
        self._written, self._scripts = set(), scripts

    def prepare(self, request: RunRequest, scripts: Layer) -> bool:
        """False if a gate script cannot have both its current files and what was written here."""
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
        self.look()
        folders = {p for p, entry in self._replica.found.items() if entry.is_folder}
        return [path for path in self._replica.written() if path not in folders]

    def save(self, request: RunRequest) -> bool:
        """Keep what commands wrote, as `request.save_as` asks. False if there is nothing."""
        name = request.save_as
        paths = filter(self._is_cache, self._written) if name == WARM_UP else self._written
        layer = self._replica.save(paths, self._folder / name)
        saved = bool(layer.tree or layer.removed)
        if name != WARM_UP:
            self._builds[name] = self._targets, layer
            for old in list(self._builds)[:-_RECENT_BUILDS]:
                if old not in request.builds_needed:
                    erase(self._builds.pop(old)[1].folder)
        elif self.snapshot.relocated or not saved:  # it holds no path of this copy's own
            self.snapshot.warm_up = self._targets, layer
        else:
            self._warm_up = self._targets, layer
        return saved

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
        own = (path for path in rules.protected if not covered(snapshot.shared)(path))
        return SandboxView(
            self.root,
            read_only=tuple(self.root / path for path in own),
            hidden=tuple(hidden),
            # An environment's scripts name its interpreter by the full path.
            readable=tuple(
                snapshot.root / path
                for path in snapshot.environments
                if not snapshot.relocated and path not in shared
            ),
            env=self._variables(),
            original=self.original,
            shared={self.root / path: source for path, source in shared.items()},
        )

    def _variables(self) -> dict[str, str]:
        """Caches that go by a file's path or a module's name must be the copy's own."""
        seen = self.original if self.snapshot.relocated else self.root
        own = {
            "XDG_CACHE_HOME": str(seen / CACHE),
            "TORCH_EXTENSIONS_DIR": str(seen / ".sia/torch_extensions"),
            "PYTHONPYCACHEPREFIX": "",
        }
        built = os.environ.get("CARGO_TARGET_DIR")
        if built and not within(self.original / built, [self.original]):
            own["CARGO_TARGET_DIR"] = str(seen / "target")
        if not self.snapshot.relocated:
            paths = (str(seen / PYTHON), os.environ.get("PYTHONPATH"))
            own |= {"PYTHONPATH": ":".join(filter(None, paths)), "SIA_COPY_OF": str(self.original)}
        named = os.environ.get("UV_PROJECT_ENVIRONMENT") or ".venv"
        if self.snapshot.environments or (self.original / named / "pyvenv.cfg").exists():
            own["UV_NO_SYNC"] = "1"  # or uv would install the copy into the user's environment
        return own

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
        if self._based_on is self.snapshot.layer:
            return
        for _, layer in filter(None, (self._warm_up, *self._builds.values())):
            erase(layer.folder)
        self._based_on, self._warm_up, self._builds = self.snapshot.layer, None, {}
        if not self.snapshot.relocated:
            self._link_neighbours()
            self._cmake_files = self._moved_cmake_files()

    def _moved_cmake_files(self) -> Layer:
        """CMake writes the project's full path into a build folder, and would build it there."""
        layer, moved, data = self.snapshot.layer, {}, {}
        caches = (f"/{path}" for path in layer.tree if f"/{path}".endswith("/CMakeCache.txt"))
        folders = tuple(path.removesuffix("CMakeCache.txt") for path in caches)
        old = re.compile(re.escape(bytes(self.original)) + rb"(?![\w.-])")
        for path, entry in layer.tree.items() if folders else ():
            if entry.is_file and f"/{path}".startswith(folders) and _FROM_CMAKE.search(path):
                text = layer.read(path)
                if b"\0" not in text and old.search(text):
                    data[path] = old.sub(lambda _: bytes(self.root), text)
                    moved[path] = entry._replace(size=len(data[path]))
        return Layer(tree=moved, data=data)

    def _link_neighbours(self) -> None:
        """Make paths such as ../data work: up to the top of the repository, and one folder more."""
        depth = self.snapshot.project.prefix.count("/") + 1
        self.root.mkdir(parents=True, exist_ok=True)
        for real, own in zip(self.original.parents[:depth], self.root.parents, strict=False):
            with suppress(OSError):
                for name in {*os.listdir(real)} - {*os.listdir(own)}:  # noqa: PTH208
                    (own / name).symlink_to(real / name)

    def _reset_repository_above(self) -> None:
        """A subfolder's copy uses the real .git, unless no sandbox keeps that read-only."""
        project = self.snapshot.project
        if project.prefix and self.snapshot.backend == "none":
            git, shared = private_repository(project, ".git")
            links = Layer(tree={path: link_to(source) for path, source in shared.items()})
            erase((top := self.root.parents[project.prefix.count("/") - 1]) / ".git")
            Replica(top).sync(Layer(), git, links)
