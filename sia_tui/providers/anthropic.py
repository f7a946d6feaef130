"""Anthropic's Messages API."""

from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import anthropic
from anthropic.types import RawMessageDeltaEvent, TextBlockParam

from sia_tui.config.schema import LlmSettings
from sia_tui.core.events import Voice
from sia_tui.providers.protocol import (
    CONNECT_SECONDS,
    SILENCE_SECONDS,
    Chunk,
    End,
    Ending,
    Fault,
    Piece,
    Request,
    Tokens,
)

_ENDINGS = {"end_turn": Ending.COMPLETE, "stop_sequence": Ending.COMPLETE}


class Anthropic:
    def __init__(self, settings: LlmSettings, key: str) -> None:
        self._model = str(settings.model)
        self._client = anthropic.AsyncAnthropic(
            api_key=key or "none",  # without one, the SDK would look for other credentials
            base_url=settings.base_url,
            max_retries=0,
            timeout=anthropic.Timeout(SILENCE_SECONDS, connect=CONNECT_SECONDS),
        )
        self._messages = self._client.messages  # a slow import hides behind this attribute
        self.url = str(self._client.base_url)
        self.options: dict[str, Any] = {"thinking": {"type": "adaptive", "display": "summarized"}}
        if settings.effort:
            self.options["output_config"] = {"effort": settings.effort}
        if settings.temperature is not None:
            self.options["temperature"] = settings.temperature

    async def open(self) -> None:
        pass

    async def stream(self, request: Request) -> AsyncGenerator[Chunk]:
        tokens = None
        turns: list[Any] = [
            {"role": turn.role, "content": _blocks(turn.stable, turn.text)}
            for turn in request.turns
        ]
        with _faults():
            events = await self._messages.create(
                model=self._model,
                max_tokens=request.max_tokens,
                system=_blocks(request.system, ""),
                messages=turns,
                stream=True,
                extra_body=self.options,  # the SDK has no argument for a temperature
            )
            async with events:
                async for event in events:
                    if event.type == "message_start":
                        yield (tokens := _tokens(event.message.usage))
                    elif event.type == "content_block_delta":
                        if event.delta.type == "text_delta":
                            yield Piece(Voice.REPLY, event.delta.text)
                        elif event.delta.type == "thinking_delta":
                            yield Piece(Voice.THINKING, event.delta.thinking)
                    elif event.type == "message_delta":
                        yield (tokens := _tokens(event.usage, tokens))
                        if event.delta.stop_reason:
                            yield _end(event)

    async def models(self) -> list[str]:
        with _faults():
            return [model.id for model in (await self._client.models.list(limit=100)).data]

    async def close(self) -> None:
        await self._client.close()


def _blocks(stable: str, rest: str) -> list[TextBlockParam]:
    # Top-level cache_control would cache at the prompt's end, which the next prompt never shares.
    blocks: list[TextBlockParam] = [
        {"type": "text", "text": stable, "cache_control": {"type": "ephemeral"}},
        {"type": "text", "text": rest},
    ]
    return [block for block in blocks if block["text"]]


def _tokens(
    usage: anthropic.types.Usage | anthropic.types.MessageDeltaUsage, earlier: Tokens | None = None
) -> Tokens:
    if earlier and not usage.input_tokens:
        return replace(earlier, output=usage.output_tokens)
    earlier = earlier or Tokens(0, 0)
    read = usage.cache_read_input_tokens or earlier.cache_read
    written = usage.cache_creation_input_tokens or earlier.cache_written
    return Tokens((usage.input_tokens or 0) + read + written, usage.output_tokens, read, written)


def _end(event: RawMessageDeltaEvent) -> End:
    reason, details = str(event.delta.stop_reason), event.delta.stop_details
    if reason == "refusal":
        return End(Ending.REFUSED, (details and details.category) or reason)
    return End(_ENDINGS.get(reason, Ending.CUT), reason)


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
