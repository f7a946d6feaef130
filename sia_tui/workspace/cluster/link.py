"""Starts the process that runs Ray's driver, and calls its methods over a socket."""

import asyncio
import os
import pickle
import socket
import subprocess
import sys
from contextlib import suppress
from importlib.util import find_spec
from itertools import count
from typing import Any

from sia_tui.core.display import one_line
from sia_tui.core.errors import SiaError
from sia_tui.core.secrets import Secrets
from sia_tui.workspace.cluster.wire import HEADER, PACKAGE, frame
from sia_tui.workspace.interface import WorkerLost

_BOOT = (
    "import sys; sys.path.append(sys.argv[1]);"
    " from sia_tui.workspace.cluster.driver import main; main()"
)
_CONNECT_SECONDS, _ATTEMPTS = 90, 3
_RAY = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # under `uv run`, Ray would upload a folder by itself
}
_HOW = (
    "Start one with `ray start --head`, join one with `ray start --address HOST:6379`, or name"
    " one with --workers ray://HOST:10001. Every machine needs sia-tui[ray], and the cluster's"
    " token in ~/.ray/auth_token. See docs/parallel.md."
)


class Link:
    """Calls may overlap. Each raises WorkerLost if it fails in Ray."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._numbers = count()
        self._waiting: dict[int, asyncio.Future[Any]] = {}
        self._process: subprocess.Popen[bytes] | None = None
        self._writer: asyncio.StreamWriter | None = None

    async def connect(self, address: str) -> None:
        if not find_spec("ray"):
            raise SiaError(
                "--workers ray needs Ray, which is not installed.",
                "Install it with `pip install 'sia-tui[ray]'`.",
            )
        for _ in range(_ATTEMPTS):
            await self._spawn()
            try:
                async with asyncio.timeout(_CONNECT_SECONDS):
                    await self.call("connect", "auto" if address == "ray" else address)
                return
            except (WorkerLost, TimeoutError) as error:
                why = str(error).rstrip(".") or f"nothing came in {_CONNECT_SECONDS} s"
            await self.close()
            # Ray's client server forks while gRPC is at work, and now and then its child dies.
            if "Starting Ray client server failed" not in why:
                break
        where = "on this machine" if address == "ray" else f"at {address}"
        raise SiaError(self._secrets.mask(f"No Ray cluster answers {where}: {why}."), _HOW)

    async def call(self, method: str, *arguments: object) -> Any:
        if not self._writer or self._listening.done():
            raise WorkerLost("Ray's driver has ended")
        number = next(self._numbers)
        reply = self._waiting[number] = asyncio.get_running_loop().create_future()
        try:
            self._writer.write(frame((number, method, arguments)))
            return await reply
        finally:
            del self._waiting[number]

    async def close(self) -> None:
        if self._writer:
            self._writer.transport.abort()
            self._writer = None
            await self._listening
        if self._process:
            with suppress(subprocess.TimeoutExpired):
                await asyncio.to_thread(self._process.wait, 3)
            self._process.kill()
            self._process.wait()

    async def _spawn(self) -> None:
        withheld = {name for name in self._secrets.names if not name.startswith("RAY_")}
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _BOOT, PACKAGE.parent],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env={k: v for k, v in os.environ.items() if k not in withheld} | _RAY,
                start_new_session=True,  # out of reach of Ctrl+C
            )
        reader, self._writer = await asyncio.open_connection(sock=ours)
        self._listening = asyncio.create_task(self._listen(reader))

    async def _listen(self, reader: asyncio.StreamReader) -> None:
        with suppress(OSError, EOFError):
            while True:
                size = HEADER.unpack(await reader.readexactly(HEADER.size))
                number, result, error = pickle.loads(await reader.readexactly(*size))
                if (reply := self._waiting.get(number)) and not reply.done():
                    if error:
                        reply.set_exception(WorkerLost(one_line(self._secrets.mask(error), 400)))
                    else:
                        reply.set_result(result)
        for reply in self._waiting.values():
            if not reply.done():
                reply.set_exception(WorkerLost("Ray's driver has ended"))
