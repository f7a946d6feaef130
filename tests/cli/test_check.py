import time
from dataclasses import replace

import pytest

from sia_tui.evaluate.commands import CommandRunner
from sia_tui.workspace.local import FileThread
from tests.scripted import Failure
from tests.workshop import MEASURE, tree

both_workspaces = pytest.mark.parametrize("workspace", ["copy", "project"])


def users_files(shop):
    return {p: data for p, data in tree(shop.root).items() if not p.startswith((".git/", ".sia/"))}


@both_workspaces
def test_a_sound_project_passes_and_is_left_as_it_was(shop, workspace):
    shop.configure(llm={"prices": {"input": 3, "output": 15}}, holdout="echo score: 4")
    shop.commit()
    shop.server.script("OK")
    before = users_files(shop), shop.git("branch")
    done = shop.sia("check", "--workspace", workspace)

    assert done.code == 0
    for part in (
        "`score` reads 1",
        "hold-out  It reads 4",
        "repeats gave the same value",
        "With knob.txt broken, there is no metric",
        "OK       sandbox",
        f"OK       workspace {workspace}.",
        "openai scripted answers",
        "50 proposals by the model",
        "$",
    ):
        assert part in done.out
    assert (users_files(shop), shop.git("branch")) == before
    assert shop.history("--sessions") == []


@pytest.mark.parametrize(
    "settings",
    [
        {"outputs": ["made"], "build": "touch built"},
        {"metric": None},
        {"benchmark": "sh measure.sh", "evaluate": "echo 2 > best.json; echo ran >> gate.log"},
    ],
    ids=["outputs", "no metric", "gate"],
)
def test_nothing_that_a_command_writes_reaches_the_project(shop, settings):
    shop.write("measure.sh", "touch made; rm -f notes\n" + MEASURE)
    shop.write("notes", "mine")
    shop.write("best.json", "1")
    shop.configure(**settings)
    shop.commit()
    before = users_files(shop)
    done = shop.sia("check", "--provider", "tuner")
    assert ("reads 1" in done.out, users_files(shop)) == (True, before)


@pytest.mark.parametrize("command", [["check"], ["run", "--headless", "--max-iterations", 1]])
def test_a_long_copy_shows_its_progress(shop, monkeypatch, command):
    monkeypatch.setattr("sia_tui.workspace.local._PROGRESS_SECONDS", 0.01)
    do = FileThread.do

    def slowly(self, step, emit=None):
        return do(self, lambda: (time.sleep(0.3 if emit else 0), step())[1], emit)

    monkeypatch.setattr(FileThread, "do", slowly)
    assert "Copying the project" in shop.sia(*command, "--provider", "tuner").err


def test_a_command_that_reads_a_stale_copy_is_found_out(shop):
    shop.write("copy.txt", "level = 1\n")
    shop.write("measure.sh", MEASURE.replace("knob", "copy"))
    done = shop.sia("check", "--provider", "tuner")
    assert (done.code, "The score ignores the target" in done.out) == (1, True)


def test_noise_is_not_taken_for_a_reaction(shop):
    runs = shop.outside() / "runs"
    shop.write("measure.sh", f"echo >> {runs}; echo score: $((100 + $(wc -l < {runs}) * 7 % 5))\n")
    done = shop.sia("check", "--provider", "tuner")
    assert "The smallest gain that can be detected is about" in done.out
    assert "The score ignores the target" in done.out
    assert "are held" in done.out and "50 iterations: about 350 measurements" in done.out
    limited = shop.sia("check", "--provider", "tuner", "--max-measurements", 30)
    assert "20 iterations: about 30 measurements" in limited.out


def test_with_no_metric_it_suggests_patterns(shop):
    shop.configure(metric=None, evaluate="echo 'accuracy: 0.91'")
    done = shop.sia("check")
    assert (done.code, "--metric accuracy  reads 0.91" in done.out) == (1, True)
    assert "--metric @seconds" in shop.sia("check", "--evaluate", "true").out


def test_a_provider_that_refuses_is_a_problem_and_the_rest_is_still_checked(shop):
    shop.server.script(Failure(401))
    done = shop.sia("check")
    assert done.code == 1
    assert "PROBLEM  provider" in done.out
    assert "OK       forecast" in done.out


@both_workspaces
def test_gate_scripts_are_left_with_no_best_from_the_check(shop, workspace):
    shop.configure(workspace=workspace)
    shop.configure(benchmark="grep -q level knob.txt", evaluate="echo 1 > best.json", metric=None)
    shop.server.script("OK")
    done = shop.sia("check")
    assert (done.code, "the command fails" in done.out) == (0, True)
    assert not (shop.root / "best.json").exists()


def test_the_forecast_does_not_take_a_slow_first_run_for_the_usual_time(shop, monkeypatch):
    real, times = CommandRunner._run, iter([3600])

    async def timed(runner, request):
        return replace(await real(runner, request), seconds=next(times, 6))

    monkeypatch.setattr(CommandRunner, "_run", timed)
    shop.server.script("OK")
    assert "50 iterations: about 50 measurements, in 5m00s" in shop.sia("check").out
