import subprocess
import sys

import pytest

from sia_tui.config.schema import LlmSettings
from sia_tui.core.errors import ConfigError, SiaError
from sia_tui.providers import resolve
from sia_tui.providers.keys import address
from tests.scripted import ScriptedServer


@pytest.fixture
def ollama(monkeypatch):
    with ScriptedServer() as server:
        monkeypatch.setenv("OLLAMA_HOST", server.url)
        yield server


@pytest.fixture
def keys(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up-one")
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-two")


def chosen(**settings):
    resolved = resolve(LlmSettings(**settings))
    return resolved.provider, resolved.model


def test_the_first_key_wins_and_then_a_running_ollama(keys, ollama, monkeypatch):
    assert chosen() == ("anthropic", "claude-sonnet-5-5")
    monkeypatch.setenv("ANTHROPIC_API_KEY", " ")
    assert chosen() == ("openai", "gpt-6.1-terra")
    monkeypatch.delenv("OPENAI_API_KEY")
    assert chosen() == ("ollama", "scripted")


def test_no_provider_lists_all_four_ways():
    with pytest.raises(ConfigError) as caught:
        chosen()
    for way in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "Ollama", "tuner"):
        assert way in caught.value.hint


def test_the_tuner_passes_through():
    assert chosen(provider="tuner") == ("tuner", None)


@pytest.mark.parametrize(
    ("model", "provider"),
    [
        ("claude-sonnet-4", "anthropic"),
        ("gpt-6-luna", "openai"),
        ("llama3", "ollama"),
        ("gpt-oss:20b", "ollama"),
    ],
)
def test_a_models_name_implies_its_provider(keys, ollama, model, provider):
    ollama.models = ["llama3:latest", "gpt-oss:20b"]
    assert chosen(model=model) == (provider, model)


def test_an_address_implies_its_provider_and_needs_no_key(ollama, dead_port):
    assert chosen(base_url=f"{ollama.url}/v1", model="claude-x") == ("openai", "claude-x")
    assert chosen(base_url=ollama.url) == ("ollama", "scripted")
    assert chosen(base_url=f"127.0.0.1:{dead_port}", model="m") == ("openai", "m")


def test_an_anthropic_key_is_not_sent_to_a_compatible_server(keys, ollama):
    assert chosen(base_url=f"{ollama.url}/v1", model="m") == ("openai", "m")


def test_a_key_of_unknown_kind_goes_to_no_vendor(keys, monkeypatch):
    monkeypatch.setenv("OTHER_KEY", "made-up-three")
    with pytest.raises(ConfigError, match="whose key"):
        chosen(api_key_env="OTHER_KEY")


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({"provider": "anthropic"}, "ANTHROPIC_API_KEY"),
        ({"model": "gpt-6-luna"}, "OPENAI_API_KEY"),
        ({"provider": "openai", "base_url": "http://127.0.0.1/v1", "api_key_env": "MINE"}, "MINE"),
    ],
)
def test_a_missing_key_is_named(settings, name):
    with pytest.raises(ConfigError, match=name):
        chosen(**settings)


def test_the_result_holds_no_key(keys):
    assert "made-up" not in resolve(LlmSettings()).model_dump_json()
    with pytest.raises(ConfigError) as caught:
        chosen(provider="openai", base_url="http://me:hunter2@127.0.0.1/v1")
    assert "hunter2" not in caught.value.message


@pytest.mark.parametrize("url", ["ftp://127.0.0.1", "http://127.0.0.1:port", "http://[", "http://"])
def test_a_bad_address_is_refused(url):
    with pytest.raises(ConfigError, match="address"):
        chosen(provider="openai", base_url=url)


def test_several_ollama_models_are_listed(ollama):
    ollama.models = ["one", "two"]
    with pytest.raises(ConfigError, match="one, two"):
        chosen(provider="ollama")


def test_a_silent_ollama_is_no_mistake_in_the_settings():
    with pytest.raises(SiaError, match="does not answer") as caught:
        chosen(provider="ollama", model="m")
    assert caught.value.exit_code == 3


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        ("localhost", "http://localhost:11434"),
        (":9", "http://127.0.0.1:9"),
        ("https://localhost/v1/", "https://localhost"),
    ],
)
def test_ollama_host_takes_its_usual_spellings(monkeypatch, host, url):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert address(LlmSettings(provider="ollama")) == url


def test_resolving_imports_no_sdk(ollama):
    code = (
        "import sys, sia_tui.propose.model, sia_tui.providers as p, sia_tui.config.schema as s;"
        "p.resolve(s.LlmSettings());"
        "print({'anthropic', 'openai', 'ollama', 'genai_prices'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
