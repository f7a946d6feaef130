"""The model client: streaming, cost accounting and retries."""

import asyncio
import json
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import aclosing
from dataclasses import dataclass, replace
from itertools import count
from typing import TypeVar

from sia_tui.config.schema import LlmSettings
from sia_tui.core.display import duration
from sia_tui.core.errors import SiaError
from sia_tui.core.events import Emit, Notice, Phase, Said, Spent, Voice, Working
from sia_tui.core.experiment import Usage
from sia_tui.providers import endings, faults, wire
from sia_tui.providers.billing import Billing
from sia_tui.providers.caching import HOUR, PromptCache, offers
from sia_tui.providers.catalog import ModelInfo, look_up
from sia_tui.providers.keys import address
from sia_tui.providers.protocol import End, Fault, Request, Stop, Tokens, ToolCalls, count_tokens
from sia_tui.providers.provider import Provider
from sia_tui.providers.replies import Reply

PATIENCE_SECONDS = 1800
_MOST_WASTED = 5  # calls that broke after costing money, or that reached no API at all
_MOST_IGNORED = 3  # replies with no call, from a model that has never made one
# For a server that ignores the output cap. No real token is this long on average, or this slow.
_CHARACTERS_PER_TOKEN, _SECONDS_PER_TOKEN, _LEAST_TOKENS = 16, 1, 2048
_UNLISTED_CONTEXT, _UNLISTED_CONTEXT_ELSEWHERE = 128_000, 32_768

T = TypeVar("T")


class NoTools(SiaError):
    """The model, or its server, cannot call tools."""


@dataclass(frozen=True)
class Caller:
    """The experiment that a call is for, with its event sink and its budget check."""

    n: int
    emit: Emit
    afford: Callable[[Usage], None]


@dataclass(frozen=True)
class Completion:
    text: str
    end: End
    usage: Usage
    calls: ToolCalls | None = None  # only of a reply that is complete
    failure: endings.FailedReply | None = None


class _Unfinished(Fault):
    """A stream ended with no error, and no finish reason."""


class ModelClient:
    def __init__(self, provider: Provider, info: ModelInfo) -> None:
        settings, self._provider, self.name = provider.settings, provider, provider.name
        self.cache = PromptCache(offers(settings))
        self._billing = Billing(info.cost)
        self.price = self._billing.price
        self._has_answered = self._has_called_tools = False
        self._ignored = self._failed = 0  # replies that called no tool; failed ones in a row
        self.no_tools = ""  # why the model cannot call tools, once that is known
        unlisted = _UNLISTED_CONTEXT_ELSEWHERE if settings.base_url else _UNLISTED_CONTEXT
        self.context_tokens = settings.context_tokens or info.context_tokens or unlisted

    @classmethod
    async def open(cls, settings: LlmSettings) -> "ModelClient":
        """`settings` must be resolved."""
        provider, info = await _in_daemon_thread(lambda: (_load(settings), look_up(settings)))
        client = cls(provider, info)
        try:
            client.context_tokens = await provider.open() or client.context_tokens
        except Fault as fault:
            await provider.close()
            raise await provider.error(fault) from fault
        if not provider.calls_tools:
            client.no_tools = f"Ollama says that {settings.model} cannot call tools."
        return client

    @staticmethod
    async def listed_models(settings: LlmSettings) -> list[str]:
        """The names that the server lists, if it keeps a list. Raises SiaError."""
        provider = await _in_daemon_thread(lambda: _load(settings))
        try:
            return await provider.models()
        except TimeoutError:
            raise SiaError(f"{address(settings)} did not answer in 10 s.") from None
        except Fault as fault:
            if fault.status == 404:
                return []
            problem = f"{address(settings)}: {provider.describe(fault)}"
            raise SiaError(problem, faults.hint(fault, settings)) from fault
        finally:
            await provider.close()

    async def close(self) -> None:
        await self._provider.close()

    async def complete(self, request: Request, caller: Caller) -> Completion:
        """`call`, for a reply that is needed. Raises SiaError if too many in a row have failed."""
        completion = await self.call(request, caller)
        failure = completion.failure
        self._failed = self._failed + 1 if failure else 0
        if failure and self._failed >= endings.MOST_FAILED:
            raise SiaError(
                f"{self._failed} replies in a row from {self.name} were of no use. The last"
                f" {failure.what}.",
                failure.hint,
            )
        # The output cap is the user's limit, so it is the effort that is lowered.
        if failure and failure.overthought and (change := self._provider.think_less()):
            text = f"The reply {failure.what}. From now on, sia asks for {json.dumps(change)}."
            caller.emit(Notice(text, warning=True))
        return completion

    async def call(
        self, request: Request, caller: Caller, patience: float = PATIENCE_SECONDS
    ) -> Completion:
        """Retries transient errors for up to `patience` seconds, then raises SiaError."""
        provider, deadline, wasted, failures = self._provider, None, 0, count(1)
        while True:
            request = replace(request, cache=self.cache.marks(request, caller.n))
            caller.afford(self._billing.worst(_worst_case(request)))
            caller.emit(Working(Phase.PROPOSING, f"Asking {self.name}", caller.n))
            try:
                async with self.cache.writing(request) as on_text:
                    reply, sent = provider.reply(), dict(provider.options)
                    return await self._attempt(request, caller, reply, on_text)
            except Fault as fault:
                is_outdated = provider.options != sent  # another call has changed them
                if is_outdated or self._adapt(fault, request, caller.emit):
                    continue
                deadline = deadline or time.monotonic() + patience
                is_paid = bool(reply.pieces) or reply.tally.is_final
                wasted += is_paid or (isinstance(fault, _Unfinished) and not self._has_answered)
                wait = faults.wait(fault, failure := next(failures))
                hopeless = wasted >= _MOST_WASTED or time.monotonic() + wait > deadline
                if hopeless or not faults.is_transient(fault):
                    raise await provider.error(fault) from fault
                detail = f"Retry {failure} in {wait:g}s: {provider.describe(fault)}"
            if reply.pieces:
                caller.emit(Said(caller.n, Voice.REPAIR, "The reply broke off. Asking again.\n"))
            caller.emit(Working(Phase.RETRYING, detail, caller.n))
            await asyncio.sleep(wait)

    def _adapt(self, fault: Fault, request: Request, emit: Emit) -> bool:
        """Gives up what the server rejected, and returns whether it could. Raises NoTools."""
        why = self._provider.describe(fault)
        if request.cache.seconds and faults.refuses_caching(fault):
            if self.cache.refused(request.cache):
                emit(Notice(f"Asking for less prompt caching: {why}"))
            return True
        if notice := self._provider.adapt(fault, self._has_called_tools):
            emit(notice)
        elif request.tools and not self._has_called_tools and faults.refuses_tools(fault):
            self.no_tools = f"{self.name} takes no tools: {why}"
            raise NoTools(self.no_tools) from fault
        return bool(notice)

    async def _attempt(
        self, request: Request, caller: Caller, reply: Reply, on_text: Callable[[], None]
    ) -> Completion:
        is_garbled = False
        billed = True  # even if cancelled, since the server may have read the prompt
        try:
            end = await self._stream(request, caller, reply, on_text)
        except Fault as fault:
            if not (request.tools and faults.is_garbled_call(fault)):
                billed = bool(reply.pieces or reply.tally.has_counts)
                raise
            end, is_garbled = End(Stop.CUT, self._provider.describe(fault)), True
        finally:
            if billed:
                usage = self._billing.charge(reply.tally, _worst_case(request))
                caller.emit(Spent(caller.n, usage))
        self._has_answered = True
        text = reply.text(Voice.REPLY)
        if end.how is Stop.COMPLETE and (calls := reply.calls()).calls:
            self._has_called_tools = True
            return Completion(text, end, usage, calls)
        if end.how is Stop.COMPLETE and request.tools and not self._has_called_tools:
            self._count_ignored_tools()
        answer = count_tokens(endings.without_thinking(text) + reply.text(Voice.TOOL))
        written = max(usage.output, count_tokens(reply.text(*Voice)))
        thought = 0 if is_garbled else written - answer
        failure = endings.failure(end, answer, thought, request.max_tokens)
        return Completion(text, end, usage, failure=failure)

    def _count_ignored_tools(self) -> None:
        """Some servers drop the tools from a request, and say nothing."""
        self._ignored += 1
        if self._ignored >= _MOST_IGNORED:
            self.no_tools = (
                f"{self.name} called no tool in {_MOST_IGNORED} replies. Its server may"
                " need tool calling turned on."
            )
            raise NoTools(self.no_tools)

    async def _stream(
        self, request: Request, caller: Caller, reply: Reply, on_text: Callable[[], None]
    ) -> End:
        cap = max(request.max_tokens, _LEAST_TOKENS)
        reply.room = longest = cap * _CHARACTERS_PER_TOKEN
        seconds = cap * _SECONDS_PER_TOKEN
        try:
            async with asyncio.timeout(seconds), aclosing(self._provider.stream(request)) as events:
                async for event in events:
                    for voice, text in reply.add(event):
                        on_text()
                        if voice is not Voice.TOOL:  # a call is shown once it is whole
                            caller.emit(Said(caller.n, voice, text))
                    if not reply.room:
                        return End(Stop.CUT, f"sia stopped it at {longest:,} characters")
                    # The Responses API gives some refusals as errors.
                    if reply.fault and "refusal" not in reply.reasons:
                        raise reply.fault
                    if wire.is_last(event):
                        break
                for event in await wire.drain(events):
                    reply.tally.add_event(event)
        except TimeoutError:
            return End(Stop.CUT, f"sia stopped it after {duration(seconds)}")
        if not reply.reasons:
            raise _Unfinished("the reply ended early, or what answered is not this API")
        return endings.ending(reply, request.max_tokens)


def _worst_case(request: Request) -> Tokens:
    """The whole prompt is written to the cache, and the reply fills its cap."""
    size, seconds = request.input_tokens, request.cache.seconds
    lasting = count_tokens("".join((request.system, *request.stable))) + request.tool_tokens
    return Tokens(
        size,
        request.max_tokens,
        cache_written=size,
        cache_written_for_hour=lasting if seconds == HOUR else 0,
        cache_written_for_half_day=lasting if seconds == 12 * HOUR else 0,
    )


def _load(settings: LlmSettings) -> Provider:
    """Blocks while the SDK is imported."""
    match settings.provider:
        case "anthropic":
            from sia_tui.providers.anthropic import Anthropic

            return Anthropic(settings)
        case "openai":
            from sia_tui.providers.openai import OpenAI

            return OpenAI(settings)
    from sia_tui.providers.ollama import Ollama

    return Ollama(settings)


async def _in_daemon_thread(work: Callable[[], T]) -> T:
    """Like `asyncio.to_thread`, but in a daemon thread, so that quitting does not wait for it."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="sia-import", daemon=True).start()
    return await asyncio.wrap_future(future)
