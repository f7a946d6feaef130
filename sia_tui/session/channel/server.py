"""The server side of the channel. Each client has its own threads, and cannot block the engine.

A client that sends garbage, is slow to join or falls too far behind is disconnected, and may
attach again. A session that cannot listen warns and runs without a channel, unless it is detached.
"""

import os
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Lock, Thread
from time import monotonic, sleep
from typing import IO

from sia_tui.core.errors import SiaError
from sia_tui.core.events import Event, PauseChanged
from sia_tui.session.channel import address, wire
from sia_tui.session.channel.live_events import LiveEventBuffer, approximate_size
from sia_tui.session.channel.remote import RemoteControl
from sia_tui.session.channel.wire import Done, Ended, Greeting, Join, Message, Request, SessionInfo

MAX_CLIENTS = 32
MAX_BEHIND = 16 << 20  # approximate bytes; a client with more unsent is dropped
_JOIN_SECONDS = 10
_FLUSH_SECONDS = 2  # for all clients together


class ChannelServer:
    def __init__(self) -> None:
        self._mutex = Lock()  # a client joins between two events, so that it misses none
        self._peers: set[_Peer] = set()
        self._connections: set[socket.socket] = set()
        self._listening: Path | None = None

    @classmethod
    @contextmanager
    def open(cls) -> Iterator["ChannelServer"]:
        """Enter this before the project's lock, so that clients get `Ended` once that is free."""
        server, ended = cls(), Ended()
        try:
            yield server
        except BaseException as error:
            ended = Ended.by(error)
            raise
        finally:
            server._end_clients(ended)

    def listen(self, remote: RemoteControl, count: int) -> None:
        """Needs the project's lock. After an OSError, the server is usable but has no clients."""
        self._remote, self._live_events = remote, LiveEventBuffer(count)
        address.folder().mkdir(mode=0o700, exist_ok=True)
        address.check_folder()
        path = address.address(remote.config.root)
        path.unlink(missing_ok=True)  # left by a killed session
        listener = socket.create_server(str(path), family=socket.AF_UNIX)
        self._listening = path
        Thread(target=self._accept, args=[listener], name="channel", daemon=True).start()

    def close(self) -> None:
        """Call this before releasing the lock, as the next session reuses the socket's path."""
        if not self._listening:
            return
        path, self._listening = self._listening, None
        with suppress(OSError), socket.socket(socket.AF_UNIX) as waker:
            waker.setblocking(False)
            waker.connect(str(path))  # closing a socket does not end an `accept` on it
        with suppress(OSError):
            path.unlink()

    def broadcast(self, event: Event) -> None:
        with self._mutex:
            self._live_events.apply(event)
            for peer in self._peers:
                peer.put(event)

    def _end_clients(self, ended: Ended) -> None:
        deadline = monotonic() + _FLUSH_SECONDS
        with self._mutex:
            peers = list(self._peers)
            for peer in peers:
                peer.put(ended)
        for peer in peers:
            peer.writer.join(max(deadline - monotonic(), 0))
        for connection in list(self._connections):
            _shut_down(connection)

    def _accept(self, listener: socket.socket) -> None:
        with listener:
            while self._listening:
                try:
                    connection, _ = listener.accept()
                except OSError:  # out of file descriptors, say
                    sleep(0.1)
                else:
                    self._connections.add(connection)
                    Thread(target=self._serve, args=[connection], daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        with connection, suppress(OSError, EOFError, ValueError):
            try:
                with connection.makefile("rb") as lines:
                    join = self._authenticate(connection, lines)
                    self._serve_requests(_Peer(connection, join.screen), lines)
            except SiaError as refusal:
                connection.sendall(wire.encode(Ended.by(refusal)))
            finally:
                self._connections.discard(connection)

    def _authenticate(self, connection: socket.socket, lines: IO[bytes]) -> Join:
        if not self._listening:
            raise EOFError
        if len(self._connections) > MAX_CLIENTS:
            raise SiaError(f"The session has {MAX_CLIENTS} clients already.", "Close one of them.")
        connection.settimeout(_JOIN_SECONDS)
        pid, user = address.peer(connection)
        if user != os.geteuid():
            raise SiaError("Only the user who started a session can reach it.")
        if address.started_by_us(pid):
            raise SiaError("A program that the session started cannot steer it.")
        challenge = secrets.token_hex(16)
        greeting = Greeting(wire.PROTOCOL, self._remote.session, os.getpid(), challenge)
        proven = False
        try:
            connection.sendall(wire.encode(greeting))
            join = wire.read(lines, 1000)
        finally:
            with suppress(FileNotFoundError):
                (address.folder() / challenge).unlink()
                proven = True
        if not (proven and isinstance(join, Join)):
            raise SiaError("A program in a sandbox cannot steer a session.")
        connection.settimeout(None)
        return join

    def _serve_requests(self, peer: "_Peer", lines: IO[bytes]) -> None:
        remote, live_events = self._remote, self._live_events
        settings = remote.config.model_dump(mode="json")
        try:
            with self._mutex:
                self._peers.add(peer)
                remote.count_screens(sum(each.screen for each in self._peers))
                events = live_events.events()
                info = SessionInfo(
                    count=live_events.count,
                    settings=settings,
                    pid=os.getpid(),
                    detached=remote.detached,
                    screens=remote.screens,
                    ending=remote.ending(),
                    paused=PauseChanged(True) in events,
                    working=live_events.working,
                    question=live_events.question,
                    waited=monotonic() - live_events.since,
                )
                for event in events:
                    peer.put(event)
                peer.put(info)
            while isinstance(request := wire.read(lines), Request):
                remote.steer(request, lambda taken: peer.put(Done(taken)))
        finally:
            with self._mutex:
                self._peers.remove(peer)
                remote.count_screens(sum(each.screen for each in self._peers))
            peer.drop()
            peer.writer.join()


class _Peer:
    """An authenticated client, and its queue of unsent messages."""

    def __init__(self, connection: socket.socket, screen: bool) -> None:
        self.screen = screen
        self._connection = connection
        self._unsent: SimpleQueue[Message | None] = SimpleQueue()
        self._queued = self._sent = 0  # approximate bytes
        self.writer = Thread(target=self._write, daemon=True)
        self.writer.start()

    def put(self, message: Message) -> None:
        if self._queued - self._sent > MAX_BEHIND:
            self.drop()
        else:
            self._queued += approximate_size(message)
            self._unsent.put(message)

    def drop(self) -> None:
        _shut_down(self._connection)
        self._unsent.put(None)

    def _write(self) -> None:
        with suppress(OSError):  # it has disconnected, but its last requests must still be read
            while True:
                batch = [self._unsent.get() for _ in range(self._unsent.qsize() or 1)]
                messages = [message for message in batch if message is not None]
                self._connection.sendall(b"".join(map(wire.encode, messages)))
                self._sent += sum(map(approximate_size, messages))
                if any(isinstance(message, Ended | None) for message in batch):
                    return


def _shut_down(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
