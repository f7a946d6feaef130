"""A number before and after a change."""

from dataclasses import dataclass

from sia_tui.core.display import change, number, points
from sia_tui.core.experiment import Direction


@dataclass(frozen=True)
class Figure:
    old: float | None
    new: float | None
    direction: Direction = Direction.MAXIMIZE
    is_accuracy: bool = False

    @property
    def gain(self) -> float:
        """Negative for a loss, and 0 if a value is missing."""
        if self.old is None or self.new is None:
            return 0
        return self.direction.gain(self.new, self.old)

    @property
    def change(self) -> str:
        """Such as `+3.4%`. Empty if a value is missing."""
        if self.old is None or self.new is None:
            return ""
        return (points if self.is_accuracy else change)(self.new, self.old)

    def format(self, value: float | None) -> str:
        return f"{value:.1%}" if self.is_accuracy and value is not None else number(value)

    def __str__(self) -> str:
        if self.old is None:
            return self.format(self.new)
        if self.new is None:
            return f"{self.format(self.old)} -> no score"
        return f"{self.format(self.old)} -> {self.format(self.new)} ({self.change})"
