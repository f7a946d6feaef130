"""One session in the journal and in git. All changes to a session go through here."""

import os
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import chain, count, takewhile

from sia_tui.core.change import changes, diff
from sia_tui.core.display import clip, one_line
from sia_tui.core.events import Decided, Durable, Emit, Event, Notice, Proposed, Started
from sia_tui.core.experiment import Author, Candidate, Experiment, Record
from sia_tui.core.score import Outcome
from sia_tui.core.secrets import Secrets
from sia_tui.store.archive import Archive, Effort
from sia_tui.store.checkpoints import Checkpoints
from sia_tui.store.files import Files, Version, texts
from sia_tui.store.head import head
from sia_tui.store.journal import Journal
from sia_tui.store.merge import merge
from sia_tui.store.project import Project

_MAX_TEXT = 1_000_000  # characters of one diff, prompt or reply


class SessionStore:
    """An event is written to the journal, then applied to the archive, then sent to `listener`."""

    def __init__(
        self, project: Project, journal: Journal, session: str, listener: Emit = lambda _: None
    ) -> None:
        self.project = project
        self.journal = journal
        self.session = session
        self.secrets = Secrets(os.environ)  # a run adds those of its settings and .env files
        self.listener = listener
        self.reserved: Container[int] = ()  # the numbers of the iterations under way
        self.past = journal.events(session)
        self.archive = Archive(self.past)
        started = self.archive.started
        self.folder = project.root / (started.folder if started else ".")  # holds the targets
        last_run = takewhile(lambda event: not isinstance(event, Started), reversed(self.past))
        self._unreported = [e for e in last_run if isinstance(e, Decided) and e.late]
        self._read_version: Callable[[str], Files] = lru_cache(maxsize=8)(journal.version)

    def close(self) -> None:
        if "_checkpoints" in vars(self):
            self._checkpoints.close()

    def files(self, version: str | None) -> Files:
        return self._read_version(version) if version else {}

    def files_of(self, n: int | None) -> Files:
        return {} if n is None else self.files(self.archive.experiments[n].version)

    def version(self, of: Candidate | None) -> Version:
        return Version(of.version, self.files(of.version)) if of and of.version else Version.of({})

    @property
    def best_files(self) -> Files:
        return self.files_of(self.archive.best_n)

    def record(self, n: int) -> Record:
        return self.journal.record(self.session, n)

    def emit(self, event: Event) -> None:
        if isinstance(event, Durable):
            self.write(event)
        else:
            self.listener(event)

    def report_repairs(self) -> None:
        """Send the decisions that a repair made since the last run, when nobody was listening."""
        while self._unreported:
            self.listener(self._unreported.pop())

    def write(self, *events: Durable, also: Callable[[], object] = lambda: None) -> None:
        """Journal the events, and whatever `also` stores, in one transaction."""
        with self.journal.transaction():
            also()
            for event in events:
                self.journal.append(self.session, event)
        for event in events:
            self.archive.apply(event)
            self.listener(event)

    @contextmanager
    def reporting_afterwards(self) -> Iterator[None]:
        """Hold events back until the block ends, so that a listener sees a finished change."""
        held: list[Event] = []
        listener, self.listener = self.listener, held.append
        try:
            yield
        finally:
            self.listener = listener
            for event in held:
                listener(event)

    @property
    def free_number(self) -> int:
        unused = chain(sorted(self.archive.skipped), count(self.archive.next_n))
        return next(n for n in unused if n not in self.reserved)

    def new_candidate(self, author: Author, hypothesis: str) -> Candidate:
        """With the next number, on top of the best version."""
        return Candidate(
            n=self.free_number,
            parent=self.archive.best_n,
            author=author,
            hypothesis=one_line(self.secrets.mask(hypothesis), 500),
        )

    def checkpoint(self, candidate: Candidate, files: Files, record: Record) -> Candidate:
        """Store a candidate's bytes in git and in the journal, and open it."""
        n, old = candidate.n, self.files_of(candidate.parent)
        if candidate.parent is not None:
            parent = self.archive.experiments[candidate.parent].commit
        else:
            parent = None if self._private else head(self.project)
        if old or candidate.author != Author.HUMAN:
            record = replace(record, diff=diff(changes(texts(old), texts(files))))
        message = f"{one_line(candidate.hypothesis)}\n\nExperiment {n} of sia/{self.session}."
        if candidate.commit:  # it was edited or merged, and git gc must keep what it was
            self._checkpoints.pin(f"{n}-{candidate.commit[:8]}", candidate.commit)
        commit = self._checkpoints.commit(n, parent, old, files, message)
        if candidate.author == Author.HUMAN and commit != parent and not self._private:
            self._warn_of_secrets(old, files)
        candidate = replace(candidate, version=Version.of(files).name, commit=commit)

        def store() -> None:
            self.journal.put_version(files)
            self.put_record(n, record)

        self.write(Proposed(candidate), also=store)
        return candidate

    def put_record(self, n: int, record: Record) -> None:
        safe = {name: self._safe(text) for name, text in vars(record).items()}
        self.journal.put_record(self.session, n, Record(**safe))

    def decide(
        self, candidate: Candidate, outcome: Outcome, *also: Durable, late: bool = False
    ) -> Experiment:
        """Record an outcome. One that is adopted must come through `Checkout.decide`."""
        best, score = self.archive.best, outcome.score
        effort = self.archive.effort.get(candidate.n, Effort())
        experiment = Experiment(
            **vars(candidate),
            status=outcome.status,
            reason=self.secrets.mask(outcome.reason),
            adopted=outcome.adopted,
            metric=score.metric,
            against=score.against,
            best=score.metric if outcome.adopted else best.metric if best else None,
            gain=outcome.gain,
            noise=outcome.noise,
            holdout=score.holdout,
            others=score.others,
            measurements=effort.measurements,
            seconds=round(effort.seconds + outcome.other_seconds, 3),
            usage=effort.usage,
            evaluator=outcome.evaluator,
            snapshot=outcome.snapshot,
            generation=score.generation,
            failed_check=self.secrets.mask(score.failed_check),
            flag=outcome.flag,
            kept_for=score.kept_for if outcome.adopted else "",
            gate_files=score.gate_files if outcome.adopted else None,
        )

        def store() -> None:
            if score.log:
                record = replace(self.record(candidate.n), log=self._safe(score.log))
                self.journal.put_record(self.session, candidate.n, record)

        displaced = self._colliding_with(self.files(candidate.version)) if outcome.adopted else ()
        self.write(Decided(experiment, outcome.memory, late, displaced), *also, also=store)
        return experiment

    def move_branch(self) -> None:
        """Point sia/SESSION at the best version."""

        def is_ours(commit: str) -> bool:
            known = chain(self.archive.open.values(), reversed(self.archive.history))
            return any(candidate.commit == commit for candidate in known)

        commit = self.archive.best.commit if self.archive.best else None
        if commit and (obstacle := self._checkpoints.move_branch(commit, is_ours)):
            self.emit(Notice(f"The branch sia/{self.session} was not moved: {obstacle}."))

    def _colliding_with(self, files: Files) -> tuple[int, ...]:
        return tuple(
            held.n
            for held in self.archive.near_misses
            if merge(self.files_of(held.parent), files, self.files(held.version)) in (None, files)
        )

    def _safe(self, text: str) -> str:
        return clip(self.secrets.mask(text), _MAX_TEXT)

    def _warn_of_secrets(self, old: Files, new: Files) -> None:
        """The guard stops a model's. The user's own bytes are checkpointed whatever they hold."""
        for change in changes(texts(old), texts(new)):
            added = "\n".join(line for _, line in change.added)
            if found := next(self.secrets.find(added), None):
                where = f"refs/sia/{self.session} and sia/{self.session}"
                text = f"{change.path} holds {found.kind}, so do not push {where}."
                self.emit(Notice(text, warning=True))

    @property
    def _private(self) -> bool:
        started = self.archive.started
        return started is None or started.private or not self.project.git_dir

    @cached_property
    def _checkpoints(self) -> Checkpoints:
        return Checkpoints(self.project, self.session, private=self._private)
