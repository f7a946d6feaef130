"""What the client needs of each SDK."""

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator

from sia_tui.config.schema import LlmSettings
from sia_tui.providers.protocol import Json, Request
from sia_tui.providers.replies import Reply


class Provider(ABC):
    """Constructors block, so they run off the event loop. Methods raise only Fault."""

    reply: type[Reply]  # reads the events of `stream`
    less_thinking: list[Json]  # changes to `options`, to try in turn
    calls_tools = True  # as far as is known after `open`

    def __init__(self, settings: LlmSettings) -> None:
        self._model = str(settings.model)
        self.options: Json = {}  # sent with each call; one that the server rejects is taken out

    async def open(self) -> int | None:
        """Learn about the model. Gives its context in tokens, if the server tells."""
        return None

    @abstractmethod
    def stream(self, request: Request) -> AsyncGenerator[Json]: ...

    @abstractmethod
    async def models(self) -> list[str]: ...

    @abstractmethod
    async def close(self) -> None: ...
