"""Proxies and certificates, for the SDKs and the gateway alike."""

import asyncio
import shutil
import socket
import ssl
import subprocess
from contextlib import suppress
from types import SimpleNamespace

import pytest

from sia_tui.config.schema import LlmSettings
from sia_tui.core.errors import ConfigError
from sia_tui.providers import connection, resolve
from sia_tui.providers.choose import ollama_models
from tests.providers import test_client, test_gateway
from tests.providers.test_client import each_api
from tests.scripted import ScriptedServer, Stall

line, rig = test_client.line, test_gateway.rig  # fixtures

LOAD_CERTIFICATES = ssl.SSLContext.load_verify_locations  # which conftest.py turns off
FAR = "http://model.invalid"


@pytest.fixture
async def socks(monkeypatch):
    """A SOCKS5 proxy in all_proxy. Whatever is asked for, it connects to `socks.server`."""
    state, look_up = SimpleNamespace(server=None, hosts=[]), socket.getaddrinfo

    def only_loopback(host, *rest, **named):
        assert host in ("127.0.0.1", b"127.0.0.1")
        return look_up(host, *rest, **named)

    async def copy(reader, writer):
        with suppress(ConnectionError):
            while data := await reader.read(65536):
                writer.write(data)
        writer.close()

    async def serve(reader, writer):
        await reader.readexactly(3)
        writer.write(b"\x05\x00")
        size = (await reader.readexactly(5))[-1]
        state.hosts.append((await reader.readexactly(size + 2))[:-2].decode())
        port = int(state.server.url.rpartition(":")[2])
        theirs, ours = await asyncio.open_connection("127.0.0.1", port)
        writer.write(b"\x05\x00\x00\x01" + bytes(6))
        await asyncio.gather(copy(reader, ours), copy(theirs, writer))

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    listener = await asyncio.start_server(serve, "127.0.0.1", 0)
    monkeypatch.setenv("all_proxy", f"socks5://127.0.0.1:{listener.sockets[0].getsockname()[1]}")
    yield state
    listener.close()


@each_api
async def test_a_call_goes_through_a_socks_proxy(line, socks, provider):
    socks.server = line.server
    await line.open(provider, base_url=FAR + "/v1")
    assert (await line.call("ok")).text == "ok" and set(socks.hosts) == {"model.invalid"}


async def test_so_do_the_gateway_and_the_search_for_ollama(rig, socks):
    socks.server, rig.server.default = rig.server, "ok"
    async with rig.serving(base_url=FAR + "/v1"):
        assert (await rig.post()).is_success
    assert await asyncio.to_thread(ollama_models, LlmSettings(base_url=FAR)) == ["scripted"]


@each_api
@pytest.mark.parametrize("name", ["http_proxy", "ALL_PROXY"])
async def test_this_machine_is_reached_without_a_proxy(
    line, rig, monkeypatch, dead_port, provider, name
):
    monkeypatch.setenv(name, f"http://127.0.0.1:{dead_port}")
    await line.open(provider)
    assert (await asyncio.wait_for(line.call("ok"), 30)).text == "ok"
    assert ollama_models(LlmSettings(base_url=line.server.url)) == ["scripted"]
    rig.server.default = "ok"
    async with rig.serving():
        assert (await rig.post()).is_success


@pytest.mark.parametrize(
    ("name", "value"), [("all_proxy", "socks4://127.0.0.1:1"), ("SSL_CERT_FILE", "/no/such.pem")]
)
async def test_a_variable_that_cannot_work_is_named(rig, monkeypatch, name, value):
    monkeypatch.setattr(ssl.SSLContext, "load_verify_locations", LOAD_CERTIFICATES)
    monkeypatch.setenv(name, value)
    with pytest.raises(ConfigError) as caught:
        await rig.start(base_url=FAR)
    assert name in caught.value.message + caught.value.hint


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
async def test_every_client_trusts_the_systems_certificates(line, rig, tmp_path, monkeypatch):
    pem = tmp_path / "server.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", pem, "-out", pem]
    subprocess.run([*make.split(), *names], check=True, capture_output=True)
    (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(pem)
    system = ssl.get_default_verify_paths()._replace(openssl_cafile=str(pem))
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: system)
    monkeypatch.setattr(ssl.SSLContext, "load_verify_locations", LOAD_CERTIFICATES)
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(name, raising=False)
    with ScriptedServer(context) as server:
        server.default = "ok"
        for provider in ("anthropic", "openai", "ollama"):
            await line.open(provider, base_url=server.url + "/v1")
            assert (await asyncio.wait_for(line.call(), 30)).text == "ok"
        async with rig.serving(base_url=server.url + "/v1"):
            assert (await rig.post()).is_success


async def test_anthropics_token_alone_chooses_it_and_goes_as_a_bearer(line, rig, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "made-up-token")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", line.server.url)
    line.server.default = "ok"
    await line.open(resolve(LlmSettings()).provider, base_url=None)
    await line.call()
    async with rig.serving("anthropic", base_url=None, api_key_env=None):
        await rig.post(test_gateway.MESSAGES)
    assert [sent["authorization"] for sent in line.server.headers] == ["Bearer made-up-token"] * 2


@each_api
async def test_a_server_that_falls_silent_is_asked_again(line, monkeypatch, provider):
    monkeypatch.setattr(connection, "_TIMEOUTS", (10, 0.3, 10))
    await line.open(provider)
    line.server.default = "ok"
    assert (await asyncio.wait_for(line.call(Stall()), 30)).text == "ok" and line.retries
