"""Ollama's own API, the only one through which its context can be set."""

from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, contextmanager
from typing import Any, cast

import httpx
import ollama

from sia_tui.config.schema import LlmSettings
from sia_tui.providers.connection import sdk_options
from sia_tui.providers.keys import address, api_key
from sia_tui.providers.protocol import Exchange, Fault, Json, Request
from sia_tui.providers.provider import Provider
from sia_tui.providers.replies import OllamaReply

_USUAL_CONTEXT = 32768  # Ollama allocates memory for all of it, so more is opt-in
_UNKNOWN_CONTEXT = 8192


class Ollama(Provider):
    reply = OllamaReply

    def __init__(self, settings: LlmSettings) -> None:
        super().__init__(settings, think=settings.effort)
        # Most models can only turn thinking off, and some can only lower it.
        self.less_thinking = [{"think": False}, {"think": "low"}]
        self._context = settings.context_tokens or _UNKNOWN_CONTEXT
        headers = {"Authorization": f"Bearer {key}"} if (key := api_key(settings)) else None
        self._client = ollama.AsyncClient(
            address(settings), headers=headers, **sdk_options(settings)
        )

    async def open(self) -> int:
        try:
            with _faults():
                shown = await self._client.show(self.model)
        except Fault as fault:
            if fault.status is None:
                raise
            return self._context  # if the model is missing, the first call says so
        if "thinking" in (shown.capabilities or ()):
            self.options.setdefault("think", True)
        self.calls_tools = not shown.capabilities or "tools" in shown.capabilities
        info = shown.modelinfo or {}
        if most := info.get(f"{info.get('general.architecture')}.context_length"):
            self._context = min(most, self.settings.context_tokens or _USUAL_CONTEXT)
        return self._context

    async def stream(self, request: Request) -> AsyncGenerator[Json]:
        # Without num_ctx a long prompt silently loses its start; a new value reloads the model.
        options = ollama.Options(
            num_ctx=self._context,
            num_predict=request.max_tokens,
            temperature=self.settings.temperature,
        )
        system = {"role": "system", "content": request.system}
        with _faults():
            parts = await self._client.chat(
                self.model,
                [system, *request.messages("text", _exchanged)],
                tools=request.functions,
                stream=True,
                think=self.options.get("think"),
                options=options,
            )
            async with aclosing(cast(AsyncGenerator[ollama.ChatResponse], parts)):
                async for part in parts:
                    yield part.model_dump(exclude_none=True)

    async def _list_models(self) -> list[str]:
        with _faults():
            return [str(model.model) for model in (await self._client.list()).models]

    async def close(self) -> None:
        await self._client.close()  # type: ignore[no-untyped-call]


def _exchanged(turn: Exchange, mark: Json) -> list[Any]:
    results = ({"role": "tool", "content": r.text, "tool_name": r.call.name} for r in turn.results)
    return [turn.message, *results]


@contextmanager
def _faults() -> Iterator[None]:
    try:
        yield
    except ollama.ResponseError as error:
        status = error.status_code if error.status_code > 0 else None  # -1: in mid-stream
        raise Fault(str(error.error), status) from error
    except (httpx.HTTPError, ConnectionError, ValueError) as error:
        raise Fault(str(error) or type(error).__name__) from error
