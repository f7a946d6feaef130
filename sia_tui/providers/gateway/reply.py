"""Reads the text, tool calls and usage from a whole or streamed reply in any API."""

import json
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace

from sia_tui.providers.billing import Tally
from sia_tui.providers.gateway.upstream import CHAT, MESSAGES, RESPONSES
from sia_tui.providers.protocol import Fault, Json
from sia_tui.providers.wire import EventReader, error_in, text_of

# Errors from JSON of an unexpected shape, which the gateway relays regardless.
SHAPE_ERRORS = (AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError)
_CALLS = ("tool_use", "function_call", "custom_tool_call")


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
        self.id = ""  # in the Responses API, a later request can name it
        self.tools: defaultdict[int, RecordedToolCall] = defaultdict(RecordedToolCall)
        self.fault: Fault | None = None  # an error in mid-stream
        self.tally = Tally()
        self._events = EventReader()

    def feed(self, text: str) -> Json:
        """Takes a whole body, or one line of a stream. Gives the JSON object in it, if any."""
        event = self._events.feed(text)
        with suppress(*SHAPE_ERRORS):
            self._read(event)
        self.tally.add_event(event)
        self.fault = error_in(event) or self.fault
        return event

    def _say(self, text: str, unrecorded: object = "") -> None:
        self.text += text
        self.tally.add_text(text + text_of(unrecorded))

    def _add_tool(self, index: int, part: Json) -> None:
        if tool := tool_in(part):
            self.tools[index] = tool
            self.tally.add_text(tool.arguments)

    def _chat(self, event: Json) -> None:
        for choice in event["choices"]:
            part = choice.get("delta") or choice["message"]
            self._say("", part.get("reasoning_content") or part.get("reasoning"))
            said = text_of(part.get("content") or part.get("refusal"))
            if choice.get("index"):  # paid for, though only the first choice is recorded
                self._say("", said)
                continue
            self._say(said)
            for call in part.get("tool_calls") or ():
                tool = self.tools[call.get("index", len(self.tools))]
                tool.id += call.get("id") or ""
                tool.name += call["function"].get("name") or ""
                tool.arguments += (arguments := call["function"].get("arguments") or "")
                self._say("", arguments)

    def _responses(self, event: Json) -> None:
        kind, response = event.get("type", ""), event.get("response", event)
        if kind in ("response.output_text.delta", "response.refusal.delta"):
            self._say(event["delta"])
        elif kind.endswith(".delta"):  # reasoning, or a call's arguments
            self._say("", event["delta"])
        elif kind == "response.output_item.done" and (tool := tool_in(event["item"])):
            self.tools[event["output_index"]] = tool
        self.id = str(response.get("id") or self.id)
        items = response.get("output") or ()
        if not self.text:
            parts = (part for item in items for part in item.get("content") or ())
            said = (part for part in parts if part["type"] != "reasoning_text")
            self._say("".join(part.get("text") or part.get("refusal") or "" for part in said))
        for index, item in enumerate(() if self.tools else items):
            self._add_tool(index, item)

    def _messages(self, event: Json) -> None:
        for index, block in enumerate(event.get("content") or ()):
            self._say(block.get("text", ""), block.get("thinking"))
            self._add_tool(index, block)
        if tool := tool_in(event.get("content_block", {})):
            self.tools[event["index"]] = replace(tool, arguments="")
        delta = event.get("delta", {})
        self._say(delta.get("text", ""), delta.get("thinking") or delta.get("partial_json"))
        if "partial_json" in delta:
            self.tools[event["index"]].arguments += delta["partial_json"]

    def _ollama(self, event: Json) -> None:
        part = event.get("message", event)
        self._say(part.get("content") or part.get("response") or "", part.get("thinking"))
        for call in part.get("tool_calls") or ():
            self._add_tool(len(self.tools), call)


def tool_in(part: Json) -> RecordedToolCall | None:
    """A whole tool call, as any of the APIs writes it."""
    if "function" not in part and part.get("type") not in _CALLS:
        return None
    call = part.get("function", part)
    arguments = call.get("arguments", call.get("input"))
    return RecordedToolCall(
        str(part.get("call_id") or part.get("id") or ""),
        str(call.get("name")),
        arguments if isinstance(arguments, str) else json.dumps(arguments),
    )
