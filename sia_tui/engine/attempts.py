"""What an open candidate has been through. It is in memory only, until the decision."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # `sia rollback` has a ledger, and measures nothing
    from sia_tui.sandbox import CommandResult


@dataclass
class Attempts:
    measurements: int = 0  # in trials that decided nothing
    seconds: float = 0
    losses: int = 0  # of workers under it
    won: bool = False  # but it could not be kept on top of the version that it beat
    rehearsal: "tuple[object, CommandResult] | None" = (
        None  # with the conditions that it holds under
    )
