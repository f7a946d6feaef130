"""The files in which gate scripts keep their best-so-far. They must follow the current version."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

from sia_tui.config.scope import Scope
from sia_tui.config.scripts import executed_scripts
from sia_tui.core.events import GateFilesFound, GateWatched, Notice
from sia_tui.core.experiment import Candidate
from sia_tui.core.secrets import is_sensitive_path
from sia_tui.engine.ledger import Ledger
from sia_tui.store.files import File, Files, WorkingFiles, differing, texts
from sia_tui.store.project import git

_LOGS = (".log", ".out", ".tsv", ".csv", ".jsonl", ".ndjson")
_MAX_BYTES = 1 << 20
_MAX_FILES = 1000  # those nearest the root are watched
_NAME = re.compile(r"\w[\w-]*(?:[./][\w-]+)+", re.ASCII)


@contextmanager
def watching_gate_files(
    ledger: Ledger, scope: Scope, candidate: Candidate, command: str
) -> Iterator[None]:
    """Journal any small untracked file that is first written inside, with its earlier bytes."""
    disk, files = WorkingFiles(scope.root), ledger.files(candidate.version)
    before = disk.read(_small_files(ledger, scope, files))
    ledger.write(GateWatched(_named_and_absent(ledger, scope, command)))
    try:
        yield
    finally:
        after = disk.read(_small_files(ledger, scope, files))
        copies = files.values()
        found = [
            path
            for path in differing(before, after)
            if path in after and (after[path] in copies or not _grew(before.get(path), after[path]))
        ]
        listed = git(scope.root, "ls-files", "-z").stdout if found else b""
        tracked = sorted(set(found) & set(os.fsdecode(listed).split("\0")))
        if tracked:
            ledger.emit(
                Notice(
                    f"The gate script wrote {', '.join(tracked)}, which git tracks, so a rollback"
                    " will not restore it. If it holds the best-so-far, untrack it.",
                    warning=True,
                )
            )
        if found := [path for path in found if path not in tracked]:
            old = ledger.journal.put_version({p: before[p] for p in found if p in before})
            ledger.write(GateFilesFound(tuple(found), old))
            ledger.emit(
                Notice(f"The gate script keeps {', '.join(found)}: a rollback restores that.")
            )


def claim_gate_files(ledger: Ledger) -> None:
    """After a kill. The user may have made files since, so only those that a script names count."""
    if found := [path for path in ledger.state.watched if (ledger.project.root / path).is_file()]:
        ledger.write(GateFilesFound(tuple(found), ledger.journal.put_version({})))


def save_gate_files(ledger: Ledger) -> str:
    return ledger.journal.put_version(WorkingFiles(ledger.project.root).read(_known(ledger)))


def restore_gate_files(ledger: Ledger, version: str | None) -> None:
    """Set them to what `save_gate_files` saved, or with None as they were before the session."""
    wanted: dict[str, File] = {}
    for batch in ledger.state.gate_files:
        wanted |= ledger.files(batch.before)
    wanted |= ledger.files(version)
    disk = WorkingFiles(ledger.project.root)
    found = disk.read(_known(ledger))
    for path in differing(found, wanted):
        # A person may have written it, and no keep holds these bytes.
        if path in found and not ledger.journal.holds(found[path].data):
            copy = ledger.project.set_aside(path, found[path].data)
            ledger.emit(Notice(f"{path} is set back for the gate scripts. Its copy is {copy}."))
    disk.replace(found, wanted)


def _known(ledger: Ledger) -> set[str]:
    return {path for found in ledger.state.gate_files for path in found.paths}


def _small_files(ledger: Ledger, scope: Scope, targets: Files) -> list[str]:
    others = {*_known(ledger), *targets}
    paths = [path for path in scope.expand(".") if path not in others and not path.endswith(_LOGS)]
    paths.sort(key=lambda path: path.count("/"))
    return [
        path
        for path in paths[:_MAX_FILES]
        if not is_sensitive_path(path)
        and os.access(scope.root / path, os.R_OK)
        and (scope.root / path).stat().st_size <= _MAX_BYTES
    ]


def _named_and_absent(ledger: Ledger, scope: Scope, command: str) -> tuple[str, ...]:
    scripts = WorkingFiles(scope.root).read(executed_scripts(command, scope.root))
    names = set(_NAME.findall("\n".join([command, *texts(scripts).values()]))) - _known(ledger)
    return tuple(
        name
        for name in sorted(names)[:_MAX_FILES]
        if not (name.endswith(_LOGS) or is_sensitive_path(name) or scope.is_target(name))
        and not os.path.lexists(scope.root / name)
    )


def _grew(before: File | None, after: File) -> bool:
    """A file that only gains lines is a log, whatever its name."""
    return bool(before and before.data.endswith(b"\n") and after.data.startswith(before.data))
