"""The result of a measurement, and the decision that is based on it."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import median

from sia_tui.core.experiment import Status


@dataclass(frozen=True)
class Failure:
    status: Status  # crashed if the version is at fault, void if the measurement proves nothing
    reason: str


@dataclass(frozen=True, kw_only=True)
class Score:
    """One measurement of one version. The journal stores it without its log."""

    metric: float | None = None
    others: Mapping[str, float] = field(default_factory=dict)  # other printed metrics
    cases: Mapping[str, float] = field(default_factory=dict)  # the score of each case, by its id
    seconds: float = 0.0
    failure: Failure | None = None
    log: str = ""
    failed_check: str = ""  # the command, if that is the failure
    summary: str = ""  # in words, such as "40 of 46 right"
    holdout: float | None = None
    accepted: bool | None = None  # a gate script's decision
    from_script: bool = False  # only that script printed the metric, so it cannot be repeated
    gate_files: str | None = None  # the version of that script's own files afterwards
    generation: int | None = None
    kept_for: str = ""  # see `Experiment`
    against: float | None = None  # see `Experiment`
    unseen_cases: Mapping[str, float] = field(default_factory=dict)  # never shown to a model
    is_repeat: bool = False  # a further run of a generation, for the judge

    @property
    def every_case(self) -> Mapping[str, float]:
        return {**self.cases, **self.unseen_cases} if self.unseen_cases else self.cases

    def failed(self, status: Status, reason: str) -> "Score":
        return replace(self, metric=None, failure=Failure(status, reason))


def medians(scores: Sequence[Score], names: Iterable[str]) -> dict[str, float]:
    """The median of each of these other metrics that the scores have."""
    found = {name: [s.others[name] for s in scores if name in s.others] for name in names}
    return {name: median(values) for name, values in found.items() if values}


Sampler = Callable[[], Awaitable[Score]]  # takes one fresh measurement of one version


@dataclass(frozen=True)
class Outcome:
    """What becomes of a candidate."""

    status: Status
    reason: str = ""
    score: Score = field(default_factory=Score)  # its metric is the judge's estimate
    adopted: bool = False  # it becomes the best version
    noise: float = 0.0
    memory: tuple[float, ...] = ()  # what the judge has learnt about the noise
    evaluator: str = ""  # see `Experiment`
    snapshot: str = ""
    flag: str = ""  # see `Experiment`
    gain: float = 0.0  # see `Experiment`
    other_seconds: float = 0.0  # of builds, checks and the hold-out
