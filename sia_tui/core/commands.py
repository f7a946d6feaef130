"""What a person can tell a running engine."""

from dataclasses import dataclass
from enum import StrEnum

from sia_tui.core.experiment import Review


class Choice(StrEnum):
    APPROVE = "approve"
    REJECT = "reject"
    # For files that changed during a measurement:
    MERGE = "merge"  # keep the edit, without the candidate
    LEAVE = "leave"  # keep the files as they are
    RESTORE = "restore"  # go back to the current version


@dataclass(frozen=True)
class Question:
    n: int
    serial: int  # tells apart two questions about one experiment
    text: str
    choices: tuple[Choice, ...]


@dataclass(frozen=True)
class Answer:
    """Ignored unless `question` is the one that is waiting."""

    question: Question
    choice: Choice


@dataclass(frozen=True)
class SetReview:
    mode: Review


@dataclass(frozen=True)
class SetPaused:
    """A pause lets the experiment in flight finish, and starts no other."""

    paused: bool


@dataclass(frozen=True)
class Undo:
    """Go back to the parent of the current version."""


@dataclass(frozen=True)
class Redo:
    """Reverse the last undo."""


@dataclass(frozen=True)
class Stop:
    reason: str = "quit"


Command = Answer | SetReview | SetPaused | Undo | Redo | Stop
