"""The one way to change a session: write it durably, fold it into the state, then tell."""

import os
from collections import defaultdict
from collections.abc import Callable, Container
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import chain, count, takewhile
from typing import Any

from sia_tui.core.change import changes, diff
from sia_tui.core.display import clip, one_line
from sia_tui.core.events import Decided, Durable, Emit, Event, Notice, Proposed, RolledBack, Started
from sia_tui.core.experiment import Author, Candidate, Experiment, Record, Status, Usage
from sia_tui.core.secrets import Secrets
from sia_tui.engine.attempts import Attempts
from sia_tui.store.archive import Archive
from sia_tui.store.checkpoints import Checkpoints
from sia_tui.store.files import Files, texts
from sia_tui.store.head import head
from sia_tui.store.journal import Journal, version_name
from sia_tui.store.project import Project

_MAX_TEXT = 1_000_000  # characters of one diff, prompt or reply


@dataclass(frozen=True)
class Outcome:
    """What became of a candidate."""

    status: Status
    reason: str = ""
    metric: float | None = None
    adopted: bool = False
    log: str = ""
    memory: tuple[float, ...] = ()
    details: dict[str, Any] = field(default_factory=dict)  # further fields of Experiment


class Ledger:
    def __init__(
        self, project: Project, journal: Journal, session: str, listener: Emit = lambda _: None
    ) -> None:
        self.project = project
        self.journal = journal
        self.session = session
        self.secrets = Secrets(os.environ)  # a Config may name one more
        self.listener = listener
        self.taken: Container[int] = ()  # the numbers of the iterations under way
        self.attempts: defaultdict[int, Attempts] = defaultdict(Attempts)
        self.past = journal.events(session)
        self.state = Archive(self.past)
        since = takewhile(lambda event: not isinstance(event, Started), reversed(self.past))
        self._untold = [event for event in since if isinstance(event, Decided) and event.late]
        self.folder = project.root / (self.state.started.folder if self.state.started else ".")
        self._version: Callable[[str], Files] = lru_cache(maxsize=8)(journal.version)

    def close(self) -> None:
        if "_checkpoints" in vars(self):
            self._checkpoints.close()

    def files(self, version: str | None) -> Files:
        return self._version(version) if version else {}

    def files_of(self, n: int | None) -> Files:
        return {} if n is None else self.files(self.state.experiments[n].version)

    @property
    def current_files(self) -> Files:
        return self.files(self.state.best.version if self.state.best else None)

    def record(self, n: int) -> Record:
        return self.journal.record(self.session, n)

    def emit(self, event: Event) -> None:
        if isinstance(event, Durable):
            self.write(event)
        else:
            self.listener(event)

    def retell(self) -> None:
        """Tell of what a repair decided since the last run, when nobody was listening."""
        while self._untold:
            self.listener(self._untold.pop())

    def write(self, *events: Durable, also: Callable[[], object] = lambda: None) -> None:
        """Journal the events, and whatever `also` stores, in one transaction."""
        with self.journal.transaction():
            also()
            for event in events:
                self.journal.append(self.session, event)
        for event in events:
            self.state.apply(event)
            self.listener(event)

    @property
    def free_number(self) -> int:
        unused = chain(sorted(self.state.skipped), count(self.state.next_n))
        return next(n for n in unused if n not in self.taken)

    def number(self, author: Author, hypothesis: str) -> Candidate:
        """The next candidate, on top of the current version."""
        return Candidate(
            n=self.free_number,
            parent=self.state.best_n,
            author=author,
            hypothesis=one_line(self.secrets.mask(hypothesis), 500),
        )

    def checkpoint(self, candidate: Candidate, files: Files, record: Record) -> Candidate:
        """Store a candidate's bytes in git and in the journal, and open it."""
        n, old = candidate.n, self.files_of(candidate.parent)
        if candidate.parent is not None:
            parent = self.state.experiments[candidate.parent].commit
        else:
            parent = None if self._private else head(self.project)
        if old or candidate.author != Author.HUMAN:
            record = replace(record, diff=diff(changes(texts(old), texts(files))))
        message = f"{one_line(candidate.hypothesis)}\n\nExperiment {n} of sia/{self.session}."
        if candidate.commit:  # it was edited or moved, and what it was must not be collected
            self._checkpoints.pin(f"{n}-{candidate.commit[:8]}", candidate.commit)
        commit = self._checkpoints.commit(n, parent, old, files, message)
        if candidate.author == Author.HUMAN and commit != parent and not self._private:
            self._warn_of_secrets(old, files)
        candidate = replace(candidate, version=version_name(files), commit=commit)

        def store() -> None:
            self.journal.put_version(files)
            self.put_record(n, record)

        self.write(Proposed(candidate), also=store)
        return candidate

    def put_record(self, n: int, record: Record) -> None:
        safe = {name: self._safe(text) for name, text in vars(record).items()}
        self.journal.put_record(self.session, n, Record(**safe))

    def decide(
        self, candidate: Candidate, outcome: Outcome, *then: Durable, late: bool = False
    ) -> Experiment:
        current, attempts = self.state.best, self.attempts.pop(candidate.n, Attempts())
        experiment = Experiment(
            **vars(candidate),
            **outcome.details,
            measurements=attempts.measurements,
            seconds=round(attempts.seconds, 3),
            status=outcome.status,
            reason=self.secrets.mask(outcome.reason),
            adopted=outcome.adopted,
            metric=outcome.metric,
            best=outcome.metric if outcome.adopted else current.metric if current else None,
            usage=self.state.spent.get(candidate.n, Usage()),
        )

        def store() -> None:
            if outcome.log:
                record = replace(self.record(candidate.n), log=self._safe(outcome.log))
                self.journal.put_record(self.session, candidate.n, record)

        if outcome.adopted:
            self.move_branch(experiment)  # first: a kill is repaired only until `Written`
        self.write(Decided(experiment, outcome.memory, late), *then, also=store)
        return experiment

    def roll_back(self, to: Experiment, *first: Durable) -> None:
        self.write(*first, RolledBack(to.n))
        self.move_branch(to)

    def move_branch(self, to: Experiment) -> None:
        def is_ours(commit: str) -> bool:
            known = chain(self.state.open.values(), reversed(self.state.history))
            return any(candidate.commit == commit for candidate in known)

        if to.commit and (obstacle := self._checkpoints.move_branch(to.commit, is_ours)):
            self.emit(Notice(f"The branch sia/{self.session} was not moved: {obstacle}."))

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
        started = self.state.started
        return started is None or started.private or not self.project.git_dir

    @cached_property
    def _checkpoints(self) -> Checkpoints:
        return Checkpoints(self.project, self.session, private=self._private)
