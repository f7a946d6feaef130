"""A seeded sample of what benchmarks/kills.py does in full. The checks are in world.py."""

import random
from functools import partial

import pytest

from tests.crash.sweeps import APPLYING, sweep
from tests.crash.victims import Fault
from tests.crash.world import SETUPS
from tests.workshop import MEASURE, level


@pytest.mark.parametrize(
    ("setup", "scene"),
    [
        ("gate", "run"),
        ("artifact", "repair"),
        ("artifact, project", "repair"),
        ("generations", "rollback"),
    ],
)
def test_a_kill_before_a_step_that_writes_loses_nothing(new_world, setup, scene):
    def some(steps):
        return random.Random(setup).sample(range(len(steps)), 2)

    assert all(ending.killed for _, ending in sweep(partial(new_world, setup), scene, some))


def test_a_combination_that_was_cut_off_is_kept_with_all_its_parts(new_world):
    def while_it_is_open(steps):
        applied = next(n for n, step in enumerate(steps) if step.startswith(APPLYING["artifact"]))
        return [applied - 15, applied]

    found = list(sweep(partial(new_world, "artifact, combining"), "run", while_it_is_open))
    assert [world.seen["combining"] for world, _ in found] == [1, 0]
    assert all(len(list(world.shop.root.glob("src/part[12].txt"))) == 2 for world, _ in found)


@pytest.mark.parametrize("setup", SETUPS)
def test_keeps_discards_rollbacks_edits_and_kills_in_any_order_leave_the_right_bytes(
    new_world, setup
):
    world, rng = new_world(setup, repository=setup != "gate"), random.Random(3)
    world.go(3)
    assert sum(ending.killed for ending in world.wander(rng)) > 3
    world.go(1)
    assert all(world.seen[what] for what in ("kept", "discarded", "edits"))


def test_a_kill_at_any_moment_in_the_sandbox_leaves_no_process(new_world):
    world, rng = new_world("artifact", sandbox="auto"), random.Random(0)
    for _ in range(2):
        ending = world.go(500, Fault(after=APPLYING["artifact"], delay=rng.uniform(0, 0.1)))
        assert (ending.killed, ending.survivors) == (True, [])
    world.go(1)


def test_the_next_run_prints_the_experiment_that_a_kill_cut_off(new_world):
    world = new_world("artifact, project")
    world.go(1, Fault(after=APPLYING["artifact"]))
    assert world.shop.sia("rollback").code == 0  # another command does the repair
    printed = [line for line in world.go(2).lines if line["event"] == "experiment"]
    assert [(line["n"], line["status"]) for line in printed] == [(1, "void"), (2, "discarded")]
    assert [line["n"] for line in world.go(1).lines if "n" in line] == [3]


def test_a_proposal_that_was_not_applied_yet_is_measured_without_a_second_call(new_world):
    steps = new_world("artifact, project").go(1).steps
    world = new_world("artifact, project")
    world.go(1, Fault(next(n for n, step in enumerate(steps) if step.endswith(".reserve"))))
    assert world.seen["waiting"]
    assert [line["status"] for line in world.go(1).lines if "n" in line] == ["kept"]
    assert len(world.shop.server.requests) == 1


def test_a_candidate_that_was_cut_off_in_a_copy_is_measured_again(shop, victims):
    once = shop.outside() / "once"
    kill = rf"kill -9 $(sed 's/.*process \([0-9]*\).*/\1/' {shop.root}/.sia/lock-????????)"
    cut_off = f"if grep -q 5 knob.txt && mkdir {once}; then {kill}; sleep 600; fi\n"
    shop.write("measure.sh", MEASURE + cut_off)
    shop.configure(sandbox={"backend": "none"})
    shop.server.script(level(5))
    ending = victims.run(shop.root, "run")
    assert (ending.killed, ending.survivors, shop.read()) == (True, [], "level = 1\n")
    assert shop.resume(iterations=1).statuses == ["kept"]
    assert (shop.read(), len(shop.server.requests)) == ("level = 5\n", 1)
