"""The project without its targets, as it was at one moment."""

import os
import re
import stat
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from sia_tui.config.env_files import is_env_file, redact
from sia_tui.config.holdout import hidden_from_candidates
from sia_tui.config.schema import Config
from sia_tui.config.scope import Scope, fixed_part
from sia_tui.core.secrets import Secrets
from sia_tui.sandbox.hints import REFUSED
from sia_tui.sandbox.policy import (
    CREDENTIALS,
    cache_folder,
    environments_of,
    paths_named,
    real,
    within,
)
from sia_tui.store.files import File, Stamp, stamp
from sia_tui.store.project import Project
from sia_tui.workspace import gradle
from sia_tui.workspace.copies_dir import copies_home
from sia_tui.workspace.replica import Layer, Progress, Replica
from sia_tui.workspace.repository import files_on_branch, is_tracked, private_repository
from sia_tui.workspace.sharing import choose_shared, environments
from sia_tui.workspace.tree import FOLDER, Entry, Tree, changed, covered, link_to, portable, scan

CACHE, PYTHON = ".sia/cache", ".sia/python"  # in a copy: its own ~/.cache, and sitecustomize.py
_SITECUSTOMIZE = Path(__file__).with_name("sitecustomize.py")
_NEVER_COPIED = ("/__pycache__", "/.pytest_cache", "/.mypy_cache", "/.ruff_cache")
_INSTALLS = re.compile(r"\b(uv sync|pip install|poetry install)\b")
_DATABASES = (".db", ".sqlite", ".sqlite3")  # SQLite does not name the file that it cannot write
_NOT_AN_INPUT = re.compile(
    r"^sia\.ya?ml$|(\.sw[a-p]|~|\.DS_Store|\.sia-new)$|(^|/)(\.#|\.(git|idea|vscode|hypothesis)/)"
)


@dataclass(frozen=True)
class CopyRules:
    """What of a project goes into its copies. Paths are from its root."""

    scope: Scope
    versioned: frozenset[str] = frozenset()  # targets and gate scripts' files: loaded separately
    protected: tuple[str, ...] = ()
    private: tuple[str, ...] = ()  # never shared, as commands write there
    hidden: tuple[str, ...] = ()
    holdout: tuple[str, ...] = ()  # some may be outside the project
    passed: tuple[str, ...] = ()  # secret variables that stay in .env files
    branch: str = ""  # take tracked files from this branch, as another is checked out
    packages: tuple[tuple[str, Stamp | None], ...] = ()  # site-packages outside the project
    with_git: bool = True
    withholds: Callable[[str], bool] | None = None  # hides more, from an agent

    @classmethod
    def of(cls, config: Config, versioned: Iterable[str], branch: str = "") -> "CopyRules":
        def relative(paths: Iterable[Path | str]) -> tuple[str, ...]:
            named = (config.root / os.path.expanduser(path) for path in paths)  # noqa: PTH111
            return tuple(os.path.relpath(os.path.realpath(path), config.root) for path in named)

        scope = Scope.of(config)
        installed = [".venv"] if any(map(_INSTALLS.search, config.commands)) else []
        writable = relative(config.sandbox.writable)
        return cls(
            scope,
            frozenset(versioned),
            protected=tuple(scope.protected_paths()),
            private=(
                *relative([*config.sandbox.writable, *installed]),
                *map(fixed_part, scope.outputs),
            ),
            hidden=relative([*config.sandbox.hidden, *(Path.home() / n for n in CREDENTIALS)]),
            holdout=relative(hidden_from_candidates(config)),
            passed=config.sandbox.env,
            branch=branch,
            packages=() if installed else _outside_packages(config, writable),
        )


class SavedRun(NamedTuple):
    """The warm-up or a build. Tools compare times, so the targets are kept as it saw them."""

    targets: Layer
    written: Layer


class Snapshot:
    """Its methods block. Small files are copied to `folder`; large ones are shared in place."""

    rules: CopyRules

    def __init__(
        self, root: Path, folder: Path | None, backend: str, secrets: Secrets, progress: Progress
    ) -> None:
        """With no `folder`, nothing is copied, as `root` changes only just before `take`."""
        self.root, self.backend, self.progress = root, backend, progress
        self.project = Project.at(root)
        self.name = ""
        self.listing: Tree = {}  # the project itself, with all that is shared
        self.layer = self.holdout_layer = Layer()
        self.shared: dict[str, Path] = {}  # by the path in a copy
        self.environments: list[str] = []
        self.withheld: list[Path] = []  # to hide from commands wherever a copy could show them
        self.warm_up: SavedRun | None = None  # if one serves every copy
        self._replica = Replica(folder, progress) if folder else None
        self._secrets = secrets
        self._unshared: list[str] = []  # large paths that the evaluation writes

    @property
    def relocated(self) -> bool:
        """Whether commands see a copy at the project's own path."""
        return self.backend == "bubblewrap"

    def take(self, rules: CopyRules) -> None:
        """Take in the project as it is now, unless nothing that matters has changed."""
        listing, hidden = self._list(rules)
        # A file that a keep adds to the targets was not in the snapshot, so it changes nothing.
        same_rules = self.name and replace(self.rules, versioned=rules.versioned) == rules
        self.rules = rules
        if not same_rules or self._differences(listing):
            self._fill(listing, hidden)
            files = sorted(item for item in listing.items() if _is_input(*item))
            inputs = repr([rules.branch, rules.packages, files])
            self.name = sha256(inputs.encode()).hexdigest()[:16]

    def changes(self, rules: CopyRules) -> list[str]:
        """The files that a measurement might notice have changed."""
        inside = [p for p in self._differences(self._list(rules)[0]) if p not in rules.versioned]
        return [*inside, *(folder for folder, _ in {*rules.packages} ^ {*self.rules.packages})]

    def leads_outside(self) -> bool:
        """Whether it is only a part of a repository, or has a link to somewhere else."""
        is_installed = covered(self.environments)
        links = (p for p, entry in self.listing.items() if entry.link and not is_installed(p))
        places = (Path(os.path.realpath(self.root / path)) for path in links)
        return bool(self.project.prefix) or any(not p.is_relative_to(self.root) for p in places)

    def unshare(self, log: str) -> list[str]:
        """Copy the shared paths that a command was refused to write. No copy may be in use."""
        refused = "\n".join(filter(REFUSED.search, log.splitlines()))
        written = self.changes(self.rules) if self.backend == "none" and self.shared else []
        wanted = [
            path
            for path in self.shared.keys() & self.listing.keys()
            if re.search(rf"(?<![\w.-]){re.escape(Path(path).name)}(?![\w.-])", refused)
            or ("readonly database" in log and path.endswith(_DATABASES))
            or any(map(covered([path]), written))
        ]
        if wanted:
            self._unshared += wanted
            self._fill(*self._list(self.rules))  # it keeps its name
        return sorted(wanted)

    def _fill(self, listing: Tree, hidden: list[str]) -> None:
        """Choose what to share, and copy the rest."""
        rules, self.listing, self.environments = self.rules, listing, environments(listing)
        is_installed = covered(self.environments)
        env_files = [path for path in listing if is_env_file(path) and not is_installed(path)]
        private = (*rules.private, *self._unshared)
        own = (*rules.versioned, *env_files, os.path.relpath(copies_home(), self.root))
        shared = choose_shared(listing, private, own, self.backend)
        self.shared = {path: self.root / path for path in shared}
        is_shared, in_reach = covered(shared), covered([*shared, *self.environments])
        self.withheld = [self.project.state, *(self.root / p for p in hidden if in_reach(p))]
        copied = portable(self.root, {p: e for p, e in listing.items() if not is_shared(p)})
        layers = [Layer(self.root, copied), *self._replacements(env_files), self._additions()]
        if rules.with_git:
            layers += self._repositories(copied)
        self._store([*layers, self._stand_ins()])
        self.warm_up = None

    def _list(self, rules: CopyRules) -> tuple[Tree, list[str]]:
        """What belongs in a copy, and the paths that must be kept from commands."""
        ours = {".git", ".sia", os.path.relpath(copies_home(), self.root), *rules.versioned}
        left_out = []

        def skip(path: str) -> bool:
            if path in ours or f"/{path}".endswith(_NEVER_COPIED):
                return True
            if path in rules.hidden or (rules.withholds and rules.withholds(path)):
                left_out.append(path)
                return True
            return False

        listing = scan(self.root, skip)
        if rules.scope.outputs:
            is_output = rules.scope.is_output
            listing = {p: e for p, e in listing.items() if e.is_folder or not is_output(p)}
        return listing, left_out

    def _differences(self, listing: Tree) -> list[str]:
        def matters(path: str) -> bool:
            old, new = self.listing.get(path), listing.get(path)
            grew = new and new.size >= (old.size if old else 0)
            is_input = _is_input(path, new or old or FOLDER)
            return is_input and not (grew and _is_log(self.root / path))

        return list(filter(matters, changed(self.listing, listing)))

    def _replacements(self, env_files: list[str]) -> list[Layer]:
        """The session's branch, if another is checked out, and .env files without secrets."""
        rules, layers = self.rules, []
        if rules.branch:
            files, removed = files_on_branch(self.project, rules.branch)
            skip = covered([*rules.versioned, *rules.hidden, *self.shared])
            files = {p: f for p, f in files.items() if not (skip(p) or is_env_file(p))}
            layers.append(
                replace(Layer.of_files(files, time.time_ns()), removed=frozenset(removed))
            )
        for path in env_files:
            if (data := redact(self.root / path, self._secrets, rules.passed)) is not None:
                layers.append(Layer.of_files({path: File(data)}, self.listing[path].mtime))
        return layers

    def _additions(self) -> Layer:
        """sitecustomize.py, and folders for caches, with links to what the user's hold."""
        files = {".sia/.gitignore": File(b"*\n")}
        if not self.relocated:
            files[f"{PYTHON}/sitecustomize.py"] = File(_SITECUSTOMIZE.read_bytes())
        links = {CACHE: FOLDER, **gradle.links()}
        with suppress(OSError):
            links |= {f"{CACHE}/{path.name}": link_to(path) for path in cache_folder().iterdir()}
        layer = Layer.of_files(files, time.time_ns())
        return replace(layer, tree=layer.tree | links)

    def _repositories(self, copied: Tree) -> list[Layer]:
        """A private .git for the project, unless it is a subfolder, and for each submodule."""
        inner = [path for path in copied if path.endswith("/.git") and copied[path].is_file]
        layers = []
        for place in (".git", *inner):
            folder = place.removesuffix(".git")
            project = Project.at(self.root / folder) if folder else self.project
            layer, shared = (Layer(), {}) if project.prefix else private_repository(project, place)
            held = (p.removeprefix(folder) for p in self.rules.holdout if p.startswith(folder))
            if project.common_dir and is_tracked(project, held):  # `git show` would print it
                self.withheld.append(project.common_dir / "objects")
            else:
                self.shared |= shared
            layers.append(layer)
        return layers

    def _stand_ins(self) -> Layer:
        """For each shared path, a mount point or a link."""

        def stand_in(source: Path) -> Entry:
            if not self.relocated:
                return link_to(source)
            return FOLDER if source.is_dir() else Entry(stat.S_IFREG | 0o444)

        return Layer(tree={path: stand_in(source) for path, source in self.shared.items()})

    def _store(self, layers: list[Layer]) -> None:
        """Merge the layers, and set the hold-out's data apart."""
        if self._replica:
            self._replica.sync(*layers)
            whole = Layer(self._replica.top, dict(self._replica.found))
        else:
            whole = Layer.flattened(self.root, layers)
        is_held = covered(self.rules.holdout)
        held = {path: whole.tree[path] for path in filter(is_held, whole.tree)}
        rest = {path: entry for path, entry in whole.tree.items() if path not in held}
        self.layer, self.holdout_layer = replace(whole, tree=rest), replace(whole, tree=held)


def _outside_packages(
    config: Config, writable: Iterable[str]
) -> tuple[tuple[str, Stamp | None], ...]:
    """Of the environments on PATH or in a command. Any install changes such a folder's stamp.

    Not those that commands may write, as a build may install the candidate there each time.
    """
    named = (path for command in config.commands for path in paths_named(command, config.root))
    found = environments_of([*map(Path, os.get_exec_path()), *named])
    outside = (folder for folder in found if not folder.is_relative_to(config.root))
    folders = (path for folder in outside for path in folder.glob("lib/*/site-packages"))
    own = real(config.root / path for path in writable)
    return tuple((str(f), stamp(f)) for f in sorted(folders) if not within(f.resolve(), own))


def _is_input(path: str, entry: Entry) -> bool:
    return not entry.is_folder and not _NOT_AN_INPUT.search(path)


def _is_log(file: Path) -> bool:
    """By its name, or because sia's own output is redirected to it."""
    with suppress(OSError):
        if any(os.path.samestat(file.stat(), os.fstat(stream)) for stream in (1, 2)):
            return True
    return file.suffix in (".log", ".out") and not os.access(file, os.X_OK)
