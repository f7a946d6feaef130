"""One model call, in terms that belong to no SDK."""

import string
from collections.abc import AsyncGenerator
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Literal, Protocol

from sia_tui.core.events import Voice

CONNECT_SECONDS = 10
SILENCE_SECONDS = 600  # a model may think, or read a prompt on a CPU, for minutes without a word


def count_tokens(text: str) -> int:
    """A guess that errs high, since a low one overflows a context or a budget."""
    data = text.encode(errors="replace")
    digits = len(data) - len(data.translate(None, string.digits.encode()))
    marks = len(data) - len(data.translate(None, string.punctuation.encode()))
    return (len(data) + 2 * digits + marks + 2) // 3


@dataclass(frozen=True)
class Turn:
    role: Literal["user", "assistant"]
    text: str
    stable: str = ""  # comes before `text`, and is likely to be sent again: worth caching

    @property
    def whole(self) -> str:
        return self.stable + self.text


@dataclass(frozen=True)
class Request:
    system: str
    turns: tuple[Turn, ...]
    max_tokens: int

    @property
    def messages(self) -> list[Any]:
        turns = ({"role": turn.role, "content": turn.whole} for turn in self.turns)
        return [{"role": "system", "content": self.system}, *turns]

    @property
    def text(self) -> str:
        return "\n\n".join(message["content"] for message in self.messages)

    @property
    def input_tokens(self) -> int:
        return count_tokens(self.text) + 16 * len(self.messages)  # chat templates add their own


@dataclass(frozen=True)
class Piece:
    voice: Voice
    text: str


@dataclass(frozen=True)
class Tokens:
    """The server's count so far."""

    input: int  # cached tokens included
    output: int
    cache_read: int = 0
    cache_written: int = 0


class Ending(Enum):
    COMPLETE = auto()
    CUT = auto()
    REFUSED = auto()


@dataclass(frozen=True)
class End:
    how: Ending
    reason: str  # in the server's words


Chunk = Piece | Tokens | End


class Fault(Exception):
    """A call failed. `status` is None unless the server refused it with an HTTP error."""

    def __init__(
        self, message: str, status: int | None = None, code: str = "", retry_after: str = ""
    ) -> None:
        super().__init__(message)
        self.message = message
        self.status = status
        self.code = code
        self.retry_after = retry_after


class Provider(Protocol):
    """Constructors block, so they run off the event loop. Methods raise only Fault."""

    url: str
    options: dict[str, Any]  # sent with each call; one that the server rejects is taken out

    async def open(self) -> int | None:
        """Learn about the model. Gives its context in tokens, if the server tells."""

    def stream(self, request: Request) -> AsyncGenerator[Chunk]:
        """A stream that breaks off may just end, with no `End`."""

    async def models(self) -> list[str]: ...

    async def close(self) -> None: ...
