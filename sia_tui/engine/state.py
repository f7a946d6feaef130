"""A session's state: a fold over its events. The engine and the screen each keep one."""

from collections.abc import Iterable, Iterator

from sia_tui.core.events import (
    Decided,
    Event,
    Proposed,
    ReviewChanged,
    RolledBack,
    Spent,
    Started,
    Summary,
    Writing,
    Written,
)
from sia_tui.core.experiment import Author, Candidate, Experiment, Review, Status, Usage


class State:
    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.started: Started | None = None
        self.summary: Summary | None = None  # of the last run, if that has ended
        self.review = Review.NONE
        self.history: list[Experiment] = []  # in the order of their decisions
        self.experiments: dict[int, Experiment] = {}
        self.measured: dict[str, Experiment] = {}  # by version
        self.current: Experiment | None = None
        self.pending: Candidate | None = None
        self.undone: list[int] = []  # what a redo goes back to, last first
        self.stray: str | None = None  # a version that we may have left in the working files
        self.next_n = 0
        self.iterations = 0
        self.since_keep = 0
        self.kept = 0
        self.measurements = 0
        self.usage = Usage()
        self.unassigned = Usage()  # spent on a proposal that is not decided yet
        self.elapsed = 0.0
        for event in events:
            self.apply(event)

    @property
    def baseline(self) -> Experiment | None:
        return self.experiments.get(0)

    @property
    def can_undo(self) -> bool:
        return self.current is not None and self.current.parent is not None

    def lineage(self) -> Iterator[Experiment]:
        """The current version and its ancestors, newest first."""
        experiment = self.current
        while experiment:
            yield experiment
            experiment = None if experiment.parent is None else self.experiments[experiment.parent]

    def apply(self, event: Event) -> None:
        match event:
            case Started():
                self.started, self.review, self.summary = event, event.review, None
            case Spent(usage=usage):
                self.usage += usage
                self.unassigned += usage
            case Proposed(candidate):
                self.pending = candidate
                self.next_n = max(self.next_n, candidate.n + 1)
            case Writing(version):
                self.stray = version
            case Written():
                self.stray = None
            case Decided(experiment, elapsed):
                self._decide(experiment)
                self.elapsed = max(self.elapsed, elapsed)
            case RolledBack(to):
                self._roll_back(to)
            case ReviewChanged(mode):
                self.review = mode
            case Summary():
                self.summary, self.elapsed = event, event.elapsed

    def _decide(self, experiment: Experiment) -> None:
        self.history.append(experiment)
        self.experiments[experiment.n] = experiment
        self.next_n = max(self.next_n, experiment.n + 1)
        self.measurements += experiment.measurements
        if self.pending and self.pending.n == experiment.n:
            self.pending = None
        if experiment.version and experiment.measurements and experiment.status != Status.VOID:
            self.measured[experiment.version] = experiment
        if experiment.author != Author.HUMAN:
            self.iterations += 1
            self.since_keep += 1
            self.kept += experiment.adopted
            self.unassigned = Usage()
        if experiment.adopted:
            self.current, self.since_keep = experiment, 0
            self.undone.clear()

    def _roll_back(self, to: int) -> None:
        if self.undone and self.undone[-1] == to:
            self.undone.pop()
        elif self.current and self.current.n != to:
            self.undone.append(self.current.n)
        self.current = self.experiments[to]
