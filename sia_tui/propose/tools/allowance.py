"""What one agent may use up: turns, tokens and time."""

import asyncio
from dataclasses import replace

from sia_tui.config.schema import Limits
from sia_tui.core.display import duration
from sia_tui.core.events import Event, Phase, Spent, Working
from sia_tui.providers.protocol import Request

LAST_TURNS = 3  # it is told to finish when about this many are left
_LEAST_REPLY = 256


class UsedUp(Exception):
    """The message names the limit."""


class Allowance:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._turns = self._tokens = 0
        self._now = asyncio.get_running_loop().time
        self._start = self._now()
        self._waiting_since: float | None = None
        self.clock = asyncio.timeout(limits.max_agent_seconds)
        self.out_of_time = f"limits.max_agent_seconds ({duration(limits.max_agent_seconds)})"

    def hear(self, event: Event) -> None:
        """The clock stops for an outage, which would otherwise use up iteration after iteration."""
        if isinstance(event, Spent):
            self._tokens += event.usage.tokens
        elif isinstance(event, Working) and not self.clock.expired():
            if self._waiting_since is not None:
                self._start += self._now() - self._waiting_since
            self._waiting_since = self._now() if event.phase is Phase.RETRYING else None
            deadline = self._start + self._limits.max_agent_seconds
            self.clock.reschedule(None if self._waiting_since else deadline)

    def grant(self, request: Request) -> Request:
        """Take a turn, with a reply that is short enough. Raises UsedUp."""
        limits = self._limits
        if self._turns == limits.max_agent_turns:
            raise UsedUp(f"limits.max_agent_turns ({limits.max_agent_turns})")
        left = limits.max_agent_tokens - self._tokens - request.input_tokens
        if left < min(_LEAST_REPLY, request.max_tokens):
            raise UsedUp(f"limits.max_agent_tokens ({limits.max_agent_tokens:,})")
        self._turns += 1
        return replace(request, max_tokens=min(request.max_tokens, left))

    def turns_left(self, turn_tokens: int) -> int:
        """At the pace so far, by whichever limit is the nearest."""
        limits, spent = self._limits, max(self._now() - self._start, 1e-3)
        return min(
            limits.max_agent_turns - self._turns,
            (limits.max_agent_tokens - self._tokens) // turn_tokens,
            int((limits.max_agent_seconds - spent) / spent * self._turns),
        )
