import os
import sys
import uuid
from pathlib import Path

import pytest

from sia_tui.config.direction import default_direction
from sia_tui.config.load import load_config
from sia_tui.session import setup
from tests.scripted import ScriptedServer
from tests.tui.home.driving import enter, press, shown, until
from tests.workshop import alive, tree


@pytest.fixture
def no_sandbox(monkeypatch):
    monkeypatch.setattr("sia_tui.sandbox.runner.candidates", lambda _: ([], ["none is here"]))


async def click(pilot, text, times=1):
    lines = shown(pilot.app).splitlines()
    y = max(y for y, line in enumerate(lines) if text in line)
    await pilot.click(offset=(lines[y].index(text), y), times=times)
    await pilot.pause()


async def test_each_answer_reaches_the_file(shop, set_up, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    shop.write("src/[b]x.txt", "[/red]\x1b[2J")
    app = set_up()
    async with app.run_test() as pilot:
        await pilot.press("tab", "]", "tab")
        assert "[/red]␛[2J" in shown(app)
        await press(pilot, "enter")
        await enter(pilot, """echo "it's: 12 ms" '[/red]'""")
        await enter(pilot, r"it's: (\d+) ms")
        await press(pilot, "enter")
        await enter(pilot, "test -s knob.txt")
        await enter(pilot, "Faster: much")
        assert "ANTHROPIC_API_KEY is not set" in shown(app)
        await press(pilot, "enter")
        await enter(pilot, "gpt-other")
        await press(pilot, "enter")
    config = load_config()
    assert app.return_value == "start"
    assert config.target == ("knob.txt", "src/[b]x.txt")
    assert config.evaluate == """echo "it's: 12 ms" '[/red]'"""
    assert (config.metric, config.direction) == (r"it's: (\d+) ms", "minimize")
    assert (config.goal, config.llm.provider) == ("Faster: much", "openai")
    assert (config.llm.model, config.checks) == ("gpt-other", ("test -s knob.txt",))


async def test_the_mouse_alone_is_enough(set_up):
    app = set_up()
    async with app.run_test() as pilot:
        await click(pilot, "Enter Next")
        await click(pilot, "sh measure.sh", times=2)
        await until(pilot, lambda: app.step.title == "Metric")
        await click(pilot, "Enter Next")
        await click(pilot, "✓ Metric")
        await click(pilot, "@seconds")
        for _ in range(4):
            await click(pilot, "Enter Next")
        await click(pilot, "tuner  ", times=2)
        await click(pilot, "and quit", times=2)
    assert app.return_value == "write"
    assert (load_config().metric, load_config().llm.provider) == ("@seconds", "tuner")


async def test_a_target_or_a_metric_that_finds_nothing_is_refused(set_up):
    app = set_up()
    async with app.run_test() as pilot:
        await enter(pilot, "nob.text")
        assert "matches no file" in shown(app)
        await enter(pilot, "*.txt")
        await press(pilot, "enter")
        for spec, reason in {"loss": "nothing in the output matches", "(": "not a valid"}.items():
            await enter(pilot, spec)
            assert reason in shown(app)
        assert app.step.title == "Metric"


@pytest.mark.parametrize("key", ["escape", "ctrl+q"])
async def test_a_try_shows_its_output_live_and_leaves_no_process(shop, set_up, key):
    marker = uuid.uuid4().hex
    shop.write("measure.sh", f"seq 100; echo warming up; sh -c 'sleep 600; : {marker}'")
    app = set_up()
    async with app.run_test() as pilot:
        await pilot.press("enter", "enter")
        await until(pilot, lambda: "warming up" in shown(app) and alive(marker))
        await press(pilot, key)
        if key == "escape":
            assert "It was stopped" in shown(app)
            assert not alive(marker)
    assert not alive(marker)


async def test_without_a_sandbox_nothing_runs_until_none_is_chosen(shop, set_up, no_sandbox):
    ran = shop.root.with_name("ran")
    shop.write("measure.sh", f"touch {ran}; echo score: 1")
    app = set_up()
    async with app.run_test() as pilot:
        await press(pilot, "enter", "enter", "enter")
        assert "No sandbox works here" in shown(app)
        assert not ran.exists()
        await press(pilot, "down", *["enter"] * 7)
    assert ran.exists()
    assert load_config().sandbox.backend == "none"


async def test_a_try_writes_nothing_in_the_project(shop, set_up, no_sandbox):
    wrote = shop.root.with_name("wrote")
    shop.write("measure.sh", f"echo spoilt > knob.txt; touch litter {wrote}; sleep 600")
    before, app = tree(shop.root), set_up()
    async with app.run_test() as pilot:
        await press(pilot, "enter", "enter", "down")
        await pilot.press("enter")
        await until(pilot, wrote.exists)
        assert tree(shop.root) == before
        await pilot.press("ctrl+q")
    assert tree(shop.root) == before


async def test_a_failure_offers_what_its_hint_names(shop, set_up, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "made-up-token")
    shop.write("measure.sh", 'test "$MY_TOKEN" && echo score: 1 || ! echo MY_TOKEN is not set')
    app = set_up()
    async with app.run_test() as pilot:
        await press(pilot, "enter", "enter")
        assert "The sandbox withholds secret variables" in shown(app)
        await press(pilot, "down", *["enter"] * 7)
    assert load_config().sandbox.env == ("MY_TOKEN",)


async def test_a_try_does_not_get_the_key_that_the_users_own_settings_name(set_up, monkeypatch):
    monkeypatch.setenv("MY_SERVER", "made-up-value")
    app = set_up(llm={"provider": "openai", "api_key_env": "MY_SERVER"})
    async with app.run_test() as pilot:
        await press(pilot, "enter")
        await enter(pilot, "echo length: ${#MY_SERVER}")
        assert app.draft.runs["evaluate"].output == "length: 0\n"


async def test_a_failing_suite_and_a_missing_key_still_give_a_file(shop, set_up):
    shop.write("measure.sh", "echo 2 failed, 5 passed; exit 1")
    app = set_up()
    async with app.run_test() as pilot:
        await press(pilot, "enter", "enter", "down", *["enter"] * 5, "down", "enter")
        assert "and start" not in shown(app)
        await press(pilot, "enter")
    assert app.return_value == "write"
    assert (load_config().metric, load_config().llm.provider) == (r"([\d.]+) passed", "anthropic")


async def test_a_crash_prints_no_local_variable(set_up, monkeypatch, capsys):
    def crash(*_):
        key = "made-up-" + "secret"
        raise RuntimeError(len(key))

    monkeypatch.setattr(setup, "targets_of", crash)
    with pytest.raises(RuntimeError):
        async with set_up().run_test() as pilot:
            await pilot.press("enter")
    assert "made-up-secret" not in "".join(capsys.readouterr())


def test_the_direction_is_guessed_from_the_name():
    lower = ["val_loss", "@seconds", r"([\d.]+) ms", "time_s", "val_bpb", "out.json:error"]
    higher = ["score", r"acc\s+([\d.]+)", r"(\d+) passed", "ops_per_sec", r"([\d.]+) MB/s"]
    assert {default_direction(name) for name in lower} == {"minimize"}
    assert {default_direction(name) for name in higher} == {"maximize"}


async def go_to(pilot, title):
    while pilot.app.step.title != title:
        await press(pilot, "enter")


async def test_enter_alone_takes_no_direction_that_the_name_does_not_give(shop, set_up):
    shop.write("measure.sh", "echo calls: 7")
    app = set_up()
    async with app.run_test() as pilot:
        await go_to(pilot, "Direction")
        await press(pilot, "enter")
        assert app.step.title == "Direction" and "cannot guess" in shown(app)
        await press(pilot, "down", "enter")
        assert app.draft.settings["direction"] == "maximize"
        await press(pilot, "escape", "escape")
        await enter(pilot, "@seconds")
        await press(pilot, "enter")
        assert app.draft.settings["direction"] == "minimize"


async def test_ollamas_models_are_offered_with_the_users_own_first(shop, set_up, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", shop.server.url)
    shop.server.models = ["a", "b"]
    app = set_up(llm={"provider": "ollama", "model": "b"})
    async with app.run_test() as pilot:
        await go_to(pilot, "Model")
        assert [row.label for row in app.rows] == ["b", "a"]


async def test_a_server_is_asked_for_its_models_and_gets_no_key(set_up, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    app = set_up()
    with ScriptedServer() as server:
        server.models = ["coder-large", "coder-small"]
        async with app.run_test() as pilot:
            await go_to(pilot, "Provider")
            monkeypatch.setattr("sia_tui.providers.choose.ollama_models", lambda _: [])
            await enter(pilot, server.url.removeprefix("http://"))
            await enter(pilot, "unheard-of")
            assert "lists no such model" in shown(app) and app.step.title == "Model"
            await enter(pilot, "coder-smal1")
            await press(pilot, "enter")
    llm = load_config().llm
    assert (llm.provider, llm.base_url) == ("openai", f"{server.url}/v1")
    assert (llm.model, llm.api_key_env) == ("coder-small", None)


async def test_a_server_that_refuses_is_shown_and_can_be_given_a_key(
    set_up, dead_port, monkeypatch
):
    monkeypatch.setenv("MINE_API_KEY", "made-up")
    app = set_up()
    async with app.run_test() as pilot:
        await go_to(pilot, "Provider")
        await enter(pilot, f"http://127.0.0.1:{dead_port}/v1")
        assert "The server's answer" in shown(app)
        await press(pilot, "down", "enter")
        await enter(pilot, "mine")
        await press(pilot, "enter")
    assert (load_config().llm.model, load_config().llm.api_key_env) == ("mine", "MINE_API_KEY")


async def test_enter_alone_takes_the_tests_that_pass_and_a_profiler(shop, set_up, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", shop.server.url)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    shop.write("bench.py", "print('time_ms: 3')\n")
    shop.write("src/solver.py", "")
    shop.write("src/test_it.py", "def test_good(): pass\ndef test_broken(): assert 0\n")
    app = set_up()
    async with app.run_test() as pilot:
        await enter(pilot, "src/")
        await go_to(pilot, "Start")
        assert "Sampled" in app.draft.runs["diagnose"].output
        await press(pilot, "enter")
    config = load_config()
    assert config.checks == ("python -m pytest -q --deselect src/test_it.py::test_broken",)
    assert config.protect == ("src/test_*.py",)
    assert config.diagnose == 'python "$SIA_PROFILER" bench.py'


async def test_a_tools_report_is_offered_as_the_metric(shop, set_up):
    shop.write("test_it.py", "def test_it():\n    pass\n")
    command = f"{sys.executable} -m pytest -q"
    app = set_up()
    async with app.run_test() as pilot:
        await press(pilot, "enter")
        await enter(pilot, command)
        await until(pilot, lambda: app.step.title == "Metric")
        await press(pilot, "enter")
        assert app.draft.settings["metric"] == "tests.xml"
        assert app.draft.settings["evaluate"] == f"{command} --junitxml=tests.xml"
