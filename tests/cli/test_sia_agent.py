"""The flags and variables that come from sia-agent."""

import re
import socket
from urllib.request import urlopen

import pytest

from sia_tui.cli.sia_agent import load_with_variables
from tests.workshop import after, level, whole

VARIABLES = {
    "SIA_META_AGENT_PROFILE": "meta.json",
    "SIA_TARGET_AGENT_PROFILE": "target.json",
    "SIA_MAX_GENERATIONS": "7",
    "SIA_MAX_TURNS": "5",
    "SIA_SANDBOX_MODE": "none",
}


@pytest.fixture
def task(shop):
    shop.configure(target=None, evaluate=None, metric=None, task="gpqa", max_gen=1)
    return shop


@pytest.fixture
def variables(monkeypatch):
    for name, value in VARIABLES.items():
        monkeypatch.setenv(name, value)


def test_variables_beat_the_file_and_flags_beat_them(task, variables):
    config, notes = load_with_variables(task.root, {})
    assert (config.meta_agent_profile, config.target_agent_profile) == ("meta.json", "target.json")
    assert (config.max_gen, config.limits.max_agent_turns, config.sandbox.backend) == (7, 5, "none")
    assert [note.split()[0] for note in notes] == list(VARIABLES)
    config, _ = load_with_variables(task.root, {"max_gen": 2, "sandbox": {"backend": "auto"}})
    assert (config.max_gen, config.sandbox.backend) == (2, "auto")


def test_variables_change_no_run_without_a_task(shop, variables):
    done = shop.sia("run", "--max-iterations", 0)
    assert "Sandbox: none" not in done.out and "baseline" in done.out
    assert "SIA_SANDBOX_MODE is not used" in done.err


@pytest.mark.parametrize(
    "name", ["SIA_MAX_GENERATIONS", "SIA_SANDBOX_MODE", "SIA_TASK_MODEL", "SIA_LOG_LEVEL"]
)
def test_a_variable_that_cannot_be_followed_is_refused_by_name(task, monkeypatch, name):
    monkeypatch.setenv(name, "many")
    done = task.sia("run")
    assert done.code == 2 and name in done.err


def test_a_training_sandbox_is_refused_before_anything_trains(task):
    done = task.sia("--task", "digits", "--focus", "weights", "--training_sandbox", "modal")
    assert done.code == 2 and "--training_sandbox modal" in done.err
    assert not (task.root / "runs").exists()


def test_the_log_level_sets_what_is_printed_beside_the_results(shop):
    shop.configure(protect=["absent"], limits={"max_iterations": 0})
    runs = {name: shop.sia("run", "--log-level", name) for name in ("DEBUG", "warning", "ERROR")}
    seen = [[w in run.err for w in ("Measuring", "note:", "warning:")] for run in runs.values()]
    assert seen == [[True, True, True], [False, False, True], [False, False, False]]
    assert all("baseline" in run.out for run in runs.values())


def test_the_pages_are_served_while_the_run_lasts(shop):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        busy = shop.sia("run", "--web-port", port)
        assert f"Port {port} is in use" in busy.err and not shop.server.requests
        assert shop.sia("run", "--web-port", port, "--no-web", "--max-iterations", 0).code == 1
    url, pages = f"http://127.0.0.1:{port}/", []
    shop.server.script(after(lambda: pages.append(urlopen(url).read().decode()), level(2)))
    done = shop.sia("run", "--web-host", "localhost", "--web-port", port, "--max-iterations", 1)
    assert done.code == 0 and url in done.err
    assert re.search(r"Session (\w+)", done.out)[1] in pages[0]
    with socket.create_server(("127.0.0.1", port)):
        pass


def test_a_name_that_gives_other_items_says_so_at_the_start_and_in_the_report(task):
    task.server.script(whole("target_agent.py", "pass\n"))
    said = task.sia("run").err, task.sia("report", "-o", "-", "--format", "markdown").out
    assert all("scores do not compare" in text for text in said)
