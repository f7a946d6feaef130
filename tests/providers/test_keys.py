"""A key goes only to its own vendor, or where the user sent it by name."""

import json
import re

import pytest
from platformdirs import user_config_path

from sia_tui.config.load import load_config
from sia_tui.config.schema import LlmSettings
from sia_tui.core.errors import ConfigError, SiaError
from sia_tui.providers import resolve
from sia_tui.providers.keys import key_name
from sia_tui.session.roles import Roles
from tests.providers import test_client, test_gateway
from tests.providers.test_client import each_sdk
from tests.scripted import Failure, Redirect, ScriptedServer
from tests.workshop import level

line, rig = test_client.line, test_gateway.rig  # fixtures

NAMES = """ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN OPENAI_API_KEY OPENAI_ADMIN_KEY OPENAI_ORG_ID
OLLAMA_API_KEY LAB_KEY DEEPSEEK_API_KEY"""
ADDRESSES = {
    "anthropic": "ANTHROPIC_BASE_URL",
    "openai": "OPENAI_BASE_URL",
    "ollama": "OLLAMA_HOST",
}


@pytest.fixture(autouse=True)
def every_key(isolated, monkeypatch):
    for name in NAMES.split():
        monkeypatch.setenv(name, f"made-up-{name}")
    for name in ("ANTHROPIC_CUSTOM_HEADERS", "OPENAI_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, f"X-Proxy-Login: made-up-{name}")


def received(server):
    assert server.headers
    return set(re.findall(r"made-up-(\w+)", str(server.headers)))


@each_sdk
@pytest.mark.parametrize("named", [None, "LAB_KEY", "OPENAI_API_KEY"])
async def test_another_server_gets_only_the_key_that_was_named(line, provider, named):
    await line.open(provider, api_key_env=named)
    await line.call("ok")
    assert received(line.server) == {named} - {None}


@pytest.mark.parametrize(("provider", "path", "body"), test_gateway.ASKS)
async def test_the_gateway_keeps_the_same_rule(rig, provider, path, body):
    async with rig.serving(provider, api_key_env=None):
        await rig.post(path, **body)
    assert not received(rig.server)


@pytest.mark.parametrize("model", ["scripted", "claude-x", "gpt-6-x"])
@pytest.mark.parametrize("path", ["", "/v1", "/anthropic"])
def test_a_base_url_alone_never_chooses_a_key(shop, model, path):
    assert not key_name(resolve(LlmSettings(base_url=shop.server.url + path, model=model)))


def test_a_run_on_another_vendors_address_sends_no_key(shop):
    shop.configure(llm=None)
    shop.server.script(level(2))
    done = shop.sia("run", "--headless", "--base-url", shop.server.url, "--max-iterations", 1)
    assert done.code == 0 and not received(shop.server)


async def test_a_refusal_says_how_to_send_the_key(line):
    await line.open("openai")
    with pytest.raises(SiaError) as caught:
        await line.call(Failure(401))
    assert (
        "OPENAI_API_KEY is not sent" in caught.value.hint and "--api-key-env" in caught.value.hint
    )


@pytest.mark.parametrize(
    ("provider", "url", "name"),
    [
        ("anthropic", "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"),
        ("openai", "https://eu.api.openai.com/v1", "OPENAI_API_KEY"),
        ("ollama", "https://ollama.com", "OLLAMA_API_KEY"),
        ("openai", "http://api.openai.com/v1", ""),
        ("openai", "https://api.openai.com.example.invalid/v1", ""),
        ("openai", "https://api.anthropic.com/v1", ""),
    ],
)
def test_a_vendors_own_address_gets_its_key(provider, url, name):
    assert key_name(LlmSettings(provider=provider, base_url=url)) == name


@pytest.mark.parametrize(
    ("provider", "sent"),
    [
        ("anthropic", {"ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_CUSTOM_HEADERS"}),
        ("openai", {"OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_CUSTOM_HEADERS"}),
        ("ollama", {"OLLAMA_API_KEY"}),
    ],
)
async def test_an_sdks_variables_go_together_but_follow_no_redirect(
    line, monkeypatch, provider, sent
):
    monkeypatch.setenv(ADDRESSES[provider], line.server.url + "/v1")
    await line.open(provider, base_url=None, api_key_env=f"{provider.upper()}_API_KEY")
    with ScriptedServer() as other:
        other.script("ok")
        assert (await line.call(Redirect(other.url))).text == "ok"
    assert (received(line.server), received(other)) == (sent, set())


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"model": "claude-x", "api_key_env": "OPENAI_API_KEY"}, "another vendor's"),
        ({"provider": "openai", "api_key_env": "DEEPSEEK_API_KEY"}, "another vendor's"),
        ({"provider": "openai", "api_key_env": "LAB_KEY"}, "OPENAI_BASE_URL"),
    ],
)
def test_a_named_key_goes_to_no_server_that_was_not_named(settings, cause):
    with pytest.raises(ConfigError, match=cause):
        resolve(LlmSettings(**settings))


@pytest.mark.parametrize(
    ("own", "url", "name"),
    [
        ("provider: openai", "http://other/v1", None),
        ("base_url: 'http://lab/v1'", "http://other/v1", None),
        ("base_url: 'http://lab/v1'", "null", None),
        ("base_url: 'http://lab'", "http://lab/v1", "LAB_KEY"),
    ],
)
def test_a_key_stays_with_the_server_that_it_was_named_for(shop, own, url, name):
    folder = user_config_path("sia", ensure_exists=True)
    (folder / "config.yaml").write_text(f"llm: {{{own}, api_key_env: LAB_KEY}}")
    shop.write("sia.yaml", f"llm:\n  base_url: {url}")
    config = load_config(shop.root)
    assert config.llm.api_key_env == name
    assert ("llm.api_key_env is not used" in str(config.notes)) == (name is None)


@pytest.mark.parametrize("kind", ["anthropic", "openai", "google", "ollama"])
def test_a_profiles_server_gets_no_key_that_it_does_not_name(shop, kind):
    shop.write("lab.json", json.dumps({"client_kind": kind, "base_url": shop.server.url}))
    shop.write("p.json", json.dumps({"provider_id": "lab.json", "model": "scripted"}))
    shop.configure(
        llm={"api_key_env": "LAB_KEY"}, meta_agent_profile="p.json", target_agent_profile="p.json"
    )
    roles = Roles.of(load_config(shop.root))
    assert key_name(roles.proposer) == key_name(roles.target) == ""
