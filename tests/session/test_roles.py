"""Which method makes the proposals, by the settings, the flags and the meta profile."""

import json

import pytest

from sia_tui.config.load import load_config
from sia_tui.core.errors import ConfigError
from sia_tui.propose.outside.programs import Adapter
from sia_tui.session.roles import Roles
from tests.workshop import level, tree

COMMAND = {"agent_impl": "command", "agent_command": "touch ran"}


def roles(shop, **flags):
    return Roles.of(load_config(shop.root, flags))


def warnings(found):
    return " ".join(notice.text for notice in found.notices())


@pytest.mark.parametrize(
    ("llm", "cause"),
    [
        ({"agent_impl": "open hand"}, "cannot be 'open hand'. Did you mean openhands?"),
        ({"agent_impl": "command"}, "needs the command"),
        ({"agent_command": "aider"}, "agent_impl is direct"),
        ({"agent_impl": "claude"}, "speaks only to anthropic, and the provider is openai"),
    ],
)
def test_a_method_that_cannot_work_is_refused(shop, llm, cause):
    with pytest.raises(ConfigError) as caught:
        roles(shop, llm=llm)
    assert cause in f"{caught.value.message} {caught.value.hint}"


def test_a_profile_names_the_method_unless_the_user_does(shop):
    shop.write("lab.json", json.dumps({"client_kind": "openai", "base_url": "http://lab/v1"}))
    shop.write("p.json", json.dumps({"provider_id": "lab.json", "model": "m"} | COMMAND))
    shop.configure(meta_agent_profile="p.json")
    assert roles(shop).proposer.model_dump(include=set(COMMAND)) == COMMAND
    assert roles(shop, llm={"agent_impl": "Pydantic_AI"}).proposer.agent_impl == "pydantic-ai"
    direct = roles(shop, llm={"agent_impl": "direct"})
    assert direct.outside is None and "agent_command is not used" in warnings(direct)


def test_a_command_with_its_own_login_needs_no_provider_and_can_keep_no_budget(shop, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-key")
    shop.settings["llm"] = COMMAND
    shop.configure(sandbox={"network": True})
    found = roles(shop)
    assert found.proposer.provider is None and "are not counted" in warnings(found)
    with pytest.raises(ConfigError, match="cannot be kept"):
        roles(shop, limits={"max_cost": 5})
    assert roles(shop, limits={"max_cost": 5}, llm={"provider": "openai"}).proposer.model


def test_our_own_agent_stands_in_for_a_missing_extra(shop, monkeypatch):
    monkeypatch.setattr(Adapter, "installed", False)
    shop.configure(llm={"agent_impl": "openhands"})
    run = shop.run(level(2))
    assert "sia-tui[openhands]" in run.notices and shop.server.requests[0]["tools"]


def test_a_plan_asks_the_model_itself_and_runs_no_agent(shop):
    shop.configure(llm=COMMAND)
    shop.server.script(level(2))
    before, done = tree(shop.root), shop.sia("plan")
    assert done.code == 0 and "+level = 2" in done.out and tree(shop.root) == before
    assert "not by agent_impl: command" in done.out + done.err

    shop.settings["llm"] = COMMAND
    shop.configure()
    done = shop.sia("plan")
    assert done.code == 2 and "so it needs a model" in done.err


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ({"llm": {"provider": "tuner", "effort": "low"}}, "llm.effort"),
        ({"llm": {"provider": "tuner"}}, "llm.model is not used"),
        ({"llm": COMMAND | {"temperature": 1}}, "llm.temperature"),
        ({"limits": {"max_agent_turns": 5}}, "limits.max_agent_turns"),
        ({"ray": {"gpus": 1}}, "ray.gpus"),
        ({"sandbox": {"backend": "none", "unix_sockets": True}}, "sandbox.unix_sockets"),
        ({"metric": "@seconds", "metric_pick": "sum"}, "metric_pick"),
        ({"meta_agent_profile": "p.json"}, "llm.model"),
        ({"target_agent_profile": "p.json"}, "has temperature, colour,"),
    ],
)
def test_a_setting_with_no_effect_is_reported(shop, flags, said):
    shop.write("lab.json", json.dumps({"client_kind": "openai", "base_url": "http://lab/v1"}))
    profile = {"provider_id": "lab.json", "model": "m", "temperature": 1, "colour": "red"}
    shop.write("p.json", json.dumps(profile))
    assert not warnings(roles(shop))
    assert said in warnings(roles(shop, **flags))


def test_a_meta_profiles_model_is_not_billed_at_another_models_prices(shop):
    shop.write("lab.json", json.dumps({"client_kind": "openai", "base_url": "http://lab/v1"}))
    shop.write("p.json", json.dumps({"provider_id": "lab.json", "model": "m"}))
    shop.configure(llm={"prices": {"input": 0, "output": 0}}, meta_agent_profile="p.json")
    with pytest.raises(ConfigError, match="price of openai m is unknown"):
        roles(shop, limits={"max_cost": 1})


@pytest.mark.parametrize("role", ["meta", "target"])
def test_a_session_keeps_its_profiles_model_when_ollama_gets_more(shop, monkeypatch, role):
    monkeypatch.setenv("OLLAMA_HOST", shop.server.url)
    shop.write("measure.sh", f'echo "with $SIA_MODEL"\n{shop.read("measure.sh")}')
    shop.configure(**{f"{role}_agent_profile": "ollama-target"}, judge={"repeats": 1})
    shop.commit()
    shop.run(level(2))

    shop.server.models = ["another", "scripted"]
    assert shop.resume(level(3), iterations=2).statuses == ["kept"]
    assert shop.server.requests[-1]["model"] == "scripted"
    assert ("with scripted" in shop.server.prompts[-1]) == (role == "target")
    assert shop.sia("finish", "--yes").code == 0
    with pytest.raises(ConfigError, match="several models"):
        shop.run(level(4))

    shop.server.models = ["another"]  # a model that is gone is not insisted on
    assert shop.resume(iterations=2).summary
