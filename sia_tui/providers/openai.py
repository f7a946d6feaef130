"""Chat completions, from OpenAI or any compatible server."""

from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager
from typing import Any

import openai
from openai.types.chat import ChatCompletionChunk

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

_ENDINGS = {"stop": Ending.COMPLETE, "eos": Ending.COMPLETE, "content_filter": Ending.REFUSED}


class OpenAI:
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
        with _faults():
            events = await self._completions.create(
                model=self._model,
                messages=request.messages,
                stream=True,
                extra_body=self.options | {cap: request.max_tokens},
            )
            async with events:
                async for event in events:
                    for chunk in _chunks(event):
                        yield chunk

    async def models(self) -> list[str]:
        with _faults():
            return [model.id for model in (await self._client.models.list()).data]

    async def close(self) -> None:
        await self._client.close()


def _chunks(event: ChatCompletionChunk) -> Iterator[Chunk]:
    # The SDK does not validate what a server sends, so any field may be missing.
    for choice in event.choices or ():
        for field, voice in (
            ("reasoning_content", Voice.THINKING),
            ("reasoning", Voice.THINKING),
            ("content", Voice.REPLY),
            ("refusal", Voice.REPLY),
        ):
            if (text := getattr(choice.delta, field, None)) and isinstance(text, str):
                yield Piece(voice, text)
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
