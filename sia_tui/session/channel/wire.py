"""The channel's messages, besides events and commands, and their encoding as JSON lines."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import IO, Any, cast, get_args

from sia_tui.core.commands import Command, Question
from sia_tui.core.errors import ConfigError, SiaError
from sia_tui.core.events import Durable, Event, Working
from sia_tui.store.codec import adapter

PROTOCOL = 5  # raise it when a message is added or changed, except for a field with a default
MAX_LINE = 64 << 20  # bytes; an edited proposal carries whole files


@dataclass(frozen=True)
class Greeting:
    """The server's first message. It must stay the same in every protocol version."""

    protocol: int
    session: str
    pid: int
    challenge: str  # a file that the client must create beside the socket; a sandbox cannot


@dataclass(frozen=True)
class Join:
    screen: bool  # a person is watching, and can answer


@dataclass(frozen=True, kw_only=True)
class SessionInfo:
    """The reply to `Join`. It follows the buffered live events, and precedes all new ones."""

    count: int  # durable events so far, which the client reads from the journal
    settings: Mapping[str, Any]
    pid: int
    detached: bool
    screens: int  # how many are attached
    ending: bool  # the session is at a limit, and no screen keeps it open
    paused: bool
    working: tuple[Working, ...]  # oldest first
    question: Question | None
    waited: float  # seconds since the phase or the question began


@dataclass(frozen=True)
class AddNote:
    text: str


@dataclass(frozen=True)
class Done:
    """The engine has handled a request."""

    taken: bool  # False for an answer to a question that no longer waits


@dataclass(frozen=True)
class Ended:
    """The files are restored, and the project's lock is free."""

    message: str = ""  # of the error that ended it
    hint: str = ""
    usage: bool = False

    @classmethod
    def by(cls, error: BaseException) -> "Ended":
        shown = SiaError.of(error)
        return cls(shown.message, shown.hint, isinstance(shown, ConfigError))

    def check(self) -> None:
        if self.message:
            raise (ConfigError if self.usage else SiaError)(self.message, self.hint)


Request = Command | AddNote
Message = Greeting | Join | SessionInfo | Request | Done | Ended | Event
_KINDS: dict[str, type] = {
    kind.__name__: kind
    for kind in (*get_args(Message), *Event.__subclasses__(), *Durable.__subclasses__())
    if kind not in (Event, Durable)
}


def encode(message: Message) -> bytes:
    """Uses `json`, as pydantic's encoder rejects the surrogates of files that are not UTF-8."""
    kind = type(message).__name__
    data = adapter(_KINDS[kind]).dump_python(message)
    return json.dumps({"kind": kind, "data": data}).encode() + b"\n"


def read(lines: IO[bytes], limit: int = MAX_LINE) -> Message:
    """Raises EOFError at the end of the stream, and ValueError for an invalid message."""
    line = lines.readline(limit)
    if not line.endswith(b"\n"):
        raise EOFError
    try:
        found = json.loads(line)
        return cast(Message, adapter(_KINDS[found["kind"]]).validate_python(found["data"]))
    except (KeyError, TypeError, RecursionError) as error:
        raise ValueError("not a message") from error
