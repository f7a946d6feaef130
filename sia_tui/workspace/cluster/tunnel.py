"""Carries a command's connections to the model gateway, which stays on sia's machine."""

import asyncio
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path

from sia_tui.core.endpoint import GatewayEndpoint
from sia_tui.workspace.interface import WorkerLost

Chunk = tuple[int, bytes]  # a connection's number, and its next bytes, or b"" at its end

_CHUNK_BYTES = 1 << 18
_MOST_UNREAD = 256 << 20


class TunnelEnd:
    """What one end passes to `send`, the other gets in `receive`. sia's end has the `gateway`."""

    def __init__(
        self, send: Callable[[Chunk], Awaitable[None]], gateway: GatewayEndpoint | None = None
    ) -> None:
        self._send, self._gateway = send, gateway
        self._writers: dict[int, asyncio.StreamWriter] = {}
        self._readers: set[asyncio.Task[None]] = set()
        self._opened = ExitStack()

    async def listen(self, remote: GatewayEndpoint) -> GatewayEndpoint:
        """On a node. Returns the endpoint that stands for the remote one there."""
        numbers, opened = count(), self._opened

        def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            self._add(next(numbers), reader, writer)

        folder = opened.enter_context(tempfile.TemporaryDirectory(prefix="sia-endpoint-"))
        path = Path(folder).resolve() / "socket"
        opened.callback((await asyncio.start_unix_server(accept, path, backlog=1024)).close)
        loopback = await asyncio.start_server(accept, "127.0.0.1", 0, backlog=1024)
        opened.callback(loopback.close)
        port = loopback.sockets[0].getsockname()[1]
        env = {name: v.replace(f":{remote.port}/", f":{port}/") for name, v in remote.env.items()}
        return GatewayEndpoint(port, path, env)

    async def receive(self, number: int, data: bytes) -> None:
        """It never waits for a reader, as one that is slow would hold up all the others."""
        if self._gateway and number not in self._writers:
            self._add(number, *await asyncio.open_unix_connection(self._gateway.socket))
        if not (writer := self._writers.get(number)):
            return
        if not data:
            self._writers.pop(number).close()
        elif self._unread() > _MOST_UNREAD:
            writer.transport.abort()
        elif not writer.is_closing():
            writer.write(data)

    def close(self) -> None:
        self._opened.close()
        for reader in self._readers:
            reader.cancel()
        while self._writers:
            self._writers.popitem()[1].transport.abort()

    def _unread(self) -> int:
        return sum(writer.transport.get_write_buffer_size() for writer in self._writers.values())

    def _add(self, number: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        async def read() -> None:
            with suppress(WorkerLost):  # the command's own calls find that out too
                with suppress(OSError):
                    while data := await reader.read(_CHUNK_BYTES):
                        await self._send((number, data))
                await self._send((number, b""))

        self._writers[number] = writer
        self._readers.add(task := asyncio.create_task(read()))
        task.add_done_callback(self._readers.discard)
