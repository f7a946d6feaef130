"""What a person can tell a running engine."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from sia_tui.core.experiment import Review
from sia_tui.core.notebook import Entry


class Choice(StrEnum):
    APPROVE = "approve"
    REJECT = "reject"
    # For files that changed during a measurement:
    MERGE = "merge"  # keep the edit, without the candidate
    LEAVE = "leave"  # keep the files as they are
    RESTORE = "restore"  # go back to the current version


@dataclass(frozen=True)
class Question:
    n: int | None  # None if it is about changed settings
    serial: int  # tells apart two questions about one experiment
    text: str
    choices: tuple[Choice, ...]


@dataclass(frozen=True)
class Answer:
    """Ignored unless `question` is the one that is waiting."""

    question: Question
    choice: Choice
    reason: str = ""  # for a rejection; the model reads it


@dataclass(frozen=True)
class Revise:
    """Answers a review with a person's own text for the proposal's files, to be guarded again."""

    question: Question
    edits: Mapping[str, str]  # path -> the file's whole new text


@dataclass(frozen=True)
class SetNotes:
    """These are in every prompt from now on."""

    notes: tuple[str, ...]


@dataclass(frozen=True)
class EditNotebook:
    added: tuple[Entry, ...]
    removed: tuple[Entry, ...]


@dataclass(frozen=True)
class SetReview:
    mode: Review


@dataclass(frozen=True)
class SetPaused:
    """A pause lets what is being measured, or else the oldest proposal, finish. The rest waits."""

    paused: bool


@dataclass(frozen=True)
class Undo:
    """Go back to the parent of the current version."""


@dataclass(frozen=True)
class Redo:
    """Reverse the last undo."""


@dataclass(frozen=True)
class GoTo:
    """Make any experiment that has a version the current one."""

    n: int


@dataclass(frozen=True)
class Abandon:
    """Give up an undecided proposal, whatever stage it is at."""

    n: int


@dataclass(frozen=True)
class MeasureAgain:
    """Try an experiment on top of the best version, or if it adds nothing, measure it once."""

    n: int


@dataclass(frozen=True)
class CombineHeld:
    """Try all held changes together, however little they are expected to gain."""


@dataclass(frozen=True)
class Extend:
    """Go on for this many more iterations, with the time limit started afresh."""

    iterations: int


@dataclass(frozen=True)
class Stop:
    reason: str = "quit"
    remote: bool = False  # even in another process; without it, whoever is attached only leaves


Interruption = Undo | Redo | GoTo | Extend  # these cancel whatever is in flight
Extra = MeasureAgain | CombineHeld  # these wait for what is in flight, but for no pause or limit
Setting = SetNotes | EditNotebook | SetReview | SetPaused  # these apply at once
Command = Answer | Revise | Setting | Abandon | Interruption | Extra | Stop
