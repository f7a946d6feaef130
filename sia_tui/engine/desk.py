"""The working-file rules. Bytes that we did not leave in a target are the user's."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from sia_tui.core.errors import ConfigError
from sia_tui.core.events import Disturbed, Durable, Notice, Writing, Written
from sia_tui.core.experiment import Author, Candidate, Experiment, Record, Status
from sia_tui.engine.gate_files import claim_gate_files, restore_gate_files
from sia_tui.engine.ledger import Ledger, Outcome
from sia_tui.engine.tampering import Breach, Tampered
from sia_tui.store.files import Files, WorkingFiles, differing
from sia_tui.store.journal import version_name

_UNMEASURED = Outcome(Status.VOID, "saved, and not measured")


class Edited(Exception):
    """Someone else wrote to a target while an experiment was using it."""

    def __init__(self, paths: list[str]) -> None:
        super().__init__(f"{', '.join(paths)} changed during the measurement")


class Desk:
    def __init__(self, ledger: Ledger, targets: Iterable[str] = ()) -> None:
        self._ledger = ledger
        self._state = ledger.state
        self.targets = set(targets)
        self._disk = WorkingFiles(ledger.folder)
        self._lent = False
        self.left: Files = ledger.current_files  # what we last left there, or accepted

    def read(self, *also: Files) -> Files:
        return self._disk.read(self.targets.union(self._ledger.current_files, self.left, *also))

    def edited(self) -> bool:
        return self.read() != self._ledger.current_files

    def measured(self, files: Files) -> Experiment | None:
        """The experiment that a trial of these files would repeat."""
        return self._state.holding(version_name(files))

    def show(self, version: str | None, *also: Durable) -> None:
        """Put a version in the working files, or raise Edited. `also` rides on any `Writing`."""
        files = self._ledger.files(version)
        if files == self.left:
            return
        current = self._ledger.current_files
        if version and version != self._state.stray and files != current:
            if self._state.stray:  # a repair knows of one stray version only
                self.show(self._state.best.version if self._state.best else None)
            way_back = _only(current, differing(files, current))
            self._ledger.project.reserve(len(file.data) for file in way_back.values())
            self._ledger.write(Writing(version, self._disk.missing_folders(files)), *also)
        if edited := self._disk.replace(self.left, files):
            raise Edited(edited)
        self.left = files

    def foreign(self) -> list[str]:
        """The targets that somebody else has written since we did."""
        return [] if self._lent else differing(self.read(), self.left)

    def verify(self) -> None:
        if edited := self.foreign():
            raise Edited(edited)

    @contextmanager
    def lend(self) -> Iterator[None]:
        """Let a gate script write the targets, then undo that. It may be a person's, so save it."""
        self._lent = True
        try:
            yield
        finally:
            self._lent = False
            if (found := self.read()) != self.left:
                self.save(found, "What a gate script left in the targets")
                self._disk.replace(found, self.left)

    def withdraw(self) -> None:
        """Take our stray bytes out of the working files, and leave anybody else's alone."""
        if self._state.stray is None:
            return
        stray, current = self._ledger.files(self._state.stray), self._ledger.current_files
        ours = differing(stray, current)
        while True:
            found = self._disk.read(ours)
            untouched = [path for path in ours if found.get(path) == stray.get(path)]
            if not self._disk.replace(_only(stray, untouched), _only(current, untouched)):
                break
        self._disk.tidy(ours, self._state.made)
        if mixed := [
            path for path in ours if path not in untouched and found.get(path) != current.get(path)
        ]:
            self.note_edit(Edited(mixed), self._state.stray)
        self.left = current

    def clear(self) -> None:
        """Leave nothing of ours but the current version, and journal that."""
        self.withdraw()
        current = self._state.best
        restore_gate_files(self._ledger, current.gate_files if current else None)
        if self._state.stray or self._state.seal:
            self._ledger.write(Written())

    def overwrite(self, saved: Files, files: Files) -> bool:
        """Replace the user's bytes, as they asked. False if they have changed again."""
        return not self._disk.replace(saved, files)

    def open_edit(self, files: Files, hypothesis: str) -> Candidate:
        """Checkpoint the user's bytes as a candidate, unless an interrupted run already has."""
        version = version_name(files)
        for candidate in self._state.open.values():
            if candidate.author == Author.HUMAN and candidate.version == version:
                return candidate
        return self._ledger.checkpoint(
            self._ledger.number(Author.HUMAN, hypothesis), files, Record()
        )

    def drop_open_edits(self, but: Files | None = None) -> None:
        """Close the user's edits that were never measured, and are no longer on the disk."""
        for candidate in list(self._state.open.values()):
            if candidate.author == Author.HUMAN and self._ledger.files(candidate.version) != but:
                self.clear()  # a kill may have left the gate scripts' files set for it
                self._ledger.decide(candidate, _UNMEASURED)

    def save(self, files: Files, hypothesis: str) -> Experiment:
        """Make sure that some experiment holds these bytes, so that a rollback can restore them."""
        known = self.measured(files)
        return known or self._ledger.decide(self.open_edit(files, hypothesis), _UNMEASURED)

    def note_edit(self, edit: Edited, version: str | None) -> None:
        """Journal that somebody's edit may be mixed with a version, for a person to decide."""
        if all(known.version != version for known in self._state.disturbances):
            self._ledger.write(Disturbed(str(edit), version))
            text = (
                f"{edit}, so it is left as it is. It may still hold the change that was measured."
            )
            self._ledger.emit(Notice(text, warning=True))

    def roll_back(self, to: Experiment) -> list[str]:
        """Make an experiment the current version, which can be undone. Returns what changed."""
        if not to.version:
            raise ConfigError(f"Experiment {to.n} was {to.status}, so it has no files to restore.")
        files = self._ledger.files(to.version)
        found = self.read(files)
        if found not in (files, self._ledger.current_files):
            n = self.save(found, "Your edit, saved before a rollback").n
            self._ledger.emit(
                Notice(f"Your edit is saved as #{n}: `sia rollback --to {n}` brings it back.", True)
            )
        stray = self._ledger.journal.put_version(found)
        self._ledger.roll_back(to, Writing(stray, self._disk.missing_folders(files)))
        self.clear()
        return differing(found, files)

    def repair(self) -> None:
        """Finish what a killed process left undone."""
        cut = [c for c in self._state.open.values() if c.version == self._state.stray]
        self.withdraw()
        claim_gate_files(self._ledger)
        if self._state.seal and (breach := Breach(self._ledger, self._state.seal)).paths:
            breach.note(Tampered(breach.paths, "in a measurement that was cut off, or since"))
        for candidate in cut:
            self._ledger.decide(candidate, Outcome(Status.VOID, "interrupted"), late=True)
        if self._state.best:
            self._ledger.move_branch(self._state.best)
        doing = "a measurement" if self._state.seal else "a write"
        self.clear()
        what = f"experiment #{cut[0].n}" if cut else doing
        self._ledger.emit(
            Notice(f"Session {self._ledger.session} was cut off in {what}: repaired.")
        )


def _only(files: Files, paths: list[str]) -> Files:
    return {path: files[path] for path in paths if path in files}
