"""Chat completions, from OpenAI or any compatible server."""

import json
import secrets
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from dataclasses import dataclass, field
from typing import Any

from sia_tui.config.schema import LlmSettings
from sia_tui.core.events import Voice
from sia_tui.providers import wire
from sia_tui.providers.openai import OpenAI, as_faults
from sia_tui.providers.protocol import (
    Chunk,
    Fault,
    Finish,
    Json,
    Request,
    TextDelta,
    ToolCall,
    ToolCalls,
)
from sia_tui.providers.wire import fields, objects, text_of

_VOICES = {
    **dict.fromkeys(("reasoning_content", "reasoning"), Voice.THINKING),
    **dict.fromkeys(("content", "refusal"), Voice.REPLY),
}
_CALL_FIELDS = ("index", "id", "type", "function")


class Chat(OpenAI):
    def __init__(self, settings: LlmSettings) -> None:
        super().__init__(settings)
        # The SDK's reader hides `[DONE]`, some errors, and a reply that is not streamed.
        self._completions = self._client.chat.completions.with_streaming_response
        # Some servers ignore the cap under its newer name, so the old one is tried first.
        old_cap = {} if self._client.base_url.host == "api.openai.com" else {"max_tokens": None}
        self.options = {"stream_options": {"include_usage": True}, **old_cap, **self.options}

    async def stream(self, request: Request) -> AsyncGenerator[Chunk]:
        cap = "max_tokens" if "max_tokens" in self.options else "max_completion_tokens"
        options: Json = self.options | request.cache.body | {cap: request.max_tokens}
        options |= {"tools": request.functions} if request.tools else {}
        messages = request.messages(lambda call: {"tool_call_id": call.id})
        message, reader = _Message(), wire.EventReader()
        with as_faults():
            async with self._completions.create(
                model=self._model, messages=messages, stream=True, **options
            ) as response:
                async for line in _lines(response.iter_bytes()):
                    for chunk in message.add(event := reader.feed(line)):
                        yield chunk
                    if event is wire.DONE:
                        break
        yield message.calls()


@dataclass
class _Draft:
    """A call that is being streamed."""

    index: str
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
        self._has_deltas = self._has_finished = False

    def add(self, event: Json) -> Iterator[Chunk]:
        for choice in objects(event.get("choices")):
            if delta := fields(choice.get("delta")):
                self._has_deltas |= bool(delta.get("content") or delta.get("tool_calls"))
                yield from self._add(delta)
            elif not self._has_deltas:  # or it repeats what was streamed
                whole = fields(choice.get("message"))
                said = "".join(self._texts["content"])
                rest = {"content": text_of(whole.get("content")).removeprefix(said)} if said else {}
                yield from self._add(whole | rest)
            reason = choice.get("finish_reason") or choice.get("stop_reason")
            if reason or (event.get("object") == "chat.completion" and "delta" not in choice):
                self._has_finished = True
                yield Finish(str(reason or ""))
        yield event
        if fault := wire.error_in(event):
            raise fault
        if event is wire.DONE and not self._has_finished:
            yield Finish("")

    def _add(self, delta: Json) -> Iterator[TextDelta]:
        for name, voice in _VOICES.items():
            if thinking := "".join(text_of(p.get("thinking")) for p in objects(delta.get(name))):
                yield TextDelta(Voice.THINKING, thinking)
            if text := text_of(delta.get(name)):
                self._texts.setdefault(name, []).append(text)
                yield TextDelta(voice, text)
        self._details += objects(delta.get("reasoning_details"))
        for part in objects(delta.get("tool_calls")):
            function = fields(part.get("function"))
            id, name = str(part.get("id") or ""), str(function.get("name") or "")
            draft = self._draft(str(part.get("index")), id, name)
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

    def _draft(self, index: str, id: str, name: str) -> _Draft:
        """Some servers give every call the same index, or none, and some give no id."""
        for draft in reversed(self._drafts):
            if draft.index == index and not (id and name and id != draft.id):
                return draft
        self._drafts.append(_Draft(index, id))
        return self._drafts[-1]


async def _lines(chunks: AsyncIterator[bytes]) -> AsyncIterator[str]:
    try:
        async for line in wire.lines(chunks):
            yield line
    except Exception as error:  # the SDK's HTTP library differs between its versions
        raise Fault(str(error) or type(error).__name__) from error
