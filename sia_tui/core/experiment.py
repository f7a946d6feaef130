"""Experiments and their parts. The journal stores these as JSON: a new field needs a default."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

ABANDONED = "a person abandoned it"  # the reason of such a void experiment


class Direction(StrEnum):
    MAXIMIZE = "maximize"
    MINIMIZE = "minimize"

    def gain(self, new: float, old: float) -> float:
        """How much better `new` is than `old`; negative when it is worse."""
        return new - old if self is Direction.MAXIMIZE else old - new


class Review(StrEnum):
    """Which proposals wait for a person."""

    EACH = "each"  # all, before they are applied
    KEEPS = "keeps"  # winners, before they are kept
    RISKY = "risky"  # those with a guard warning, before they are applied
    NONE = "none"


class Status(StrEnum):
    BASELINE = "baseline"
    KEPT = "kept"
    HELD = "held"  # neither confirmed nor clearly worse; it stays out of the files, and in play
    DISCARDED = "discarded"
    CRASHED = "crashed"
    BLOCKED = "blocked"
    REJECTED = "rejected"
    INVALID = "invalid"
    VOID = "void"


class Author(StrEnum):
    HUMAN = "human"
    MODEL = "model"
    TUNER = "tuner"
    SIA = "sia"  # a combination of earlier experiments, which uses no iteration


class Level(StrEnum):
    PASS = "pass"
    WARN = "warn"
    BLOCK = "block"


@dataclass(frozen=True)
class Verdict:
    """What one guard rule found in one place, or that it found nothing."""

    rule: str
    level: Level
    detail: str = ""
    finding: str = ""  # the name that `guard.allow` lifts it by
    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part)
        return f"{self.rule}: {place}: {self.detail}" if place else f"{self.rule}: {self.detail}"


@dataclass(frozen=True, slots=True)
class Usage:
    input: int = 0  # cached tokens included
    output: int = 0
    cost: float | None = 0.0  # dollars; None when the price is unknown
    estimated: bool = False  # the server did not count the tokens, so we did
    cached: int = 0  # of the input, read from the provider's cache

    @property
    def tokens(self) -> int:
        return self.input + self.output

    def cost_of_each(self, count: int) -> float | None:
        return self.cost / count if count and self.cost is not None else None

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input + other.input,
            self.output + other.output,
            None if self.cost is None or other.cost is None else self.cost + other.cost,
            self.estimated or other.estimated,
            self.cached + other.cached,
        )


@dataclass(frozen=True)
class Proposal:
    """What a proposer came up with, before anything has judged it."""

    author: Author
    hypothesis: str
    edits: Mapping[str, str]  # path -> the file's whole new text, with "\n" line ends
    problem: str = ""  # why there are no edits
    prompt: str = ""
    reply: str = ""
    notes: str = ""  # the hypothesis at full length
    cut_off: bool = False  # these three are as in `Candidate`
    constants: tuple[tuple[int, float], ...] = ()
    model: str = ""


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """A numbered proposal that is not decided yet."""

    n: int
    parent: int | None  # the best version that it would replace; None for the baseline
    parents: tuple[int, ...] = ()  # experiments that were not kept, whose edits it includes
    step: int = 0  # 1 for a change of approach after a stall, and from 2 on for its follow-ups
    author: Author
    hypothesis: str
    verdicts: tuple[Verdict, ...] = ()
    version: str | None = None  # names the targets' bytes; None if they were never stored
    commit: str | None = None
    cut_off: bool = False  # the model's reply ended before it had made an edit
    constants: tuple[tuple[int, float], ...] = ()  # that the tuner changed: index and new value
    model: str = ""  # that wrote it, if the session has two


@dataclass(frozen=True, kw_only=True)
class Experiment(Candidate):
    """A candidate, and what became of it."""

    status: Status
    reason: str = ""
    adopted: bool = False  # it became the best version
    metric: float | None = None
    against: float | None = None  # the best version's value that the judge compared it with
    best: float | None = None  # the best version's metric afterwards
    gain: float = 0.0  # if it is held: what it is expected to gain, in the metric's units
    noise: float = 0.0  # the standard deviation of one measurement, in the metric's units
    holdout: float | None = None  # never shown to a model
    others: Mapping[str, float] = field(default_factory=dict)  # other printed metrics
    measurements: int = 0
    seconds: float = 0.0
    usage: Usage = Usage()
    evaluator: str = ""  # metrics compare only if this is the same; "" if it was not measured
    snapshot: str = ""  # names the rest of the project, as it was measured
    generation: int | None = None  # in generations mode, of each that ran to its end
    gate_files: str | None = None  # the version of the gate scripts' own files after its keep
    failed_check: str = ""  # the command of `checks` that it failed
    flag: str = ""  # why its metric should not be taken on trust
    kept_for: str = ""  # the secondary objective that it improved, where the metric tied

    @property
    def label(self) -> str:
        """Its status, for a person."""
        return "failed check" if self.failed_check else self.status.value


@dataclass(frozen=True)
class Record:
    """The long texts of an experiment, stored apart from it, capped and with secrets masked."""

    diff: str = ""  # unified, against its parent
    log: str = ""  # the evaluation's output; never the hold-out's
    prompt: str = ""
    reply: str = ""
    notes: str = ""  # the hypothesis at full length


@dataclass(frozen=True)
class Interval:
    """The start and the best measured afresh, and a 95% interval for the gain between them."""

    start: float
    best: float
    low: float  # in the metric's units; positive is better
    high: float
    pairs: int


def lineage(newest: Experiment | None, known: Mapping[int, Experiment]) -> Iterator[Experiment]:
    """An experiment and its ancestors, newest first."""
    while newest:
        yield newest
        newest = None if newest.parent is None else known[newest.parent]


def included(candidate: Candidate, known: Mapping[int, Experiment]) -> list[Experiment]:
    """Its `parents`, and theirs in turn. Each comes after those that it includes."""
    found: dict[int, Experiment] = {}
    stack = list(reversed(candidate.parents))
    while stack:
        part = known[stack[-1]]
        if missing := [n for n in reversed(part.parents) if n not in found]:
            stack += missing
        else:
            found[stack.pop()] = part
    return list(found.values())


def carriers(experiments: Iterable[Experiment], known: Mapping[int, Experiment]) -> dict[int, int]:
    """For each experiment that one of these includes, the number of that one."""
    return {part.n: each.n for each in experiments for part in included(each, known)}
