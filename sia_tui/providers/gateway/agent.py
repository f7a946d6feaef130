"""Meters an outside agent's model calls: enforces its limits and writes its transcript."""

import asyncio
from collections.abc import Callable
from itertools import takewhile
from typing import Any

from sia_tui.config.schema import Limits
from sia_tui.core.display import one_line
from sia_tui.core.events import Said, Voice
from sia_tui.core.experiment import Usage
from sia_tui.core.secrets import Secrets
from sia_tui.providers.client import Caller
from sia_tui.providers.gateway import record
from sia_tui.providers.gateway.tally import Flight, Tally
from sia_tui.providers.gateway.upstream import Json, worst_case
from sia_tui.providers.protocol import Call, Fault, Tokens
from sia_tui.providers.shown import excerpt, title

_OPAQUE = ("signature", "data", "encrypted_content")  # base64, which can look like a key by chance


class AgentTally(Tally):
    caller_name = "the agent"

    def __init__(
        self,
        caller: Caller,
        cost: Callable[[Tokens], float] | None,
        secrets: Secrets,
        limits: Limits,
    ) -> None:
        super().__init__(caller, cost, secrets)
        self.over = asyncio.Event()  # no further call will be admitted
        self.limit = ""  # the agent limit that it reached, if any
        self.turns = 0  # calls that the model answered
        self.words = ""  # the text of the model's last reply
        self.refusal = ""  # why the last call failed, if it did
        self._limits = limits
        self._tokens = 0

    def admit(self, flight: Flight) -> None:
        # An agent reads files itself, so this is the only place where their secrets can be masked.
        try:
            flight.body = self._masked(flight.body)
        except RecursionError:
            raise Fault("The request is nested too deeply.", 400) from None
        self._show_results(flight.body)
        self.limit = self.limit or self._reached(flight)
        try:
            if self.limit:
                raise Fault(f"sia allows no more calls: the agent reached {self.limit}.", 402)
            super().admit(flight)
        except Fault:
            self.over.set()
            raise

    def _reached(self, flight: Flight) -> str:
        limits, flying = self._limits, [other for other in self._flights if other.billed]
        worst = worst_case(flight.body)
        most = worst.input + worst.output + sum(other.worst.tokens for other in flying)
        if self.turns + len(flying) >= limits.max_agent_turns:
            return f"{limits.max_agent_turns} model calls (limits.max_agent_turns)"
        if self._tokens + most > limits.max_agent_tokens:
            return f"{limits.max_agent_tokens:,} tokens (limits.max_agent_tokens)"
        return ""

    def _tell(self, asked: list[Json], answer: Json, problem: str, used: Usage | None) -> None:
        self.turns += bool(used)
        self._tokens += used.tokens if used else 0
        self.refusal = self._secrets.mask(problem)
        if problem:
            self._say(Voice.TOOL, f"[The gateway: {self.refusal}]")
        elif words := answer["content"].strip():
            self.words = words
            self._say(Voice.REPLY, words)
        for call in answer.get("tool_calls", ()):
            self._say(Voice.TOOL, one_line(title(Call(call["id"], **call["function"])), 300))
        if self.failure:
            self.over.set()

    def _show_results(self, body: Json) -> None:
        if not self.turns or self.refusal:  # a second try holds the same results
            return
        turns = record.asked(body, self._secrets)
        news = takewhile(lambda turn: turn["role"] != "assistant", reversed(turns))
        for turn in reversed([turn for turn in news if turn["role"] != "system"]):
            self._say(Voice.TOOL, excerpt(turn["content"]))

    def _say(self, voice: Voice, text: str) -> None:
        if text:
            self._caller.emit(Said(self._caller.n, voice, f"{text}\n"))

    def _masked(self, value: Any) -> Any:
        match value:
            case str():
                return self._secrets.mask(value)
            case list():
                return [self._masked(each) for each in value]
            case dict():
                return {k: v if k in _OPAQUE else self._masked(v) for k, v in value.items()}
        return value
