"""What follows a command's output as it comes, to read numbers from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Reading:
    value: float | None = None  # finite, or None
    problem: str = ""  # why there is no value, although a metric was asked for
    matches: int = 0
    seen: tuple[float, ...] = ()  # the first few matched values
    others: Mapping[str, float] = field(default_factory=dict)  # the last value of each name
    unit: str = ""  # such as "ms", if one follows the value


class Reader:
    """Follows one command. This one, for a command with no metric, reads nothing."""

    async def prepare(self) -> None:
        pass

    def feed(self, text: str) -> None:
        pass

    def finish(self, exit_code: int | None, seconds: float, tail: str) -> Reading:
        return Reading()
