import json

import pytest
from click.testing import CliRunner

from sia_tui.cli.profiles import profiles
from sia_tui.config.profiles import Reference, available, load_profile
from sia_tui.core.errors import ConfigError
from tests.generations.quiz import put

MINE = {"provider_id": "anthropic", "model": "mine"}


def test_every_bundled_profile_loads_under_its_own_name(tmp_path):
    names = list(available("profile", tmp_path))
    assert {"default-meta", "kimi-nebius-target", "ollama-target"} <= set(names)
    assert [load_profile(name, name.split("-")[-1], tmp_path).id for name in names] == names


def test_a_name_is_sought_in_the_users_folder_and_then_among_the_bundled(tmp_path, monkeypatch):
    put(tmp_path, {"profiles/default-meta.json": MINE, "o/x.json": MINE | {"model": "other"}})
    assert load_profile("default-meta", "meta", tmp_path).llm.model == "mine"
    assert load_profile("o/x.json", "meta", tmp_path).llm.model == "other"
    monkeypatch.setenv("SIA_PROFILES_DIR", "o")
    assert load_profile("x", "meta", tmp_path).llm.model == "other"
    assert load_profile("default-meta", "meta", tmp_path).llm.model.startswith("claude-haiku")


def test_an_unknown_name_lists_the_known_ones(tmp_path):
    with pytest.raises(ConfigError) as caught:
        load_profile("nope", "meta", tmp_path)
    assert "default-target" in caught.value.hint


def test_a_users_provider_is_read_as_people_write_it_and_without_a_pasted_key(tmp_path):
    provider = {"Client_Kind": "OpenAI", "base_url": "http://lab/v1", "api_key_env": "LAB"}
    text = "\ufeff" + json.dumps(provider | {"api_key": "made-up"}, indent="\t")
    profile = {"provider_id": "lab", "model": "openai/big", "extra": [1], "context_tokens": 8192}
    put(tmp_path, {"providers/Lab.JSON": text.replace("\n", "\r\n"), "p.json": profile})
    found = load_profile("p.json", "target", tmp_path)
    llm = found.llm
    assert (llm.provider, llm.model, llm.api_key_env) == ("openai", "openai/big", "LAB")
    assert (llm.context_tokens, found.raw["extra"]) == (8192, [1])
    assert "made-up" not in repr(found)


def test_google_is_reached_through_its_compatible_endpoint(tmp_path):
    put(tmp_path, {"p.json": {"provider_id": "gemini", "model": "gemini/gemini-x"}})
    llm = load_profile("p.json", "meta", tmp_path).llm
    assert (llm.provider, llm.model, llm.api_key_env) == ("openai", "gemini-x", "GEMINI_API_KEY")
    assert llm.base_url.endswith("/openai")


@pytest.mark.parametrize(
    ("reference", "source"),
    [
        ({"source": "own/main.py"}, "own/main.py"),
        ({"source": "own", "entrypoint": "main.py"}, "own"),
    ],
)
def test_a_reference_is_relative_to_its_profile(tmp_path, reference, source):
    put(tmp_path / "profiles", {"p.json": MINE | {"agent_reference": reference}, "own/main.py": ""})
    found = load_profile("p", "target", tmp_path).reference
    assert found == Reference(tmp_path / "profiles" / source, "main.py")


@pytest.mark.parametrize(
    ("role", "content", "cause"),
    [
        ("meta", "{", "not valid JSON"),
        ("meta", [], "one JSON object"),
        ("meta", {"provider_id": "anthropic"}, "`model` is missing"),
        ("meta", MINE | {"model": 4}, "`model` must be a text"),
        ("meta", MINE | {"provider_id": "nope"}, "no provider 'nope'"),
        ("meta", MINE | {"agent_impl": "magic"}, "`agent_impl` cannot be"),
        ("meta", MINE | {"agent_impl": "claude", "provider_id": "nebius"}, "needs an Anthropic"),
        ("meta", MINE | {"temperature": 9}, "`temperature`"),
        ("meta", MINE | {"temprature": 1}, "unknown field `temprature`"),
        ("meta", '{"model": "a", "Model": "b"}', "`model` is set twice"),
        ("target", MINE | {"agent_reference": "mine.py"}, "`agent_reference` must be"),
        ("target", MINE | {"agent_reference": {"source": "gone"}}, "no file or folder"),
        ("target", MINE | {"agent_reference": {"source": "."}}, "holds no file"),
    ],
)
def test_a_broken_profile_names_its_file_and_the_cause(tmp_path, role, content, cause):
    with pytest.raises(ConfigError, match=rf"p\.json.*{cause}"):
        load_profile("p.json", role, put(tmp_path, {"p.json": content}))


def test_the_command_lists_origins_and_keys_and_survives_a_broken_file(tmp_path, monkeypatch):
    monkeypatch.chdir(put(tmp_path, {"profiles/mine.json": MINE, "profiles/bad.json": "{"}))
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")
    result = CliRunner().invoke(profiles)
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert "mine anthropic mine set profiles/mine.json" in lines
    assert "nebius openai NEBIUS_API_KEY not set bundled" in lines
    assert "bad.json is not valid JSON" in result.stderr and "made-up" not in result.output
