"""Calls share a connection, and nothing that follows a whole reply can spoil it."""

import asyncio
import re
from contextlib import suppress

import pytest

from sia_tui.core.events import Notice
from sia_tui.core.experiment import Usage
from sia_tui.providers import wire
from tests.providers import test_client, test_gateway
from tests.providers.test_client import each_api
from tests.scripted import _APIS, Reply

line, rig = test_client.line, test_gateway.rig  # fixtures

STREAMS = [
    ("openai", "/v1/chat/completions"),
    ("openai", "/v1/responses"),
    ("anthropic", "/v1/messages"),
    ("ollama", "/api/chat"),
]
each_framing = pytest.mark.parametrize("ending", ["length", "chunked"])
each_bad_ending = pytest.mark.parametrize("ending", ["held open", "cut", "error event"])


class KeepAliveServer:
    """Answers every call with "ok", and ends the HTTP body in the way that `ending` names."""

    def __init__(self, ending):
        self.ending, self.connections = ending, []

    async def serve(self, reader, writer):
        self.connections.append(writer)
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while not writer.is_closing():
                head = (await reader.readuntil(b"\r\n\r\n")).decode()
                await reader.readexactly(int(re.search(r"(?i)content-length: (\d+)", head)[1]))
                if api := _APIS.get(head.split()[1]):
                    await self.answer(api, writer)
                else:
                    writer.write(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n")

    async def answer(self, api, writer):
        events = [*api.start(Reply("ok")), *api.end(Reply("ok"))]
        if self.ending == "error event":
            events.append(api.error("api_error", "too late"))
        body = "".join(map(api.frame, events))
        head = f"HTTP/1.1 200 OK\r\nContent-Type: {api.content_type}\r\n"
        if self.ending == "length":
            writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
            return
        writer.write(
            f"{head}Transfer-Encoding: chunked\r\n\r\n{len(body):x}\r\n{body}\r\n".encode()
        )
        await asyncio.sleep(0.02)  # so that the body's end comes after the reply's
        if self.ending == "cut":
            writer.close()
        elif self.ending != "held open":
            writer.write(b"0\r\n\r\n")


@pytest.fixture
async def server(ending, monkeypatch):
    if ending != "held open":
        monkeypatch.setattr(wire, "DRAIN_SECONDS", 30)  # for a busy machine
    server = KeepAliveServer(ending)
    listener = await asyncio.start_server(server.serve, "127.0.0.1", 0)
    server.url = f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}/v1"
    yield server
    for each in (listener, *server.connections):
        each.close()


@each_api
@each_framing
async def test_calls_share_one_connection(line, server, provider):
    await line.open(provider, base_url=server.url)
    for _ in range(3):
        assert (await line.call()).text == "ok"
    assert len(server.connections) == 1


@each_api
@each_bad_ending
async def test_a_whole_reply_is_used_however_its_stream_ends(line, server, provider):
    await line.open(provider, base_url=server.url)
    done = await asyncio.wait_for(line.call(), 30)
    assert (done.text, done.usage.tokens, line.retries) == ("ok", 120, [])


@pytest.mark.parametrize(("provider", "path"), STREAMS)
@each_framing
async def test_the_gateway_keeps_its_connection_when_callers_hang_up_at_the_last_event(
    rig, server, provider, path
):
    body = {"model": "scripted", "stream": True}
    async with rig.serving(provider, base_url=server.url) as calls:
        for _ in range(3):
            async with rig.client.stream("POST", rig.url + path, json=body) as response:
                async for row in response.aiter_lines():
                    if wire.is_last(wire.EventReader().feed(row)):
                        break
    assert [call.messages[-1]["content"] for call in calls] == ["ok"] * 3
    assert len(server.connections) == 1


@pytest.mark.parametrize(("provider", "path"), STREAMS)
@each_bad_ending
async def test_the_gateway_ends_a_whole_reply_cleanly(rig, server, provider, path):
    async with rig.serving(provider, base_url=server.url) as calls:
        response = await asyncio.wait_for(rig.post(path, stream=True), 30)
    assert _APIS[path].frame([*_APIS[path].end(Reply("ok"))][-1]) in response.text
    assert "too late" not in response.text
    assert calls[0].messages[-1]["content"] == "ok" and rig.spent == Usage(100, 20, 140)
    assert not any(isinstance(event, Notice) for event in rig.events)
