"""The client side of a session's channel."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Lock

from sia_tui.core.errors import SiaError
from sia_tui.core.events import Event
from sia_tui.session.channel import address, wire
from sia_tui.session.channel.wire import Done, Ended, Greeting, Join, Message, Request, SessionInfo

_GREETING_SECONDS = 10


class NotRunning(SiaError):
    pass


class ChannelClient:
    info: SessionInfo  # set by `join`

    @staticmethod
    @contextmanager
    def connect(root: Path) -> Iterator["ChannelClient | None"]:
        """None if no session runs in the project."""
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(_GREETING_SECONDS)
            reached = False
            try:
                with suppress(FileNotFoundError, ConnectionRefusedError):
                    address.check_folder()
                    connection.connect(str(address.address(root)))
                    reached = True
            except OSError as error:
                raise SiaError(
                    f"Cannot reach a running session: {error.strerror or error}.",
                    f"If {address.folder()} is not yours alone, have it removed.",
                ) from error
            client = ChannelClient(connection)
            with client._lines:
                yield client if reached and client._read_greeting() else None

    def __init__(self, connection: socket.socket) -> None:
        self.live_events: list[Event] = []  # those that the server had buffered at `join`
        self._connection = connection
        self._lines = connection.makefile("rb")
        self._sending = Lock()
        self._disconnected = False

    def join(self, *, screen: bool) -> None:
        if self._protocol != wire.PROTOCOL:
            raise SiaError(
                f"Session {self.session} runs another version of sia-tui (its channel has protocol"
                f" {self._protocol}, and this has {wire.PROTOCOL}).",
                f"`kill {self.pid}` stops it in good order, and `sia resume` goes on.",
            )
        self._challenge.touch()
        self.send(Join(screen))
        while isinstance(message := self._read(), Event):
            self.live_events.append(message)
        if not isinstance(message, SessionInfo):
            raise self._connection_error(message or Ended())
        self.info = message
        self._connection.settimeout(None)

    def send(self, request: Request | Join) -> None:
        """Safe from any thread. A lost connection is reported by the next read."""
        with self._sending, suppress(OSError):
            self._connection.sendall(wire.encode(request))

    def request(self, request: Request) -> bool:
        """Send a request, and return whether the engine accepted it."""
        self.send(request)
        while isinstance(message := self._read(), Event):
            pass
        if not isinstance(message, Done):
            raise self._connection_error(message)
        return message.taken

    def events(self) -> Iterator[Event]:
        """Yields events until `disconnect` or the session's end. Raises the session's error."""
        while isinstance(message := self._read(), Event | Done):
            if not isinstance(message, Done):
                yield message
        if isinstance(message, Ended):
            message.check()
        elif not self._disconnected:
            raise self._connection_error(message)

    def disconnect(self) -> None:
        """Safe from any thread, and from a signal handler."""
        self._disconnected = True
        with suppress(OSError):
            self._connection.shutdown(socket.SHUT_RDWR)

    def _read_greeting(self) -> bool:
        greeting = self._read()
        if isinstance(greeting, Ended):
            greeting.check()
        if not isinstance(greeting, Greeting):  # the session is ending
            return False
        if address.peer(self._connection)[1] != os.geteuid() or not greeting.challenge.isalnum():
            raise SiaError(f"What listens in {address.folder()} is no session of yours.")
        self.session, self.pid, self._protocol = greeting.session, greeting.pid, greeting.protocol
        self._challenge = address.folder() / greeting.challenge
        return True

    def _read(self) -> Message | None:
        try:
            return wire.read(self._lines)
        except TimeoutError:
            raise SiaError(
                f"The session has not answered in {_GREETING_SECONDS} seconds.",
                "Its process may be suspended, as by Ctrl+Z: `fg` in its terminal wakes it.",
            ) from None
        except (OSError, EOFError, ValueError):
            return None

    def _connection_error(self, last: Message | None) -> SiaError:
        if isinstance(last, Ended):
            last.check()
            return NotRunning(f"Session {self.session} has just ended.", "`sia status` tells how.")
        return SiaError(
            f"The connection to session {self.session} is lost: it was killed, or this reader"
            " fell too far behind.",
            "`sia status` tells which.",
        )


def running(root: Path) -> str | None:
    """The session that runs in a project, if it can be reached."""
    with suppress(SiaError), ChannelClient.connect(root) as client:
        return client.session if client else None
    return None
