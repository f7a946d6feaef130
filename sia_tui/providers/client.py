"""The model client: streaming, cost accounting and retries."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import aclosing, suppress
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, TypeVar

from sia_tui.config.schema import LlmSettings
from sia_tui.core.display import duration, one_line
from sia_tui.core.errors import SiaError
from sia_tui.core.events import Emit, Notice, Phase, Said, Spent, Voice, Working
from sia_tui.core.experiment import Usage
from sia_tui.providers import faults
from sia_tui.providers.catalog import ModelInfo, look_up
from sia_tui.providers.choose import api_key, key_name
from sia_tui.providers.protocol import (
    End,
    Fault,
    Provider,
    Request,
    Stop,
    TextDelta,
    Tokens,
    ToolCalls,
    count_tokens,
)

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


@dataclass
class _Streamed:
    """What one call has streamed so far."""

    pieces: list[TextDelta] = field(default_factory=list)
    tokens: Tokens | None = None
    calls: ToolCalls | None = None
    end: End | None = None
    closed: bool = False  # the stream ended with no error

    def text(self, *voices: Voice) -> str:
        text = "".join(piece.text for piece in self.pieces if piece.voice in voices)
        return text.encode(errors="replace").decode()  # JSON can carry half a surrogate pair


class ModelClient:
    def __init__(self, settings: LlmSettings, provider: Provider, info: ModelInfo) -> None:
        self._settings = settings
        self._provider = provider
        self.price = info.price
        self._has_answered = self._has_called = self._reasoning_off = False
        self._ignored = 0
        self.no_tools = ""  # why the model cannot call tools, once that is known
        self.name = f"{settings.provider} {settings.model}"
        unlisted = _UNLISTED_CONTEXT_ELSEWHERE if settings.base_url else _UNLISTED_CONTEXT
        self.context_tokens = settings.context_tokens or info.context_tokens or unlisted

    @classmethod
    async def open(cls, settings: LlmSettings) -> "ModelClient":
        """`settings` must be resolved."""
        client = cls(settings, *await _in_daemon_thread(lambda: _load(settings)))
        try:
            client.context_tokens = await client._provider.open() or client.context_tokens
        except Fault as fault:
            await client.close()
            raise await client._error(fault) from fault
        if not client._provider.calls_tools:
            client.no_tools = f"Ollama says that {settings.model} cannot call tools."
        return client

    async def close(self) -> None:
        await self._provider.close()

    async def complete(
        self, request: Request, caller: Caller, patience: float = PATIENCE_SECONDS
    ) -> Completion:
        """Retries transient errors for up to `patience` seconds, then raises SiaError."""
        size = request.input_tokens
        worst = self.price(Tokens(size, request.max_tokens, cache_written=size), estimated=True)
        deadline, wasted, failures = None, 0, count(1)
        while True:
            caller.afford(worst)
            caller.emit(Working(Phase.PROPOSING, f"Asking {self.name}", caller.n))
            streamed, sent = _Streamed(), dict(self._provider.options)
            try:
                return await self._call(request, caller, streamed)
            except Fault as fault:
                if self._adapt(fault, sent, caller.emit):
                    continue
                if request.tools and not self._has_called and faults.refuses_tools(fault):
                    self.no_tools = f"{self.name} takes no tools: {self._describe(fault)}"
                    raise NoTools(self.no_tools) from fault
                deadline = deadline or time.monotonic() + patience
                wasted += bool(streamed.pieces or (streamed.closed and not self._has_answered))
                failure = next(failures)
                wait = faults.wait(fault, failure)
                hopeless = wasted >= _MOST_WASTED or time.monotonic() + wait > deadline
                if hopeless or not faults.is_transient(fault):
                    raise await self._error(fault) from fault
                detail = f"Retry {failure} in {wait:g}s: {self._describe(fault)}"
            if streamed.pieces:
                caller.emit(Said(caller.n, Voice.REPAIR, "The reply broke off. Asking again.\n"))
            caller.emit(Working(Phase.RETRYING, detail, caller.n))
            await asyncio.sleep(wait)

    def _adapt(self, fault: Fault, sent: dict[str, Any], emit: Emit) -> bool:
        """Drops a rejected option. Returns whether the options now differ from those sent."""
        options = self._provider.options
        if faults.wants_no_reasoning(fault) and not self._reasoning_off:
            options["reasoning_effort"], self._reasoning_off = "none", True
            emit(Notice(f"Turning reasoning off: {self._describe(fault)}", warning=True))
        elif options == sent and (option := faults.rejected_option(fault, sent)):
            del options[option]
            emit(Notice(f"Leaving out `{option}`: {self._describe(fault)}"))
        return options != sent

    async def _call(self, request: Request, caller: Caller, streamed: _Streamed) -> Completion:
        billed = True  # even if cancelled, since the server may have read the prompt
        try:
            end = await self._stream(request, caller, streamed)
        except Fault as fault:
            if not (request.tools and faults.is_garbled_call(fault)):
                billed = bool(streamed.pieces or streamed.tokens)
                raise
            end = End(Stop.CUT, self._describe(fault))
        finally:
            if billed:
                usage = self._usage(request, streamed)
                caller.emit(Spent(caller.n, usage))
        self._has_answered = True
        calls = streamed.calls if end.how is Stop.COMPLETE else None
        self._has_called |= bool(calls)
        if request.tools and end.how is Stop.COMPLETE and not self._has_called:
            self._ignored += 1  # some servers drop the tools, and say nothing
            if self._ignored >= _MOST_IGNORED:
                self.no_tools = (
                    f"{self.name} called no tool in {_MOST_IGNORED} replies. Its server may"
                    " need tool calling turned on."
                )
                raise NoTools(self.no_tools)
        return Completion(streamed.text(Voice.REPLY), end, usage, calls)

    async def _stream(self, request: Request, caller: Caller, streamed: _Streamed) -> End:
        cap, size = max(request.max_tokens, _LEAST_TOKENS), 0
        longest, seconds = cap * _CHARACTERS_PER_TOKEN, cap * _SECONDS_PER_TOKEN
        try:
            async with asyncio.timeout(seconds), aclosing(self._provider.stream(request)) as chunks:
                async for chunk in chunks:
                    match chunk:
                        case TextDelta(voice, text):
                            streamed.pieces.append(TextDelta(voice, text := text[: longest - size]))
                            if voice is not Voice.TOOL:  # a call is shown once it is whole
                                caller.emit(Said(caller.n, voice, text))
                            if (size := size + max(len(text), 1)) >= longest:
                                return End(Stop.CUT, f"sia stopped it at {longest:,} characters")
                        case Tokens():
                            streamed.tokens = chunk
                        case ToolCalls(calls) if calls:
                            streamed.calls = chunk
                        case End():
                            streamed.end = chunk
        except TimeoutError:
            return End(Stop.CUT, f"sia stopped it after {duration(seconds)}")
        streamed.closed = True
        if streamed.end is None:
            raise Fault("the reply ended early, or what answered is not this API")
        return streamed.end

    def _usage(self, request: Request, streamed: _Streamed) -> Usage:
        tokens = streamed.tokens or Tokens(0, 0)
        if streamed.end and tokens.input:
            return self.price(tokens)
        output = count_tokens(streamed.text(*Voice))
        guess = replace(tokens, input=tokens.input or request.input_tokens, output=output)
        return self.price(guess, estimated=True)

    def _describe(self, fault: Fault) -> str:
        message = fault.message
        if len(key := api_key(self._settings)) >= 8:
            message = message.replace(key, "[the key]")  # servers quote a key that they refuse
        return one_line(f"{message} (HTTP {fault.status})" if fault.status else message, 400)

    async def _error(self, fault: Fault) -> SiaError:
        hint = faults.hint(fault, key_name(self._settings))
        if fault.status == 404:
            with suppress(Fault, TimeoutError, AttributeError, TypeError):  # any page may come back
                if models := await asyncio.wait_for(self._provider.models(), 10):
                    hint = f"Choose one with --model: {one_line(', '.join(models), 1000)}"
        return SiaError(f"{self.name} at {self._provider.url}: {self._describe(fault)}", hint)


def _load(settings: LlmSettings) -> tuple[Provider, ModelInfo]:
    provider: Provider
    match settings.provider:
        case "anthropic":
            from sia_tui.providers.anthropic import Anthropic

            provider = Anthropic(settings, api_key(settings))
        case "openai":
            from sia_tui.providers.openai import OpenAI

            provider = OpenAI(settings, api_key(settings))
        case _:
            from sia_tui.providers.ollama import Ollama

            provider = Ollama(settings, api_key(settings))
    return provider, look_up(settings, provider.url)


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
