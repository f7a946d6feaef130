"""Enforces the tools agent's limits on turns, tokens and time."""

import asyncio
from dataclasses import replace

from sia_tui.config.schema import Limits
from sia_tui.core.display import duration
from sia_tui.core.events import Event, Phase, Spent, Working
from sia_tui.providers.protocol import Request

LAST_TURNS = 3  # it is told to finish when about this many are left
_LEAST_REPLY = 256


class AgentLimitReached(Exception):
    """The message names the limit."""


class AgentLimits:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._turns = self._tokens = 0
        self._now = asyncio.get_running_loop().time
        self._start = self._now()
        self._waiting_since: float | None = None
        self.clock = asyncio.timeout(limits.max_agent_seconds)
        self.out_of_time = f"limits.max_agent_seconds ({duration(limits.max_agent_seconds)})"

    def on_event(self, event: Event) -> None:
        """Counts tokens, and pauses the time limit while the provider is down."""
        if isinstance(event, Spent):
            self._tokens += event.usage.tokens
        elif isinstance(event, Working) and not self.clock.expired():
            if self._waiting_since is not None:
                self._start += self._now() - self._waiting_since
            self._waiting_since = self._now() if event.phase is Phase.RETRYING else None
            deadline = self._start + self._limits.max_agent_seconds
            self.clock.reschedule(None if self._waiting_since else deadline)

    def start_turn(self, request: Request) -> Request:
        """Counts a turn, and caps its reply at the tokens left. Raises AgentLimitReached."""
        limits = self._limits
        if self._turns == limits.max_agent_turns:
            raise AgentLimitReached(f"limits.max_agent_turns ({limits.max_agent_turns})")
        left = limits.max_agent_tokens - self._tokens - request.input_tokens
        if left < min(_LEAST_REPLY, request.max_tokens):
            raise AgentLimitReached(f"limits.max_agent_tokens ({limits.max_agent_tokens:,})")
        self._turns += 1
        return replace(request, max_tokens=min(request.max_tokens, left))

    def turns_left(self, turn_tokens: int) -> int:
        """Estimates the turns left before the nearest limit, at the pace so far."""
        limits, spent = self._limits, max(self._now() - self._start, 1e-3)
        return min(
            limits.max_agent_turns - self._turns,
            (limits.max_agent_tokens - self._tokens) // turn_tokens,
            int((limits.max_agent_seconds - spent) / spent * self._turns),
        )
