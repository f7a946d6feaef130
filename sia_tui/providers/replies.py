"""Assembles a reply from the JSON of any API, whole or streamed, for the client and the gateway."""

import json
import secrets
import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import ClassVar

from sia_tui.core.events import Voice
from sia_tui.providers.billing import Tally
from sia_tui.providers.protocol import Fault, Json, ToolCall, ToolCalls
from sia_tui.providers.wire import DONE, error_in, fault_of, fields, objects, text_of

_CALLS = ("tool_use", "function_call", "custom_tool_call")


class Reply(ABC):
    """What has come of one call so far. A stream that broke off may have no finish reason."""

    def __init__(self) -> None:
        self.pieces: list[tuple[Voice, str]] = []  # TOOL for a call that is still being written
        self.reasons: list[str] = []  # why it ended, in the server's words
        self.detail = ""  # such as the category of a refusal
        self.fault: Fault | None = None  # an error in mid-stream
        self.tally = Tally()
        self.room = sys.maxsize  # characters that may still come
        self.id = ""  # in the Responses API, a later request can name it

    def add(self, event: Json) -> list[tuple[Voice, str]]:
        """Returns the new pieces."""
        known = len(self.pieces)
        self._read(event)
        self.tally.add_event(event)
        self.fault = error_in(event) or self.fault
        return self.pieces[known:]

    def text(self, *voices: Voice) -> str:
        text = "".join(text for voice, text in self.pieces if voice in voices)
        return text.encode(errors="replace").decode()  # JSON can carry half a surrogate pair

    @abstractmethod
    def calls(self) -> ToolCalls:
        """Once the reply has ended."""

    @abstractmethod
    def _read(self, event: Json) -> None: ...

    def _say(self, voice: Voice, content: object) -> None:
        self.tally.add_text(text := text_of(content))
        if self.room and (text or voice is Voice.TOOL):
            self.pieces.append((voice, text := text[: self.room]))
            self.room -= max(len(text), 1)


class MessagesReply(Reply):
    """Anthropic's. Thinking must be sent back unchanged and in order."""

    _VOICES: ClassVar = {
        "text": Voice.REPLY,
        "thinking": Voice.THINKING,
        "partial_json": Voice.TOOL,
    }

    def __init__(self) -> None:
        super().__init__()
        self._blocks: dict[str, Json] = {}

    def _read(self, event: Json) -> None:
        index, delta = str(event.get("index")), fields(event.get("delta"))
        for at, whole in enumerate(objects(event.get("content"))):
            self._blocks[str(at)] = whole
            self._say(Voice.REPLY, whole.get("text"))
            self._say(Voice.THINKING, whole.get("thinking"))
        if begun := fields(event.get("content_block")):
            self._blocks[index] = begun
        block = self._blocks.get(index, {})
        for name in (*self._VOICES, "signature"):
            if text := text_of(delta.get(name)):
                block[name] = text_of(block.get(name)) + text
                if name in self._VOICES:
                    self._say(self._VOICES[name], text)
        if reason := delta.get("stop_reason"):
            self.reasons.append(str(reason))
            self.detail = str(fields(delta.get("stop_details")).get("category") or self.detail)

    def calls(self) -> ToolCalls:
        calls, content = [], []
        for block in self._blocks.values():
            if streamed := block.pop("partial_json", ""):
                block["input"] = streamed
            if call := call_in(block):
                calls.append(call)
                block["input"] = call.given or {}
            if block.get("type") != "text" or text_of([block]).strip():  # an empty one is a 400
                content.append(block)
        return ToolCalls(tuple(calls), {"role": "assistant", "content": content})


class ResponsesReply(Reply):
    _VOICES: ClassVar = {
        "response.output_text.delta": Voice.REPLY,
        "response.refusal.delta": Voice.REPLY,
        "response.reasoning_summary_text.delta": Voice.THINKING,
        "response.reasoning_text.delta": Voice.THINKING,
    }
    _ENDS = ("response.completed", "response.incomplete", "response.failed")

    def __init__(self) -> None:
        super().__init__()
        self._output: list[Json] = []

    def _read(self, event: Json) -> None:
        kind, response = str(event.get("type")), fields(event.get("response")) or event
        self.id = str(response.get("id") or self.id)
        if kind.endswith(".delta"):
            self._say(self._VOICES.get(kind, Voice.TOOL), event.get("delta"))
        elif kind == "response.reasoning_summary_part.done":
            self._say(Voice.THINKING, "\n\n")
        elif kind == "response.output_item.done":
            self._output.append(fields(event.get("item")))
        elif (kind in self._ENDS and "response" in event) or "output" in event:
            self._end(response)

    def _end(self, response: Json) -> None:
        self._output = self._output or objects(response.get("output"))
        parts = [part for item in self._output for part in objects(item.get("content"))]
        for part in () if self.text(Voice.REPLY) else parts:  # it was not streamed
            if part.get("type") != "reasoning_text":
                self._say(Voice.REPLY, part.get("text") or part.get("refusal"))
        cause = fields(response.get("error") or response.get("incomplete_details"))
        self.detail = why = str(cause.get("code") or cause.get("reason") or "")
        is_refused = "policy" in why or why in ("content_filter", "invalid_prompt")
        if is_refused or any(part.get("type") == "refusal" for part in parts):
            self.reasons.append("refusal")
        elif response.get("status") == "failed":
            self.fault = fault_of(cause or "the reply failed")
        else:
            self.reasons.append(str(response.get("status") or ""))

    def calls(self) -> ToolCalls:
        """Every item goes back with the results, the encrypted reasoning too."""
        calls = []
        for item in self._output:
            if call := call_in(item):
                calls.append(call)
                if call.given is None:  # some servers refuse a conversation that holds them
                    item["arguments"] = "{}"
        return ToolCalls(tuple(calls), {"output": self._output})


class OllamaReply(Reply):
    def __init__(self) -> None:
        super().__init__()
        self._made: list[Json] = []

    def _read(self, event: Json) -> None:
        part = fields(event.get("message")) or event
        self._say(Voice.THINKING, part.get("thinking"))
        self._say(Voice.REPLY, part.get("content") or part.get("response"))
        for call in objects(part.get("tool_calls")):
            self._made.append(call)
            self._say(Voice.TOOL, json.dumps(call))
        if event.get("done"):
            self.reasons.append(str(event.get("done_reason") or ""))

    def calls(self) -> ToolCalls:
        texts = {"content": self.text(Voice.REPLY), "thinking": self.text(Voice.THINKING)}
        message = {"role": "assistant", **texts, "tool_calls": self._made}
        return ToolCalls(tuple(filter(None, map(call_in, self._made))), message)


@dataclass
class _Draft:
    """A call that is being streamed."""

    index: str
    id: str
    name: str = ""
    arguments: str = ""
    extra: Json = field(default_factory=dict)  # such as Gemini's thought signature


class ChatReply(Reply):
    """A chat completion. Thinking is sent back in the field that it arrived in."""

    _VOICES: ClassVar = {
        **dict.fromkeys(("reasoning_content", "reasoning"), Voice.THINKING),
        **dict.fromkeys(("content", "refusal"), Voice.REPLY),
    }
    _CALL_FIELDS = ("index", "id", "type", "function")

    def __init__(self, has_alternatives: bool = False) -> None:
        super().__init__()
        self._has_alternatives = has_alternatives
        self._texts = {"content": ""}
        self._details: list[Json] = []  # OpenRouter's signed thinking
        self._drafts: list[_Draft] = []
        self._has_deltas = False

    def _read(self, event: Json) -> None:
        for choice in objects(event.get("choices")):
            delta, whole = fields(choice.get("delta")), fields(choice.get("message"))
            if self._has_alternatives and choice.get("index"):  # paid for, but not recorded
                self.tally.add_text("".join(text_of((delta or whole).get(n)) for n in self._VOICES))
            elif delta:
                self._has_deltas |= bool(delta.get("content") or delta.get("tool_calls"))
                self._add(delta)
            elif not self._has_deltas:  # or it repeats what was streamed
                said = self._texts["content"]
                rest = {"content": text_of(whole.get("content")).removeprefix(said)} if said else {}
                self._add(whole | rest)
            reason = choice.get("finish_reason") or choice.get("stop_reason")
            if reason or (event.get("object") == "chat.completion" and "delta" not in choice):
                self.reasons.append(str(reason or ""))
        if event is DONE and not self.reasons:
            self.reasons.append("")

    def _add(self, delta: Json) -> None:
        for name, voice in self._VOICES.items():
            for part in objects(delta.get(name)):
                self._say(Voice.THINKING, part.get("thinking"))
            if text := text_of(delta.get(name)):
                self._texts[name] = self._texts.get(name, "") + text
                self._say(voice, text)
        self._details += objects(delta.get("reasoning_details"))
        for part in objects(delta.get("tool_calls")):
            piece = _call(part)
            draft = self._draft(str(part.get("index")), piece)
            draft.name = draft.name or piece.name
            draft.arguments += piece.arguments
            draft.extra |= {key: part[key] for key in part if key not in self._CALL_FIELDS}
            self._say(Voice.TOOL, piece.arguments)

    def _draft(self, index: str, piece: ToolCall) -> _Draft:
        """Some servers give every call the same index, or none, and some give no id."""
        for draft in reversed(self._drafts):
            if draft.index == index and not (piece.id and piece.name and piece.id != draft.id):
                return draft
        self._drafts.append(_Draft(index, piece.id))
        return self._drafts[-1]

    def calls(self) -> ToolCalls:
        calls, sent = [], []
        for draft in self._drafts:
            name, id = draft.name or "unnamed", draft.id or secrets.token_hex(5)[:9]
            calls.append(call := ToolCall(id, name, draft.arguments))
            # Servers refuse a conversation that holds arguments which are not JSON.
            function = {"name": name, "arguments": json.dumps(call.given or {}, ensure_ascii=False)}
            sent.append(draft.extra | {"id": id, "type": "function", "function": function})
        details = {"reasoning_details": self._details} if self._details else {}
        message = {"role": "assistant", **self._texts, **details, "tool_calls": sent}
        return ToolCalls(tuple(calls), message)


def call_in(part: Json) -> ToolCall | None:
    """The tool call that a part of a message is, in any of the APIs."""
    if "function" not in part and part.get("type") not in _CALLS:
        return None
    return replace(call := _call(part), arguments=call.arguments or "{}")


def _call(part: Json) -> ToolCall:
    call = fields(part.get("function", part))
    arguments = call.get("arguments") or call.get("input") or ""
    return ToolCall(
        str(part.get("call_id") or part.get("id") or ""),
        str(call.get("name") or ""),
        arguments if isinstance(arguments, str) else json.dumps(arguments),
    )
