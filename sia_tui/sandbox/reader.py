"""What follows a command's output as it comes, to read numbers from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

CASES = "CASE *"  # in `Reading.units`, for all the cases


@dataclass(frozen=True)
class Reading:
    value: float | None = None  # finite, or None
    problem: str = ""  # why there is no value, although a metric was asked for
    matches: int = 0
    seen: tuple[float, ...] = ()  # the first few matched values
    others: Mapping[str, float] = field(default_factory=dict)  # the last value of each name
    units: Mapping[str, str] = field(default_factory=dict)  # by name; the metric's name is ""
    lines: tuple[tuple[str, str], ...] = ()  # that counted: up to the number, and it with its unit
    cases: Mapping[str, float] = field(default_factory=dict)
    summed_by: str = ""  # "geomean" or "count", if the value is made from the cases
    stopped: bool = False  # the command was ended because of `problem`


class Reader:
    """Follows one command. This one, for a command with no metric, reads nothing."""

    hopeless = ""  # why the command need not go on

    async def prepare(self) -> None:
        pass

    def feed(self, text: str) -> None:
        pass

    def finish(self, exit_code: int | None, seconds: float, tail: str) -> Reading:
        return Reading()
