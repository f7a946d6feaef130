import random

import pytest
import yaml

from sia_tui.cli import flags
from sia_tui.config import starter
from sia_tui.config.flat import nested
from sia_tui.config.load import load_config, restore_config
from tests.workshop import level


@pytest.fixture
def bare(shop):
    (shop.root / "sia.yaml").unlink()
    return shop


def test_without_flags_it_sets_nothing_and_says_what_is_missing(bare):
    done = bare.sia("init")
    assert "Set target, evaluate, metric" in done.out
    assert "# what may be edited" in bare.read("sia.yaml")
    assert load_config(bare.root) == restore_config(bare.root, {}, {})


def test_the_file_runs(bare):
    bare.server.script(level(2))
    bare.sia(
        *("init", "--target", "knob.txt", "--evaluate", "sh measure.sh 2>&1 | grep 'score: '"),
        *("--metric", r"score: ([\d.]+)\b", "--max-iterations", 1, "--provider", "openai"),
        *("--model", "scripted", "--base-url", f"{bare.server.url}/v1"),
    )
    assert bare.sia("run").code == 0
    assert bare.read() == "level = 2\n"


def test_every_flag_loads_back(bare, dead_port):
    given = {
        **{"--target": "a [1].md", "--evaluate": 'echo "a: b" # c', "--metric": "@seconds"},
        **{"--direction": "minimize", "--holdout": "null", "--check": "x, y", "--protect": "*.t"},
        **{"--benchmark": "- a", "--recover": "'", "--goal": "a\nb", "--constraint": "{no}"},
        **{"--provider": "ollama", "--model": "q:7b", "--repeats": "3"},
        "--base-url": f"http://127.0.0.1:{dead_port}",
        **{"--review": "none", "--max-iterations": "7", "--timeout": "1h", "--max-cost": "0.5"},
        **{"--max-eval-seconds": "9", "--sandbox": "none", "--env": "A_KEY", "--theme": "light"},
    }
    done = bare.sia("init", "--allow-network", *(word for pair in given.items() for word in pair))
    assert done.code == 0, done.err
    names = {flag.names.split()[0]: flag.setting for flag in flags.TASK + flags.METHOD}
    values = {names[flag]: value for flag, value in given.items()} | {"sandbox.network": True}
    assert load_config(bare.root) == restore_config(bare.root, {}, nested(values))


def test_any_text_loads_back_exactly_here_and_in_plain_yaml(tmp_path):
    rng, file = random.Random(0), tmp_path / "sia.yaml"
    pieces = [*"a1 .-/:#'\"\\\n\t\r,[]{}&*!|>%@`?~é\0\b\x1b\x85\xa0\u2028😀", r"\d", r"\n", "null"]
    texts = ["".join(rng.choices(pieces, k=rng.randint(1, 6))) for _ in range(2000)]
    texts = [text for text in texts if text == text.strip()]
    starter.write(file, {"constraints": texts})
    assert list(load_config(file).constraints) == texts
    plain = yaml.load(file.read_text(encoding="utf-8"), yaml.BaseLoader)
    assert plain["constraints"] == texts


@pytest.mark.parametrize("name", ["sia.yaml", "sia.yml"])
def test_it_overwrites_only_with_force(bare, name):
    bare.write(name, "broken: [")
    done = bare.sia("init", "--goal", "Faster")
    assert (done.code, bare.read(name)) == (2, "broken: [")
    assert "--force" in done.err
    assert bare.sia("init", "--goal", "Faster", "--force").code == 0
    assert load_config(bare.root / name).goal == "Faster"


@pytest.mark.parametrize("flag", ["--direction=up", "--metric=(a)(b)"])
def test_a_wrong_value_writes_nothing(bare, flag):
    assert bare.sia("init", flag).code == 2
    assert not (bare.root / "sia.yaml").exists()


def init(shop, *flags):
    needed = ("--target", "knob.txt", "--evaluate", "sh measure.sh", "--metric", "score")
    return shop.sia("init", *needed, *flags)


def test_the_projects_own_tests_become_a_check_that_stops_a_breaking_change(bare):
    bare.write("test.sh", "! grep 9 knob.txt")
    assert "It passes" in init(bare, "--base-url", f"{bare.server.url}/v1").out
    assert bare.run(level(9), level(2)).statuses == ["baseline", "crashed", "kept"]
    assert bare.server.requests[0]["model"] == "scripted"  # the server's only one


def test_tests_that_fail_on_the_baseline_are_shown_and_left_switched_off(bare):
    bare.write("test.sh", "echo no database; exit 1")
    assert "no database" in init(bare).err
    assert not load_config(bare.root).checks
    assert "# checks: [sh test.sh]" in bare.read("sia.yaml")


def test_check_none_runs_nothing_and_sets_no_check(bare):
    bare.write("test.sh", "true")
    assert "Trying" not in init(bare, "--check", "none").out
    assert not load_config(bare.root).checks


def test_tests_that_do_not_end_in_time_are_stopped_and_left_switched_off(bare, monkeypatch):
    bare.write("test.sh", "sleep 600")
    monkeypatch.setattr("sia_tui.cli.init_checks._TRY_SECONDS", 1)
    assert init(bare).code == 0
    assert not load_config(bare.root).checks


def test_tests_that_cannot_be_tried_are_left_switched_off(bare, monkeypatch, dead_port):
    bare.write("test.sh", "true")
    monkeypatch.setattr("sia_tui.sandbox.runner.candidates", lambda _: ([], ["none is here"]))
    assert init(bare, "--base-url", f"http://127.0.0.1:{dead_port}/v1", "--model", "m").code == 0
    assert not load_config(bare.root).checks


def test_it_warns_of_a_direction_that_the_name_does_not_give(bare):
    assert "that raise `calls`" in init(bare, "--metric", "calls").err
    assert "raise" not in init(bare, "--force", "--metric=calls", "--direction=minimize").err
    assert "raise" not in init(bare, "--force", "--metric", "loss").err
    assert "# direction: minimize" in bare.read("sia.yaml")


def test_a_models_name_is_checked_against_the_server(bare):
    server = ("--base-url", f"{bare.server.url}/v1", "--force")
    assert "no model scriptd. It has: scripted" in init(bare, *server, "--model", "scriptd").err
    assert "no model" not in init(bare, *server, "--model", "scripted").err


def test_a_list_of_models_that_has_no_names_stops_nothing(bare):
    bare.server.models = [None, 3]
    server = ("--provider", "openai", "--base-url", f"{bare.server.url}/v1")
    done = init(bare, *server, "--model", "m")
    assert done.code == 0 and "lists no models" in done.err


def test_no_comment_contradicts_the_value_beside_it():
    settings = {"direction": "minimize", "workspace": "copy", "llm": {"provider": "ollama"}}
    text = starter.render(settings, {})
    assert "# or " not in text and "claude" not in text and "not in a private copy" not in text
