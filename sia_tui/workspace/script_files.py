"""The files that gate scripts write.

All of them are brought from a copy into the project, and loaded into later copies. Some are the
scripts' record of their best result, their "best-so-far". Those are also saved with each keep, and
restored whenever the best version is.
"""

import asyncio
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sia_tui.config.env_files import is_env_file
from sia_tui.config.scope import CACHE_FOLDERS, Scope
from sia_tui.config.scripts import executed_scripts
from sia_tui.core.events import GateFilesFound, GateWatched, Notice, ScriptWrote
from sia_tui.core.secrets import is_sensitive_path
from sia_tui.store.files import File, Files, WorkingFiles, differing, texts
from sia_tui.store.project import git
from sia_tui.store.session import SessionStore
from sia_tui.workspace.outputs import bring
from sia_tui.workspace.replica import Layer
from sia_tui.workspace.snapshot import CopyRules
from sia_tui.workspace.tree import Entry, Tree, erase, is_plain, look_at

_LOGS = (".log", ".out", ".tsv", ".csv", ".jsonl", ".ndjson")
_MAX_BYTES = 1 << 20
_MAX_FILES = 1000  # those nearest the root are watched
_NAME = re.compile(r"\w[\w-]*(?:[./][\w-]+)+", re.ASCII)


class ScriptFiles:
    """Small untracked files that the scripts write up to the first keep are their best-so-far."""

    def __init__(self, store: SessionStore) -> None:
        self._store, self._archive = store, store.archive
        self._aside = store.project.state / "scripts" / store.session  # see `root`
        self._version: Files = {}  # the targets that the scripts are run on
        self._replaced = self._aside.with_suffix(".replaced")  # the old bytes of `_brought`
        self._brought: dict[str, Entry | None] = {}  # files written in this turn, as they were left
        self.holder: int | None = None  # the experiment whose turn it is
        self._turn = asyncio.Lock()

    @property
    def root(self) -> Path:
        """The project, unless the user has checked out another branch there."""
        return self._aside if self._archive.branch.away else self._store.project.root

    def layer(self) -> Layer:
        found = look_at(self.root, self._archive.script_paths)
        return Layer(self.root, {path: entry for path, entry in found.items() if entry.is_file})

    async def take_turn(self, n: int) -> None:
        """There is one best-so-far, so it is this experiment's alone until `end`."""
        if self.holder != n:
            await self._turn.acquire()
            self.holder = n

    def begin(self, version: Files) -> None:
        """If sia is killed from here on, the repair restores the best version's files."""
        self._version = version
        self._store.write(GateWatched(()))

    def end(self, *, take_back: bool) -> None:
        """End the turn. `take_back` undoes its writes, for a candidate that is measured again."""
        if self.holder is not None:
            self.holder = None
            self._turn.release()  # the next one runs only when this task awaits
        brought, self._brought = self._brought, {}
        if take_back:
            found = look_at(self.root, brought)
            for path, entry in brought.items():
                if found.get(path) == entry:  # else the user has changed it since
                    bring(self._store, self._replaced, self.root, path, keep_old=False)
        if brought:
            erase(self._replaced)

    def bring_in(self, copy: Path, written: list[str], loaded: Tree, rules: CopyRules) -> None:
        """Take over what a script wrote in a copy. `loaded` is the layer that the copy got."""
        root, known = self.root, self._archive.script_paths
        paths = [
            path
            for path in written
            if path not in self._version
            and (path in known or path not in rules.versioned)
            and CACHE_FOLDERS.isdisjoint(path.split("/"))
            and not (is_env_file(path) or rules.scope.is_output(path))
            and ((copy / path).is_file() or (root / path).is_file())
        ]
        if new := tuple(path for path in paths if path not in known):
            self._store.write(ScriptWrote(new))
        if not self._archive.kept:
            self._learn(self._small(root, paths), self._small(copy, paths))
        if not self._archive.started:  # `sia check` leaves the project alone
            return
        found = look_at(root, paths)
        for path in paths:
            if path not in self._brought and is_plain(root, path):
                bring(self._store, root, self._replaced, path, keep_old=False)
            bring(self._store, copy, root, path, keep_old=found.get(path) != loaded.get(path))
            self._brought[path] = look_at(root, [path]).get(path)

    @contextmanager
    def watching(self, scope: Scope, command: str) -> Iterator[None]:
        """For a script that runs in the project, where only a comparison shows what it wrote."""

        def read() -> Files:
            return self._small(scope.root, scope.expand("."))

        before = read()
        self._store.write(GateWatched(self._named_and_absent(scope, command)))
        try:
            yield
        finally:
            self._learn(before, read())

    def claim(self) -> None:
        """After a kill in a script, take the new files that it names for its best-so-far.

        Any other new file may be the user's.
        """
        if found := tuple(path for path in self._archive.watched if (self.root / path).is_file()):
            self._store.write(GateFilesFound(found, self._store.journal.put_version({})))

    def save(self) -> str:
        """Store the best-so-far in the journal, and return its name."""
        return self._store.journal.put_version(WorkingFiles(self.root).read(self._best_so_far()))

    def restore(self, version: str | None) -> None:
        """Set them to what `save` saved, or with None to what they were before the session."""
        store, disk = self._store, WorkingFiles(self.root)
        wanted: dict[str, File] = {}
        for batch in self._archive.gate_files:
            wanted |= store.files(batch.before)
        wanted |= store.files(version)
        found = disk.read(self._best_so_far())
        for path in differing(found, wanted):
            # A person may have written it, and no keep holds these bytes.
            if path in found and not store.journal.holds(found[path].data):
                copy = store.project.set_aside(path, found[path].data)
                store.emit(Notice(f"{path} is set back for the gate scripts. Its copy is {copy}."))
        disk.replace(found, wanted)

    def move_from(self, old_root: Path) -> None:
        """After the user has left the session's branch, or come back to it."""
        for path in sorted(self._archive.script_paths):
            source, place = look_at(old_root, [path]).get(path), look_at(self.root, [path])
            if source and not source.is_copy_of(place.get(path)):
                bring(self._store, old_root, self.root, path, keep_old=True)
        if old_root == self._aside:
            erase(self._aside)

    def _best_so_far(self) -> set[str]:
        return {path for found in self._archive.gate_files for path in found.paths}

    def _learn(self, before: Files, after: Files) -> None:
        """Add the files that a script has changed to the best-so-far, unless git tracks them."""
        store, copies = self._store, self._version.values()
        found = [
            path
            for path in differing(before, after)
            if path in after and (after[path] in copies or not _grew(before.get(path), after[path]))
        ]
        listed = git(store.project.root, "ls-files", "-z").stdout if found else b""
        if tracked := sorted(set(found) & set(os.fsdecode(listed).split("\0"))):
            text = (
                f"The gate script wrote {', '.join(tracked)}, which git tracks, so a rollback will"
                " not restore it. If it holds the best-so-far, untrack it."
            )
            store.emit(Notice(text, warning=True))
        if found := [path for path in found if path not in tracked]:
            old = store.journal.put_version({p: before[p] for p in found if p in before})
            store.write(GateFilesFound(tuple(found), old))
            names = ", ".join(found)
            store.emit(Notice(f"The gate script keeps {names}: a rollback restores that."))

    def _small(self, root: Path, paths: Iterable[str]) -> Files:
        """Read those of the paths that could be a new part of the best-so-far."""
        others = {*self._best_so_far(), *self._version}
        paths = [path for path in paths if path not in others and not path.endswith(_LOGS)]
        paths.sort(key=lambda path: path.count("/"))
        return WorkingFiles(root).read(
            path
            for path, entry in look_at(root, paths[:_MAX_FILES]).items()
            if entry.is_file
            and entry.size <= _MAX_BYTES
            and not is_sensitive_path(path)
            and os.access(root / path, os.R_OK)
        )

    def _named_and_absent(self, scope: Scope, command: str) -> tuple[str, ...]:
        """File names that occur in a command or its scripts, and do not exist yet."""
        scripts = WorkingFiles(scope.root).read(executed_scripts(command, scope.root))
        names = set(_NAME.findall("\n".join([command, *texts(scripts).values()])))
        return tuple(
            name
            for name in sorted(names - self._best_so_far())[:_MAX_FILES]
            if not (name.endswith(_LOGS) or is_sensitive_path(name) or scope.is_target(name))
            and not os.path.lexists(scope.root / name)
        )


def _grew(before: File | None, after: File) -> bool:
    """A file that only gains lines is a log, whatever its name."""
    return bool(before and before.data.endswith(b"\n") and after.data.startswith(before.data))
