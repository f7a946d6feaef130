"""Reads the text, tool calls and token counts from a whole or streamed reply in any API."""

import json
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from sia_tui.providers.gateway.upstream import CHAT, MESSAGES, RESPONSES, Json
from sia_tui.providers.protocol import Fault, Tokens, count_tokens

# Errors from JSON of an unexpected shape, which the gateway relays regardless.
SHAPE_ERRORS = (AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError)


@dataclass
class RecordedToolCall:
    id: str = ""
    name: str = ""
    arguments: str = ""


class ReplyReader:
    def __init__(self, path: str) -> None:
        readers = {CHAT: self._chat, RESPONSES: self._responses, MESSAGES: self._messages}
        self._read = readers.get(path, self._ollama)
        self.text = ""
        self.tools: defaultdict[int, RecordedToolCall] = defaultdict(RecordedToolCall)
        self.fault: Fault | None = None  # an error in mid-stream
        self._thinking = ""
        self._tokens = Tokens(0, 0)
        self._final = False  # the server's count is for the whole call

    def feed(self, text: str) -> Json:
        """Takes a whole body, or one line of a stream. Gives the JSON object in it, if any."""
        event = parse(text.removeprefix("data:"))
        with suppress(*SHAPE_ERRORS):
            if event.get("error"):
                self.fault = fault_in(text.removeprefix("data:"))
            self._read(event)
        return event

    def tokens(self, asked: int) -> tuple[Tokens, bool]:
        """The call's token counts, and whether they are an estimate."""
        if self._final and self._tokens.input:
            return self._tokens, False
        said = self._thinking + self.text + "".join(t.arguments for t in self.tools.values())
        output = max(self._tokens.output, count_tokens(said))
        return replace(self._tokens, input=self._tokens.input or asked, output=output), True

    def _count(self, *counts: Any, final: bool = True) -> None:
        self._tokens = Tokens(*(max(0, int(count or 0)) for count in counts))
        self._final = final

    def _openai_usage(self, usage: Json | None, asked: str, said: str) -> None:
        if usage:
            cache = usage.get(f"{asked}_details") or {}
            cached = cache.get("cached_tokens"), cache.get("cache_write_tokens")
            self._count(usage[asked], usage[said], *cached)

    def _chat(self, event: Json) -> None:
        self._openai_usage(event.get("usage"), "prompt_tokens", "completion_tokens")
        for choice in event["choices"]:
            part = choice.get("delta") or choice["message"]
            self._thinking += part.get("reasoning_content") or part.get("reasoning") or ""
            said = part.get("content") or part.get("refusal") or ""
            if choice.get("index"):  # paid for, though only the first choice is recorded
                self._thinking += said
                continue
            self.text += said
            for call in part.get("tool_calls") or ():
                tool = self.tools[call.get("index", len(self.tools))]
                tool.id += call.get("id") or ""
                tool.name += call["function"].get("name") or ""
                tool.arguments += call["function"].get("arguments") or ""

    def _responses(self, event: Json) -> None:
        if event.get("type") == "response.output_text.delta":
            self.text += event["delta"]
        response = event.get("response", event)
        self._openai_usage(response.get("usage"), "input_tokens", "output_tokens")
        if items := response.get("output"):
            parts = (part for item in items for part in item.get("content") or ())
            self.text = "".join(part["text"] for part in parts if part["type"] == "output_text")
            self.tools.update(enumerate(filter(None, map(tool_in, items))))

    def _messages(self, event: Json) -> None:
        if usage := event.get("message", event).get("usage"):
            read = usage.get("cache_read_input_tokens") or self._tokens.cache_read
            written = usage.get("cache_creation_input_tokens") or self._tokens.cache_written
            fresh = usage.get("input_tokens")
            asked = fresh + read + written if fresh else max(self._tokens.input, read + written)
            self._count(asked, usage["output_tokens"], read, written, final="message" not in event)
        for index, block in enumerate(event.get("content") or ()):
            self.text += block.get("text", "")
            if tool := tool_in(block):
                self.tools[index] = tool
        if tool := tool_in(event.get("content_block", {})):
            self.tools[event["index"]] = replace(tool, arguments="")
        delta = event.get("delta", {})
        self.text += delta.get("text", "")
        self._thinking += delta.get("thinking", "")
        if "partial_json" in delta:
            self.tools[event["index"]].arguments += delta["partial_json"]

    def _ollama(self, event: Json) -> None:
        if event.get("done"):
            self._count(event.get("prompt_eval_count"), event.get("eval_count"))
        part = event.get("message", event)
        self.text += part.get("content") or part.get("response") or ""
        self._thinking += part.get("thinking") or ""
        for tool in filter(None, map(tool_in, part.get("tool_calls") or ())):
            self.tools[len(self.tools)] = tool


def tool_in(part: Json) -> RecordedToolCall | None:
    """A whole tool call, as any of the APIs writes it."""
    if "function" not in part and part.get("type") not in ("tool_use", "function_call"):
        return None
    call = part.get("function", part)
    arguments = call.get("arguments", call.get("input"))
    return RecordedToolCall(
        str(part.get("call_id") or part.get("id") or ""),
        str(call.get("name")),
        arguments if isinstance(arguments, str) else json.dumps(arguments),
    )


def parse(text: str | bytes) -> Json:
    """Empty unless `text` is a JSON object."""
    with suppress(ValueError, RecursionError):
        if isinstance(found := json.loads(text), dict):
            return found
    return {}


def fault_in(text: str, status: int | None = None) -> Fault:
    error = parse(text).get("error") or text
    if not isinstance(error, dict):
        return Fault(str(error), status)
    code = f"{error.get('type')} {error.get('code')} {error.get('details')}"
    return Fault(str(error.get("message") or text), status, code)
