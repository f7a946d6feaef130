"""Deleting sessions, and packing those that stay.

One transaction of the journal deletes the sessions and lists them as deleted. Their refs and files
go afterwards, by that list, so the next prune finishes whatever a kill cut off.
"""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from sia_tui.core.errors import ConfigError, SiaError
from sia_tui.core.events import Emit, Notice
from sia_tui.core.experiment import Author
from sia_tui.store.export import committed, starting_commit
from sia_tui.store.files import differing, sync
from sia_tui.store.head import head
from sia_tui.store.journal import Journal, require_journal
from sia_tui.store.packing import CheckpointRepository
from sia_tui.store.project import Project
from sia_tui.store.session import SessionStore
from sia_tui.workspace.copies_dir import copies_home, remove_leftovers
from sia_tui.workspace.tree import erase

_SESSION_FILES = ("outputs/{}", "scripts/{}", "logs/{}.log", "finish-{}.md")


@dataclass(frozen=True)
class ChosenSession:
    session: str
    last_used: float
    experiments: int
    branch_goes: bool | None  # None if the user's repository has no branch of the session's


@dataclass(frozen=True)
class Pruned:
    before: int  # bytes on the disk: the state folder, and git's objects and refs
    after: int
    copies: int  # the bytes of leftover copies that were removed
    awaits_gc: bool  # deleted checkpoints are still among the user's objects


class Pruner:
    @classmethod
    @contextmanager
    def open(cls, project: Project, emit: Emit) -> Iterator["Pruner"]:
        """Holds the project, and repairs nothing."""
        require_journal(project)
        with project.lock("sia prune"), closing(Journal(project)) as journal:
            yield cls(project, journal, emit)

    def __init__(self, project: Project, journal: Journal, emit: Emit) -> None:
        self._project, self._journal, self._emit = project, journal, emit
        self._repositories = CheckpointRepository.all_of(project)

    def choose(self, prefixes: Iterable[str], older_than: float | None) -> list[ChosenSession]:
        """The sessions that are named, and those not used for `older_than` seconds."""
        journal = self._journal
        named, used = {journal.find(prefix) for prefix in prefixes}, journal.last_used()
        limit = 0 if older_than is None else time.time() - older_than
        chosen = [name for name in journal.sessions() if name in named or used[name] < limit]
        if (cut := journal.unfinished()) in chosen:
            why = f"Session {cut} was cut off, and is needed to repair your files."
            if cut in named:
                raise ConfigError(why, "Run `sia resume`, `sia rollback` or `sia check` first.")
            self._emit(Notice(f"{why} It stays."))
        return [
            ChosenSession(name, used[name], journal.count(name, "Decided"), self._branch_goes(name))
            for name in chosen
            if name != cut
        ]

    def run(self, chosen: list[ChosenSession]) -> Pruned:
        journal, sessions = self._journal, [each.session for each in chosen]
        with self._project.locks.hold_others():
            copies = _remove_copies()  # first, since the rest needs room
            for session in sessions:
                self._save_users_files(session)
            before = self._size()
            for repository in self._repositories:
                for session in sessions:  # now, while their refs still tell whose commits these are
                    repository.delete_branch(session)
            # `sia check` and `sia finish` journal under names of their own, only for a repair.
            jobs = journal.last_used().keys() - journal.sessions().keys() - {journal.unfinished()}
            journal.delete([*sessions, *jobs])
            deleted = journal.deleted()
            for path in (pattern.format(name) for name in deleted for pattern in _SESSION_FILES):
                erase(self._project.state / path)
            for repository in self._repositories:
                with self._warning(f"The checkpoints in {repository.folder} were not packed"):
                    repository.pack_objects()
                repository.delete_refs(deleted)
                with self._warning(f"The refs in {repository.folder} were not packed"):
                    repository.pack_refs()
            with self._warning("The journal was not shrunk"):
                journal.shrink()
            users = (each for each in self._repositories if not each.private)
            awaits_gc = any(each.has_refs(name) for each in users for name in deleted)
            return Pruned(before, self._size(), copies, awaits_gc)

    def _save_users_files(self, session: str) -> None:
        """A keep or a rollback may have replaced work of the user's that they never committed."""
        project = self._project
        store = SessionStore(project, self._journal, session)
        archive, tip = store.archive, head(project)
        every = (*archive.history, *archive.open.values())
        for each in (each for each in every if each.author == Author.HUMAN):
            files, old = store.files(each.version), store.files_of(each.parent)
            paths = differing(files, old)
            first = each.commit if each.parent is None else None
            start = starting_commit(project, session, first) if first else None
            known = [committed(project, commit, paths) for commit in (start, tip) if commit]
            for path in files.keys() & paths:
                file, place = files[path], store.folder / path
                is_there = place.is_file() and place.read_bytes() == file.data
                if not (is_there or any(other.get(path) == file for other in known)):
                    sync(copy := project.set_aside(path, file.data))
                    self._emit(Notice(f"Your {path} of {session} #{each.n} is kept in {copy}."))

    def _branch_goes(self, session: str) -> bool | None:
        users = (each for each in self._repositories if not each.private)
        return next((each.branch_is_ours(session) for each in users), None)

    def _size(self) -> int:
        git_dir, names = self._project.common_dir, ("objects", "refs", "packed-refs", "reftable")
        paths = [self._project.state, *(git_dir / name for name in names if git_dir)]
        return sum(map(_disk_usage, paths))

    @contextmanager
    def _warning(self, what: str) -> Iterator[None]:
        """Saving room can fail for lack of room, which must not hold the deleting up."""
        try:
            yield
        except SiaError as error:
            self._emit(Notice(f"{what}. {error.message}", warning=True))


def _remove_copies() -> int:
    sizes = {folder: _disk_usage(folder) for folder in copies_home().glob("*")}
    remove_leftovers()
    return sum(size for folder, size in sizes.items() if not folder.exists())


def _disk_usage(top: Path) -> int:
    inside = (Path(at, name) for at, folders, files in os.walk(top) for name in (*folders, *files))
    total = 0
    for path in (top, *inside):
        with suppress(OSError):
            total += path.lstat().st_blocks * 512
    return total
