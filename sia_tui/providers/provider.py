"""A model behind its SDK: the options that it is called with, and its errors in our words."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator
from contextlib import suppress

from sia_tui.config.schema import LlmSettings
from sia_tui.core.display import one_line
from sia_tui.core.errors import SiaError
from sia_tui.core.events import Notice
from sia_tui.providers import faults
from sia_tui.providers.keys import address, api_key, is_azure, without_key
from sia_tui.providers.protocol import Fault, Json, Request
from sia_tui.providers.replies import Reply


class Provider(ABC):
    """Constructors block, so they run off the event loop. A failed request raises Fault."""

    reply: type[Reply]  # reads the events of `stream`
    less_thinking: list[Json]  # changes to `options`, to try in turn
    calls_tools = True  # as far as is known after `open`

    def __init__(self, settings: LlmSettings, **options: object) -> None:
        self.settings = settings
        self.model = str(settings.model)
        self.name = f"{settings.provider} {settings.model}"
        # Sent with each call. One that the server rejects is taken out.
        self.options: Json = {name: value for name, value in options.items() if value is not None}

    async def open(self) -> int | None:
        """Learn about the model. Gives its context in tokens, if the server tells."""
        return None

    @abstractmethod
    def stream(self, request: Request) -> AsyncGenerator[Json]: ...

    @abstractmethod
    async def _list_models(self) -> list[str]: ...

    @abstractmethod
    async def close(self) -> None: ...

    async def models(self) -> list[str]:
        """Empty if the server keeps no list. Raises Fault or TimeoutError."""
        if not is_azure(self.settings):  # it lists no deployments
            with suppress(AttributeError, TypeError):  # any page may come back
                return await asyncio.wait_for(self._list_models(), 10)
        return []

    def adapt(self, fault: Fault, has_called_tools: bool) -> Notice | None:
        """Changes the options that the server rejected, if any, and says so."""
        if not (option := faults.rejected_option(fault, self.options)):
            return None
        del self.options[option]
        return Notice(f"Leaving out `{option}`: {self.describe(fault)}")

    def think_less(self) -> Json | None:
        """Lowers the effort by a step, if one is left, and gives the options that changed."""
        while self.less_thinking and self.settings.effort not in ("none", "minimal"):
            if not (step := self.less_thinking.pop(0)).items() <= self.options.items():
                self.options |= step
                return step
        return None

    def describe(self, fault: Fault) -> str:
        message = without_key(fault.message, api_key(self.settings))
        return one_line(f"{message} (HTTP {fault.status})" if fault.status else message, 400)

    async def error(self, fault: Fault) -> SiaError:
        hint = faults.hint(fault, self.settings)
        if fault.status == 404:
            with suppress(Fault, TimeoutError):
                if (models := await self.models()) and self.model not in models:
                    hint = f"Choose one with --model: {one_line(', '.join(models), 1000)}"
        return SiaError(f"{self.name} at {address(self.settings)}: {self.describe(fault)}", hint)
