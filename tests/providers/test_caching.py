"""Each model is asked to cache in its own way, for as long as the pauses between calls need."""

import asyncio
import json
from dataclasses import replace

import pytest

from sia_tui.core.events import Notice, Voice
from sia_tui.core.experiment import Usage
from sia_tui.providers import caching
from sia_tui.providers.client import Caller
from sia_tui.providers.protocol import Exchange, Request, Tokens, ToolResult, ToolSpec, Turn
from sia_tui.sandbox.runner import Runner
from tests.providers import test_client, test_gateway
from tests.providers.test_billing import PRICES
from tests.scripted import Failure, Reply, calls
from tests.workshop import level

line, rig = test_client.line, test_gateway.rig  # fixtures

SEGMENTS = ("first ", "second ", "third ")
REQUEST = Request("rules", (Turn("user", "question", SEGMENTS),), max_tokens=500)
CLAUDE, GPT = "claude-sonnet-5-5", "gpt-6.1-terra"
BRIEF, HOUR = {"type": "ephemeral"}, {"type": "ephemeral", "ttl": "1h"}
EXPLICIT, HALF_DAY = {"mode": "explicit"}, {"mode": "explicit", "ttl": "12h"}
EXPLICIT_APIS = [
    ("anthropic", CLAUDE),
    ("openai", f"anthropic/{CLAUDE}"),
    ("openai", GPT),
    ("responses", GPT),
]


@pytest.fixture
def ask(line, monkeypatch):
    """Calls for a new experiment after so many seconds, and gives the request's body."""

    class Clock:
        now, n = 0.0, 0

        def monotonic(self):
            return self.now

    monkeypatch.setattr(caching, "time", clock := Clock())

    async def ask(*steps, after=0, request=REQUEST, afford=lambda _: None):
        clock.now, clock.n = clock.now + after, clock.n + 1
        line.server.script(*(steps or ["ok"]))
        ask.done = await line.client.complete(request, Caller(clock.n, line.events.append, afford))
        return line.server.requests[-1]

    return ask


def breakpoints(value):
    """The text of each marked part, with its mark."""
    if isinstance(value, list):
        return [found for each in value for found in breakpoints(each)]
    if not isinstance(value, dict):
        return []
    mark = value.get("cache_control") or value.get("prompt_cache_breakpoint")
    return (
        [(value.get("text") or value["content"], mark)] if mark else breakpoints([*value.values()])
    )


@pytest.mark.parametrize(
    ("api", "model", "seconds", "mark"),
    [
        ("anthropic", CLAUDE, 10, BRIEF),
        ("anthropic", CLAUDE, 600, HOUR),
        ("anthropic", CLAUDE, 7200, None),
        ("openai", f"anthropic/{CLAUDE}", 10, BRIEF),
        ("openai", f"anthropic/{CLAUDE}", 600, HOUR),
        ("openai", GPT, 600, EXPLICIT),
        ("openai", GPT, 7200, None),
        ("responses", GPT, 600, EXPLICIT),
        ("responses", GPT, 7200, HALF_DAY),
        ("responses", "gpt-5.2", 10, None),
        ("openai", "openai/gpt-oss-120b", 10, None),
        ("ollama", "scripted", 10, None),
    ],
)
async def test_each_stable_segment_ends_in_a_breakpoint(line, ask, api, model, seconds, mark):
    await line.open(api, model)
    line.client.cache.expect(seconds)
    body = await ask()
    assert breakpoints(body) == ([(text, mark) for text in SEGMENTS] if mark else [])
    assert line.server.prompts == [REQUEST.text]
    assert body.get("prompt_cache_options") == (EXPLICIT if model == GPT else None)


async def test_a_long_pause_brings_the_longer_lifetime_for_a_while(line, ask):
    await line.open("anthropic", CLAUDE)
    pauses = [0, 30, 400, *[30] * 8]
    marks = [breakpoints(await ask(after=pause))[0][1] for pause in pauses]
    assert marks == [BRIEF, BRIEF, *[HOUR] * 8, BRIEF]


async def test_an_older_models_retention_is_left_to_the_account(line, ask):
    await line.open("responses", "gpt-5.2")
    assert "cache" not in json.dumps([await ask(), await ask(after=600)])


async def test_the_cache_key_outlasts_a_keep(line, ask):
    await line.open("responses", GPT)
    kept = replace(REQUEST, turns=(Turn("user", "question", ("other ",)),))
    assert (await ask())["prompt_cache_key"] == (await ask(request=kept))["prompt_cache_key"]


def test_a_slow_baseline_brings_the_longer_lifetime_to_the_first_call(shop, monkeypatch):
    run = Runner.run

    async def slowly(*arguments, **named):
        return replace(await run(*arguments, **named), seconds=400)

    monkeypatch.setattr(Runner, "run", slowly)
    shop.configure(llm={"provider": "anthropic", "base_url": shop.server.url})
    shop.run(level(2))
    assert breakpoints(shop.server.requests[0])[0][1] == HOUR


@pytest.mark.parametrize(("api", "model"), EXPLICIT_APIS)
async def test_an_agents_turn_is_cached_for_its_next(line, ask, api, model):
    await line.open(api, model)
    line.client.cache.expect(600)
    request = replace(REQUEST, tools=(ToolSpec("read", "Read.", {}),))
    for text in ("one", "two"):
        await ask(calls(("read", {})), request=request)
        made = ask.done.calls
        exchange = Exchange(made.message, 20, (ToolResult(made.calls[0], text),))
        request = replace(request, later=(*request.later, exchange))
    texts, marks = zip(*breakpoints(await ask(request=request)), strict=True)
    if model == GPT:  # it finds a prefix only at a breakpoint, and takes any number of them
        assert texts == (*SEGMENTS, "question", "one", "two")
    else:  # four at most, and the longer lifetime first
        assert (texts, marks) == ((*SEGMENTS, "two"), (HOUR, HOUR, HOUR, BRIEF))


@pytest.mark.parametrize(
    "refusal",
    [
        Failure(400, "Invalid value: '12h'. Supported values are: '30m'."),
        Failure(403, "Not available with Zero Data Retention."),
    ],
)
async def test_a_refused_lifetime_and_then_all_marks_are_given_up(line, ask, refusal):
    await line.open("responses", GPT)
    line.client.cache.expect(7200)
    await ask(refusal, "ok")
    await ask(Failure(400, "prompt_cache_options is not supported on this model"), "ok", after=5)
    sent = [json.dumps(body) for body in line.server.requests]
    assert [("12h" in text, "cache" in text) for text in sent] == [
        *((True, True), (False, True), (False, True), (False, False))
    ]
    assert len(line.of(Notice)) == 2


@pytest.mark.parametrize("prices", [None, PRICES])
@pytest.mark.parametrize(
    ("api", "model", "seconds", "times"),
    [("anthropic", CLAUDE, 600, 2), ("responses", GPT, 7200, 2.5)],
)
async def test_a_longer_lifetime_is_reserved_and_billed_at_its_price(
    line, ask, prices, api, model, seconds, times
):
    await line.open(api, model, prices=prices)
    line.client.cache.expect(seconds)
    request = Request("rules", (Turn("user", "?", ("word " * 6000,)),), max_tokens=1)
    lifetimes = {"ttl_12h_tokens": 10_000}
    usage = {
        "anthropic": {
            "cache_creation_input_tokens": 10_000,
            "cache_creation": {"ephemeral_1h_input_tokens": 10_000},
        },
        "responses": {
            "input_tokens": 10_000,
            "input_tokens_details": {
                "cache_write_tokens": 10_000,
                "cache_write_tokens_details": lifetimes,
            },
        },
    }[api]
    reserved: list[Usage] = []
    await ask(Reply("", usage=usage, output_tokens=0), request=request, afford=reserved.append)
    plain = line.client.price(Tokens(10_000, 0)).cost
    assert ask.done.usage.cost == pytest.approx(times * plain, rel=0.001)
    assert reserved[0].cost >= ask.done.usage.cost


@pytest.mark.parametrize(("ttl", "each"), [("5m", 3), ("1h", 4), ("12h", 5)])
async def test_the_gateway_reserves_for_the_lifetime_that_is_asked_for(rig, ttl, each):
    reserved = []
    rig.afford, rig.server.default = reserved.append, "So"
    async with rig.serving(prices=PRICES):
        await rig.post(max_tokens=1, cache={"ttl": ttl})
    assert reserved[0].cost == each * reserved[0].input + 10


async def test_workers_let_the_first_of_them_write_the_prefix(line, ask):
    await line.open("anthropic", CLAUDE)
    request = Request("rules", (Turn("user", "?", ("word " * 6000,)),), max_tokens=500)
    replies_begun = []

    def reply(body):
        replies_begun.append(bool(line.said(Voice.REPLY)))
        return Reply("ok", delay=0.05)

    await asyncio.gather(*(ask(reply, request=request) for _ in range(3)))
    assert replies_begun == [False, True, True]
