import codecs
import random
import re

import pytest
import yaml
from platformdirs import user_config_path

from sia_tui.config.load import load_config, restore_config
from sia_tui.config.mistakes import setting_types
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
        f"{FULL}---\n",
        FULL.replace("false", "No").replace(": 50", ": 050").replace("4096", "4_096"),
        FULL.replace("env: []", "env: &none []").replace("hidden: []", "hidden: *none"),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_settings(load, saved):
    assert load(saved).model_dump() == load(FULL).model_dump()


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
        ("limits: {max_cost:5}", "line 1: `max_cost` is not followed by `: `", "space"),
        ("limits: { patience: 3, max_cost=5 }", "`max_cost` is not followed", "space"),
        ("limits:\n  max_cost:5", "line 1: limits: must hold settings", ""),
        ("limits: {max_iterations: 1,000}", "line 1: the comma in a number", "1000"),
        ("limits: {max_cost: 2,5}", "the comma in a number", "0.5"),
        ("constraints: [Stay under 2,000 tokens]", "the comma in a number", ""),
        ("limits:\n  max_iterations: 1,000", "line 2: limits.max_iterations: must be a whole", ""),
        ("limits: {max_iterations: 1.000}", "no separators", ""),
        ("limits: {timeout_seconds: 1:30}", "must be a duration", ""),
        ("limits:\n  max_cost:", "line 2: `limits.max_cost` has no value", ""),
        ("limits: {max_cost}", "has no value", ""),
        ("gaol:", "unknown key `gaol`", "`goal`"),
        ("limits: {max_cots: null}", "unknown key", "`limits.max_cost`"),
        ("limits.max_cost: 5", "unknown key", "indented under `limits:`"),
        ("llm:\n  limits:\n    max_cost: 5", "line 2: unknown key `llm.limits`", "`limits`"),
        ("checks:\n  - a\n    - b", "line 2: the line below", "indentation"),
        ("goal: fast\n  max_cost:5", "line 1: the line below", "indentation"),
        ("checks:\n- ! grep TODO a", "line 2: YAML drops a `!`", "quotes"),
        ("goal: Mend bug #12 first", "start of a comment", "quotes"),
        ("goal: a\n---\nmetric: b", "line 3: a second document", "---"),
        ("limits: &a {}\nray: {<<: *a}", "line 2: `<<`", ""),
        ("review: no", "review: must be", ""),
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


def test_another_model_does_not_inherit_the_old_ones_prices(load):
    config = load("llm: {model: cheap, prices: {input: 1, output: 1}}", {"llm": {"model": "dear"}})
    assert config.llm.prices is None and "llm.prices is not used" in config.notes[0]


def test_null_brings_back_the_default_and_a_blank_section_changes_nothing(load):
    (user_config_path("sia", ensure_exists=True) / "config.yaml").write_text("llm: {effort: low}")
    assert [load(text).llm.effort for text in ("llm: {effort: null}", "llm:")] == [None, "low"]
    assert load("sandbox: {hidden: [~]}").sandbox.hidden == ("~",)


def test_a_setting_that_slipped_into_a_text_is_reported(load):
    assert "`max_cost:` is indented" in load("goal: |\n  Be fast.\n  max_cost: 5").notes[0]


MEANT = {
    "goal": "Be fast",
    "metric": "score",
    "checks": ["make test", "make lint"],
    "workers": 4,
    "judge": {"repeats": 3},
    "limits": {"max_cost": 2.5, "max_iterations": 1000, "max_tokens": 2000000, "patience": 7},
    "llm": {"model": "mine", "temperature": 0.5, "prices": {"input": 3, "output": 15}},
    "sandbox": {"network": True, "env": ["A", "B"]},
}
SLIPS = [
    (r": ", ":"),
    (r": ", "="),
    (r": ", " "),
    (r": ", " : "),
    (r": ", ":\t"),
    (r"(?<=\d)000\b", ",000"),
    (r"(?<=\d)000\b", ".000"),
    (r"(?<=\d)000\b", " 000"),
    (r"(?<=\d)\.", ","),
    (r"(?<=: )[\d.]+", ""),
    (r"(?m)^(?= *[\w-])", "  "),
    (r"(?m)^  ", ""),
    (r"(?m)^(?=\w)", "---\n"),
    (r"(?m)^(?=\w)", "...\n"),
    (r"(?m)^.*: .*\n", r"\g<0>\g<0>"),
    (r"(?<=\d), ", " "),
    (r"(?<=\d), ", ","),
    (r"(?<=\d), ", "; "),
    (r"_", "-"),
    (r"true", "yes"),
]


def test_no_key_in_the_file_is_ignored_whatever_slips_it_has(load):
    chance, meant, loaded = random.Random(1), load(yaml.safe_dump(MEANT)), 0
    for _ in range(600):
        shuffled = dict(chance.sample(list(MEANT.items()), len(MEANT)))
        style = chance.choice([None, False, True])
        text = yaml.safe_dump(shuffled, default_flow_style=style, sort_keys=False)
        for pattern, slip in chance.sample(SLIPS, chance.choice([1, 1, 2])):
            if places := list(re.finditer(pattern, text)):
                at = chance.choice(places)
                text = text[: at.start()] + at.expand(slip) + text[at.end() :]
        try:
            assert load(text) == meant, text
            loaded += 1
        except ConfigError as error:
            assert "line" in error.message, text
    assert loaded > 60


def test_the_example_loads_with_every_line_switched_on(load):
    example = bundled("sia.yaml.example").read_text()
    require_evaluation(load(example))
    assert load(re.sub(r"(?m)^( *)# (?=\w+:( |$))", r"\1", example)).limits.patience


def test_the_reference_names_every_setting():
    reference = (bundled("docs") / "configuration.md").read_text()
    known = setting_types(Config)
    names = [name for name in known if not any(other.startswith(f"{name}.") for other in known)]
    assert [name for name in names if f"`{name}`" not in reference] == []
