"""Usage as vendors write it is billed alike by the proposer and the gateway."""

import json

import pytest

from sia_tui.config.schema import Limits, Prices
from sia_tui.core.errors import LimitReached
from sia_tui.core.experiment import Usage
from sia_tui.providers.budget import Budget
from tests.providers import test_client, test_gateway
from tests.providers.test_gateway import CHAT, MESSAGES, RESPONSES
from tests.scripted import Raw, Reply, calls
from tests.workshop import level

line, rig = test_client.line, test_gateway.rig  # fixtures

PRICES = Prices(input=2e6, output=10e6, cached_input=1e6, cache_write=3e6)
PLAIN = {"prompt_tokens": 500, "completion_tokens": 50, "total_tokens": 550}
GEMINI = PLAIN | {"total_tokens": 10_550}
THOUGHT = {"completion_tokens_details": {"reasoning_tokens": 10_000}}
CACHE = {"cache_read_input_tokens": 300, "cache_creation_input_tokens": 100}
UPSTREAM = {"cost_details": {"upstream_inference_cost": 4}}
SHAPES = {
    "thinking only in the total": (GEMINI, 10_050, 101_500),
    "thinking beside the output": (GEMINI | THOUGHT, 10_050, 101_500),
    "the same with no total": (PLAIN | THOUGHT | {"total_tokens": None}, 10_050, 101_500),
    "thinking within the output": (
        GEMINI | THOUGHT | {"completion_tokens": 10_050},
        10_050,
        101_500,
    ),
    "no output count": ({"prompt_tokens": 500, "total_tokens": 550}, 50, 1500),
    "null details": (PLAIN | {"prompt_tokens_details": None, "cost": None}, 50, 1500),
    "counts as text": ({"prompt_tokens": "500", "completion_tokens": 50.0}, 50, 1500),
    "cache hits": (PLAIN | {"prompt_cache_hit_tokens": 400}, 50, 1100),
    "a flat cache count": (PLAIN | {"cached_tokens": 400}, 50, 1100),
    "a cache within the prompt": (PLAIN | CACHE, 50, 1300),
    "a cache beside the prompt": (PLAIN | CACHE | {"prompt_tokens": 100}, 50, 1300),
    "a stated cost": (PLAIN | UPSTREAM | {"cost": 4, "is_byok": False}, 50, 4),
    "a fee and the vendor's cost": (PLAIN | UPSTREAM | {"cost": 0.25, "is_byok": True}, 50, 4.25),
    "a cost in ticks": (PLAIN | {"cost_in_usd_ticks": 25_000_000_000}, 50, 2.5),
    "a cost in parts": (PLAIN | {"cost": {"request_cost": 1, "total_cost": 3}}, 50, 3),
}


@pytest.mark.parametrize(("usage", "output", "cost"), SHAPES.values(), ids=SHAPES)
async def test_both_bill_what_the_vendor_bills(line, rig, usage, output, cost):
    cached = {1100: 400, 1300: 300}.get(cost, 0)
    reply, bill = Reply("So", usage=usage), Usage(500, output, cost, cached=cached)
    await line.open("openai", prices=PRICES)
    assert (await line.call(reply)).usage == bill
    rig.server.default = reply
    async with rig.serving(prices=PRICES):
        await rig.post()
        await rig.post(stream=True, stream_options={"include_usage": False})
    assert rig.spent == bill + bill
    assert rig.server.requests[-1]["stream_options"] == {"include_usage": True}


@pytest.mark.parametrize(
    "last",
    [
        {"choices": [{"finish_reason": "stop", "usage": PLAIN}]},
        {"choices": [{"finish_reason": "stop"}], "x_groq": {"usage": PLAIN}},
        {"choices": [{"finish_reason": "stop"}], "usage": PLAIN},
    ],
)
async def test_the_last_count_is_found_wherever_it_is(line, rig, last):
    first = {"choices": [{"delta": {"content": "So"}}], "usage": PLAIN | {"completion_tokens": 1}}
    blank = {"choices": [], "usage": dict.fromkeys(PLAIN, 0)}
    reply = Raw("".join(f"data: {json.dumps(event)}\n\n" for event in (first, last, blank)))
    await line.open("openai", prices=PRICES)
    rig.server.script(reply)
    async with rig.serving(prices=PRICES):
        await rig.post(stream=True)
    assert (await line.call(reply)).usage == rig.spent == Usage(500, 50, 1500)


async def test_anthropics_cache_is_billed_by_its_lifetime(line, rig):
    usage = {"input_tokens": 100} | CACHE
    hour = usage | {"cache_creation": {"ephemeral_1h_input_tokens": 100}}
    await line.open("anthropic", model="claude-sonnet-5-5")
    short, long = [(await line.call(Reply("So", usage=each))).usage for each in (usage, hour)]
    assert short.input == long.input == 500 and short.cost < long.cost
    rig.server.default = Reply("So", usage=hour)
    async with rig.serving("anthropic", prices=PRICES):
        await rig.post(MESSAGES)
        await rig.post(MESSAGES, stream=True)
    assert rig.spent == Usage(1000, 40, 2200, cached=600)


async def test_a_dearer_service_tier_costs_more(line):
    await line.open("openai", model="gpt-6.1-terra")
    event = {"choices": [{"delta": {"content": "So"}, "finish_reason": "stop"}], "usage": PLAIN}
    costs = [
        (await line.call(Raw(f"data: {json.dumps(event | {'service_tier': tier})}\n\n"))).usage.cost
        for tier in ("default", "priority")
    ]
    assert costs[0] < costs[1]


@pytest.mark.parametrize("stream", [False, True])
async def test_a_responses_cache_is_within_its_input(rig, stream):
    usage = {"input_tokens": 500, "output_tokens": 50, "total_tokens": 550}
    rig.server.script(Reply("So", usage=usage | {"input_tokens_details": {"cached_tokens": 400}}))
    async with rig.serving(prices=PRICES):
        await rig.post(RESPONSES, stream=stream)
    assert rig.spent == Usage(500, 50, 1100, cached=400)


@pytest.mark.parametrize("usage", [GEMINI, PLAIN | {"cost": 0.15225}])
@pytest.mark.parametrize("impl", ["direct", "tools"])
def test_the_cost_cap_holds_when_calls_cost_more_than_their_output_cap(shop, usage, impl):
    shop.configure(
        llm={"prices": {"input": 3, "output": 15}, "agent_impl": impl},
        limits={"max_cost": 1, "max_tokens_per_iteration": 1000},
    )
    look = calls(("list_files", {}), usage=usage)
    shop.server.default = lambda body: (
        look if impl == "tools" else Reply(level(len(shop.server.requests) + 1), usage=usage)
    )
    summary = shop.run(iterations=20).summary
    assert summary.stop_reason == "max_cost"
    assert summary.usage.cost == pytest.approx(len(shop.server.requests) * 0.15225)
    assert 0.7 < summary.usage.cost <= 1


async def test_the_cost_cap_holds_in_the_gateway(rig):
    rig.afford = Budget(Limits(max_cost=1), lambda: rig.spent).check
    rig.server.default = Reply("So", usage=GEMINI)
    with pytest.raises(LimitReached):
        async with rig.serving(prices=Prices(input=3, output=15)):
            for _ in range(20):
                await rig.post(CHAT, max_tokens=100)
    assert len(rig.server.requests) == 6 and rig.spent.cost == pytest.approx(6 * 0.15225)


@pytest.mark.parametrize("llm", [{"effort": "low"}, {"tuner_share": 0.5}, {"agent_impl": "tools"}])
def test_a_cost_cap_with_no_price_is_refused_before_the_baseline(shop, llm):
    shop.configure(evaluate=f"touch {shop.outside()}/ran; sh measure.sh", llm=llm)
    done = shop.sia("run", "--headless", "--max-cost", 1)
    assert done.code == 2 and "llm.prices" in done.err
    assert not list(shop.outside().iterdir())
