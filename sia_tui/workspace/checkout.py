"""The user's own files. Bytes in a target that sia did not leave there are never overwritten."""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sia_tui.core.errors import ConfigError, SiaError
from sia_tui.core.events import (
    BranchChanged,
    Disturbed,
    Durable,
    Notice,
    RolledBack,
    Sealed,
    Writing,
    Written,
)
from sia_tui.core.experiment import Author, Candidate, Experiment, Record, Status
from sia_tui.core.score import Outcome
from sia_tui.store.files import Files, Version, WorkingFiles, differing
from sia_tui.store.head import MID_OPERATION, HeadWatch, head, head_holds
from sia_tui.store.session import SessionStore
from sia_tui.workspace.outputs import Outputs
from sia_tui.workspace.protected import ProtectedChanges
from sia_tui.workspace.script_files import ScriptFiles

_UNMEASURED = Outcome(Status.VOID, "saved, and not measured")
_GIT_SECONDS, _GIT_LOOKS = 0.05, 200


class Checkout:
    """Every write is journaled as `Writing` first, so that `repair` can finish it after a kill."""

    def __init__(self, store: SessionStore, targets: Iterable[str] = ()) -> None:
        self.targets = set(targets)
        self.left: Files = store.best_files  # what sia last wrote, or accepted as the user's
        self.disk = WorkingFiles(store.folder)
        self.head = HeadWatch(store.project)
        self.scripts = ScriptFiles(store)
        self.outputs = Outputs(store)
        self.lent = False  # a gate script is running in the project, and may write the targets
        self.seals: list[Sealed] = []  # protected hashes of running generations, oldest first
        self._writing_the_best = False  # stays set if that fails, so that a repair does the rest
        self._store, self._archive = store, store.archive
        self._inode = store.project.root.stat().st_ino

    @property
    def away(self) -> bool:
        """Whether another branch is checked out, or git is mid-operation. Nothing is written."""
        return self._archive.branch.away

    def read(self, *also: Files) -> Files:
        """The targets as they are on disk, with any paths that these versions add."""
        self.require_in_place()
        if self.away:
            return self.left
        return self.disk.read(self.targets.union(self._store.best_files, self.left, *also))

    def edits(self) -> list[str]:
        """The targets that somebody else has written since sia did."""
        return [] if self.lent else differing(self.read(), self.left)

    def require_in_place(self) -> None:
        root = self._store.project.root
        if not (root.exists() and root.stat().st_ino == self._inode):
            hint = "Nothing is lost: `sia resume` goes on, in the folder's new place."
            raise SiaError(f"The project's folder, {root}, has been moved or deleted.", hint)

    def repeats(self, version: str) -> list[Experiment]:
        """The experiments that a measurement of this version would repeat."""
        return self._archive.with_version(version)

    def lacks_state(self, experiment: Experiment) -> bool:
        """Whether it has no saved outputs or gate files, and must be measured to get them."""
        return not experiment.adopted and (bool(self._archive.gate_files) or self.outputs.exist())

    def decide(self, candidate: Candidate, outcome: Outcome) -> None:
        """Record what came of a measurement, and write the version here if it is adopted."""
        if outcome.adopted:
            with self._changing_the_best(self.left, self._store.version(candidate).files) as first:
                self._store.decide(candidate, outcome, first)
            return
        self.withdraw()
        if outcome.status != Status.DISCARDED:  # the scripts may keep their notes on a discard
            self._restore_gate_files()
        self.outputs.forget(candidate.n)
        self._store.decide(candidate, outcome, *self._finished())

    def roll_back(self, to: Experiment) -> list[str]:
        """Make an experiment the best version, which can be undone. Returns what changed."""
        if not to.version:
            raise ConfigError(f"Experiment {to.n} was {to.status}, so it has no files to restore.")
        self.follow_branch()
        files = self._store.files(to.version)
        found = self.read(files)
        if found not in (files, self._store.best_files):
            n = self.save(found, "Your edit, saved before a rollback").n
            text = f"Your edit is saved as #{n}: `sia rollback --to {n}` brings it back."
            self._store.emit(Notice(text, warning=True))
        with self._changing_the_best(found, files) as first:
            self._store.write(first, RolledBack(to.n))
        if self.away:
            self._say_where_the_result_is()
        return [] if self.away else differing(found, files)

    def withdraw(self) -> None:
        """Replace the version that `Writing` names. A file with other bytes is the user's."""
        if not (writing := self._archive.writing):
            return
        ours = self._store.files(writing.version)
        wanted = self._store.files(writing.back) if writing.back else self._store.best_files
        paths = [] if self.away else differing(ours, wanted)
        while True:  # again, if the user saves a file meanwhile
            self.require_in_place()
            found = self.disk.read(paths)
            untouched = [path for path in paths if found.get(path) == ours.get(path)]
            if not self.disk.replace(_only(ours, untouched), _only(wanted, untouched)):
                break
        self.disk.tidy(paths, self._archive.made)
        self.left = wanted
        if mixed := [p for p in paths if p not in untouched and found.get(p) != wanted.get(p)]:
            self.report_edit(mixed, writing.version)

    def clear(self) -> None:
        """Leave nothing of sia's here but the best version, and journal that."""
        self.withdraw()
        self._restore_gate_files()
        if events := self._finished():
            self._store.write(*events)

    def repair(self) -> None:
        """Finish what a killed process left undone."""
        archive, writing = self._archive, self._archive.writing
        cut = [c for c in archive.open.values() if writing and c.version == writing.version]
        self.withdraw()
        self.scripts.claim()
        changes = ProtectedChanges(self._store, archive.protected) if archive.protected else None
        if changes and changes.paths:
            changes.report("in a measurement that was cut off, or since")
        for candidate in cut:
            self._store.decide(candidate, Outcome(Status.VOID, "interrupted"), late=True)
        doing = "a write" if writing and not archive.protected else "a measurement"
        self._write_the_best()
        what = f"experiment #{cut[0].n}" if cut else doing
        self._store.emit(Notice(f"Session {self._store.session} was cut off in {what}: repaired."))

    def report_edit(self, paths: list[str], version: str) -> str:
        """Journal that an edit may be mixed with a version, and return what happened."""
        store, reason = self._store, f"{', '.join(paths)} changed during the measurement"
        if all(known.version != version for known in self._archive.disturbances):
            store.write(Disturbed(reason, version))
            text = (
                f"{reason}, so it is left as it is. It may still hold the change that was measured."
            )
            back = self._archive.writing.back if self._archive.writing else None
            if not self._archive.with_version(back):  # no rollback could bring these bytes back
                for path, file in _only(store.files(back), paths).items():
                    text += f" {path} as it was is in {store.project.set_aside(path, file.data)}."
            store.emit(Notice(text, warning=True))
        return reason

    # The user's edits, as experiments.

    def open_edit(self, files: Files, hypothesis: str) -> Candidate:
        """Checkpoint the user's bytes as a candidate, unless an interrupted run already has."""
        version = Version.of(files).name
        for candidate in self._archive.open.values():
            if candidate.author == Author.HUMAN and candidate.version == version:
                return candidate
        candidate = self._store.new_candidate(Author.HUMAN, hypothesis)
        return self._store.checkpoint(candidate, files, Record())

    def drop_open_edits(self, but: Files | None = None) -> None:
        """Close the user's edits that were never measured, and are no longer on the disk."""
        for candidate in list(self._archive.open.values()):
            if candidate.author == Author.HUMAN and self._store.files(candidate.version) != but:
                self._store.decide(candidate, _UNMEASURED)

    def save(self, files: Files, hypothesis: str) -> Experiment:
        """Make sure that some experiment holds these bytes, so that a rollback can restore them."""
        if known := self.repeats(Version.of(files).name):
            return known[-1]
        return self._store.decide(self.open_edit(files, hypothesis), _UNMEASURED)

    # The user's branch.

    def branch_changed(self) -> bool:
        """Whether the user has left the session's branch or returned, and that is not journaled."""
        self.require_in_place()
        known, in_git = self._archive.branch, self._store.folder == self._store.project.root
        return in_git and (self.head.branch == known.name) == known.away

    async def follow_git(self) -> None:
        """Wait for git first: it writes files before it moves HEAD, which looks like an edit."""
        in_doubt = self._archive.best and (self.head.busy or self.edits() or self.branch_changed())
        if in_doubt and self._store.project.git_dir:
            for _ in range(_GIT_LOOKS):
                was_busy = self.head.busy
                await asyncio.sleep(_GIT_SECONDS)
                if not (was_busy or self.head.busy):
                    break
        self.follow_branch()

    def is_another_branches(self, file: Path) -> bool:
        """Whether the user is away, and the file is absent or just as that branch has it."""
        found = self.disk.read([file.name]) if self.away else None
        return found is not None and (not found or head_holds(self._store.project, found))

    def follow_branch(self) -> None:
        """Go along to another branch if the targets are the same there. Else stay away from it."""
        known, store, scripts_root = self._archive.branch, self._store, self.scripts.root
        if not (known.away or self.branch_changed()):
            return
        tip = head(store.project, known.name) if known.name else None
        if known.away:
            if tip and not self.branch_changed():
                return
            store.write(BranchChanged(self.head.branch))
            self.scripts.move_from(scripts_root)
            self._come_back()
        elif not tip or (
            self.head.branch != MID_OPERATION and (tip == head(store.project) or not self.edits())
        ):
            store.write(BranchChanged(self.head.branch))
        else:
            store.write(BranchChanged(known.name, away=True))
            self.scripts.move_from(scripts_root)
            self._say_where_the_result_is()

    def _finished(self) -> list[Durable]:
        """Events that mark a write as done. Another worker's command may still need a repair."""
        ends = self._archive.unfinished and not self._writing_the_best
        return [Written(), *self.seals[:1]] if ends else []

    def _restore_gate_files(self) -> None:
        self.scripts.restore(self._archive.best.gate_files if self._archive.best else None)

    def _come_back(self) -> None:
        """Back on the session's branch: write the best, unless the targets were edited."""
        found, best = self.read(), self._archive.best
        if best and any(e.adopted for e in self._archive.with_version(Version.of(found).name)):
            with self._changing_the_best(found, self._store.best_files) as first:
                self._store.write(first)
            self._store.emit(Notice(f"You are back, and your files hold the best, #{best.n}."))
        elif best:
            text = f"You are back with other targets. `sia rollback --to {best.n}` gives the best."
            self._store.emit(Notice(text, warning=True))

    def _say_where_the_result_is(self) -> None:
        name = self._archive.branch.name.removeprefix("refs/heads/")
        why, until = f"You have left {name} for a branch with other targets", "you are back"
        if self.head.branch == MID_OPERATION:
            why, until = "git has a conflict, a rebase or a bisect under way", "that is done"
        text = (
            f"{why}, so nothing is written to your files until {until}."
            " `sia finish` gives you the result on any branch."
        )
        self._store.emit(Notice(text, warning=True))

    @contextmanager
    def _changing_the_best(self, found: Files, new: Files) -> Iterator[Writing]:
        """The block must journal the yielded event with the new best. The files follow."""
        with self._store.reporting_afterwards():
            yield Writing(self._store.journal.put_version(found), self.disk.missing_folders(new))
            self._write_the_best()

    def _write_the_best(self) -> None:
        self._writing_the_best = True
        self._store.move_branch()
        best = self._archive.best
        if best and not self.away and (self._archive.undone or self._archive.can_undo):
            self.outputs.write(best.n)
        self._writing_the_best = False
        self.clear()


def _only(files: Files, paths: list[str]) -> Files:
    return {path: files[path] for path in paths if path in files}
