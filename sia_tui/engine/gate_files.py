"""The files in which gate scripts keep their best-so-far. They must follow the current version."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from sia_tui.config.scope import Scope
from sia_tui.core.events import GateFilesFound
from sia_tui.engine.ledger import Ledger
from sia_tui.store.files import File, WorkingFiles, differing
from sia_tui.store.project import git

_LOGS = (".log", ".out", ".tsv", ".csv", ".jsonl", ".ndjson")
_MAX_BYTES = 1 << 20
_MAX_FILES = 1000  # those nearest the root are watched


@contextmanager
def watching_gate_files(ledger: Ledger, scope: Scope) -> Iterator[None]:
    """Journal any small untracked file that is first written inside, with its earlier bytes."""
    disk = WorkingFiles(scope.root)
    before = disk.read(_small_untracked(ledger, scope))
    try:
        yield
    finally:
        after = disk.read(_small_untracked(ledger, scope))
        # A file that only grows is a log, whatever its name.
        found = [
            path
            for path in differing(before, after)
            if path in after and not (path in before and _grew(before[path], after[path]))
        ]
        if found:
            old = ledger.journal.put_version({p: before[p] for p in found if p in before})
            ledger.write(GateFilesFound(tuple(found), old))


def save_gate_files(ledger: Ledger) -> str:
    return ledger.journal.put_version(WorkingFiles(ledger.project.root).read(_known(ledger)))


def restore_gate_files(ledger: Ledger, version: str | None) -> None:
    """Set them to what `save_gate_files` saved, or with None as they were before the session."""
    wanted: dict[str, File] = {}
    for found in ledger.state.gate_files:
        wanted |= ledger.files(found.before)
    wanted |= ledger.files(version)
    disk = WorkingFiles(ledger.project.root)
    disk.replace(disk.read(_known(ledger)), wanted)


def _known(ledger: Ledger) -> set[str]:
    return {path for found in ledger.state.gate_files for path in found.paths}


def _small_untracked(ledger: Ledger, scope: Scope) -> list[str]:
    tracked = os.fsdecode(git(scope.root, "ls-files", "-z").stdout).split("\0")
    others = {*tracked, *_known(ledger), *ledger.current_files, *ledger.files(ledger.state.stray)}
    paths = [path for path in scope.expand(".") if path not in others and not path.endswith(_LOGS)]
    paths.sort(key=lambda path: path.count("/"))
    return [
        path
        for path in paths[:_MAX_FILES]
        if path not in scope.targets
        and os.access(scope.root / path, os.R_OK)
        and (scope.root / path).stat().st_size <= _MAX_BYTES
    ]


def _grew(before: File, after: File) -> bool:
    return before.data.endswith(b"\n") and after.data.startswith(before.data)
