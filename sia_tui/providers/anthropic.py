"""Anthropic's Messages API."""

import json
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager
from typing import Any

import anthropic
from anthropic.types import RawContentBlockDelta

from sia_tui.config.schema import LlmSettings
from sia_tui.core.events import Voice
from sia_tui.providers.connection import sdk_options
from sia_tui.providers.keys import address, api_key
from sia_tui.providers.protocol import (
    CONNECT_SECONDS,
    SILENCE_SECONDS,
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

_VOICES = {"text": Voice.REPLY, "thinking": Voice.THINKING, "partial_json": Voice.TOOL}


class Anthropic:
    calls_tools = True

    def __init__(self, settings: LlmSettings) -> None:
        self._model = str(settings.model)
        self._client = anthropic.AsyncAnthropic(
            api_key=api_key(settings)
            or "none",  # without one, the SDK would look for other credentials
            base_url=address(settings),
            http_client=anthropic.DefaultAsyncHttpxClient(**sdk_options(settings)),
            max_retries=0,
            timeout=anthropic.Timeout(SILENCE_SECONDS, connect=CONNECT_SECONDS),
        )
        self._messages = self._client.messages  # accessing this triggers a slow import
        self.less_thinking: list[Json] = [
            {"output_config": {"effort": "low"}},
            {"thinking": {"type": "disabled"}},
        ]
        self.options: dict[str, Any] = {"thinking": {"type": "adaptive", "display": "summarized"}}
        if settings.effort:
            self.options["output_config"] = {"effort": settings.effort}
        if settings.temperature is not None:
            self.options["temperature"] = settings.temperature

    async def open(self) -> None:
        pass

    async def stream(self, request: Request) -> AsyncGenerator[Chunk]:
        content, options = _Content(), dict(self.options)
        # The SDK has no argument for a temperature.
        extra = {"temperature": options.pop("temperature")} if "temperature" in options else None
        tools: list[Any] = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in request.tools
        ]
        with _faults():
            events = await self._messages.create(
                model=self._model,
                max_tokens=request.max_tokens,
                system=request.system,
                messages=_messages(request),
                tools=tools or anthropic.omit,
                stream=True,
                extra_body=extra,
                **options,
            )
            async with events:
                async for event in events:
                    if event.type == "message_start":
                        yield event.to_dict(warnings=False)
                    elif event.type == "content_block_start":
                        content.begin(event.index, event.content_block.to_dict(warnings=False))
                    elif event.type == "content_block_delta":
                        for piece in content.add(event.index, event.delta):
                            yield piece
                    elif event.type == "message_delta":
                        yield event.to_dict(warnings=False)
                        if reason := event.delta.stop_reason:
                            details = event.delta.stop_details
                            yield Finish(reason, getattr(details, "category", None) or "")
        yield content.calls()

    async def models(self) -> list[str]:
        with _faults():
            return [model.id for model in (await self._client.models.list(limit=100)).data]

    async def close(self) -> None:
        await self._client.close()


class _Content:
    """Assembles a streamed reply's blocks. Thinking must be sent back unchanged and in order."""

    def __init__(self) -> None:
        self._blocks: dict[int, dict[str, Any]] = {}
        self._pieces: dict[tuple[int, str], list[str]] = {}

    def begin(self, index: int, block: dict[str, Any]) -> None:
        self._blocks[index] = block

    def add(self, index: int, delta: RawContentBlockDelta) -> Iterator[TextDelta]:
        for name in (*_VOICES, "signature"):
            if text := getattr(delta, name, None):
                self._pieces.setdefault((index, name), []).append(text)
                if name in _VOICES:
                    yield TextDelta(_VOICES[name], text)

    def calls(self) -> ToolCalls:
        for (index, name), pieces in self._pieces.items():
            self._blocks.get(index, {})[name] = "".join(pieces)
        calls, content = [], []
        for block in self._blocks.values():
            if block["type"] == "tool_use":
                arguments = block.pop("partial_json", "") or json.dumps(block.get("input", {}))
                calls.append(
                    call := ToolCall(block.get("id", ""), block.get("name", ""), arguments)
                )
                block["input"] = call.given or {}
            if block["type"] != "text" or block.get("text", "").strip():  # an empty one is a 400
                content.append(block)
        return ToolCalls(tuple(calls), {"role": "assistant", "content": content})


def _messages(request: Request) -> list[Any]:
    messages: list[Any] = []
    for turn, mark in request.marked():
        if isinstance(turn, Turn):
            messages.append({"role": turn.role, "content": request.content(turn, "text", mark)})
        else:
            results: list[Json] = [
                {"type": "tool_result", "tool_use_id": result.call.id}
                | {"content": result.text, "is_error": result.failed}
                for result in turn.results
            ]
            results[-1] |= mark
            messages += [turn.message, {"role": "user", "content": results}]
    return messages


@contextmanager
def _faults() -> Iterator[None]:
    try:
        yield
    except anthropic.APIStatusError as error:
        raise Fault(
            error.api_message or error.message,
            None if error.status_code == 200 else error.status_code,  # 200: in mid-stream
            f"{error.type} {error.error_code}",
            error.response.headers.get("retry-after", ""),
        ) from error
    except (anthropic.APIError, ValueError) as error:  # ValueError: a line that is not JSON
        raise Fault(str(error)) from error
