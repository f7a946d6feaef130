"""Starts and stops the gateway, and opens it for one measurement or agent run at a time."""

import asyncio
import os
import socket
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from pathlib import Path
from secrets import token_hex
from typing import TYPE_CHECKING

from sia_tui.config.schema import Limits, LlmSettings
from sia_tui.core.endpoint import GatewayEndpoint
from sia_tui.core.errors import SiaError
from sia_tui.core.events import Emit, Notice
from sia_tui.core.experiment import Usage
from sia_tui.core.secrets import Secrets
from sia_tui.providers.billing import Billing
from sia_tui.providers.catalog import look_up
from sia_tui.providers.client import Caller
from sia_tui.providers.gateway.agent import AgentMeter
from sia_tui.providers.gateway.meter import CallMeter
from sia_tui.providers.gateway.record import Call
from sia_tui.providers.gateway.upstream import Upstream

if TYPE_CHECKING:
    from sia_tui.providers.gateway.server import GatewayServer

_PLACEHOLDER_KEY = "sia-gateway"


class Gateway:
    endpoint: GatewayEndpoint

    def __init__(self, settings: LlmSettings, secrets: Secrets) -> None:
        """`settings` must be resolved."""
        self._settings = settings
        self._secrets = secrets
        self._opened = AsyncExitStack()

    async def start(self) -> None:
        upstream = Upstream(self._settings)
        self._billing = Billing((await asyncio.to_thread(look_up, self._settings)).cost)
        # The password goes in the URL, since Ollama's clients send no key.
        password = token_hex(16)
        self._server = await asyncio.to_thread(_load, upstream, password)
        self._opened.push_async_callback(self._server.close)
        try:
            folder = self._opened.enter_context(tempfile.TemporaryDirectory(prefix="sia-endpoint-"))
            path = Path(folder).resolve() / "socket"
            loopback = self._opened.enter_context(socket.create_server(("127.0.0.1", 0)))
            unix = self._opened.enter_context(socket.socket(socket.AF_UNIX))
            unix.bind(str(path))
            self._opened.push_async_callback((await self._server.listen(loopback, unix)).cleanup)
        except OSError as error:
            await self.close()
            hint = "Check that TMPDIR is a folder with a short path, and that it has room."
            raise SiaError(f"The model gateway could not start: {error}", hint) from error
        port = loopback.getsockname()[1]
        url = f"http://127.0.0.1:{port}/{password}"
        self.endpoint = GatewayEndpoint(port, path, self._variables(url))

    async def close(self) -> None:
        await self._opened.aclose()

    @asynccontextmanager
    async def serving(
        self, n: int, emit: Emit, afford: Callable[[Usage], None]
    ) -> AsyncIterator[list[Call]]:
        """Serves one measurement. Raises on exit if a limit, a bad key or an outage voids it."""
        meter = CallMeter(Caller(n, emit, afford), self._billing, self._secrets)
        with self._counting(meter):
            yield meter.calls
        if meter.lost:
            lost = f"{len(meter.lost)} of {len(meter.calls)} calls to {self._settings.model} failed"
            if len(meter.lost) == len(meter.calls):
                hint = "A score would mean nothing. `sia resume` goes on when it answers again."
                raise SiaError(f"{lost}: {meter.lost[-1]}", hint)
            emit(Notice(f"{lost}, which may lower the score: {meter.lost[-1]}", warning=True))

    @contextmanager
    def serving_agent(self, caller: Caller, limits: Limits) -> Iterator[AgentMeter]:
        """Serves one agent run. Raises on exit if the budget ran out or the key was refused."""
        with self._counting(meter := AgentMeter(caller, self._billing, self._secrets, limits)):
            yield meter

    @contextmanager
    def _counting(self, meter: CallMeter) -> Iterator[None]:
        self._server.meter = meter
        try:
            yield
        finally:
            self._server.meter = None
            meter.close()
        if meter.failure:
            raise meter.failure

    def _variables(self, url: str) -> dict[str, str]:
        keys = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", self._settings.api_key_env)
        direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
        direct = direct if direct == "*" else ",".join(filter(None, (direct, "127.0.0.1")))
        return {
            **dict.fromkeys(filter(None, keys), _PLACEHOLDER_KEY),
            **dict.fromkeys(("no_proxy", "NO_PROXY"), direct),
            "OPENAI_BASE_URL": f"{url}/v1",
            "ANTHROPIC_BASE_URL": url,
            "OLLAMA_HOST": url,
            "SIA_MODEL": str(self._settings.model),
            "SIA_PROVIDER": str(self._settings.provider),
        }


def _load(upstream: Upstream, password: str) -> "GatewayServer":
    """Blocks while aiohttp is imported and certificates are read."""
    from sia_tui.providers.gateway.server import GatewayServer

    return GatewayServer(upstream, password)
