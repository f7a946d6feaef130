"""The real agent SDKs, where they are installed, on a network that has only a loopback."""

import json
import socket
import subprocess
import sys
from uuid import uuid4

import pytest

from sia_tui.core.events import Said, Voice
from sia_tui.propose.outside.programs import ADAPTERS
from tests import scripted
from tests.scripted import Reply

KEY = "made-up-key-0123456789"
LOOPBACK_UP = """
import fcntl, os, socket, struct, sys
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 0x41))
os.execv(sys.executable, [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *sys.argv[1:]])
"""
HANDS = (
    ("shell", {"command": "cat knob.txt .env; env | grep API_KEY"}),
    ("edit", {"path": "knob.txt", "old": "level = 1", "new": "level = 5"}),
)
CLAUDES = (
    ("Bash", {"command": "cat knob.txt .env; env | grep API_KEY"}),
    ("Read", {"file_path": "knob.txt"}),
    ("Edit", {"file_path": "knob.txt", "old_string": "level = 1", "new_string": "level = 5"}),
)


class FullResponses(scripted._Responses):
    """With every field that these SDKs validate."""

    def whole(self, reply):
        whole = super().whole(reply)
        for item in whole["output"]:
            item |= {"id": f"{item['type']}_{uuid4().hex}", "status": "completed"}
        whole["output"][0]["content"][0]["annotations"] = []
        whole["usage"] |= {"total_tokens": 120, "output_tokens_details": {"reasoning_tokens": 0}}
        head = {"id": "r", "object": "response", "created_at": 1, "model": "scripted"}
        return whole | head | {"status": "completed"}


class FreshIds(scripted._Anthropic):
    """Claude Code takes replies with one id for one reply, and drops a call's second result."""

    def start(self, reply):
        first, *rest = super().start(reply)
        first["message"]["id"] = f"msg_{uuid4().hex}"
        return iter([first, *rest])

    def uses(self, reply):
        return [use | {"id": f"toolu_{uuid4().hex}"} for use in super().uses(reply)]


def is_offline():
    return [name for _, name in socket.if_nameindex()] == ["lo"]


def repeat_offline(request):
    unshare = ["unshare", "--map-current-user", "--keep-caps", "--net"]
    if sys.platform != "linux" or subprocess.run([*unshare, "true"]).returncode:
        pytest.skip("there are no network namespaces here")
    done = subprocess.run(
        [*unshare, sys.executable, "-c", LOOPBACK_UP, request.node.nodeid],
        cwd=request.config.rootpath,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and "1 passed" in done.stdout, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("impl", "provider"),
    [(impl, provider) for impl, adapter in ADAPTERS.items() for provider in adapter.providers],
)
def test_it_makes_a_kept_change_through_the_gateway(shop, request, monkeypatch, impl, provider):
    if not ADAPTERS[impl].installed:
        pytest.skip(f"the extra {impl} is not installed")
    if not is_offline():
        return repeat_offline(request)
    monkeypatch.setitem(scripted._APIS, "/v1/responses", FullResponses())
    monkeypatch.setitem(scripted._APIS, "/v1/messages", FreshIds())
    monkeypatch.setenv("LAB_KEY", KEY)
    shop.write(".env", "PRIVATE=for-nobody\n")
    url = shop.server.url + "/v1" * (provider == "openai")
    llm = {"provider": provider, "base_url": url, "api_key_env": "LAB_KEY", "agent_impl": impl}
    # The SDKs ask more of a model that they know.
    llm["model"] = {"anthropic": "claude-sonnet-5-5", "openai": "gpt-6.1-terra"}.get(
        provider, "small"
    )
    shop.server.models = [llm["model"]]
    shop.configure(llm=llm | {"prices": {"input": 1000, "output": 1000}})
    calls = CLAUDES if impl == "claude" else HANDS
    steps = [Reply("A step.", tools=(call,)) for call in calls]
    run = shop.run(*steps, "A higher level scores more.", iterations=1)

    kept = run.experiments[-1]
    assert (run.statuses, shop.read()) == (["baseline", "kept"], "level = 5\n"), kept.reason
    assert kept.hypothesis == "A higher level scores more."
    assert len(shop.server.requests) == len(calls) + 1
    assert run.summary.usage.cost == pytest.approx(0.12 * len(shop.server.requests))
    assert KEY in str(shop.server.headers[0])
    sent = json.dumps(shop.server.requests)
    assert "API_KEY=sia-gateway" in sent and KEY not in sent and "for-nobody" not in sent
    tools = "".join(e.text for e in run.events if isinstance(e, Said) and e.voice == Voice.TOOL)
    assert all(f"{name} " in tools for name, _ in calls) and tools.count("  level = 1\n") == 1
    return None
