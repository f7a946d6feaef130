"""A seeded sample of what benchmarks/kills.py does in full. The checks are in world.py."""

import random
from functools import partial

import pytest

from tests.crash.sweeps import APPLYING, sweep
from tests.crash.victims import Fault
from tests.crash.world import MODES


@pytest.mark.parametrize(
    ("mode", "scene"), [("gate", "run"), ("artifact", "repair"), ("generations", "rollback")]
)
def test_a_kill_before_a_step_that_writes_loses_nothing(new_world, mode, scene):
    def some(steps):
        return random.Random(mode).sample(range(len(steps)), 2)

    assert all(ending.killed for _, ending in sweep(partial(new_world, mode), scene, some))


@pytest.mark.parametrize("mode", MODES)
def test_keeps_discards_rollbacks_edits_and_kills_in_any_order_leave_the_right_bytes(
    new_world, mode
):
    world, rng = new_world(mode, repository=mode != "gate"), random.Random(3)
    world.go(3)
    assert sum(ending.killed for ending in world.wander(rng)) > 5
    world.go(1)
    assert all(world.seen[what] for what in ("kept", "discarded", "edits"))


def test_a_kill_at_any_moment_in_the_sandbox_leaves_no_process(new_world):
    world, rng = new_world("artifact", sandbox="auto"), random.Random(0)
    for _ in range(2):
        ending = world.go(500, Fault(after=APPLYING["artifact"], delay=rng.uniform(0, 0.1)))
        assert (ending.killed, ending.survivors) == (True, [])
    world.go(1)


def test_the_next_run_prints_the_experiment_that_a_kill_cut_off(new_world):
    world = new_world("artifact")
    world.go(1, Fault(after=APPLYING["artifact"]))
    assert world.shop.sia("rollback").code == 0  # another command does the repair
    printed = [line for line in world.go(2).lines if line["event"] == "experiment"]
    assert [(line["n"], line["status"]) for line in printed] == [(1, "void"), (2, "discarded")]
    assert [line["n"] for line in world.go(1).lines if "n" in line] == [3]


def test_a_proposal_that_was_not_applied_yet_is_measured_without_a_second_call(new_world):
    world = new_world("artifact")
    steps = world.go(1).steps
    world = new_world("artifact")
    world.go(1, Fault(next(n for n, step in enumerate(steps) if step.endswith(".reserve"))))
    assert world.seen["waiting"]
    assert [line["status"] for line in world.go(1).lines if "n" in line] == ["kept"]
    assert len(world.shop.server.requests) == 1
