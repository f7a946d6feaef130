import codecs
import re

import pytest
from platformdirs import user_config_path

from sia_tui.config.load import _names, load_config, restore_config
from sia_tui.config.schema import Config
from sia_tui.config.usable import require_evaluation
from sia_tui.core.bundled import bundled
from sia_tui.core.errors import ConfigError

FULL = r"""target: src/prompt.md            # or a list
evaluate: "./measure.sh"
metric: "score: ([\d.]+)"        # users write it so; see below
direction: maximize              # or minimize
goal: "Raise the completion rate"
constraints:
  - "Stay under 2000 tokens"
context: [README.md]             # shown to the model, never edited
protect: [tests/]                # neither edited nor writable by an evaluation
review: each
checks: ["pytest -q"]            # must exit 0 before a keep
require: ["peak_mb <= 512"]      # bounds on other printed metrics
holdout: "./measure.sh --test"   # run on the baseline and each keep; never shown to the model
judge: {repeats: auto, min_gain: 0}
limits:
  max_iterations: 50
  timeout_seconds: 3600
  max_tokens_per_iteration: 4096
  max_eval_seconds: 300
  max_repairs: 2
  # also max_tokens, max_cost
llm:
  provider: anthropic
  model: claude-sonnet-5-5
sandbox: {backend: auto, network: false, env: [], writable: [], hidden: []}
guard: {allow: [], metacharacters: default}
"""


@pytest.fixture
def load(tmp_path):
    def load(content, flags=None):
        file = tmp_path / "sia.yaml"
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_config(file, flags)

    return load


def test_a_full_file_loads_and_can_be_run(load):
    config = load(FULL)
    require_evaluation(config)
    assert (config.metric, config.target) == (r"score: ([\d.]+)", ("src/prompt.md",))
    assert str(config.require[0]) == "peak_mb <= 512"


def test_stored_settings_come_back_the_same(load):
    config = load(FULL, {"judge": {"min_gain": "2%"}})
    assert restore_config(config.file, config.model_dump(mode="json"), {}) == config


@pytest.mark.parametrize(
    "written", [r'"\bt=(\d+)\.\s"', r'"\\bt=(\\d+)\\.\\s"', r"'\bt=(\d+)\.\s'", r"\bt=(\d+)\.\s"]
)
def test_a_regex_means_the_same_however_it_is_quoted(load, written):
    assert load(f"metric: {written}").metric == r"\bt=(\d+)\.\s"


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + FULL.replace("\n", "\r\n").encode(),
        FULL.encode("utf-16"),
        FULL.replace("\n  ", "\n\xa0\xa0"),
        FULL.replace("direction: maximize", "Direction: Maximise").replace("max_", "max-"),
        FULL.replace("3600", "1h").replace(": 300", ": 5 m"),
        f"---\n{FULL}\nbenchmark:\n",
    ],
)
def test_a_file_as_people_save_it_gives_the_same_settings(load, saved):
    assert load(saved) == load(FULL)


def test_values_that_yaml_would_mistake_stay_text(load):
    config = load("evaluate: true\ngoal: no\nllm: {model: 1.10}")
    assert (config.evaluate, config.goal, config.llm.model) == ("true", "no", "1.10")


@pytest.mark.parametrize(
    ("content", "message", "hint"),
    [
        ("goal: x\ntraget: a", "line 2: unknown key `traget`", "`target`"),
        ("limits:\n  max_iteration: 3", "line 2: unknown key", "`limits.max_iterations`"),
        ("max_cost: 3", "line 1: unknown key", "`limits.max_cost`"),
        ("root: /", "line 1: unknown key `root`", ""),
        ("\ndirection: up", "line 2: direction: must be 'maximize' or 'minimize'", ""),
        ("limits: {timeout_seconds: soon}", "must be a duration", ""),
        ("limits: {max_cost: -1}", "limits.max_cost", ""),
        ("limits: 5", "limits: must hold settings", ""),
        ("judge: {repeats: 0}", "judge.repeats", ""),
        ("require:\n- fast", "line 2: require: must be a name", ""),
        ("constraints:\n- Rule: be brief", "line 2: constraints", "quotes"),
        ("goal: a\ngoal: b", "set again on line 2", ""),
        ("metric: @seconds", "line 1", "quotes"),
        ("limits:\n\tpatience: 3", "line 2: YAML allows no tab", "spaces"),
        ("just words", "must hold settings", ""),
        ("goal: &a [*a]", "nests too deeply", ""),
        ("#" * 300_000, "larger than 256 KB", ""),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named_with_its_line(load, content, message, hint):
    with pytest.raises(ConfigError, match=re.escape(message)) as raised:
        load(content)
    assert hint in raised.value.hint


def test_a_key_pasted_in_place_of_its_variable_is_not_repeated(load):
    with pytest.raises(ConfigError, match="not the key itself") as raised:
        load("llm: {api_key_env: made-up-key}")
    assert "made-up-key" not in raised.value.message


def test_flags_beat_the_project_which_beats_the_user(load):
    folder = user_config_path("sia", ensure_exists=True)
    (folder / "config.yaml").write_text("theme: light\nllm: {provider: ollama, model: mine}")
    assert load("goal: x").llm.model == "mine"
    config = load("llm: {model: ours}\ngoal: x", {"goal": "y"})
    assert (config.theme, config.llm.model, config.goal) == ("light", "ours", "y")


def test_another_provider_does_not_inherit_the_old_ones_model_or_server(load):
    text = "llm: {provider: openai, model: m, base_url: 'http://127.0.0.1:9', temperature: 0.5}"
    llm = load(text, {"llm": {"provider": "anthropic"}}).llm
    assert (llm.model, llm.base_url, llm.temperature) == (None, None, 0.5)


def test_the_example_loads_with_every_line_switched_on(load):
    example = bundled("sia.yaml.example").read_text()
    require_evaluation(load(example))
    assert load(re.sub(r"(?m)^( *)# (?=\w+:( |$))", r"\1", example)).limits.patience


def test_the_reference_names_every_setting():
    reference = (bundled("docs") / "configuration.md").read_text()
    names = [
        name for name in _names(Config) if not any(o.startswith(f"{name}.") for o in _names(Config))
    ]
    assert [name for name in names if f"`{name}`" not in reference] == []
