"""What is known about a session: the result of applying its events in order."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from sia_tui.core.events import (
    BranchChanged,
    Calibrated,
    Decided,
    Disturbed,
    Event,
    GateFilesFound,
    GateWatched,
    Measured,
    NotebookChanged,
    NotesChanged,
    Proposed,
    Reduced,
    Resolved,
    ReviewChanged,
    RolledBack,
    ScriptWrote,
    Sealed,
    Spent,
    Started,
    Summary,
    Verified,
    Writing,
    Written,
)
from sia_tui.core.experiment import (
    ABANDONED,
    Author,
    Candidate,
    Experiment,
    Interval,
    Review,
    Status,
    Usage,
    included,
    lineage,
)
from sia_tui.core.notebook import Notebook, changed
from sia_tui.core.score import Score

_FAILED = (Status.BLOCKED, Status.CRASHED, Status.DISCARDED)


@dataclass
class Effort:
    """What an experiment that is not decided yet has cost so far."""

    usage: Usage = field(default_factory=Usage)
    measurements: int = 0
    seconds: float = 0.0


class Archive:
    """The engine, the screen and the reports each build one from the same events."""

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.started: Started | None = None
        self.summary: Summary | None = None  # of the last run, if that has ended
        self.reduced: Reduced | None = None  # by `sia finish`, if the best is still the same
        self.exported = ""  # the last branch or patch that `sia finish` wrote
        self.intervals: dict[int | None, Interval] = {}  # from the start to these experiments
        self.review = Review.NONE
        self.notes: tuple[str, ...] = ()
        self.notebook: Notebook = ()

        self.history: list[Experiment] = []  # in the order of their decisions
        self.experiments: dict[int, Experiment] = {}
        self.open: dict[int, Candidate] = {}  # checkpointed, and not yet decided
        self.held: dict[int, Experiment] = {}  # those that are still in play, oldest first
        self.halves: list[tuple[int, ...]] = []  # of failed combinations, and not tried yet
        self.rejected: list[Experiment] = []  # by a person
        self._taken: list[Experiment] = []  # from `held`, by the open combination
        self._given_back: set[int] = set()
        self.effort: defaultdict[int, Effort] = defaultdict(Effort)
        self.baseline: Experiment | None = None
        self.best_n: int | None = None  # the last keep, hand edit or rollback
        self.undone: list[int] = []  # what a redo goes back to, last first
        self.next_n = 0
        self.skipped: set[int] = set()  # lower numbers, whose proposals were not finished
        self._by_version: defaultdict[str | None, list[Experiment]] = defaultdict(list)
        self._measured: defaultdict[str, list[Measured]] = defaultdict(list)

        self.iterations = self.since_keep = self.measurements = self.generations = 0
        self.kept = 0  # with the keeps that are undone by now
        self.usage = Usage()
        self.calibration: Calibrated | None = None
        self.memory: tuple[float, ...] = ()  # the judge's

        # About the user's files.
        self.branch = BranchChanged("")
        self.unfinished = False  # a repair is needed if the process ends now
        self.writing: Writing | None = None
        self.made: set[str] = set()  # folders that were made for a version, and go when empty
        self.protected: str | None = None  # their hashes, while commands run in the project
        self.disturbances: list[Disturbed] = []
        self.script_paths: set[str] = set()  # all that gate scripts have written from a copy
        self.gate_files: list[GateFilesFound] = []
        self.watched: tuple[str, ...] = ()  # files that a running gate script may be making
        for event in events:
            self.apply(event)

    @property
    def best(self) -> Experiment | None:
        return None if self.best_n is None else self.experiments[self.best_n]

    @property
    def near_misses(self) -> list[Experiment]:
        """The held changes that wait to be combined, oldest first. Generations never are."""
        return [each for each in self.held.values() if each.gain > 0 and not each.generation]

    @property
    def ahead(self) -> Experiment | None:
        """The held generation that is furthest ahead of the best one; of equals, the latest."""
        if not (self.started and self.best) or (best := self.best.metric) is None:
            return None
        gain, held = self.started.direction.gain, reversed(self.held.values())
        gains = {e.n: gain(e.metric, best) for e in held if e.generation and e.metric is not None}
        n = max(gains, key=lambda n: gains[n], default=None)
        return self.held[n] if n is not None and gains[n] > 0 else None

    @property
    def pending(self) -> Candidate | None:
        """The candidate that was checkpointed last, if it is still open."""
        return next(reversed(self.open.values()), None)

    @property
    def start(self) -> Experiment | None:
        """The baseline, unless the evaluation has changed so that its score no longer compares."""
        evaluator = self.calibration.evaluator if self.calibration else None
        same = self.with_version(self.baseline.version) if self.baseline else ()
        return next((e for e in same if e.evaluator == evaluator and e.adopted), None)

    @property
    def reference(self) -> dict[str, float]:
        """The other metrics that a bound such as 1.2x is a multiple of."""
        start, usual = self.start, self.calibration
        return {**(start.others if start else {}), **(usual.others if usual else {})}

    @property
    def undo_target(self) -> Experiment | None:
        """The nearest ancestor of the best version that differs from it."""
        version = self.best.version if self.best else None
        return next((older for older in self.lineage() if older.version != version), None)

    @property
    def can_undo(self) -> bool:
        return self.undo_target is not None

    def lineage(self) -> Iterator[Experiment]:
        """The best version and its ancestors, newest first."""
        return lineage(self.best, self.experiments)

    def with_version(self, version: str | None) -> list[Experiment]:
        return self._by_version.get(version, [])

    def scores(self, version: str, snapshot: str, machine: str | None = None) -> list[Score]:
        """Every measurement of a version on one snapshot, and on one machine if it is given."""
        return [
            event.score
            for event in self._measured.get(version, ())
            if event.snapshot == snapshot and machine in (None, event.machine)
        ]

    def apply(self, event: Event) -> None:
        match event:
            case Started():
                self.started, self.review, self.summary = event, event.review, None
                self.since_keep = 0
            case Spent(n, usage):
                self.usage += usage
                self._effort_of(n).usage += usage
            case Proposed(candidate):
                self.open[candidate.n] = candidate
                self._use(candidate.n)
                self._take_parts(candidate)
            case Measured():
                self._count(event)
            case Decided(experiment, memory) if experiment.n not in self.experiments:
                self._decide(experiment, event.displaced)
                self.memory = memory or self.memory
            case Calibrated():  # formats 1 and 2 have one name for both
                self.calibration = replace(event, setup=event.setup or event.evaluator)
            case RolledBack(to):
                self._roll_back(to)
            case ReviewChanged(mode):
                self.review = mode
            case NotesChanged(notes):
                self.notes = notes
            case NotebookChanged(added, removed):
                self.notebook = changed(self.notebook, added, removed)
            case _:
                self._apply_to_result(event)

    def _apply_to_result(self, event: Event) -> None:
        match event:
            case Summary():
                self.summary, self.measurements = event, event.measurements
                if event.interval:  # formats 1 and 2 have no `Verified`
                    self.intervals[event.best_n] = event.interval
            case Verified(n, interval):
                self.intervals[n] = interval
            case Reduced():
                self.reduced, self.exported = event, event.branch or event.patch or self.exported
            case _:
                self._apply_to_files(event)

    def _apply_to_files(self, event: Event) -> None:
        match event:
            case BranchChanged():
                self.branch = event
            case Writing():
                self.writing, self.unfinished = event, True
                self.made.update(event.folders)
            case Sealed(hashes):
                self.protected, self.unfinished = hashes, True
            case GateWatched(absent):
                self.watched, self.unfinished = absent, True
            case Written():
                self.writing, self.protected, self.watched, self.unfinished = None, None, (), False
            case ScriptWrote(paths):
                self.script_paths.update(paths)
            case GateFilesFound():
                self.gate_files.append(event)
                self.script_paths.update(event.paths)
                self.watched = ()
            case Disturbed():
                self.disturbances.append(event)
            case Resolved():
                self.disturbances.pop(0)

    def _effort_of(self, n: int) -> Effort:
        return Effort() if n in self.experiments else self.effort[n]

    def _count(self, event: Measured) -> None:
        effort = self._effort_of(event.n)
        effort.measurements += 1
        effort.seconds += event.score.seconds
        self.measurements += 1
        if not event.warm_up:
            self._measured[event.version].append(event)

    def _use(self, n: int) -> None:
        self.skipped.update(range(self.next_n, n))
        self.skipped.discard(n)
        self.next_n = max(self.next_n, n + 1)

    def _decide(self, experiment: Experiment, displaced: tuple[int, ...]) -> None:
        self.history.append(experiment)
        self.experiments[experiment.n] = experiment
        self._by_version[experiment.version].append(experiment)
        self._use(experiment.n)
        self.open.pop(experiment.n, None)
        # Formats 1 and 2 have no `Measured` events, only this count.
        counted = self.effort.pop(experiment.n, Effort()).measurements
        self.measurements += experiment.measurements - counted
        self.generations += experiment.generation is not None
        if experiment.status == Status.BASELINE:
            self.baseline = experiment
        if experiment.author in (Author.MODEL, Author.TUNER):
            self.iterations += 1
            self.since_keep += 1
        if experiment.author != Author.HUMAN:
            self.kept += experiment.status == Status.KEPT
        self._take_parts(experiment)
        if experiment.author == Author.SIA:
            self._give_back_parts(experiment)
            self._halve_if_failed(experiment)
        if experiment.status == Status.REJECTED:
            self.rejected.append(experiment)
        if experiment.status == Status.HELD:
            self.held[experiment.n] = experiment
        if experiment.adopted:
            for n in (*displaced, *(part.n for part in included(experiment, self.experiments))):
                self.held.pop(n, None)
            # A near miss can go on top of the new version. A tie was only a tie with the old one.
            self.held = {
                n: held
                for n, held in self.held.items()
                if held.gain > 0 and not held.generation and held.evaluator == experiment.evaluator
            }
            if self.best and self.best.version != experiment.version:
                self.undone.clear()
            self.best_n, self.since_keep, self.reduced = experiment.n, 0, None

    def _take_parts(self, candidate: Candidate) -> None:
        for n in candidate.parents if candidate.author == Author.SIA else ():
            self.halves = [half for half in self.halves if n not in half]
            if part := self.held.pop(n, None):
                self._taken.append(part)

    def _give_back_parts(self, combination: Experiment) -> None:
        """A void one says nothing about its parts. Each comes back once, as it may be the cause."""
        taken, self._taken = self._taken, []
        if self.best and combination.status == Status.VOID and combination.reason != ABANDONED:
            comparable = (e for e in taken if e.gain > 0 and e.evaluator == self.best.evaluator)
            back = {e.n: e for e in comparable if e.n not in self._given_back}
            self._given_back.update(back)
            self.held = dict(sorted((self.held | back).items()))

    def _halve_if_failed(self, combination: Experiment) -> None:
        """Changes that work alone can crash together, or break a check or a bound."""
        parts = tuple(sorted(combination.parents, key=lambda n: self.experiments[n].gain))
        # One that the judge has turned down has a noise, and was no gain as a whole.
        if combination.status in _FAILED and not combination.noise and (half := len(parts) // 2):
            self.halves += [parts[:half], parts[half:]]

    def _roll_back(self, to: int) -> None:
        self.held, self._taken, self.halves = {}, [], []  # they may rest on what is undone
        if self.undone and self.undone[-1] == to:
            self.undone.pop()
        elif self.best_n not in (None, to):
            self.undone.append(self.best_n or 0)
        self.best_n, self.reduced = to, None
        self.disturbances = [event for event in self.disturbances if not event.version]
