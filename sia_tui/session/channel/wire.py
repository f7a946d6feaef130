"""What goes over the channel: a session's events, a person's commands, and these."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import IO, Any, get_args

from pydantic import TypeAdapter

from sia_tui.core.commands import Command
from sia_tui.core.errors import ConfigError, SiaError
from sia_tui.core.events import Event

PROTOCOL = 1  # goes up when a message is added or changed, but for a new field with a default
MAX_LINE = 64 << 20  # bytes; an edited proposal carries whole files


@dataclass(frozen=True)
class Greeting:
    """The server's first words. They stay the same in every protocol."""

    protocol: int
    session: str
    pid: int
    challenge: str  # a file for the client to make beside the socket, which no sandbox can do


@dataclass(frozen=True)
class Join:
    screen: bool  # a person is watching, and can answer


@dataclass(frozen=True, kw_only=True)
class Standing:
    """Comes after the live events that still matter, and before all new ones."""

    count: int  # of the session's durable events so far, which the client reads from the journal
    settings: Mapping[str, Any]
    detached: bool
    screens: int  # that are attached
    ending: bool  # it is at a limit, and no screen holds it open
    waited: float  # seconds since the phase or the question began


@dataclass(frozen=True)
class AddNote:
    text: str


@dataclass(frozen=True)
class Done:
    """The engine has had a request."""

    taken: bool  # False for an answer to a question that no longer waits


@dataclass(frozen=True)
class Ended:
    """The files are restored, and the project's lock is free."""

    message: str = ""  # of the error that ended it
    hint: str = ""
    usage: bool = False

    @classmethod
    def by(cls, error: BaseException) -> "Ended":
        if isinstance(error, SiaError):
            return cls(error.message, error.hint, isinstance(error, ConfigError))
        return cls(f"Unexpected {type(error).__name__}: {error}", "`sia resume` goes on.")

    def check(self) -> None:
        if self.message:
            raise (ConfigError if self.usage else SiaError)(self.message, self.hint)


Request = Command | AddNote
Message = Greeting | Join | Standing | Request | Done | Ended | Event
_KINDS = {kind.__name__: kind for kind in get_args(Message)}


@cache
def _adapter(kind: str) -> TypeAdapter[Message]:
    return TypeAdapter(_KINDS[kind])


def encode(message: Message) -> bytes:
    """Through `json`, as pydantic's own refuses the surrogates of a file that is not UTF-8."""
    kind = type(message).__name__
    return json.dumps({"kind": kind, "data": _adapter(kind).dump_python(message)}).encode() + b"\n"


def read(lines: IO[bytes], limit: int = MAX_LINE) -> Message:
    """Raises EOFError at the end, and ValueError for what is no message."""
    line = lines.readline(limit)
    if not line.endswith(b"\n"):
        raise EOFError
    try:
        found = json.loads(line)
        return _adapter(found["kind"]).validate_python(found["data"])
    except (KeyError, TypeError, RecursionError) as error:
        raise ValueError("not a message") from error
