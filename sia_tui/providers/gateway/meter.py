"""Checks the calls of one measurement against the budget, and records them."""

import asyncio
import json
from dataclasses import dataclass

from sia_tui.core.display import clip
from sia_tui.core.errors import LimitReached, SiaError
from sia_tui.core.events import Called, Spent, Voice
from sia_tui.core.experiment import Usage
from sia_tui.core.secrets import Secrets
from sia_tui.providers.billing import Billing
from sia_tui.providers.client import Caller
from sia_tui.providers.gateway import record
from sia_tui.providers.gateway.record import Call
from sia_tui.providers.gateway.upstream import reply_to, worst_case
from sia_tui.providers.protocol import Fault, Json, Tokens
from sia_tui.providers.replies import Reply

RECORD_BYTES = 16_000_000
_SHOWN = 2000


@dataclass(eq=False)
class PendingCall:
    """A call that has not ended."""

    body: Json
    reply: Reply
    most: Tokens  # by the request's size and its output cap
    admitted: bool = False
    billed: bool = False  # from its admission, unless the provider turns it away


class CallMeter:
    """Never awaits, so a cancellation cannot lose a call's spend."""

    caller_name = "the evaluation"

    def __init__(self, caller: Caller, billing: Billing, secrets: Secrets) -> None:
        self.calls: list[Call] = []
        self.failure: SiaError | LimitReached | None = None  # then no more calls are admitted
        self.lost: list[str] = []  # errors of calls that failed on the provider's side
        self._caller = caller
        self._billing = billing
        self._secrets = secrets
        self._pending: dict[PendingCall, asyncio.Task[object] | None] = {}
        self._room = RECORD_BYTES
        self._stored: dict[str, int] = {}  # the tokens of each response that a call can continue

    def begin(self, path: str, body: Json) -> PendingCall:
        call = PendingCall(body, reply_to(path), Tokens(0, 0))
        self._pending[call] = asyncio.current_task()
        return call

    def admit(self, call: PendingCall) -> None:
        """Raises Fault unless the budget has room for the worst of this call and all in flight."""
        call.most = self._worst_case(call)
        if not self.failure:
            try:
                under_way = (other for other in self._pending if other.billed or other is call)
                self._caller.afford(sum((self._billing.worst(c.most) for c in under_way), Usage()))
            except LimitReached as limit:
                self.failure = limit
        if isinstance(self.failure, LimitReached):
            raise Fault(f"sia's budget allows no more calls: {self.failure.detail}", 402)
        if self.failure:
            raise Fault("sia's gateway has stopped making calls; sia will say why.", 403)
        call.admitted = call.billed = True

    def end(self, call: PendingCall, problem: str = "") -> None:
        if call not in self._pending:
            return
        del self._pending[call]
        reply, n = call.reply, self._caller.n
        text = "\n".join(filter(None, (reply.text(Voice.REPLY), problem and f"[{problem}]")))
        asked = record.asked(call.body, self._secrets)
        answer = record.message("assistant", text, reply.calls().calls, self._secrets)
        self._room -= len(json.dumps(messages := [*asked, answer]))
        self.calls.append(Call(messages if self._room >= 0 else []))
        used = self._billing.charge(reply.tally, call.most) if call.billed else None
        if used and reply.id:
            self._stored[reply.id] = used.tokens
        try:
            if used:
                self._caller.emit(Spent(n, used))
            self._report(asked, answer, problem, used)
        except SiaError as error:  # the journal cannot be written, so spending would go uncounted
            self.failure = error

    def close(self) -> None:
        for call, task in list(self._pending.items()):
            if task:
                task.cancel()
            self.end(call, "the measurement ended first")

    def _worst_case(self, call: PendingCall) -> Tokens:
        earlier = str(call.body.get("previous_response_id"))
        return worst_case(call.body, self._stored.get(earlier, 0))

    def _report(self, asked: list[Json], answer: Json, problem: str, used: Usage | None) -> None:
        question = _shown(asked[-1]) if asked else ""
        self._caller.emit(Called(self._caller.n, len(self.calls), question, _shown(answer)))


def _shown(message: Json) -> str:
    tools = ("{name}({arguments})".format(**t["function"]) for t in message.get("tool_calls", ()))
    return clip("\n".join(filter(None, (message["content"], *tools))), _SHOWN)
