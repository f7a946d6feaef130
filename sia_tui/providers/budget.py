"""The limits on tokens and cost, shared among model calls that overlap."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sia_tui.config.schema import Limits
from sia_tui.core.errors import LimitReached
from sia_tui.core.experiment import Usage

_ADVICE = "A lower output cap (for proposals, limits.max_tokens_per_iteration) makes that less"


class Budget:
    """Each call under way reserves the most that it could use."""

    def __init__(self, limits: Limits, spent: Callable[[], Usage]) -> None:
        self._limits = limits
        self._spent = spent
        self._reserved: dict[object, Usage] = {}

    @contextmanager
    def reservation(self) -> Iterator[Callable[[Usage], None]]:
        """A `check` for one caller. What it allows stays reserved until it is called again."""
        caller = object()

        def afford(worst: Usage) -> None:
            others = (usage for other, usage in self._reserved.items() if other is not caller)
            self.check(sum(others, worst))
            self._reserved[caller] = worst

        try:
            yield afford
        finally:
            self._reserved.pop(caller, None)

    def check(self, worst: Usage) -> None:
        """Raise LimitReached if a model call that uses `worst` could break a limit."""
        limits, spent = self._limits, self._spent()
        if limits.max_tokens is not None and spent.tokens + worst.tokens > limits.max_tokens:
            raise LimitReached(
                "max_tokens",
                f"{spent.tokens:,} of {limits.max_tokens:,} tokens are used, and the next call"
                f" could take {worst.tokens:,}. {_ADVICE}",
            )
        cost, most = spent.cost or 0, worst.cost or 0
        if limits.max_cost is not None and round(cost + most, 9) > limits.max_cost:
            raise LimitReached(
                "max_cost",
                f"${cost:.2f} of ${limits.max_cost:.2f} is spent, and the next call could cost"
                f" ${most:.2f}. {_ADVICE}",
            )
