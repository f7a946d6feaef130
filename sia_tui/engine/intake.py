"""From a proposal to a checkpointed candidate, or to the reason why it is none."""

import os
from collections.abc import Mapping
from dataclasses import replace

from sia_tui.core.change import Change, changes, diff
from sia_tui.core.display import number
from sia_tui.core.events import Notice
from sia_tui.core.experiment import Author, Candidate, Level, Proposal, Record, Status, Verdict
from sia_tui.core.text import encode
from sia_tui.engine.bench import Bench
from sia_tui.engine.ledger import Outcome
from sia_tui.guard import Guard
from sia_tui.store.files import File, Files, texts
from sia_tui.store.journal import version_name
from sia_tui.store.merge import merge

_EDITED = " (edited by hand)"


class Refused(Exception):
    def __init__(
        self, status: Status, reason: str, verdicts: tuple[Verdict, ...] = (), diff: str = ""
    ) -> None:
        super().__init__(reason)
        self.outcome = Outcome(status, reason)
        self.verdicts = verdicts
        self.diff = diff


class Intake:
    def __init__(self, bench: Bench, guard: Guard) -> None:
        self._bench = bench
        self._ledger = bench.ledger
        self._state = bench.ledger.state
        self._guard = guard

    def admit(self, proposal: Proposal, n: int, parent: int | None) -> Candidate | None:
        """None if the proposal is decided already: invalid or blocked."""
        candidate = self._ledger.number(proposal.author, proposal.hypothesis)
        candidate = replace(candidate, n=n, parent=parent)
        record = Record(prompt=proposal.prompt, reply=proposal.reply, notes=proposal.notes)
        try:
            if proposal.problem:
                raise Refused(Status.INVALID, proposal.problem)
            return self._open(
                candidate, _edited(self._ledger.files_of(parent), proposal.edits), record
            )
        except Refused as refused:
            self._refuse(candidate, record, refused)
            return None

    def carry_over(self, candidate: Candidate) -> Candidate | None:
        """A candidate that is still open, moved onto the current version if that has changed."""
        parent = self._state.best_n
        merged = self._merged(candidate, self._ledger.current_files)
        record = self._ledger.record(candidate.n)
        try:
            if merged is None:
                reason = f"dropped: it collides with #{parent}, which is the current version now"
                raise Refused(Status.VOID, reason)
            # Guarded again in any case: the settings may have changed too.
            return self._open(replace(candidate, parent=parent), merged, record)
        except Refused as refused:
            self._refuse(candidate, record, refused)
            return None

    def foresee(self, candidate: Candidate, leader: Candidate) -> Candidate | None:
        """What `carry_over` will make of a candidate if `leader` is kept, unless it is refused."""
        onto = self._ledger.files(leader.version)
        if (merged := self._merged(candidate, onto)) is None:
            return None
        try:
            verdicts = self._judge(candidate.n, onto, merged)
        except Refused:
            return None
        version = self._ledger.journal.put_version(merged)
        return replace(candidate, parent=leader.n, verdicts=verdicts, version=version)

    def revise(self, candidate: Candidate, edits: Mapping[str, str]) -> bool:
        """Put a person's text into an open candidate. If it is refused, the candidate stays."""
        hypothesis = candidate.hypothesis.removesuffix(_EDITED) + _EDITED
        try:
            files = _edited(self._ledger.files(candidate.version), edits)
            record = self._ledger.record(candidate.n)
            self._open(replace(candidate, hypothesis=hypothesis), files, record)
        except Refused as refused:
            edit = self._ledger.number(Author.HUMAN, f"Your edit of #{candidate.n}")
            self._refuse(edit, Record(), refused)
            self._ledger.emit(Notice(f"Your edit is {refused.outcome.status}: {refused}", True))
            return False
        return True

    def abandon(self, n: int, author: Author, outcome: Outcome) -> None:
        """Close a proposal that was still being written or reviewed."""
        if n in self._state.open:
            self._ledger.decide(self._state.open[n], outcome)
        elif n not in self._state.experiments:
            unfinished = self._ledger.number(author, "An unfinished proposal")
            self._ledger.decide(replace(unfinished, n=n), outcome)

    def _merged(self, candidate: Candidate, onto: Files) -> Files | None:
        base, files = self._ledger.files_of(candidate.parent), self._ledger.files(candidate.version)
        # A winner has earned a try in place of whatever it collides with, and so has one that lost
        # its worker.
        attempts = self._ledger.attempts[candidate.n]
        return merge(base, onto, files, force=attempts.won or attempts.losses > 0)

    def _open(self, candidate: Candidate, files: Files, record: Record) -> Candidate:
        verdicts = self._judge(candidate.n, self._ledger.files_of(candidate.parent), files)
        candidate = replace(candidate, verdicts=verdicts, version=version_name(files))
        if candidate == self._state.open.get(candidate.n):
            return candidate
        return self._ledger.checkpoint(candidate, files, record)

    def _judge(self, n: int, old: Files, files: Files) -> tuple[Verdict, ...]:
        """The warnings about a change. Raises Refused if it may not run."""
        changed = changes(texts(old), texts(files))
        if not changed:
            raise Refused(Status.INVALID, "it changes nothing")
        verdicts = self._guard.judge(changed)
        if blocks := [verdict for verdict in verdicts if verdict.level == Level.BLOCK]:
            raise Refused(Status.BLOCKED, "; ".join(map(str, blocks[:3])), verdicts, diff(changed))
        if objection := self._objection(n, changed, files):
            raise Refused(Status.INVALID, objection, verdicts, diff(changed))
        return verdicts

    def _objection(self, n: int, changed: list[Change], files: Files) -> str:
        for change in changed:
            new = change.before is None and change.path not in self._bench.desk.left
            if new and os.path.lexists(self._ledger.folder / change.path):
                return f"{change.path} exists, but is not one of this session's files"
        version = version_name(files)
        for other in self._state.open.values():
            if other.version == version and other.n != n and other.author != Author.HUMAN:
                return f"the same version as #{other.n}, which was not decided yet"
        known = self._bench.desk.measured(files)
        if known and known.evaluator == self._bench.evaluator():
            score = known.reason if known.metric is None else f"it scored {number(known.metric)}"
            return f"the same version as #{known.n}, which was {known.status}: {score}"
        return ""

    def _refuse(self, candidate: Candidate, record: Record, refused: Refused) -> None:
        self._ledger.put_record(candidate.n, replace(record, diff=refused.diff or record.diff))
        verdicts = refused.verdicts or candidate.verdicts
        self._ledger.decide(replace(candidate, verdicts=verdicts), refused.outcome)


def _edited(files: Files, edits: Mapping[str, str]) -> Files:
    """The files with new texts, each in its old encoding and with its old line ends."""
    result = dict(files)
    for path, text in edits.items():
        old = files.get(path, File(b""))
        try:
            result[path] = File(encode(text, like=old.data), old.executable)
        except UnicodeEncodeError as error:
            reason = f"{path} is in {error.encoding}, which has no {error.object[error.start]!a}"
            raise Refused(Status.INVALID, reason) from None
    return result
