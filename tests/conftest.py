import os
import socket
import ssl

import pytest

from sia_tui.core.secrets import is_secret_name
from tests.scripted import ScriptedServer
from tests.workshop import Workshop

FOREIGN = ("ANTHROPIC_", "OPENAI_", "OLLAMA_", "SIA_", "GIT_", "XDG_", "NO_COLOR")


@pytest.fixture(scope="session")
def dead_port():
    """A loopback port that is ours, and refuses every connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path_factory, dead_port):
    """No test sees the real home folder, a real key, or a server that is not its own."""
    for name in list(os.environ):
        if name.startswith(FOREIGN) or name.lower().endswith("_proxy") or is_secret_name(name):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    # It costs each client 60 ms, and the tests' servers speak plain HTTP.
    monkeypatch.setattr(ssl.SSLContext, "load_verify_locations", lambda *_, **__: None)
    monkeypatch.setattr("sia_tui.engine.steering.SETTLE_SECONDS", 0.01)
    for name in ("OLLAMA_HOST", "ANTHROPIC_BASE_URL", "OPENAI_BASE_URL"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{dead_port}")


@pytest.fixture
def shop(tmp_path):
    with ScriptedServer() as server:
        yield Workshop(tmp_path / "project", server)
