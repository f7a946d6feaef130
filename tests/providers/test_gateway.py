import asyncio
import json
import os
import select
import shutil
import socket
from contextlib import asynccontextmanager

import httpx
import pytest

from sia_tui.config.schema import LlmSettings, Prices
from sia_tui.core.bundled import bundled
from sia_tui.core.errors import LimitReached, SiaError
from sia_tui.core.events import Called, Spent
from sia_tui.core.experiment import Usage
from sia_tui.core.secrets import Secrets
from sia_tui.providers.gateway import Gateway, meter
from tests.sandbox import conftest as sandboxes
from tests.scripted import Broken, Failure, Reply, ScriptedServer, Stall

project, start = sandboxes.project, sandboxes.start  # fixtures

KEY = "made-up/key-0123456789"
CHAT, RESPONSES, MESSAGES = "/v1/chat/completions", "/v1/responses", "/v1/messages"
SYSTEM, QUESTION = {"role": "system", "content": "Be brief."}, {"role": "user", "content": "Why?"}
PLAIN = {"messages": [SYSTEM, QUESTION]}
ASKS = [
    ("openai", CHAT, PLAIN),
    ("openai", RESPONSES, {"instructions": "Be brief.", "input": "Why?"}),
    ("anthropic", MESSAGES, {"system": [{"text": "Be brief."}], "messages": [QUESTION]}),
    ("ollama", "/api/chat", PLAIN),
    ("ollama", "/api/generate", {"system": "Be brief.", "prompt": "Why?"}),
    ("ollama", CHAT, PLAIN),
]
ARGUMENTS = {"city": "Llanfairpwllgwyngyll", "days": 3}
ANSWER = Reply("Because it is so, and always was.", tools=(("weather", ARGUMENTS),))


class Rig:
    """A gateway before the scripted server, with all that it emits."""

    def __init__(self, server, client):
        self.server, self.client = server, client
        self.events = []
        self.budget = 10**9

    async def start(self, provider="openai", **settings):
        settings = {
            "base_url": self.server.url + "/v1" * (provider == "openai"),
            "prices": Prices(input=1e6, output=2e6),
            "api_key_env": "OURS",
            **settings,
        }
        self.gateway = Gateway(
            LlmSettings(provider=provider, model="scripted", **settings),
            Secrets(os.environ, also=["OURS"]),
        )
        await self.gateway.start()
        self.url = self.gateway.endpoint.env["OLLAMA_HOST"]

    @asynccontextmanager
    async def serving(self, provider="openai", **settings):
        await self.start(provider, **settings)
        async with self.gateway.serving(7, self.events.append, self.afford) as calls:
            yield calls

    def afford(self, worst):
        if self.spent.tokens + worst.tokens > self.budget:
            raise LimitReached("max_tokens", "the tokens are used up")

    async def post(self, path=CHAT, **body):
        body = {"model": "scripted", "messages": [QUESTION]} | body
        return await self.client.post(self.url + path, content=json.dumps(body))

    async def stall(self, **body):
        """A reply that has begun, and will not end."""
        self.server.script(Stall("So far"))
        body |= {"model": "scripted", "messages": [QUESTION], "stream": True}
        ask = self.client.build_request("POST", self.url + CHAT, json=body)
        response = await self.client.send(ask, stream=True)
        self.lines = response.aiter_lines()
        assert "So far" in await anext(self.lines)
        return response

    @property
    def spent(self):
        return sum((event.usage for event in self.events if isinstance(event, Spent)), Usage())


@pytest.fixture
async def rig(monkeypatch):
    monkeypatch.setenv("OURS", KEY)
    with ScriptedServer() as server:
        async with httpx.AsyncClient(verify=False, timeout=60) as client:  # no certificates to load
            server.default = ANSWER
            yield (rig := Rig(server, client))
            await rig.gateway.close()


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(("provider", "path", "body"), ASKS)
async def test_every_api_is_relayed_counted_and_recorded(rig, provider, path, body, stream):
    body = body | {"model": "scripted", "stream": stream}
    async with rig.serving(provider) as calls:
        response = await rig.client.post(rig.url + path, json=body)
    assert "Because it is so" in response.text
    assert rig.server.requests[0].items() >= body.items()
    assert {KEY, f"Bearer {KEY}"} & set(rig.server.headers[0].values())
    *asked, answer = calls[0].messages
    assert asked == [SYSTEM, QUESTION]
    assert (answer["role"], answer["content"]) == ("assistant", ANSWER.text)
    if path != "/api/generate":
        [call] = answer["tool_calls"]
        assert call["function"] == {"name": "weather", "arguments": json.dumps(ARGUMENTS)}
    spent, called = rig.events
    assert spent == Spent(7, Usage(100, 20, 140))
    assert (called.n, called.count, called.asked) == (7, 1, "Why?")
    assert called.answered.startswith(ANSWER.text)


SDKS = {
    "openai": """
client = openai.OpenAI()
print(client.models.list().data[0].id)
print(client.responses.create(model=model, input="Why?").output_text)
print("".join(part.choices[0].delta.content or ""
              for part in client.chat.completions.create(**ask, stream=True)))
print(client.chat.completions.create(**ask).choices[0].message.tool_calls[0].function.name)
""",
    "anthropic": """
client = anthropic.Anthropic()
print(client.models.list().data[0].id)
print(client.messages.create(**ask, max_tokens=99).content[0].text)
with client.messages.stream(**ask, max_tokens=99) as stream:
    print("".join(stream.text_stream))
print(client.messages.create(**ask, max_tokens=99).content[1].name)
""",
    "ollama": """
print(ollama.list().models[0].model)
print(ollama.generate(model, "Why?").response)
print("".join(part.message.content for part in ollama.chat(**ask, stream=True)))
print(ollama.chat(**ask).message.tool_calls[0].function.name)
""",
}


@pytest.mark.parametrize(
    ("provider", "backend"),
    [("anthropic", "bubblewrap"), ("openai", "landlock-4"), ("ollama", "landlock")],
)
async def test_the_real_sdks_work_in_the_sandbox_unconfigured(
    rig, start, project, provider, backend, monkeypatch, dead_port
):
    if backend == "bubblewrap":  # no SDK can even start with this proxy
        monkeypatch.setenv("all_proxy", f"socks4://127.0.0.1:{dead_port}")
    (project / "agent.py").write_text(
        f"import os, {provider}\nmodel = os.environ['SIA_MODEL']\n"
        f"ask = dict(model=model, messages=[{QUESTION}])\n{SDKS[provider]}"
    )
    measure = await start(backend)
    async with rig.serving(provider):
        result = await measure('"$SIA_PYTHON" agent.py', endpoint=rig.gateway.endpoint)
    assert result.log.splitlines() == ["scripted", ANSWER.text, ANSWER.text, "weather"]
    assert rig.spent == Usage(300, 60, 420)


AGENT = """
import json, os, socket, sys, urllib.request
from concurrent.futures import ThreadPoolExecutor
def ask(_):
    body = json.dumps({"model": os.environ["SIA_MODEL"], "messages": []}).encode()
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    return urllib.request.urlopen(url, body).status
print(sum(status == 200 for status in ThreadPoolExecutor(8).map(ask, range(8))))
print(os.environ["OURS"], os.environ["OPENAI_API_KEY"], os.environ["SIA_PROVIDER"])
for port in sys.argv[1:]:
    print(socket.socket().connect_ex(("127.0.0.1", int(port))) == 0)
"""


@pytest.mark.parametrize("network", [False, True])
@pytest.mark.parametrize("backend", ["bubblewrap", "landlock", "landlock-4"])
async def test_the_door_opens_the_gateway_and_nothing_else(
    rig, start, project, monkeypatch, dead_port, backend, network
):
    (project / "agent.py").write_text(AGENT)
    (private := project.parent / "private").mkdir()
    (private / "answers").write_text("planted")
    measure = await start(backend, network=network)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        async with rig.serving() as calls:
            result = await measure(
                f'"$SIA_PYTHON" -S agent.py {listener.getsockname()[1]}; cat {private}/answers'
                f" 2> /dev/null; cat /proc/{os.getpid()}/environ /proc/$PPID/environ 2>&1"
                f" | grep -c '{KEY[:9]}[{KEY[9]}]'; exit 5",
                endpoint=rig.gateway.endpoint,
                hidden=(private,),
                env={"http_proxy": f"http://127.0.0.1:{dead_port}"},
            )
        assert bool(select.select([listener], [], [], 0)[0]) == network
    assert result.log.splitlines() == ["8", "sia-gateway sia-gateway openai", str(network), "0"]
    assert (result.exit_code, len(calls)) == (5, 8)


ADDS_A_TOOL = {
    "type": "tool_addition",
    "tool": {"type": "tool_definition", "definition": {"type": "web_fetch_20250910"}},
}


@pytest.mark.parametrize(
    ("provider", "path", "body", "said"),
    [
        ("openai", CHAT, {"model": "another"}, "SIA_MODEL"),
        ("ollama", "/api/chat", {"Model": "another"}, "SIA_MODEL"),
        ("anthropic", CHAT, {}, "`anthropic` SDK"),
        ("openai", MESSAGES, {}, "`openai` SDK"),
        ("openai", "/v1/files", {}, "does not serve"),
        ("ollama", "/api/pull", {}, "does not serve"),
        ("anthropic", MESSAGES, {"tools": [{"type": "web_search_20250305"}]}, "web_search"),
        (
            "openai",
            RESPONSES,
            {"tools": [{"type": "namespace", "tools": [{"type": "mcp"}]}]},
            "mcp",
        ),
        (
            "openai",
            RESPONSES,
            {"input": [{"type": "additional_tools", "tools": [{"type": "web_search"}]}]},
            "web_search",
        ),
        *(
            ("anthropic", MESSAGES, {"messages": [{"content": [block]}]}, "web_fetch")
            for block in (ADDS_A_TOOL, {"type": "compaction", "tool_changes": [ADDS_A_TOOL]})
        ),
        ("openai", RESPONSES, {"background": True}, "background"),
    ],
)
async def test_only_plain_calls_to_the_one_model_pass(rig, provider, path, body, said):
    async with rig.serving(provider):
        response = await rig.post(path, **body)
    assert response.is_client_error and said in response.text
    [called] = rig.events
    assert said in called.answered
    assert not rig.server.requests


async def test_it_serves_only_its_own_address_and_only_in_a_measurement(rig):
    async with rig.serving():
        guess = f"http://127.0.0.1:{rig.gateway.endpoint.port}{CHAT}"
        assert (await rig.client.post(guess, json={"model": "scripted"})).status_code == 403
    assert (await rig.post()).status_code == 403
    assert not rig.server.requests and not rig.events
    assert rig.gateway.endpoint.socket.parent.stat().st_mode & 0o077 == 0
    await rig.gateway.close()
    assert not rig.gateway.endpoint.socket.parent.exists()


async def test_odd_requests_get_an_answer_and_a_record(rig):
    odd = [5, {"role": [], "content": {"a": 1}}, {"role": "user", "content": "\ud800"}]
    async with rig.serving() as calls:
        for body in (b"", b"[1]", b"\xff{", b"[" * 100_000):
            assert (await rig.client.post(rig.url + CHAT, content=body)).status_code == 400
        response = await rig.post(messages=odd, tools=3, max_tokens=float("nan"), n="x", options=1)
    assert response.is_success
    assert calls[-1].messages[-2] == {"role": "user", "content": "?"}


async def test_the_budget_counts_calls_in_flight(rig):
    rig.budget = 1500
    with pytest.raises(LimitReached, match="used up"):
        async with rig.serving():
            assert (await rig.post(max_tokens=1000)).is_success
            await rig.stall(max_tokens=1000)
            assert (await rig.post(max_tokens=1000)).status_code == 402
    assert len(rig.server.requests) == 2


async def test_leaving_cancels_a_call_and_counts_it(rig):
    async with rig.serving() as calls:
        await rig.stall()
    assert rig.spent.estimated and rig.spent.input and rig.spent.output
    assert calls[0].messages[-1]["content"] == "So far\n[the measurement ended first]"
    with pytest.raises(httpx.HTTPError):
        [line async for line in rig.lines]
    assert [type(event) for event in rig.events] == [Spent, Called]


async def test_a_caller_that_hangs_up_is_counted(rig):
    async with rig.serving() as calls, asyncio.timeout(60):
        await (await rig.stall()).aclose()
        while not calls:
            await asyncio.sleep(0.01)
    assert rig.spent.output
    assert "hung up" in rig.events[-1].answered


@pytest.mark.parametrize(
    ("failure", "hint"),
    [
        (Failure(401, f"Bad key {KEY}, or {KEY[:9]}***"), "OURS"),
        (Failure(429, KEY, type="insufficient_quota"), "credit"),
    ],
)
async def test_a_refused_key_or_credit_fails_the_measurement(rig, failure, hint):
    rig.server.script(failure)
    with pytest.raises(SiaError) as error:
        async with rig.serving() as calls:
            seen = [(await rig.post()).text, (await rig.post()).text]
    assert hint in error.value.hint and KEY not in error.value.message
    assert KEY[:9] not in str([seen, calls, rig.events])
    assert len(rig.server.requests) == 1


async def test_other_faults_reach_the_caller_without_the_key(rig):
    rig.server.script(Failure(429, f"Slow down, {KEY}", retry_after=3), Broken("So", KEY), KEY)
    async with rig.serving() as calls:
        slow = await rig.post()
        assert rig.spent == Usage()
        seen = [(await rig.post(stream=True)).text, (await rig.post()).text]
    assert (slow.status_code, slow.headers["retry-after"]) == (429, "3")
    assert slow.json()["error"]["message"] == "Slow down, [the key]"
    assert all("[the key]" in text for text in seen)
    assert KEY not in str([seen, calls, rig.events])


async def test_a_provider_that_is_down_is_a_bad_gateway(rig, dead_port):
    with pytest.raises(SiaError, match="1 of 1 calls"):
        async with rig.serving(base_url=f"http://127.0.0.1:{dead_port}/v1", prices=None):
            response = await rig.post()
    assert response.status_code == 502 and "does not answer" in response.text
    assert rig.spent == Usage()


async def test_a_stream_is_counted_without_the_caller_seeing_it(rig):
    async with rig.serving():
        assert "usage" not in (await rig.post(stream=True)).text
        assert "usage" in (await rig.post(stream=True, stream_options={"include_usage": True})).text
        rig.server.script(Failure(400, "unknown: stream_options"), Reply("So", input_tokens=None))
        assert (await rig.post(stream=True)).is_success
    assert ["stream_options" in body for body in rig.server.requests] == [True, True, True, False]
    assert [e.usage.estimated for e in rig.events if isinstance(e, Spent)] == [False, False, True]


async def test_the_record_is_masked_and_bounded(rig, monkeypatch):
    monkeypatch.setattr(meter, "RECORD_BYTES", 30_000)
    long = [*[QUESTION] * 500, {"role": "user", "content": "long " * 20_000 + KEY}]
    async with rig.serving() as calls:
        await rig.post(messages=long)
        await rig.post(messages=long)
    record = json.dumps(calls[0].messages)
    assert len(record) < 30_000 and "messages left out" in record
    assert "[secret:" in record and KEY not in record
    assert calls[1].messages == []
    assert rig.spent.tokens == 240


@pytest.mark.parametrize("provider", ["anthropic", "openai", "ollama"])
async def test_the_prompt_example_is_measured_with_each_provider(rig, start, project, provider):
    shutil.copytree(bundled("tasks") / "prompt", project, dirs_exist_ok=True)
    rig.server.default = "Billing."
    measure = await start()
    async with rig.serving(provider):
        command = '"$SIA_PYTHON" measure.py cases.csv'
        result = await measure(command, endpoint=rig.gateway.endpoint)
    assert "success_rate: 0.25" in result.log
