"""From a proposal to a checkpointed candidate, or to the reason why it is none."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

from sia_tui.core.change import Change, changes, diff
from sia_tui.core.events import Notice
from sia_tui.core.evolve_blocks import outside_edit
from sia_tui.core.experiment import Author, Candidate, Level, Proposal, Record, Status, Verdict
from sia_tui.core.jupyter import InvalidNotebook
from sia_tui.core.score import Outcome
from sia_tui.core.text import stored
from sia_tui.evaluate.context import EvaluationContext
from sia_tui.guard import Guard
from sia_tui.search.strategy import Plan, Strategy
from sia_tui.store.files import File, Files, Version, texts
from sia_tui.store.merge import merge

_EDITED = " (edited by hand)"


@dataclass(frozen=True)
class Refusal:
    status: Status
    reason: str
    verdicts: tuple[Verdict, ...] = ()
    diff: str = ""


class Admission:
    """Its methods return None for a candidate that they have refused, and recorded as such."""

    def __init__(self, context: EvaluationContext, guard: Guard, strategy: Strategy) -> None:
        self._context, self._guard, self._strategy = context, guard, strategy
        self._store, self._archive = context.store, context.store.archive

    def admit(self, proposal: Proposal, n: int, best: int | None, plan: Plan) -> Candidate | None:
        """`best` is the best version when the proposal was asked for."""
        base = plan.parent.n if plan.parent else None
        candidate = replace(
            self._store.new_candidate(proposal.author, proposal.hypothesis),
            n=n,
            parent=best,
            parents=() if base is None or base == best else (base,),
            step=plan.step,
            cut_off=proposal.cut_off,
            constants=proposal.constants,
            model=proposal.model,
        )
        record = Record(prompt=proposal.prompt, reply=proposal.reply, notes=proposal.notes)
        files: Files | Refusal = Refusal(Status.INVALID, proposal.problem)
        if not proposal.problem:
            files = _edited(self._store.files_of(base), proposal.edits)
        return self._open_or_refuse(candidate, files, record)

    def admit_files(self, candidate: Candidate, files: Files, notes: str) -> None:
        self._open_or_refuse(candidate, files, Record(notes=notes))

    def merge_onto_best(self, candidate: Candidate) -> Candidate | None:
        """For one that is still open. It is guarded again too, as the settings may have changed.

        It was paid for, so where it collides with a keep, its own edit is tried. It never
        overrides what a person has done meanwhile.
        """
        store, best = self._store, self._archive.best_n
        base, own = store.files_of(candidate.parent), store.files(candidate.version)
        record, only_keeps = store.record(candidate.n), self._only_keeps_since(candidate.parent)
        if only_keeps and candidate.parent != best and self._strategy.keeps_its_score(candidate):
            return store.checkpoint(replace(candidate, parent=best), own, record)
        merged = merge(base, store.best_files, own)
        if merged is None and only_keeps:
            merged = merge(base, store.best_files, own, force=True) or dict(own)
        if merged is None:
            reason = f"dropped: it collides with #{best}, which is the current version now"
            return self._open_or_refuse(candidate, Refusal(Status.VOID, reason), record)
        return self._open_or_refuse(replace(candidate, parent=best), merged, record)

    def revise(self, candidate: Candidate, edits: Mapping[str, str]) -> bool:
        """Put a person's text into an open candidate. If it is refused, the candidate stays."""
        store = self._store
        revised = replace(
            candidate, hypothesis=candidate.hypothesis.removesuffix(_EDITED) + _EDITED
        )
        files = _edited(store.files(candidate.version), edits)
        result = self._open(revised, files, store.record(candidate.n), by_hand=True)
        if not isinstance(result, Refusal):
            return True
        edit = store.new_candidate(Author.HUMAN, f"Your edit of #{candidate.n}")
        self._open_or_refuse(edit, result, Record())
        store.emit(Notice(f"Your edit is {result.status}: {result.reason}", warning=True))
        return False

    def close(self, n: int, author: Author, outcome: Outcome) -> None:
        """Decide about a proposal that was not measured, or was not even finished."""
        if n not in self._archive.experiments:
            unfinished = replace(self._store.new_candidate(author, "An unfinished proposal"), n=n)
            self._store.decide(self._archive.open.get(n, unfinished), outcome)

    def _only_keeps_since(self, n: int | None) -> bool:
        """False after a hand edit, or a rollback past that experiment."""
        line = list(self._archive.lineage())
        repeats = {new.n for new, old in pairwise(line) if new.version == old.version}
        stops = (e for e in line if e.n == n or (e.author == Author.HUMAN and e.n not in repeats))
        return next((stop.n for stop in stops), None) == n

    def _open_or_refuse(
        self, candidate: Candidate, files: Files | Refusal, record: Record
    ) -> Candidate | None:
        if not isinstance(result := self._open(candidate, files, record), Refusal):
            return result
        self._store.put_record(candidate.n, replace(record, diff=result.diff or record.diff))
        # Its version is that of its last checkpoint, and so must its parent be.
        refused = self._archive.open.get(candidate.n, candidate)
        refused = replace(refused, verdicts=result.verdicts or refused.verdicts)
        self._store.decide(refused, Outcome(result.status, result.reason))
        return None

    def _open(
        self, candidate: Candidate, files: Files | Refusal, record: Record, *, by_hand: bool = False
    ) -> Candidate | Refusal:
        if isinstance(files, Refusal):
            return files
        if not (changed := changes(texts(self._store.files_of(candidate.parent)), texts(files))):
            return Refusal(Status.INVALID, "it changes nothing")
        changed = [replace(c, by_hand=by_hand or self._inherits(candidate, c)) for c in changed]
        verdicts, version = self._guard.judge(changed), Version.of(files).name
        if blocks := [verdict for verdict in verdicts if verdict.level == Level.BLOCK]:
            return Refusal(Status.BLOCKED, "; ".join(map(str, blocks[:3])), verdicts, diff(changed))
        if objection := self._objection(candidate, changed, version):
            return Refusal(Status.INVALID, objection, verdicts, diff(changed))
        candidate = replace(candidate, verdicts=verdicts, version=version)
        if candidate == self._archive.open.get(candidate.n):
            return candidate
        return self._store.checkpoint(candidate, files, record)

    def _inherits(self, candidate: Candidate, change: Change) -> bool:
        """Whether its edit outside the evolve blocks comes from an admitted version: a person's."""
        if not outside_edit(change.before or "", after := change.after or ""):
            return False
        sources = [self._archive.experiments[n] for n in candidate.parents]
        versions = filter(None, (each.version for each in (candidate, *sources)))
        known = (texts(self._store.files(version)).get(change.path) for version in versions)
        return any(text is not None and not outside_edit(text, after) for text in known)

    def _objection(self, candidate: Candidate, changed: list[Change], version: str) -> str:
        checkout, n = self._context.checkout, candidate.n
        for change in changed:
            new = change.before is None and change.path not in checkout.left
            if new and os.path.lexists(self._store.folder / change.path):
                return f"{change.path} exists, but is not one of this session's files"
        for other in self._archive.open.values():
            if other.version == version and other.n != n and other.author != Author.HUMAN:
                return f"the same version as #{other.n}, which was not decided yet"
        if candidate.author == Author.SIA:  # it is meant to be measured again
            return ""
        series, snapshots = self._context.series, ("", self._context.workspaces.snapshot)
        earlier = [
            e
            for e in checkout.repeats(version)
            if e.evaluator == series and e.snapshot in snapshots
        ]
        return self._strategy.objection_to_repeating(earlier)


def _edited(files: Files, edits: Mapping[str, str]) -> Files | Refusal:
    """The files with new texts, each in its old encoding and with its old line ends."""
    result = dict(files)
    for path, text in edits.items():
        old = files.get(path, File(b""))
        try:
            result[path] = File(stored(path, text, like=old.data), old.executable)
        except InvalidNotebook as error:
            return Refusal(Status.INVALID, f"{path} {error}")
        except UnicodeEncodeError as error:
            char = error.object[error.start]
            reason = f"{path} is in {error.encoding}, which has no {char!r} (U+{ord(char):04X})"
            return Refusal(Status.INVALID, reason)
    return result
