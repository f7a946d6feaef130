"""Anthropic's Messages API."""

from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager
from typing import Any

import anthropic

from sia_tui.config.schema import LlmSettings
from sia_tui.providers.connection import sdk_options
from sia_tui.providers.keys import address, api_key
from sia_tui.providers.protocol import Exchange, Fault, Json, Request
from sia_tui.providers.provider import Provider
from sia_tui.providers.replies import MessagesReply


class Anthropic(Provider):
    reply = MessagesReply

    def __init__(self, settings: LlmSettings) -> None:
        super().__init__(
            settings,
            thinking={"type": "adaptive", "display": "summarized"},
            output_config=settings.effort and {"effort": settings.effort},
            temperature=settings.temperature,
        )
        self.less_thinking = [
            {"output_config": {"effort": "low"}},
            {"thinking": {"type": "disabled"}},
        ]
        self._client = anthropic.AsyncAnthropic(
            api_key=api_key(settings) or "none",  # or the SDK would look for other credentials
            base_url=address(settings),
            http_client=anthropic.DefaultAsyncHttpxClient(**sdk_options(settings)),
            max_retries=0,
        )
        self._messages = self._client.messages  # accessing this triggers a slow import

    async def stream(self, request: Request) -> AsyncGenerator[Json]:
        options = dict(self.options)
        # The SDK has no argument for a temperature.
        extra = {"temperature": options.pop("temperature")} if "temperature" in options else None
        tools: list[Any] = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in request.tools
        ]
        with _faults():
            events = await self._messages.create(
                model=self.model,
                max_tokens=request.max_tokens,
                system=request.system,
                messages=request.messages("text", _exchanged),
                tools=tools or anthropic.omit,
                stream=True,
                extra_body=extra,
                **options,
            )
            async with events:
                async for event in events:
                    yield event.to_dict(warnings=False)

    async def _list_models(self) -> list[str]:
        with _faults():
            return [model.id for model in (await self._client.models.list(limit=100)).data]

    async def close(self) -> None:
        await self._client.close()


def _exchanged(turn: Exchange, mark: Json) -> list[Any]:
    results: list[Json] = [
        {"type": "tool_result", "tool_use_id": result.call.id}
        | {"content": result.text, "is_error": result.failed}
        for result in turn.results
    ]
    results[-1] |= mark
    return [turn.message, {"role": "user", "content": results}]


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
