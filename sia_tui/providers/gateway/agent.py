"""Meters an outside agent's model calls: enforces its limits and writes its transcript."""

import asyncio
from itertools import takewhile
from typing import Any

from sia_tui.config.schema import Limits
from sia_tui.core.display import one_line
from sia_tui.core.events import Said, Voice
from sia_tui.core.experiment import Usage
from sia_tui.core.secrets import Secrets
from sia_tui.providers.billing import Billing
from sia_tui.providers.client import Caller
from sia_tui.providers.gateway import record
from sia_tui.providers.gateway.meter import CallMeter, PendingCall
from sia_tui.providers.protocol import Fault, Json, ToolCall
from sia_tui.providers.transcript import excerpt, title

_OPAQUE = ("signature", "data", "encrypted_content")  # base64, which can look like a key by chance


class AgentMeter(CallMeter):
    caller_name = "the agent"

    def __init__(self, caller: Caller, billing: Billing, secrets: Secrets, limits: Limits) -> None:
        super().__init__(caller, billing, secrets)
        self.over = asyncio.Event()  # no further call will be admitted
        self.limit = ""  # the agent limit that it reached, if any
        self.turns = 0  # calls that the model answered
        self.words = ""  # the text of the model's last reply
        self.refusal = ""  # why the last call failed, if it did
        self._limits = limits
        self._tokens = 0

    def admit(self, call: PendingCall) -> None:
        # An agent reads files itself, so this is the only place where their secrets can be masked.
        try:
            call.body = self._masked(call.body)
        except RecursionError:
            raise Fault("The request is nested too deeply.", 400) from None
        self._show_results(call.body)
        self.limit = self.limit or self._reached(call)
        try:
            if self.limit:
                raise Fault(f"sia allows no more calls: the agent reached {self.limit}.", 402)
            super().admit(call)
        except Fault:
            self.over.set()
            raise

    def _reached(self, call: PendingCall) -> str:
        limits, running = self._limits, [other for other in self._pending if other.billed]
        sizes = (self._worst_case(call), *(other.most for other in running))
        most = sum(size.input + size.output for size in sizes)
        if self.turns + len(running) >= limits.max_agent_turns:
            return f"{limits.max_agent_turns} model calls (limits.max_agent_turns)"
        if self._tokens + most > limits.max_agent_tokens:
            return f"{limits.max_agent_tokens:,} tokens (limits.max_agent_tokens)"
        return ""

    def _report(self, asked: list[Json], answer: Json, problem: str, used: Usage | None) -> None:
        self.turns += bool(used)
        self._tokens += used.tokens if used else 0
        self.refusal = self._secrets.mask(problem)
        if problem:
            self._say(Voice.TOOL, f"[The gateway: {self.refusal}]")
        elif words := answer["content"].strip():
            self.words = words
            self._say(Voice.REPLY, words)
        for tool in answer.get("tool_calls", ()):
            self._say(Voice.TOOL, one_line(title(ToolCall(tool["id"], **tool["function"])), 300))
        if self.failure:
            self.over.set()

    def _show_results(self, body: Json) -> None:
        if not self.turns or self.refusal:  # a retry repeats the same results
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
