"""`llm.strong_model` is asked on a stall, at its own price."""

import pytest

from sia_tui.config.load import load_config
from sia_tui.config.schema import LlmSettings
from sia_tui.core.experiment import Author, Direction, Experiment, Status
from sia_tui.generations.agents import has_stalled
from sia_tui.providers.catalog import strong_settings
from sia_tui.search import strategy
from sia_tui.session.roles import Roles
from tests.scripted import Failure
from tests.workshop import level

PRICES = {"prices": {"input": 1, "output": 1}, "strong_prices": {"input": 10, "output": 10}}


@pytest.fixture
def stalling(shop, monkeypatch):
    """The usual model only misses, and two misses are a stall."""
    monkeypatch.setattr(strategy, "STALL", 2)
    shop.configure(llm={"strong_model": "strong", **PRICES})
    shop.strong = level(9)
    shop.server.default = lambda body: (
        shop.strong if body["model"] == "strong" else level(-len(shop.server.requests))
    )
    return shop


def models(shop):
    return [body["model"] for body in shop.server.requests]


def test_it_is_asked_on_a_stall_and_the_record_says_so(stalling):
    run = stalling.run(iterations=4)
    assert models(stalling) == ["scripted", "scripted", "strong", "scripted"]
    usual, strong = run.experiments[2:4]
    assert strong.status == "kept" and strong.usage.cost == pytest.approx(10 * usual.usage.cost)
    for n, name in ((2, "scripted"), (3, "strong")):
        assert f"openai {name}" in stalling.sia("show", n).out


def test_the_usual_model_steps_in_if_it_fails(stalling):
    stalling.strong = Failure(404, "no such model")
    run = stalling.run(iterations=3)
    assert models(stalling)[2:] == ["strong", "scripted"] and "no such model" in str(run.notices)


def test_the_usual_model_steps_in_if_the_budget_is_too_small_for_it(stalling):
    stalling.configure(limits={"max_cost": 0.05, "max_tokens_per_iteration": 8000})
    assert stalling.run(iterations=3).summary.stop_reason == "max_iterations"
    assert models(stalling) == ["scripted"] * 3


def test_a_cost_cap_is_refused_if_it_has_no_price(shop):
    shop.configure(llm={"strong_model": "strong", "prices": PRICES["prices"]})
    done = shop.sia("run", "--headless", "--max-cost", 1)
    assert done.code == 2 and "llm.strong_prices" in done.err and not shop.server.requests


def test_check_asks_it_too(stalling):
    stalling.strong = Failure(404, "no such model")
    done = stalling.sia("check")
    assert done.code == 1 and models(stalling) == ["scripted", "strong"]


@pytest.mark.parametrize(("name", "context"), [("claude-opus-5-5", None), ("unlisted", 9000)])
def test_it_has_its_listed_context_or_else_the_one_that_is_set(name, context):
    llm = LlmSettings(provider="anthropic", model="small", strong_model=name, context_tokens=9000)
    assert strong_settings(llm).context_tokens == context


@pytest.mark.parametrize(
    ("llm", "is_used"),
    [
        ({"agent_impl": "tools"}, True),
        ({"agent_impl": "command", "agent_command": 'agent --model "$SIA_MODEL"'}, True),
        ({"agent_impl": "command", "agent_command": "agent --model scripted"}, False),
        ({"provider": "tuner"}, False),
        ({"model": "strong"}, False),
    ],
)
def test_a_warning_says_when_it_has_no_effect(shop, llm, is_used):
    shop.configure(llm={"strong_model": "strong", **llm})
    roles = Roles.of(load_config(shop.root))
    assert bool(roles.proposer.strong_model) == is_used
    assert ("llm.strong_model" in str(list(roles.notices()))) != is_used


def test_generations_stall_at_every_third_that_sets_no_record():
    history = [
        Experiment(
            n=n, parent=None, author=Author.MODEL, hypothesis="", status=Status.KEPT, metric=m
        )
        for n, m in enumerate([1, 2, 2, None, 1, 0, 2, 2, 3])
    ]
    stalls = [n for n in range(10) if has_stalled(Direction.MAXIMIZE, history[:n])]
    assert stalls == [5, 8]
