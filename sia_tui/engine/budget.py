"""The rules that end a run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sia_tui.config.schema import Config
from sia_tui.core.display import number
from sia_tui.core.errors import LimitReached
from sia_tui.core.experiment import Usage
from sia_tui.store.archive import Archive


def check_limits(config: Config, state: Archive, under_way: int) -> None:
    """Raise LimitReached if no further iteration may start, should those under way gain nothing."""
    limits = config.limits
    best = state.best.metric if state.best else None
    stop_at = limits.stop_at
    if stop_at is not None and best is not None and config.direction.gain(best, stop_at) >= 0:
        raise LimitReached("stop_at", f"Reached {number(best)}; the aim was {number(stop_at)}")
    if state.iterations + under_way >= limits.max_iterations:
        raise LimitReached(
            "max_iterations", f"Reached the limit of {limits.max_iterations} iterations"
        )
    if limits.patience and state.since_keep + under_way >= limits.patience:
        raise LimitReached("patience", f"Nothing was kept in the last {limits.patience} iterations")


def check_spending(config: Config, state: Archive, worst: Usage) -> None:
    """Raise LimitReached if a model call that uses `worst` could break a limit."""
    limits, spent = config.limits, state.usage
    advice = "A lower output cap (for proposals, limits.max_tokens_per_iteration) makes that less"
    if limits.max_tokens is not None and spent.tokens + worst.tokens > limits.max_tokens:
        raise LimitReached(
            "max_tokens",
            f"{spent.tokens:,} of {limits.max_tokens:,} tokens are used, and the next call could"
            f" take {worst.tokens:,}. {advice}",
        )
    cost, most = spent.cost or 0, worst.cost or 0
    if limits.max_cost is not None and round(cost + most, 9) > limits.max_cost:
        raise LimitReached(
            "max_cost",
            f"${cost:.2f} of ${limits.max_cost:.2f} is spent, and the next call could cost"
            f" ${most:.2f}. {advice}",
        )


class Purse:
    """Model calls that overlap share the budget: each holds the most that it could take."""

    def __init__(self, config: Config, state: Archive) -> None:
        self._config = config
        self._state = state
        self._held: dict[object, Usage] = {}

    @contextmanager
    def share(self) -> Iterator[Callable[[Usage], None]]:
        """A `check_spending` for one caller. What it allows is held until it is asked again."""
        caller = object()

        def afford(worst: Usage) -> None:
            others = (held for other, held in self._held.items() if other is not caller)
            check_spending(self._config, self._state, sum(others, worst))
            self._held[caller] = worst

        try:
            yield afford
        finally:
            self._held.pop(caller, None)
