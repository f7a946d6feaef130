"""The model client: streaming, cost accounting and retries."""

import asyncio
import json
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import aclosing, suppress
from dataclasses import dataclass, replace
from itertools import count
from typing import TypeVar

from sia_tui.config.schema import LlmSettings
from sia_tui.core.display import duration, one_line
from sia_tui.core.errors import SiaError
from sia_tui.core.events import Emit, Notice, Phase, Said, Spent, Voice, Working
from sia_tui.core.experiment import Usage
from sia_tui.providers import endings, faults, wire
from sia_tui.providers.billing import Billing
from sia_tui.providers.caching import HOUR, PromptCache, offers
from sia_tui.providers.catalog import ModelInfo, look_up
from sia_tui.providers.keys import address, api_key, is_azure, uses_responses, without_key
from sia_tui.providers.protocol import (
    CacheMarks,
    End,
    Fault,
    Json,
    Request,
    Stop,
    Tokens,
    ToolCalls,
    count_tokens,
)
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
    def __init__(self, settings: LlmSettings, provider: Provider, info: ModelInfo) -> None:
        self._settings = settings
        self._provider = provider
        self._replaced: list[Provider] = []  # calls that are under way may still use them
        self.cache = PromptCache(offers(settings))
        self._billing = Billing(info.cost)
        self.price = self._billing.price
        self._has_answered = self._has_called = self._reasoning_off = False
        self._ignored = self._failed = 0
        self.no_tools = ""  # why the model cannot call tools, once that is known
        self.name = f"{settings.provider} {settings.model}"
        unlisted = _UNLISTED_CONTEXT_ELSEWHERE if settings.base_url else _UNLISTED_CONTEXT
        self.context_tokens = settings.context_tokens or info.context_tokens or unlisted

    @classmethod
    async def open(cls, settings: LlmSettings) -> "ModelClient":
        """`settings` must be resolved."""
        client = cls(
            settings, *await _in_daemon_thread(lambda: (_load(settings), look_up(settings)))
        )
        try:
            client.context_tokens = await client._provider.open() or client.context_tokens
        except Fault as fault:
            await client.close()
            raise await client._error(fault) from fault
        if not client._provider.calls_tools:
            client.no_tools = f"Ollama says that {settings.model} cannot call tools."
        return client

    @classmethod
    async def listed_models(cls, settings: LlmSettings) -> list[str]:
        """The names that the server lists. None, if it keeps no list. Raises SiaError."""
        client = cls(
            settings, await _in_daemon_thread(lambda: _load(settings)), ModelInfo(None, None)
        )
        try:
            return await client._models()
        except TimeoutError:
            raise SiaError(f"{address(settings)} did not answer in 10 s.") from None
        except Fault as fault:
            if fault.status == 404:
                return []
            problem = f"{address(settings)}: {client._describe(fault)}"
            raise SiaError(problem, faults.hint(fault, settings)) from fault
        finally:
            await client.close()

    async def close(self) -> None:
        for provider in (*self._replaced, self._provider):
            await provider.close()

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
        if failure and failure.overthought and (change := self._think_less()):
            text = f"The reply {failure.what}. From now on, sia asks for {json.dumps(change)}."
            caller.emit(Notice(text, warning=True))
        return completion

    def _think_less(self) -> Json | None:
        """The output cap is the user's limit, so it is the effort that gives way."""
        if self._reasoning_off or self._settings.effort in ("none", "minimal"):
            return None
        steps, options = self._provider.less_thinking, self._provider.options
        while steps:
            if not (step := steps.pop(0)).items() <= options.items():
                options |= step
                return step
        return None

    async def call(
        self, request: Request, caller: Caller, patience: float = PATIENCE_SECONDS
    ) -> Completion:
        """Retries transient errors for up to `patience` seconds, then raises SiaError."""
        deadline, wasted, failures = None, 0, count(1)
        while True:
            request = replace(request, cache=self.cache.marks(request, caller.n))
            caller.afford(self._billing.worst(most := _worst_case(request)))
            caller.emit(Working(Phase.PROPOSING, f"Asking {self.name}", caller.n))
            try:
                async with self.cache.writing(request) as on_text:
                    provider = self._provider
                    reply, sent = provider.reply(), dict(provider.options)
                    return await self._try(request, most, caller, reply, on_text)
            except Fault as fault:
                is_outdated = provider is not self._provider  # another call has changed the API
                if is_outdated or self._adapt(fault, sent, request.cache, caller.emit):
                    continue
                if request.tools and not self._has_called and faults.refuses_tools(fault):
                    self.no_tools = f"{self.name} takes no tools: {self._describe(fault)}"
                    raise NoTools(self.no_tools) from fault
                deadline = deadline or time.monotonic() + patience
                is_paid = bool(reply.pieces) or reply.tally.is_final
                wasted += is_paid or (isinstance(fault, _Unfinished) and not self._has_answered)
                failure = next(failures)
                wait = faults.wait(fault, failure)
                hopeless = wasted >= _MOST_WASTED or time.monotonic() + wait > deadline
                if hopeless or not faults.is_transient(fault):
                    raise await self._error(fault) from fault
                detail = f"Retry {failure} in {wait:g}s: {self._describe(fault)}"
            if reply.pieces:
                caller.emit(Said(caller.n, Voice.REPAIR, "The reply broke off. Asking again.\n"))
            caller.emit(Working(Phase.RETRYING, detail, caller.n))
            await asyncio.sleep(wait)

    def _adapt(self, fault: Fault, sent: Json, marks: CacheMarks, emit: Emit) -> bool:
        """Gives up what the server rejected. Returns whether the request will now differ."""
        settings, options = self._settings, self._provider.options
        if marks.seconds and faults.refuses_caching(fault):
            if self.cache.refused(marks):
                emit(Notice(f"Asking for less prompt caching: {self._describe(fault)}"))
            return True
        may_change = settings.provider == "openai" and settings.api == "auto"
        is_chat = may_change and not (uses_responses(settings) or self._has_called)
        if is_chat and faults.wants_responses(fault):
            self._settings = settings.model_copy(update={"api": "responses"})
            self._replaced.append(self._provider)
            self._provider = _load(self._settings)
            emit(Notice(f"Using the Responses API: {self._describe(fault)}"))
            return True
        if faults.wants_no_reasoning(fault) and not self._reasoning_off:
            options["reasoning_effort"], self._reasoning_off = "none", True
            emit(Notice(f"Turning reasoning off: {self._describe(fault)}", warning=True))
        elif options == sent and (option := faults.rejected_option(fault, sent)):
            del options[option]
            emit(Notice(f"Leaving out `{option}`: {self._describe(fault)}"))
        return options != sent

    async def _try(
        self,
        request: Request,
        most: Tokens,
        caller: Caller,
        reply: Reply,
        on_text: Callable[[], None],
    ) -> Completion:
        is_garbled = False
        billed = True  # even if cancelled, since the server may have read the prompt
        try:
            end = await self._stream(request, caller, reply, on_text)
        except Fault as fault:
            if not (request.tools and faults.is_garbled_call(fault)):
                billed = bool(reply.pieces or reply.tally.has_counts)
                raise
            end, is_garbled = End(Stop.CUT, self._describe(fault)), True
        finally:
            if billed:
                usage = self._billing.charge(reply.tally, most)
                caller.emit(Spent(caller.n, usage))
        self._has_answered = True
        calls = made if end.how is Stop.COMPLETE and (made := reply.calls()).calls else None
        self._has_called |= bool(calls)
        if request.tools and end.how is Stop.COMPLETE and not self._has_called:
            self._ignored += 1  # some servers drop the tools, and say nothing
            if self._ignored >= _MOST_IGNORED:
                self.no_tools = (
                    f"{self.name} called no tool in {_MOST_IGNORED} replies. Its server may"
                    " need tool calling turned on."
                )
                raise NoTools(self.no_tools)
        text = reply.text(Voice.REPLY)
        answer = count_tokens(endings.without_thinking(text) + reply.text(Voice.TOOL))
        written = max(usage.output, count_tokens(reply.text(*Voice)))
        thought = 0 if is_garbled else written - answer
        failure = None if calls else endings.failure(end, answer, thought, request.max_tokens)
        return Completion(text, end, usage, calls, failure)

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
                    if reply.fault and all(each.reason != "refusal" for each in reply.finishes):
                        raise reply.fault
                    if wire.is_last(event):
                        break
                for event in await wire.drain(events):
                    reply.tally.add_event(event)
        except TimeoutError:
            return End(Stop.CUT, f"sia stopped it after {duration(seconds)}")
        if not reply.finishes:
            raise _Unfinished("the reply ended early, or what answered is not this API")
        tokens, _ = reply.tally.tokens(0)
        return endings.ending(reply.finishes, tokens.output >= request.max_tokens)

    def _describe(self, fault: Fault) -> str:
        message = without_key(fault.message, api_key(self._settings))
        return one_line(f"{message} (HTTP {fault.status})" if fault.status else message, 400)

    async def _models(self) -> list[str]:
        if not is_azure(self._settings):  # it lists no deployments
            with suppress(AttributeError, TypeError):  # any page may come back
                return await asyncio.wait_for(self._provider.models(), 10)
        return []

    async def _error(self, fault: Fault) -> SiaError:
        hint = faults.hint(fault, self._settings)
        if fault.status == 404:
            with suppress(Fault, TimeoutError):
                if (models := await self._models()) and self._settings.model not in models:
                    hint = f"Choose one with --model: {one_line(', '.join(models), 1000)}"
        return SiaError(f"{self.name} at {address(self._settings)}: {self._describe(fault)}", hint)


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
        case "openai" if uses_responses(settings):
            from sia_tui.providers.openai import Responses

            return Responses(settings)
        case "openai":
            from sia_tui.providers.openai import Chat

            return Chat(settings)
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
