"""The gateway's HTTP: taking a request from the sandbox, and relaying the provider's reply."""

import asyncio
import hmac
import json
import logging
import socket
from collections.abc import Mapping
from contextlib import aclosing

import httpx2
from aiohttp import web

from sia_tui.core.display import one_line
from sia_tui.core.errors import SiaError
from sia_tui.providers import faults
from sia_tui.providers.connection import client_options
from sia_tui.providers.gateway.meter import CallMeter, PendingCall
from sia_tui.providers.gateway.upstream import CHAT, Upstream
from sia_tui.providers.protocol import Fault, Json
from sia_tui.providers.replies import Reply
from sia_tui.providers.wire import EventReader, drain, fault_of, fields, is_last, lines, parse

_REQUEST_BYTES = 32 << 20
_AT_ONCE = 64  # more calls wait their turn, unread
_STREAMS = ("text/event-stream", "application/x-ndjson")

_log = logging.getLogger(__name__)
_log.addHandler(logging.NullHandler())  # or a malformed request would print over the screen


class GatewayServer:
    def __init__(self, upstream: Upstream, password: str) -> None:
        self.meter: CallMeter | None = None  # while it serves
        self._upstream = upstream
        self._password = password.encode()
        limits = httpx2.Limits(max_keepalive_connections=_AT_ONCE)
        self._client = httpx2.AsyncClient(limits=limits, **client_options(upstream.address(CHAT)))
        self._slots = asyncio.Semaphore(_AT_ONCE)
        # Without this option a stream reports no usage, and hidden reasoning would go uncounted.
        self._usage_option = {"stream_options": {"include_usage": True}}

    async def listen(self, *sockets: socket.socket) -> web.AppRunner:
        app = web.Application(client_max_size=_REQUEST_BYTES)
        app.router.add_route("*", "/{password}{path:/.*}", self._handle)
        runner = web.AppRunner(
            app, handler_cancellation=True, shutdown_timeout=0.1, access_log=None, logger=_log
        )
        await runner.setup()
        for listener in sockets:
            await web.SockSite(runner, listener, backlog=1024).start()
        return runner

    async def close(self) -> None:
        await self._client.aclose()

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        password, path = request.match_info["password"], request.match_info["path"]
        if not hmac.compare_digest(password.encode(errors="replace"), self._password):
            hint = "Use OPENAI_BASE_URL, ANTHROPIC_BASE_URL or OLLAMA_HOST whole, with its path."
            return _refusal(path, Fault(f"This is not the address of sia's gateway. {hint}", 403))
        if meter := self.meter:
            if request.method == "GET" and path in ("/v1/models", "/api/tags"):
                return web.json_response(_listing(self._upstream.model))
            async with self._slots:
                body = parse(await request.read())
                if meter is self.meter:  # the measurement may have ended meanwhile
                    return await self._call(request, path, meter, meter.begin(path, body))
        return _refusal(path, Fault("sia's gateway serves only during a measurement.", 403))

    async def _call(
        self, request: web.Request, path: str, meter: CallMeter, call: PendingCall
    ) -> web.StreamResponse:
        problem = "the caller hung up"
        try:
            self._upstream.check(request.method, path, call.body)
            meter.admit(call)
            response = await self._relay(request, path, call)
            problem = self._explain(call.reply.fault, meter) if call.reply.fault else ""
            return response
        except Fault as fault:
            problem = self._explain(fault, meter) if call.admitted else fault.message
            return _refusal(path, Fault(problem, fault.status, retry_after=fault.retry_after))
        finally:
            meter.end(call, problem)

    def _explain(self, fault: Fault, meter: CallMeter) -> str:
        """The error message for the caller. A key or billing error also stops further calls."""
        upstream = self._upstream
        said = one_line(upstream.scrub(fault.message), 1000)
        if faults.is_transient(fault) or fault.status == 404:
            meter.lost.append(said)
        if fault.status not in (401, 403) and not faults.is_out_of_money(fault):
            return said
        meter.failure = meter.failure or SiaError(
            f"{upstream.provider} {upstream.model} refused a call from {meter.caller_name}: {said}",
            faults.hint(fault, upstream.settings),
        )
        return "The provider refused sia's key or its credit."  # its words may quote part of a key

    async def _relay(
        self, request: web.Request, path: str, call: PendingCall
    ) -> web.StreamResponse:
        body = call.body
        is_counted = fields(body.get("stream_options")).get("include_usage")
        uncounted = path == CHAT and body.get("stream") and not is_counted
        added = self._usage_option if uncounted else {}
        try:
            answer = await self._send(path, body | added, request.headers)
        except Fault as fault:
            if faults.rejected_option(fault, added):
                self._usage_option = {}
                return await self._relay(request, path, call)
            call.billed = False
            raise
        kind = self._upstream.scrub(answer.headers.get("content-type", "application/json"))
        response = web.StreamResponse(headers={"content-type": kind})
        try:
            async with aclosing(answer):
                if not kind.startswith(_STREAMS):
                    text = self._upstream.scrub((await answer.aread()).decode(errors="replace"))
                    events = EventReader()
                    for part in [text] if parse(text) else text.split("\n"):  # a mislabelled stream
                        call.reply.add(events.feed(part))
                    return web.Response(body=text.encode(), headers={"content-type": kind})
                await response.prepare(request)
                await self._copy_stream(answer, response, call.reply, hides_usage=bool(added))
        except httpx2.HTTPError as error:
            call.reply.fault = Fault(f"The provider's reply broke off: {_reason(error)}", 502)
            if not response.prepared:
                raise call.reply.fault from error
            if request.transport:
                request.transport.close()  # a clean end would pass for a whole reply
        return response

    async def _copy_stream(
        self, answer: httpx2.Response, response: web.StreamResponse, reply: Reply, hides_usage: bool
    ) -> None:
        events, stream = EventReader(), lines(answer.aiter_bytes())
        async for line in stream:
            reply.add(event := events.feed(line := self._upstream.scrub(line)))
            if is_last(event):  # drained first, since the caller may hang up on seeing it
                for later in await drain(stream):
                    reply.tally.add_event(events.feed(later))
                    line += later if later.strip() in ("", "data: [DONE]") else ""
                await response.write(line.encode())
                break
            # Code that did not ask for the usage would fail on that event's empty `choices`.
            if not (hides_usage and event.get("usage") and not event.get("choices")):
                await response.write(line.encode())

    async def _send(self, path: str, body: Json, theirs: Mapping[str, str]) -> httpx2.Response:
        """A successful reply whose body is still to come."""
        url, headers = self._upstream.address(path), self._upstream.headers(theirs)
        try:
            # Re-serialised, so that the provider cannot parse the request differently from us.
            ask = self._client.build_request("POST", url, content=json.dumps(body), headers=headers)
            answer = await self._client.send(ask, stream=True)
            if answer.is_success:
                return answer
            async with aclosing(answer):
                await answer.aread()
        except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
            raise Fault(f"The provider does not answer: {_reason(error)}", 502) from error
        status = answer.status_code if answer.is_error else 502
        fault = fault_of(parse(answer.text).get("error") or answer.text, status)
        fault.retry_after = self._upstream.scrub(answer.headers.get("retry-after", ""))
        raise fault


def _reason(error: Exception) -> str:
    return str(error) or type(error).__name__


def _refusal(path: str, fault: Fault) -> web.Response:
    """An error in the shape that the caller's SDK reads."""
    detail = {"type": "gateway_error", "message": fault.message}
    return web.json_response(
        {"error": fault.message} if "/api/" in path else {"type": "error", "error": detail},
        status=fault.status or 502,
        headers={"retry-after": fault.retry_after} if fault.retry_after else None,
    )


def _listing(model: str) -> Json:
    """One answer that all three SDKs can read."""
    entry = {"id": model, "name": model, "model": model, "object": "model", "type": "model"}
    return {"object": "list", "data": [entry], "models": [entry], "has_more": False}
