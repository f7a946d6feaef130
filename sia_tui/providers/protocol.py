"""SDK-independent types for a model call."""

import json
import string
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, Literal

Json = dict[str, Any]

_FRAME, _TOOL_FRAME = 16, 200  # tokens that a chat template adds to a message, and for tools


def count_tokens(text: str) -> int:
    """An estimate that errs high, since a low one would overflow a context or a budget."""
    data = text.encode(errors="replace")
    digits = len(data) - len(data.translate(None, string.digits.encode()))
    marks = len(data) - len(data.translate(None, string.punctuation.encode()))
    return (len(data) + 2 * digits + marks + 2) // 3


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: Mapping[str, Any]  # a JSON schema


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str  # as the model wrote them, so not always JSON

    @property
    def given(self) -> dict[str, Any] | None:
        """None unless the arguments are a JSON object."""
        try:
            given = json.loads(self.arguments.strip() or "{}", strict=False)
            # What cannot be sent back, such as NaN or half a surrogate pair, is refused now.
            json.dumps(given, allow_nan=False, ensure_ascii=False).encode()
        except (ValueError, RecursionError):
            return None
        return given if isinstance(given, dict) else None


@dataclass(frozen=True)
class ToolResult:
    call: ToolCall
    text: str
    failed: bool = False


@dataclass(frozen=True)
class Turn:
    role: Literal["user", "assistant"]
    text: str
    # Up to three segments that come before `text` and are likely to be sent again, the most stable
    # first. Each ends in a cache breakpoint, so a change in one spares those before it. A request
    # may have four, and an agent needs one for its end. None may be blank.
    stable: tuple[str, ...] = ()

    @property
    def whole(self) -> str:
        return "".join((*self.stable, self.text))

    @property
    def tokens(self) -> int:
        return count_tokens(self.whole) + _FRAME


@dataclass(frozen=True)
class ToolCalls:
    """The end of a reply that calls tools."""

    calls: tuple[ToolCall, ...]
    message: Mapping[str, Any]  # the reply as its API wants it back, thinking and signatures too


@dataclass(frozen=True)
class Exchange:
    """A reply that called tools, and a result for each call."""

    message: Mapping[str, Any]
    written: int  # the message's tokens; only the server knows those of its thinking
    results: tuple[ToolResult, ...]

    @property
    def tokens(self) -> int:
        return self.written + sum(count_tokens(each.text) + 4 * _FRAME for each in self.results)

    def contents(self, kind: str, mark: Json) -> Iterator[tuple[ToolCall, str | list[Json]]]:
        """Each call, with its result as a message's content. The last gets the mark."""
        for result in self.results:
            is_marked = mark and result is self.results[-1]
            part = {"type": kind, "text": result.text, **mark}
            yield result.call, [part] if is_marked else result.text


@dataclass(frozen=True)
class CacheMarks:
    """What a request carries so that its prefix is cached. Most are fields for a content part."""

    seconds: int = 0  # the lifetime of the stable segments
    stable: Json = field(default_factory=dict)  # for each stable segment
    latest: Json = field(default_factory=dict)  # for the end of an agent's request
    earlier: Json = field(default_factory=dict)  # for where its earlier requests ended
    body: Json = field(default_factory=dict)  # fields of the request itself


@dataclass(frozen=True)
class Request:
    system: str
    turns: tuple[Turn, ...]
    max_tokens: int
    tools: tuple[ToolSpec, ...] = ()
    later: tuple[Turn | Exchange, ...] = ()  # an agent's conversation, after the turns
    cache: CacheMarks = field(default_factory=CacheMarks)  # set by the client

    def messages(self, kind: str, exchanged: Callable[[Exchange, Json], list[Any]]) -> list[Any]:
        """`kind` is the type of a text part. `exchanged` gets the cache mark for an exchange's end.

        An agent's next request begins with this one, so its turns are marked too.
        """
        turns, messages = (*self.turns, *self.later), []
        for place, turn in enumerate(turns, 1):
            mark = self.cache.latest if place == len(turns) else self.cache.earlier
            if isinstance(turn, Exchange):
                messages += exchanged(turn, mark if self.tools else {})
            else:
                mark = mark if self.tools and turn.role == "user" else {}
                messages.append({"role": turn.role, "content": self._content(turn, kind, mark)})
        return messages

    def _content(self, turn: Turn, kind: str, mark: Json) -> str | list[Json]:
        """A turn's content: its text, or parts of that `kind` if any of them has a mark."""
        if not (mark or (turn.stable and self.cache.stable)):
            return turn.whole
        parts = [{"type": kind, "text": text, **self.cache.stable} for text in turn.stable]
        return [*parts, {"type": kind, "text": turn.text, **mark}]

    @property
    def stable(self) -> tuple[str, ...]:
        return tuple(segment for turn in self.turns for segment in turn.stable)

    @property
    def functions(self) -> list[Any]:
        """The tools, as OpenAI and Ollama take them."""
        return [{"type": "function", "function": vars(tool)} for tool in self.tools]

    @property
    def text(self) -> str:
        return "\n\n".join([self.system, *(turn.whole for turn in self.turns)])

    @property
    def tool_tokens(self) -> int:
        return count_tokens(json.dumps(self.functions)) + _TOOL_FRAME if self.tools else 0

    @property
    def input_tokens(self) -> int:
        turns = sum(turn.tokens for turn in (*self.turns, *self.later))
        return count_tokens(self.system) + _FRAME + turns + self.tool_tokens


@dataclass(frozen=True)
class Tokens:
    input: int  # cached tokens included
    output: int  # thinking included
    cache_read: int = 0
    cache_written: int = 0
    cache_written_for_hour: int = 0  # these two are parts of `cache_written`
    cache_written_for_half_day: int = 0
    tier: Mapping[str, str] = field(default_factory=dict)  # such as a priority service


class Stop(Enum):
    COMPLETE = auto()
    CUT = auto()
    REFUSED = auto()


@dataclass(frozen=True)
class End:
    how: Stop
    reason: str  # in the server's words


class Fault(Exception):
    """A call failed. `status` is None unless the server gave an HTTP error's number."""

    def __init__(
        self, message: str, status: int | None = None, code: str = "", retry_after: str = ""
    ) -> None:
        super().__init__(message)
        self.message = message
        self.status = status
        self.code = code
        self.retry_after = retry_after
