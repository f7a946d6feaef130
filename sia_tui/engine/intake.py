"""From a proposal to a checkpointed candidate, or to the reason why it is none."""

import os
from dataclasses import replace

from sia_tui.core.change import Change, changes, diff
from sia_tui.core.display import number, one_line
from sia_tui.core.experiment import Author, Candidate, Level, Proposal, Record, Status, Verdict
from sia_tui.core.text import encode
from sia_tui.engine.ledger import Ledger, Outcome
from sia_tui.guard import Guard
from sia_tui.store.files import File, Files, texts
from sia_tui.store.journal import version_name
from sia_tui.store.merge import merge


class Intake:
    def __init__(self, ledger: Ledger, guard: Guard) -> None:
        self._ledger = ledger
        self._state = ledger.state
        self._guard = guard

    def admit(self, proposal: Proposal, evaluator: str) -> Candidate | None:
        """None if the proposal is decided already: invalid or blocked."""
        candidate = Candidate(
            n=self._state.next_n,
            parent=self._state.current.n if self._state.current else None,
            author=proposal.author,
            hypothesis=one_line(self._ledger.secrets.mask(proposal.hypothesis), 500),
        )
        record = Record(prompt=proposal.prompt, reply=proposal.reply)
        try:
            files = edited(self._ledger.current_files, proposal)
        except UnicodeEncodeError as error:
            problem = f"the file's encoding, {error.encoding}, has no {error.object[error.start]!a}"
        else:
            problem = proposal.problem
        if problem:
            self._refuse(candidate, record, Outcome(Status.INVALID, problem))
            return None
        return self._examine(candidate, files, record, evaluator)

    def carry_over(self, evaluator: str) -> Candidate | None:
        """A candidate that is still open, moved onto the current version if that has changed."""
        candidate = next((c for c in self._state.open.values() if c.author != Author.HUMAN), None)
        current = self._state.current
        if not candidate or not current or candidate.parent == current.n:
            return candidate
        base, files = self._ledger.files_of(candidate.parent), self._ledger.files(candidate.version)
        merged = merge(base, self._ledger.current_files, files)
        if merged is None:
            reason = f"dropped: it collides with #{current.n}, which is the current version now"
            self._ledger.decide(candidate, Outcome(Status.VOID, reason))
            return None
        moved = replace(candidate, parent=current.n, version=None, commit=None)
        return self._examine(moved, merged, self._ledger.record(candidate.n), evaluator)

    def _examine(
        self, candidate: Candidate, files: Files, record: Record, evaluator: str
    ) -> Candidate | None:
        changed = changes(texts(self._ledger.current_files), texts(files))
        candidate = replace(candidate, verdicts=self._guard.judge(changed) if changed else ())
        if refusal := self._objection(candidate.verdicts, changed, files, evaluator):
            self._refuse(candidate, replace(record, diff=diff(changed)), refusal)
            return None
        return self._ledger.checkpoint(candidate, files, record)

    def _objection(
        self, verdicts: tuple[Verdict, ...], changed: list[Change], files: Files, evaluator: str
    ) -> Outcome | None:
        if not changed:
            return Outcome(Status.INVALID, "the proposal changes nothing")
        if blocks := [verdict for verdict in verdicts if verdict.level == Level.BLOCK]:
            return Outcome(Status.BLOCKED, "; ".join(map(str, blocks[:3])))
        for change in changed:
            if change.before is None and os.path.lexists(self._ledger.project.root / change.path):
                reason = f"{change.path} exists, but is not one of this session's files"
                return Outcome(Status.INVALID, reason)
        known = self._state.versions.get(version_name(files))
        if known and known.evaluator == evaluator:
            score = known.reason if known.metric is None else f"it scored {number(known.metric)}"
            reason = f"the same version as #{known.n}, which was {known.status}: {score}"
            return Outcome(Status.INVALID, reason)
        return None

    def _refuse(self, candidate: Candidate, record: Record, outcome: Outcome) -> None:
        self._ledger.put_record(candidate.n, record)
        self._ledger.decide(candidate, outcome)


def edited(files: Files, proposal: Proposal) -> Files:
    """The files after a proposal's edits, each in its old encoding and with its old line ends."""
    result = dict(files)
    for path, text in proposal.edits.items():
        old = files.get(path, File(b""))
        result[path] = File(encode(text, like=old.data), old.executable)
    return result
