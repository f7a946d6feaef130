"""A session's state: a fold over its events. The engine and the screen each keep one."""

from collections.abc import Iterable, Iterator

from sia_tui.core.events import (
    Calibrated,
    Decided,
    Disturbed,
    Event,
    GateFilesFound,
    GateWatched,
    NotesChanged,
    Proposed,
    Resolved,
    ReviewChanged,
    RolledBack,
    Sealed,
    Spent,
    Started,
    Summary,
    Writing,
    Written,
)
from sia_tui.core.experiment import Author, Candidate, Experiment, Review, Status, Usage, lineage


class Archive:
    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.started: Started | None = None
        self.summary: Summary | None = None  # of the last run, if that has ended
        self.review = Review.NONE
        self.notes: tuple[str, ...] = ()
        self.history: list[Experiment] = []  # in the order of their decisions
        self.experiments: dict[int, Experiment] = {}
        self._by_version: dict[str | None, Experiment] = {}
        self.milestones: dict[int, Experiment] = {}  # all that have been the current version
        self.open: dict[int, Candidate] = {}  # checkpointed, and not yet decided
        self.baseline: Experiment | None = None
        self.best: Experiment | None = None
        self.undone: list[int] = []  # what a redo goes back to, last first
        self.stray: str | None = None  # a version that we may have left in the working files
        self.made: set[str] = set()  # folders that were made for a version, and go when empty
        self.seal: str | None = None  # of the protected files, while commands may be running
        self.disturbances: list[Disturbed] = []
        self.next_n = 0
        self.skipped: set[int] = set()  # lower numbers, whose proposals were not finished
        self.iterations = 0
        self.since_keep = 0
        self.kept = 0
        self.measurements = 0
        self.usage = Usage()
        self.spent: dict[int, Usage] = {}  # on each experiment that is not decided yet
        self.generations = 0
        self.calibration: Calibrated | None = None
        self.memory: tuple[float, ...] = ()
        self.gate_files: list[GateFilesFound] = []
        self.watched: tuple[str, ...] = ()  # files that a running gate script may be making
        for event in events:
            self.apply(event)

    @property
    def pending(self) -> Candidate | None:
        """The candidate that was checkpointed last, if it is still open."""
        return next(reversed(self.open.values()), None)

    @property
    def best_n(self) -> int | None:
        return self.best.n if self.best else None

    @property
    def start(self) -> Experiment | None:
        """The baseline, unless the evaluation has changed so that its score no longer compares."""
        evaluator = self.calibration.evaluator if self.calibration else None
        same = self.holding(self.baseline.version or "") if self.baseline else None
        return next((e for e in (self.baseline, same) if e and e.evaluator == evaluator), None)

    @property
    def undo_target(self) -> Experiment | None:
        """The nearest ancestor of the current version that differs from it."""
        version = self.best.version if self.best else None
        return next((older for older in self.lineage() if older.version != version), None)

    @property
    def can_undo(self) -> bool:
        return self.undo_target is not None

    def holding(self, version: str) -> Experiment | None:
        """Of the experiments with this version, the last that was measured, or else the first."""
        return self._by_version.get(version)

    def lineage(self) -> Iterator[Experiment]:
        """The current version and its ancestors, newest first."""
        return lineage(self.best, self.experiments)

    def apply(self, event: Event) -> None:  # noqa: C901 - one flat case for each event
        match event:
            case Started():
                self.started, self.review, self.summary = event, event.review, None
                self.since_keep = 0
            case Spent(n, usage):
                self.usage += usage
                self.spent[n] = self.spent.get(n, Usage()) + usage
            case Proposed(candidate):
                self.open[candidate.n] = candidate
                self._use(candidate.n)
            case Writing(version, folders):
                self.stray = version
                self.made.update(folders)
            case Sealed(seal):
                self.seal = seal
            case Written():
                self.stray, self.seal, self.watched = None, None, ()
            case Decided(experiment, memory, late) if not (
                late and experiment.n in self.experiments
            ):
                self._decide(experiment)
                self.memory = memory or self.memory
            case Calibrated():
                self.calibration = event
            case GateWatched(absent):
                self.watched = absent
            case GateFilesFound():
                self.gate_files.append(event)
                self.watched = ()
            case Disturbed():
                self.disturbances.append(event)
            case Resolved():
                self.disturbances.pop(0)
            case RolledBack(to):
                self._roll_back(to)
            case ReviewChanged(mode):
                self.review = mode
            case NotesChanged(notes):
                self.notes = notes
            case Summary():
                self.summary, self.measurements = event, event.measurements

    def _use(self, n: int) -> None:
        if n > self.next_n:
            self.skipped.update(range(self.next_n, n))
        self.skipped.discard(n)
        self.next_n = max(self.next_n, n + 1)

    def _decide(self, experiment: Experiment) -> None:
        self.history.append(experiment)
        self.experiments[experiment.n] = experiment
        if experiment.evaluator or experiment.version not in self._by_version:
            self._by_version[experiment.version] = experiment
        self._use(experiment.n)
        self.measurements += experiment.measurements
        self.generations = max(self.generations, experiment.generation or 0)
        self.open.pop(experiment.n, None)
        self.spent.pop(experiment.n, None)
        if experiment.status == Status.BASELINE:
            self.baseline = experiment
        if experiment.author != Author.HUMAN:
            self.iterations += 1
            self.since_keep += 1
            self.kept += experiment.status == Status.KEPT
        if experiment.adopted:
            if self.best and self.best.version != experiment.version:
                self.undone.clear()
            self.best = self.milestones[experiment.n] = experiment
            self.since_keep = 0

    def _roll_back(self, to: int) -> None:
        if self.undone and self.undone[-1] == to:
            self.undone.pop()
        elif self.best and self.best.n != to:
            self.undone.append(self.best.n)
        self.best = self.milestones[to] = self.experiments[to]
        self.disturbances = [event for event in self.disturbances if not event.version]
