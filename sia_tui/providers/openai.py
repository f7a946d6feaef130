"""What OpenAI's two APIs share: the SDK's client, the user's options and the errors."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import openai

from sia_tui.config.schema import LlmSettings
from sia_tui.providers.connection import sdk_options
from sia_tui.providers.keys import address, api_key
from sia_tui.providers.protocol import CONNECT_SECONDS, SILENCE_SECONDS, Fault, Json


class OpenAI:
    calls_tools = True

    def __init__(self, settings: LlmSettings) -> None:
        self._model = str(settings.model)
        self._client = openai.AsyncOpenAI(
            api_key=api_key(settings) or "none",  # the SDK insists on one
            base_url=address(settings),
            http_client=openai.DefaultAsyncHttpxClient(**sdk_options(settings)),
            max_retries=0,
            timeout=openai.Timeout(SILENCE_SECONDS, connect=CONNECT_SECONDS),
        )
        self.less_thinking: list[Json] = [{"reasoning_effort": level} for level in ("low", "none")]
        self.options: dict[str, Any] = {}
        if settings.effort:
            self.options["reasoning_effort"] = settings.effort
        if settings.temperature is not None:
            self.options["temperature"] = settings.temperature

    async def open(self) -> None:
        pass

    async def models(self) -> list[str]:
        with as_faults(), suppress(AttributeError):  # a web page, in place of the list
            return [model.id for model in (await self._client.models.list()).data]
        return []

    async def close(self) -> None:
        await self._client.close()


@contextmanager
def as_faults() -> Iterator[None]:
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
