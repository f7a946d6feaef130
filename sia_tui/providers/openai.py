"""Chat completions, from OpenAI or any compatible server."""

import json
import secrets
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import openai

from sia_tui.config.schema import LlmSettings
from sia_tui.core.events import Voice
from sia_tui.providers.protocol import (
    CONNECT_SECONDS,
    SILENCE_SECONDS,
    Chunk,
    End,
    Fault,
    Request,
    Stop,
    TextDelta,
    Tokens,
    ToolCall,
    ToolCalls,
)

_ENDINGS = {
    **dict.fromkeys(("stop", "eos", "tool_calls"), Stop.COMPLETE),
    "content_filter": Stop.REFUSED,
}
_VOICES = {
    **dict.fromkeys(("reasoning_content", "reasoning"), Voice.THINKING),
    **dict.fromkeys(("content", "refusal"), Voice.REPLY),
}
_CALL_FIELDS = ("index", "id", "type", "function")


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
        messages = request.messages(lambda call: {"tool_call_id": call.id})
        body = {"model": self._model, "messages": messages, "stream": True, **self.options}
        body |= {"tools": request.functions} if request.functions else {}
        message = _Message()
        with _faults():
            # Plain JSON, since building the SDK's classes is most of what each token costs.
            events = await self._client.post(
                "/chat/completions",
                body=body | {cap: request.max_tokens},
                options={"security": {"bearer_auth": True}},  # and never an admin key
                cast_to=object,
                stream=True,
                stream_cls=openai.AsyncStream[object],
            )
            async with events:
                async for event in events:
                    for chunk in _chunks(_fields(event), message):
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
    """Assembles a streamed reply. Thinking is sent back in the field that it arrived in."""

    def __init__(self) -> None:
        self._texts: dict[str, list[str]] = {"content": []}
        self._details: list[Any] = []  # OpenRouter's signed thinking
        self._drafts: list[_Draft] = []

    def add(self, delta: dict[str, Any]) -> Iterator[TextDelta]:
        for name, voice in _VOICES.items():
            if (text := delta.get(name)) and isinstance(text, str):
                self._texts.setdefault(name, []).append(text)
                yield TextDelta(voice, text)
        self._details += _objects(delta.get("reasoning_details"))
        for part in _objects(delta.get("tool_calls")):
            function = _fields(part.get("function"))
            id, name = str(part.get("id") or ""), str(function.get("name") or "")
            draft = self._draft(_count(part.get("index")), id, name)
            draft.name = draft.name or name
            given = function.get("arguments") or ""
            draft.arguments.append(given if isinstance(given, str) else json.dumps(given))
            draft.extra |= {key: part[key] for key in part if key not in _CALL_FIELDS}
            yield TextDelta(Voice.TOOL, draft.arguments[-1])

    def calls(self) -> ToolCalls:
        calls, sent = [], []
        for draft in self._drafts:
            name, id = draft.name or "unnamed", draft.id or secrets.token_hex(5)[:9]
            calls.append(call := ToolCall(id, name, "".join(draft.arguments)))
            # Servers refuse a conversation that holds arguments which are not JSON.
            function = {"name": name, "arguments": json.dumps(call.given or {}, ensure_ascii=False)}
            sent.append(draft.extra | {"id": id, "type": "function", "function": function})
        texts = {name: "".join(pieces) for name, pieces in self._texts.items()}
        details = {"reasoning_details": self._details} if self._details else {}
        return ToolCalls(
            tuple(calls), {"role": "assistant", **texts, **details, "tool_calls": sent}
        )

    def _draft(self, index: int | None, id: str, name: str) -> _Draft:
        """Some servers give every call the same index, or none, and some give no id."""
        for draft in reversed(self._drafts):
            if draft.index == index and not (id and name and id != draft.id):
                return draft
        self._drafts.append(_Draft(index, id))
        return self._drafts[-1]


def _chunks(event: dict[str, Any], message: _Message) -> Iterator[Chunk]:
    for choice in _objects(event.get("choices")):
        yield from message.add(_fields(choice.get("delta")))
        if reason := str(choice.get("finish_reason") or ""):
            yield End(_ENDINGS.get(reason, Stop.CUT), reason)
    if usage := _fields(event.get("usage")):
        cache = _fields(usage.get("prompt_tokens_details"))
        yield Tokens(
            _count(usage.get("prompt_tokens")) or 0,
            _count(usage.get("completion_tokens")) or 0,
            _count(cache.get("cached_tokens")) or 0,
            _count(cache.get("cache_write_tokens")) or 0,
        )


def _fields(value: object) -> dict[str, Any]:
    """Nothing validates what a server sends, so any part may be missing or null."""
    return value if isinstance(value, dict) else {}


def _objects(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _count(value: Any) -> int | None:
    """Parses a count, which may arrive as "12" or 12.0."""
    try:
        return max(0, int(value))
    except (TypeError, ValueError, OverflowError):
        return None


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
