"""OpenAI's Responses API, and chat completions from OpenAI or any compatible server."""

from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import openai

from sia_tui.config.schema import LlmSettings
from sia_tui.core.events import Notice
from sia_tui.providers import faults, wire
from sia_tui.providers.connection import sdk_options
from sia_tui.providers.keys import address, api_key, uses_responses
from sia_tui.providers.protocol import Exchange, Fault, Json, Request
from sia_tui.providers.provider import Provider
from sia_tui.providers.replies import ChatReply, ResponsesReply

_RESPONSES_OPTIONS = {"summary": "auto", "include": ["reasoning.encrypted_content"]}


class OpenAI(Provider):
    def __init__(self, settings: LlmSettings) -> None:
        super().__init__(
            settings, reasoning_effort=settings.effort, temperature=settings.temperature
        )
        self._users_options = dict(self.options)
        self.less_thinking = [{"reasoning_effort": level} for level in ("low", "none")]
        self._client = openai.AsyncOpenAI(
            api_key=api_key(settings) or "none",  # the SDK insists on one
            base_url=address(settings),
            http_client=openai.DefaultAsyncHttpxClient(**sdk_options(settings)),
            max_retries=0,
        )
        if uses_responses(settings):
            self._use_responses()
        else:
            self._use_chat()

    def _use_chat(self) -> None:
        self.reply = ChatReply
        # The SDK's reader hides `[DONE]`, some errors, and a reply that is not streamed.
        self._completions = self._client.chat.completions.with_streaming_response
        # Some servers ignore the cap under its newer name, so the old one is tried first.
        old_cap = {} if self._client.base_url.host == "api.openai.com" else {"max_tokens": None}
        self.options = {"stream_options": {"include_usage": True}, **old_cap, **self.options}

    def _use_responses(self) -> None:
        self.reply = ResponsesReply
        self._responses = self._client.responses  # accessing this triggers a slow import
        self.options = self._users_options | _RESPONSES_OPTIONS

    def adapt(self, fault: Fault, has_called_tools: bool) -> Notice | None:
        # A conversation that holds tool calls cannot move to the other API.
        may_move = self.settings.api == "auto" and self.reply is ChatReply and not has_called_tools
        if may_move and faults.wants_responses(fault):
            self.settings = self.settings.model_copy(update={"api": "responses"})
            self._use_responses()
            return Notice(f"Using the Responses API: {self.describe(fault)}")
        if faults.wants_no_reasoning(fault) and self.settings.effort != "none":
            self.settings = self.settings.model_copy(update={"effort": "none"})
            self.options["reasoning_effort"] = "none"
            return Notice(f"Turning reasoning off: {self.describe(fault)}", warning=True)
        return super().adapt(fault, has_called_tools)

    async def _list_models(self) -> list[str]:
        with _faults(), suppress(AttributeError):  # a web page, in place of the list
            return [model.id for model in (await self._client.models.list()).data]
        return []

    async def close(self) -> None:
        await self._client.close()

    def stream(self, request: Request) -> AsyncGenerator[Json]:
        return self._chat(request) if self.reply is ChatReply else self._respond(request)

    async def _chat(self, request: Request) -> AsyncGenerator[Json]:
        cap = "max_tokens" if "max_tokens" in self.options else "max_completion_tokens"
        options: Json = self.options | request.cache.body | {cap: request.max_tokens}
        options |= {"tools": request.functions} if request.tools else {}
        messages: list[Any] = [
            {"role": "system", "content": request.system},
            *request.messages("text", _as_chat),
        ]
        reader = wire.EventReader()
        with _faults():
            async with self._completions.create(
                model=self.model, messages=messages, stream=True, **options
            ) as response:
                async for line in _lines(response.iter_bytes()):
                    yield reader.feed(line)

    async def _respond(self, request: Request) -> AsyncGenerator[Json]:
        """The server stores nothing, so each request holds the conversation."""
        options = dict(self.options)
        reasoning: Any = {
            name.removeprefix("reasoning_"): options.pop(name)
            for name in ("reasoning_effort", "summary")
            if name in options
        }
        # A strict schema can have no optional argument.
        tools: list[Any] = [{"type": "function", **vars(t), "strict": False} for t in request.tools]
        with _faults():
            events = await self._responses.create(
                model=self.model,
                instructions=request.system,
                input=request.messages("input_text", _as_items),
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
                    yield event.to_dict(warnings=False)


def _as_chat(turn: Exchange, mark: Json) -> list[Any]:
    results = (
        {"role": "tool", "content": content, "tool_call_id": call.id}
        for call, content in turn.contents("text", mark)
    )
    return [turn.message, *results]


def _as_items(turn: Exchange, mark: Json) -> list[Any]:
    results = (
        {"type": "function_call_output", "call_id": call.id, "output": content}
        for call, content in turn.contents("input_text", mark)
    )
    return [*turn.message["output"], *results]


async def _lines(chunks: AsyncIterator[bytes]) -> AsyncIterator[str]:
    try:
        async for line in wire.lines(chunks):
            yield line
    except Exception as error:  # the SDK's HTTP library differs between its versions
        raise Fault(str(error) or type(error).__name__) from error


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
    except (ValueError, AttributeError) as error:  # not JSON, or not of this API's shape
        raise Fault(str(error)) from error
