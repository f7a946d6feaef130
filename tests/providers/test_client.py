import asyncio
import subprocess
import sys
from types import SimpleNamespace

import pytest

from sia_tui.config.schema import LlmSettings
from sia_tui.core.errors import SiaError
from sia_tui.core.events import Notice, Phase, Said, Spent, Voice, Working
from sia_tui.core.experiment import Usage
from sia_tui.providers import client as client_module
from sia_tui.providers import faults
from sia_tui.providers.client import Caller, ModelClient
from sia_tui.providers.protocol import Request, Stop, Turn
from tests.scripted import Broken, Failure, Page, Reply, ScriptedServer, Stall

REQUEST = Request("rules", (Turn("user", "question", stable=("files ",)),), max_tokens=500)
each_sdk = pytest.mark.parametrize("provider", ["anthropic", "openai", "ollama"])
each_api = pytest.mark.parametrize("provider", ["anthropic", "openai", "responses", "ollama"])


class Line:
    """A client on a scripted server, with a record of what it emits."""

    def __init__(self, server):
        self.server, self.events, self.client = server, [], None

    async def open(self, provider, model="scripted", **settings):
        if provider == "responses":
            provider, settings["api"] = "openai", "responses"
        settings.setdefault("base_url", self.server.url + ("/v1" if provider == "openai" else ""))
        self.client = await ModelClient.open(
            LlmSettings(provider=provider, model=model, **settings)
        )

    async def call(self, *steps):
        self.server.script(*steps)
        return await self.client.complete(REQUEST, Caller(7, self.events.append, lambda _: None))

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    def said(self, voice):
        return "".join(event.text for event in self.of(Said) if event.voice is voice)

    @property
    def retries(self):
        return [event.detail for event in self.of(Working) if event.phase is Phase.RETRYING]


@pytest.fixture
async def line():
    with ScriptedServer() as server:
        yield (line := Line(server))
        await line.client.close()


@pytest.fixture
def clock(monkeypatch):
    """The waits between retries take no real time."""
    clock = SimpleNamespace(now=1.0, monotonic=lambda: clock.now)

    async def sleep(seconds):
        clock.now += seconds

    monkeypatch.setattr(client_module, "time", clock)
    monkeypatch.setattr(
        client_module, "asyncio", SimpleNamespace(**vars(asyncio) | {"sleep": sleep})
    )
    return clock


@each_api
async def test_thinking_and_reply_stream_apart_and_once(line, provider):
    await line.open(provider, prices={"input": 10, "output": 50})
    text = "a reply that comes in more than one piece"
    done = await line.call(Reply(text, thinking="let me see"))
    assert (done.text, done.end.how) == (text, Stop.COMPLETE)
    assert (line.said(Voice.REPLY), line.said(Voice.THINKING)) == (text, "let me see")
    assert line.of(Spent) == [Spent(7, Usage(100, 20, 0.002))]
    assert "temperature" not in str(line.server.requests)


@each_api
async def test_a_cut_reply_says_so_and_is_paid_for(line, provider):
    await line.open(provider)
    assert (await line.call(Reply("half", cut=True))).end.how is Stop.CUT
    assert line.of(Spent)[0].usage.output == 20


@each_api
@pytest.mark.parametrize("error", ["", "Overloaded"])
async def test_a_stream_that_breaks_is_paid_for_and_not_used(line, clock, provider, error):
    await line.open(provider)
    assert (await line.call(Broken("half of it", error), "all of it")).text == "all of it"
    assert [spent.usage.estimated for spent in line.of(Spent)] == [True, False]
    assert len(line.retries) == 1


@each_api
async def test_an_outage_of_five_minutes_is_outlasted_visibly(line, clock, provider):
    await line.open(provider)
    line.server.default = lambda body: Failure(503, "down") if clock.now < 300 else "back"
    assert (await line.call()).text == "back"
    assert len(line.retries) == len(line.server.requests) - 1
    assert "down (HTTP 503)" in line.retries[-1]
    assert len(line.of(Spent)) == 1


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
async def test_a_server_that_never_comes_back_ends_the_run(line, clock, provider, dead_port):
    await line.open(provider, base_url=f"http://127.0.0.1:{dead_port}")
    with pytest.raises(SiaError, match=str(dead_port)):
        await line.call()
    assert 1700 < clock.now <= 1801


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
async def test_retry_after_is_obeyed_up_to_a_cap(line, clock, provider):
    await line.open(provider)
    await line.call(Failure(429, retry_after=17), Failure(429, retry_after=86400), "ok")
    assert clock.now == 1 + 17 + 300


@each_api
async def test_a_wrong_key_stops_at_once_and_is_not_repeated(line, provider, monkeypatch):
    monkeypatch.setenv("MY_KEY", "made-up-key")
    await line.open(provider, api_key_env="MY_KEY")
    with pytest.raises(SiaError) as caught:
        await line.call(Failure(401, "made-up-key is wrong"))
    assert "made-up-key" in str(line.server.headers[0])
    assert "made-up-key" not in caught.value.message
    assert "MY_KEY" in caught.value.hint
    assert len(line.server.requests) == 1


@pytest.mark.parametrize(
    ("provider", "failure"),
    [
        ("anthropic", Failure(402)),
        ("anthropic", Failure(429, type="billing_error")),
        ("anthropic", Failure(400, "Your credit balance is too low")),
        ("openai", Failure(429, type="insufficient_quota")),
    ],
)
async def test_no_credit_stops_at_once(line, provider, failure):
    await line.open(provider)
    with pytest.raises(SiaError) as caught:
        await line.call(failure)
    assert "credit" in caught.value.hint
    assert not line.retries


@each_api
async def test_an_unknown_model_lists_those_on_offer(line, provider):
    line.server.models = ["one", "two"]
    await line.open(provider, model="claude-sonnet-4")
    with pytest.raises(SiaError) as caught:
        await line.call(Failure(404))
    assert "one, two" in caught.value.hint


@each_api
async def test_a_web_page_is_no_reply(line, clock, provider):
    await line.open(provider)
    line.server.default = Page()
    with pytest.raises(SiaError) as caught:
        await line.call()
    assert "base_url" in caught.value.hint
    assert not line.of(Spent)


@each_api
@pytest.mark.parametrize(("step", "sign"), [(Stall("so far"), Said), (Failure(429), Working)])
async def test_cancelling_ends_a_stall_or_a_wait(line, provider, step, sign, monkeypatch):
    monkeypatch.setattr(faults, "wait", lambda fault, failures: 600)
    await line.open(provider)
    task = asyncio.create_task(line.call(step))
    async with asyncio.timeout(20):
        while not (line.of(Said) or line.retries):
            await asyncio.sleep(0.005)
    task.cancel()
    await asyncio.wait([task], timeout=2)
    assert task.cancelled()
    assert [spent.usage.estimated for spent in line.of(Spent)] == [True] * (sign is Said)


def test_quitting_does_not_wait_for_an_import():
    code = (
        "import asyncio, contextlib, time, sia_tui.providers.client as c\n"
        "c._load = lambda settings: time.sleep(600)\n"
        "with contextlib.suppress(TimeoutError):\n"
        "    asyncio.run(asyncio.wait_for(c.ModelClient.open(None), 0.05))"
    )
    assert subprocess.run([sys.executable, "-c", code], timeout=60).returncode == 0


@pytest.mark.parametrize(
    ("provider", "message", "option"),
    [
        ("anthropic", "adaptive thinking is not supported on this model", "thinking"),
        ("anthropic", "temperature may only be set to 1 when thinking is enabled", "temperature"),
        ("openai", "Unsupported parameter: 'max_tokens'", "max_tokens"),
        ("openai", "Unsupported value: 'temperature'", "temperature"),
        ("ollama", "scripted does not support thinking", "think"),
    ],
)
async def test_a_rejected_option_is_left_out_from_then_on(line, provider, message, option):
    await line.open(provider, temperature=0.3, effort="high")
    await line.call(Failure(400, message), "ok")
    await line.call("ok")
    assert [option in body for body in line.server.requests] == [True, False, False]
    assert option in line.of(Notice)[0].text
    assert "500" in str(line.server.requests[-1])  # the cap, under one name or another


async def test_a_cap_that_is_too_large_is_not_dropped(line):
    await line.open("openai")
    with pytest.raises(SiaError) as caught:
        await line.call(Failure(400, "max_tokens is too large: at most 100"))
    assert "max_tokens_per_iteration" in caught.value.hint


async def test_missing_usage_is_estimated_and_an_unknown_price_is_not_zero(line):
    await line.open("openai")
    usage = (await line.call(Reply("some words", input_tokens=None))).usage
    assert usage.estimated
    assert usage.input and usage.output
    assert usage.cost is None


@pytest.mark.parametrize(
    ("provider", "model"), [("anthropic", "claude-haiku-4-5"), ("openai", "gpt-4o")]
)
async def test_cached_tokens_are_counted_and_cost_less(line, provider, model):
    await line.open(provider, model=model)
    fresh = (await line.call(Reply("a", input_tokens=1000))).usage
    cached = (await line.call(Reply("a", input_tokens=1000, cached_tokens=900))).usage
    assert fresh.input == cached.input == 1000
    assert 0 < cached.cost < fresh.cost


async def test_anthropic_caches_the_stable_part_and_names_a_refusal(line):
    await line.open("anthropic")
    end = (await line.call(Reply("", refusal="frontier_llm"))).end
    assert (end.how, end.reason) == (Stop.REFUSED, "frontier_llm")
    blocks = line.server.requests[0]["messages"][0]["content"]
    assert ["cache_control" in block for block in blocks] == [True, False]


@pytest.mark.parametrize(
    ("most", "asked", "used"),
    [(8192, None, 8192), (262144, None, 32768), (262144, 65536, 65536), (2048, 8192, 2048)],
)
async def test_ollama_is_free_and_always_told_its_context(line, most, asked, used):
    line.server.context_tokens = most
    await line.open("ollama", context_tokens=asked)
    assert (await line.call("ok")).usage.cost == 0
    assert line.server.requests[0]["options"] == {"num_ctx": used, "num_predict": 500}
    assert line.client.context_tokens == used
    assert "think" not in line.server.requests[0]


async def test_ollama_thinks_if_the_model_can(line):
    line.server.capabilities = ["completion", "thinking"]
    await line.open("ollama")
    await line.call("ok")
    assert line.server.requests[0]["think"] is True


@each_api
async def test_a_server_that_ignores_the_output_cap_is_cut_off(line, provider):
    await line.open(provider)
    completion = await line.call(Stall("again " * 20_000))
    assert (completion.end.how, len(completion.text)) == (Stop.CUT, 32_768)
    assert completion.usage.estimated


async def test_a_stream_that_never_ends_is_cut_off(line, monkeypatch):
    monkeypatch.setattr(client_module, "_SECONDS_PER_TOKEN", 0.0001)
    await line.open("openai")
    assert "sia stopped it after" in (await line.call(Stall("so"))).end.reason
