"""Chat completions, from OpenAI or any compatible server."""

import json
import secrets
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import openai
from openai.types.chat import ChatCompletionChunk
from openai.types.chat.chat_completion_chunk import ChoiceDelta, ChoiceDeltaToolCall

from sia_tui.config.schema import LlmSettings
from sia_tui.core.events import Voice
from sia_tui.providers.protocol import (
    CONNECT_SECONDS,
    SILENCE_SECONDS,
    Call,
    Calls,
    Chunk,
    End,
    Ending,
    Fault,
    Piece,
    Request,
    Tokens,
)

_ENDINGS = {
    **dict.fromkeys(("stop", "eos", "tool_calls"), Ending.COMPLETE),
    "content_filter": Ending.REFUSED,
}
_VOICES = {
    **dict.fromkeys(("reasoning_content", "reasoning"), Voice.THINKING),
    **dict.fromkeys(("content", "refusal"), Voice.REPLY),
}


class OpenAI:
    calls_tools = True

    def __init__(self, settings: LlmSettings, key: str) -> None:
        self._model = str(settings.model)
        self._client = openai.AsyncOpenAI(
            api_key=key or "none",  # the SDK insists on one
            base_url=settings.base_url,
            max_retries=0,
            timeout=openai.Timeout(SILENCE_SECONDS, connect=CONNECT_SECONDS),
        )
        self._completions = self._client.chat.completions  # a slow import hides behind this
        self.url = str(self._client.base_url)
        self.options: dict[str, Any] = {"stream_options": {"include_usage": True}}
        if self._client.base_url.host != "api.openai.com":
            # Some servers ignore the cap under its newer name, so the old one is tried first.
            self.options["max_tokens"] = None
        if settings.effort:
            self.options["reasoning_effort"] = settings.effort
        if settings.temperature is not None:
            self.options["temperature"] = settings.temperature

    async def open(self) -> None:
        pass

    async def stream(self, request: Request) -> AsyncGenerator[Chunk]:
        cap = "max_tokens" if "max_tokens" in self.options else "max_completion_tokens"
        message = _Message()
        with _faults():
            events = await self._completions.create(
                model=self._model,
                messages=request.messages(lambda call: {"tool_call_id": call.id}),
                tools=request.functions or openai.omit,
                stream=True,
                extra_body=self.options | {cap: request.max_tokens},
            )
            async with events:
                async for event in events:
                    for chunk in _chunks(event, message):
                        yield chunk
        yield message.calls()

    async def models(self) -> list[str]:
        with _faults():
            return [model.id for model in (await self._client.models.list()).data]

    async def close(self) -> None:
        await self._client.close()


@dataclass
class _Draft:
    """A call that is being streamed."""

    index: int | None
    id: str
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    extra: dict[str, Any] = field(default_factory=dict)  # such as Gemini's thought signature


class _Message:
    """A reply, put together. Thinking goes back under the name that it came by."""

    def __init__(self) -> None:
        self._texts: dict[str, list[str]] = {"content": []}
        self._details: list[Any] = []  # OpenRouter's signed thinking
        self._drafts: list[_Draft] = []

    def add(self, delta: ChoiceDelta | None) -> Iterator[Piece]:
        for name, voice in _VOICES.items():
            if (text := getattr(delta, name, None)) and isinstance(text, str):
                self._texts.setdefault(name, []).append(text)
                yield Piece(voice, text)
        self._details += getattr(delta, "reasoning_details", None) or ()
        for part in getattr(delta, "tool_calls", None) or ():
            draft = self._draft(part)
            draft.name = draft.name or getattr(part.function, "name", None) or ""
            given = getattr(part.function, "arguments", None) or ""
            draft.arguments.append(given if isinstance(given, str) else json.dumps(given))
            draft.extra |= part.model_extra or {}
            yield Piece(Voice.TOOL, draft.arguments[-1])

    def calls(self) -> Calls:
        calls, sent = [], []
        for draft in self._drafts:
            name, id = draft.name or "unnamed", draft.id or secrets.token_hex(5)[:9]
            calls.append(call := Call(id, name, "".join(draft.arguments)))
            # Servers refuse a conversation that holds arguments which are not JSON.
            function = {"name": name, "arguments": json.dumps(call.given or {}, ensure_ascii=False)}
            sent.append(draft.extra | {"id": id, "type": "function", "function": function})
        texts = {name: "".join(pieces) for name, pieces in self._texts.items()}
        details = {"reasoning_details": self._details} if self._details else {}
        return Calls(tuple(calls), {"role": "assistant", **texts, **details, "tool_calls": sent})

    def _draft(self, part: ChoiceDeltaToolCall) -> _Draft:
        """Some servers give every call the same index, or none, and some give no id."""
        named = part.id and getattr(part.function, "name", None)
        for draft in reversed(self._drafts):
            if draft.index == part.index and not (named and part.id != draft.id):
                return draft
        self._drafts.append(_Draft(part.index, part.id or ""))
        return self._drafts[-1]


def _chunks(event: ChatCompletionChunk, message: _Message) -> Iterator[Chunk]:
    # The SDK does not validate what a server sends, so any field may be missing.
    for choice in event.choices or ():
        yield from message.add(choice.delta)
        if reason := choice.finish_reason:
            yield End(_ENDINGS.get(reason, Ending.CUT), reason)
    if usage := event.usage:
        cache = usage.prompt_tokens_details
        yield Tokens(
            usage.prompt_tokens or 0,
            usage.completion_tokens or 0,
            (cache and cache.cached_tokens) or 0,
            (cache and cache.cache_write_tokens) or 0,
        )


@contextmanager
def _faults() -> Iterator[None]:
    try:
        yield
    except openai.APIError as error:
        body = error.body if isinstance(error.body, dict) else {}
        fault = Fault(str(body.get("message") or error.message), code=f"{error.type} {error.code}")
        if isinstance(error, openai.APIStatusError):
            fault.status = error.status_code
            fault.retry_after = error.response.headers.get("retry-after", "")
        raise fault from error
    except ValueError as error:  # a line that is not JSON
        raise Fault(str(error)) from error
