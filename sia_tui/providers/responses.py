"""OpenAI's Responses API. The server stores nothing, so each request holds the conversation."""

import json
from collections.abc import AsyncGenerator, Iterator
from typing import Any

import openai
from openai.types.responses import FunctionToolParam, Response, ResponseOutputItem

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
    Turn,
)

_VOICES = {
    "response.output_text.delta": Voice.REPLY,
    "response.refusal.delta": Voice.REPLY,
    "response.reasoning_summary_text.delta": Voice.THINKING,
    "response.reasoning_text.delta": Voice.THINKING,
    "response.function_call_arguments.delta": Voice.TOOL,
}


class Responses(OpenAI):
    def __init__(self, settings: LlmSettings) -> None:
        super().__init__(settings)
        self._responses = self._client.responses  # accessing this triggers a slow import
        self.options |= {"summary": "auto", "include": ["reasoning.encrypted_content"]}

    async def stream(self, request: Request) -> AsyncGenerator[Chunk]:
        options = dict(self.options)
        reasoning: Any = {
            name.removeprefix("reasoning_"): options.pop(name)
            for name in ("reasoning_effort", "summary")
            if name in options
        }
        tools: list[FunctionToolParam] = [
            {
                "type": "function",
                "name": tool.name,
                "description": tool.description,
                "parameters": dict(tool.parameters),
                "strict": False,  # a strict schema can have no optional argument
            }
            for tool in request.tools
        ]
        items: list[ResponseOutputItem] = []
        with as_faults():
            events = await self._responses.create(
                model=self._model,
                instructions=request.system,
                input=_input(request),
                tools=tools or openai.omit,
                reasoning=reasoning or openai.omit,
                max_output_tokens=request.max_tokens,
                store=False,
                stream=True,
                **options,
                **request.cache.body,
            )
            async with events:
                async for event in events:
                    match event.type:
                        case kind if kind in _VOICES:
                            yield TextDelta(_VOICES[kind], event.delta or "")
                        case "response.reasoning_summary_part.done":
                            yield TextDelta(Voice.THINKING, "\n\n")
                        case "response.output_item.done":
                            items.append(event.item)
                        case "response.completed" | "response.incomplete" | "response.failed":
                            for chunk in _ending(event.response, items):
                                yield chunk
                        case "error":
                            raise wire.fault_of(event.to_dict(warnings=False))


def _input(request: Request) -> list[Any]:
    items: list[Any] = []
    for turn, mark in request.marked():
        if isinstance(turn, Turn):
            content = request.content(turn, "input_text", mark)
            items.append({"role": turn.role, "content": content})
            continue
        items += turn.message["output"]
        items += (
            {"type": "function_call_output", "call_id": call.id, "output": content}
            for call, content in turn.contents("input_text", mark)
        )
    return items


def _ending(response: Response, items: list[ResponseOutputItem]) -> Iterator[Chunk]:
    whole = response.to_dict(warnings=False)
    yield {"response": whole}  # for its usage
    output = [item.to_dict(warnings=False) for item in items] or wire.objects(whole.get("output"))
    parts = (part for item in output for part in wire.objects(item.get("content")))
    cause = wire.fields(whole.get("error") or whole.get("incomplete_details"))
    why = str(cause.get("code") or cause.get("reason") or "")
    is_refused = "policy" in why or why in ("content_filter", "invalid_prompt")
    if is_refused or any(part.get("type") == "refusal" for part in parts):
        yield Finish("refusal", why)
    elif response.status == "failed" or response.error:
        raise wire.fault_of(cause) if cause else Fault("the reply failed")
    else:
        yield Finish(response.status or "", why)
        yield _calls(output)


def _calls(output: list[Json]) -> ToolCalls:
    """Every item goes back with the results, the encrypted reasoning too."""
    calls = []
    for item in output:
        if item.get("type") == "function_call":
            id, name, arguments = (item.get(key) or "" for key in ("call_id", "name", "arguments"))
            calls.append(call := ToolCall(id, name, arguments))
            if call.given is None:  # some servers refuse a conversation that holds them
                item["arguments"] = json.dumps({})
    return ToolCalls(tuple(calls), {"output": output})
