"""The events that the engine emits. The screen and the printed output read nothing else."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from sia_tui.core.commands import Question
from sia_tui.core.experiment import Candidate, Direction, Experiment, Interval, Review, Usage
from sia_tui.core.notebook import Entry
from sia_tui.core.score import Score


class Event:
    """A direct subclass is a live event, which is not stored."""


class Durable(Event):
    """The journal stores each under its class name, before any listener gets it."""


Emit = Callable[[Event], None]


@dataclass(frozen=True, kw_only=True)
class Started(Durable):
    """A session began, was resumed, or goes on with other settings."""

    session: str
    targets: tuple[str, ...]
    direction: Direction
    review: Review
    max_iterations: int
    proposer: str  # such as "anthropic claude-sonnet-5-5" or "tuner"
    sandbox: str  # the back end's name; "none" if there is none
    settings: Mapping[str, Any]  # the Config, to resume with
    file_settings: Mapping[str, Any] = field(default_factory=dict)  # what sia.yaml said
    folder: str = "."  # where the targets are, from the project root
    private: bool = False  # checkpoints go to a repository of our own, not to the user's
    profile_models: Mapping[str, str] = field(default_factory=dict)  # by the profile's id


@dataclass(frozen=True)
class Spent(Durable):
    """A model call ended, well or badly."""

    n: int
    usage: Usage


@dataclass(frozen=True)
class Proposed(Durable):
    """A candidate is checkpointed. Sent again if it moves to a new parent."""

    candidate: Candidate


@dataclass(frozen=True, kw_only=True)
class Measured(Durable):
    """The main command ran once, for experiment `n`."""

    n: int
    version: str
    snapshot: str  # "" where commands run in the project itself
    machine: str  # "" unless the workers differ from each other
    score: Score
    warm_up: bool = False  # it only filled caches, and compares with nothing


@dataclass(frozen=True)
class Writing(Durable):
    """Until `Written`, a target that holds the bytes of this version is sia's to replace."""

    version: str
    folders: tuple[str, ...] = ()  # that are made meanwhile
    back: str | None = None  # the version to replace it with; by default the best


@dataclass(frozen=True)
class Sealed(Durable):
    """Until `Written`, commands may be running in the project, and protected files must stay."""

    seal: str  # names their hashes


@dataclass(frozen=True)
class Written(Durable):
    """The user's files hold nothing of sia's but the best version."""


@dataclass(frozen=True)
class BranchChanged(Durable):
    """The git branch that the session writes its keeps to."""

    name: str
    away: bool = False  # the user has checked out another, so nothing is written


@dataclass(frozen=True)
class Decided(Durable):
    experiment: Experiment
    memory: tuple[float, ...] = ()  # what the judge has learnt about the noise, if it took part
    late: bool = False  # a repair decided it, so the next run reports it
    displaced: tuple[int, ...] = ()  # near misses that cannot be added to this new best version


@dataclass(frozen=True, kw_only=True)
class UsualOutput:
    """What the evaluation prints when it reaches its end."""

    lines: tuple[tuple[str, str], ...] = ()  # see `Reading`
    matches: int = 0
    final: str = ""  # the first word of the line that counts, if no other line starts with it
    closing: str = ""  # the first word of its last line
    fatal: bool = False  # it prints a traceback or the like after the metric
    steps: int = 0  # the largest total that it counts up to, as in `3/10`
    cases: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Calibrated(Durable):
    """How the evaluation behaves on the baseline. Candidates are held to it."""

    evaluator: str  # see `Experiment`
    setup: str = ""  # a digest of the commands and protected files
    exit_code: int
    units: Mapping[str, str] = field(default_factory=dict)  # of stored numbers; see `Reading`
    output: UsualOutput | None = None  # formats 1 and 2 have neither
    seconds: Mapping[str, float]  # the slowest run of each command
    others: Mapping[str, float] = field(default_factory=dict)  # medians, for bounds such as 1.2x


@dataclass(frozen=True)
class GateWatched(Durable):
    """A gate script starts. If it is cut off, those of these files that have come are its own."""

    absent: tuple[str, ...]


@dataclass(frozen=True)
class ScriptWrote(Durable):
    """A gate script wrote these files in a copy, from where they are brought into the project."""

    paths: tuple[str, ...]


@dataclass(frozen=True)
class GateFilesFound(Durable):
    """Gate scripts keep their best-so-far in these files. `before` is the version they began as."""

    paths: tuple[str, ...]
    before: str


@dataclass(frozen=True)
class Disturbed(Durable):
    """Files changed under a measurement. Until `Resolved`, nothing is built on them."""

    reason: str
    version: str | None  # what the targets held, and may still; None if protected files changed
    seal: str = ""  # names the hashes that the protected files had


@dataclass(frozen=True)
class Resolved(Durable):
    """A person has decided about the earliest disturbance, or has been told of it."""


@dataclass(frozen=True)
class RolledBack(Durable):
    """Experiment `to` is the best version."""

    to: int


@dataclass(frozen=True)
class Verified(Durable):
    """The start and experiment `n`, the best, were measured afresh at the end of a search."""

    n: int
    interval: Interval


@dataclass(frozen=True)
class ReviewChanged(Durable):
    mode: Review


@dataclass(frozen=True)
class NotesChanged(Durable):
    notes: tuple[str, ...]


@dataclass(frozen=True)
class NotebookChanged(Durable):
    """By the model, by the user, or as a new session starts from an earlier one's."""

    added: tuple[Entry, ...] = ()
    removed: tuple[Entry, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Summary(Durable):
    """A run ended. The counts are the whole session's."""

    session: str
    stop_reason: str
    improved: bool  # this run kept something that is still in the best version
    baseline: float | None
    best: float | None
    best_n: int | None
    ahead: float | None = None  # the score of a held generation that beats the best, unconfirmed
    ahead_n: int | None = None
    baseline_holdout: float | None
    best_holdout: float | None
    holdout_rose: bool = False  # it is better at the best than at the baseline
    iterations: int
    kept: int
    measurements: int
    usage: Usage
    elapsed: float  # this run's seconds
    interval: Interval | None = None  # only where the metric is noisy
    near_misses: tuple[int, ...] = ()  # that are still held
    cause: str = ""  # of the stop, for a person: the limit that was reached, or the error
    hint: str = ""  # what to do about an error


@dataclass(frozen=True, kw_only=True)
class Reduced(Durable):
    """What `sia finish` found."""

    kept: tuple[int, ...]  # the experiments that are in the patch, whole or in part
    dropped: tuple[int, ...]
    gain: Interval | None  # from the start to the patch
    failed: bool  # the gain did not hold, or the patch is refused
    holdout: float | None  # of the patch
    branch: str | None
    patch: str | None
    start_holdout: float | None = None
    noise: float = 0.0
    others: tuple[Mapping[str, float], Mapping[str, float]] | None = None  # start's and patch's
    secondary: tuple[str, ...] = ()  # the objectives that the patch clearly improves
    checked: bool = False  # the patch was held to `checks` and `require`
    refused: str = ""  # which of those it failed, so that nothing was written
    caveats: tuple[str, ...] = ()


# Live events.


class Phase(StrEnum):
    STARTING = "starting"
    COPYING = "copying"  # the project, if that takes long
    PROPOSING = "proposing"
    RETRYING = "retrying"
    MEASURING = "measuring"
    PAUSED = "paused"
    FINISHED = "finished"  # a limit is reached; rollbacks still work


@dataclass(frozen=True)
class Working(Event):
    """What the engine is doing for experiment `n`. With no `n`, it is doing nothing else."""

    phase: Phase
    detail: str  # a phrase for a person, such as "Measuring #3"
    n: int | None = None
    role: str = ""  # which of several agents is at work, such as "Meta agent"


@dataclass(frozen=True)
class Postponed(Event):
    """Work on `n` has ended with no decision. If it was proposed, it waits to be taken up again."""

    n: int


@dataclass(frozen=True)
class Asked(Event):
    question: Question


@dataclass(frozen=True)
class Answered(Event):
    """The question no longer waits: it has its answer, or has become moot."""


@dataclass(frozen=True)
class PauseChanged(Event):
    paused: bool


class Voice(StrEnum):
    THINKING = "thinking"
    REPLY = "reply"  # the proposer's words
    REPAIR = "repair"  # ours, asking it to try again
    TOOL = "tool"  # an agent's call of a tool, and what came of it
    OUTPUT = "output"  # the evaluation's


@dataclass(frozen=True)
class Said(Event):
    """The next piece of experiment `n`'s transcript, of any length."""

    n: int
    voice: Voice
    text: str


@dataclass(frozen=True)
class StillProposing(Event):
    """A proposal is taking long. These come ever more rarely, so that a log can hold them all."""

    n: int
    proposer: str
    seconds: float
    characters: int  # of its transcript so far, thinking included


@dataclass(frozen=True)
class Called(Event):
    """Code under measurement called its model through the gateway."""

    n: int
    count: int  # of calls in this measurement so far
    asked: str  # the last message, clipped
    answered: str  # the reply, or why there was none


@dataclass(frozen=True)
class Notice(Event):
    text: str
    warning: bool = False
    reply: bool = False  # to a person's command, so they are waiting to see it
