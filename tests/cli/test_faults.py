"""Hangs, outages, signals and kills, with sia in a process of its own."""

import json
import signal
from uuid import uuid4

import pytest

from sia_tui.core.errors import SiaError
from sia_tui.core.events import Phase, Working
from tests.scripted import Failure, Stall
from tests.workshop import MEASURE, alive, level, wait_for


def hang_on_5(shop, script="sh -c 'sleep 600; : MARKER'"):
    """Returns a marker that is in the command line of whatever hangs."""
    marker = uuid4().hex
    hang = script.replace("MARKER", marker)
    shop.write("measure.sh", MEASURE + f"if grep -q 5 knob.txt; then {hang}; fi\n")
    return marker


def test_a_stubborn_evaluation_and_its_grandchild_are_ended_and_the_loop_goes_on(shop):
    stubborn = "sh -c 'trap \"\" TERM; sleep 600; : MARKER'"
    marker = hang_on_5(shop, f"trap '' TERM; setsid {stubborn} & {stubborn}")
    shop.configure(limits={"max_eval_seconds": 2})
    run = shop.run(level(5), level(2))
    assert run.statuses[1:] == ["crashed", "kept"]
    assert not alive(marker)


@pytest.mark.parametrize(
    ("step", "number"),
    [(Failure(429), signal.SIGINT), (Stall("Let me"), signal.SIGHUP), (level(5), signal.SIGTERM)],
    ids=["endless 429s", "a stalled stream", "a long evaluation"],
)
def test_a_signal_ends_any_wait_and_the_session_can_be_resumed(shop, step, number):
    marker = hang_on_5(shop)
    shop.server.script(level(2))
    shop.server.default = step
    with shop.spawn("run", "--json") as process:
        wait_for(lambda: alive(marker) if step == level(5) else len(shop.server.requests) > 1)
        process.send_signal(number)
        out, err = process.communicate(timeout=20)

    assert process.returncode == 130
    assert json.loads(out.splitlines()[-1])["stop_reason"] == "interrupted"
    assert b"Traceback" not in err
    assert not alive(marker)
    assert shop.read() == "level = 2\n"
    shop.write("measure.sh", f"{MEASURE}! grep -q 5 knob.txt\n")  # it is measured again
    shop.server.default = level(3)
    assert shop.resume(iterations=3).summary.best == 3


def test_after_a_kill_the_next_command_repairs_the_files(shop):
    shop.configure(workspace="project")
    marker = hang_on_5(shop)
    shop.server.script(level(2), level(5))
    with shop.spawn("run"):
        wait_for(lambda: alive(marker))
    wait_for(lambda: not alive(marker))
    assert shop.read() == "level = 5\n"

    run = shop.resume(iterations=2)
    assert shop.read() == "level = 2\n"
    assert "cut off in experiment #2" in run.notices
    assert [line["status"] for line in shop.history()] == ["baseline", "kept", "void"]
    assert run.summary.usage.tokens == 240


@pytest.mark.parametrize("workspace", ["copy", "project"])
def test_an_edit_made_after_a_kill_is_not_repaired_away(shop, workspace):
    shop.configure(workspace=workspace)
    marker = hang_on_5(shop)
    shop.server.script(level(5))
    with shop.spawn("run"):
        wait_for(lambda: alive(marker))
    shop.write("knob.txt", "level = 8\n")
    assert shop.run().summary.baseline == 8


def test_an_interrupted_baseline_is_still_experiment_0(shop):
    marker = uuid4().hex
    shop.write("measure.sh", f"[ -e go ] || sh -c 'sleep 600; : {marker}'\n" + MEASURE)
    with shop.spawn("run") as process:
        wait_for(lambda: alive(marker))
        process.terminate()
        assert process.wait(20) == 130
    shop.write("go", "")
    assert [e.n for e in shop.resume(level(2), iterations=1).experiments] == [0, 1]


def test_a_closed_pipe_stops_the_run_in_good_order(shop):
    shop.configure(llm={"provider": "tuner"}, limits={"max_iterations": 10_000})
    with shop.spawn("run", "--json") as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(60) == 130
        assert b"Error" not in process.stderr.read()


def test_an_outage_uses_up_no_iteration(shop):
    down = [Failure(503, retry_after=0.01)] * 4
    run = shop.run(*down, level(2), iterations=1)
    assert run.statuses == ["baseline", "kept"]
    assert sum(isinstance(e, Working) and e.phase == Phase.RETRYING for e in run.events) == 4


@pytest.mark.parametrize("failure", [Failure(401), Failure(429, type="insufficient_quota")])
def test_a_wrong_key_or_no_credit_stops_at_once(shop, failure):
    with pytest.raises(SiaError):
        shop.run(failure, level(2))
    assert len(shop.server.requests) == 1
    assert shop.resume(iterations=1).statuses == ["kept"]


@pytest.mark.parametrize("workspace", ["copy", "project"])
def test_a_check_that_was_killed_leaves_no_broken_target_after_a_repair(shop, workspace):
    shop.configure(workspace=workspace)
    marker = uuid4().hex
    shop.write("measure.sh", f"grep -q level knob.txt || sh -c 'sleep 600; : {marker}'\n" + MEASURE)
    with shop.spawn("check"):
        wait_for(lambda: alive(marker))
    assert (shop.read() == "level = 1\n") == (workspace == "copy")
    shop.sia("rollback")
    assert shop.read() == "level = 1\n"
