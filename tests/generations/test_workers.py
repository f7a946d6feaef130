"""Several generations at once."""

import asyncio

import pytest

from sia_tui.core.events import Decided, Summary, Working
from sia_tui.generations.workspaces import RunVenv
from tests.generations.test_evolution import agent, evolve, task  # noqa: F401
from tests.generations.test_training import FIRST, held, sums, train  # noqa: F401
from tests.workshop import whole


def waiting_for(file):
    return f"import os, time\nwhile not os.path.exists({str(file)!r}): time.sleep(0.02)"


def after_a_keep(go):
    """Lets the first agent go once two have begun, and the second once the first is kept."""
    begun = set()

    def react(event, session):
        if isinstance(event, Working) and event.n and "eneration" in event.detail:
            begun.add(event.n)
            if len(begun) == 2:
                (go / "first").touch()
        if isinstance(event, Decided) and event.experiment.status == "kept":
            (go / "second").touch()

    return react


@pytest.mark.parametrize(("solved", "status"), [(45, "kept"), (20, "discarded")])
def test_one_that_was_overtaken_meets_the_new_best_as_it_is_with_no_second_run(
    shop, solved, status
):
    go = shop.outside()
    shop.configure(workers=3)
    first = agent(30, waiting_for(go / "first")) + whole("helper.py", "X = 1\n", "")
    second = agent(solved, waiting_for(go / "second"))
    run = evolve(shop, agent(5), first, second, react=after_a_keep(go))

    assert run.statuses == ["baseline", "kept", status]
    assert (run.summary.measurements, len(shop.server.requests)) == (3, 3)
    assert sorted(e.generation for e in run.experiments) == [1, 2, 3]
    for e in run.experiments:
        written = shop.read(f"runs/run_1/gen_{e.generation}/target_agent.py")
        assert f"[:{round(e.metric * 50)}]" in written
    assert not list(shop.root.glob("runs/run_1/*_of_gen_*"))
    assert f"[:{max(solved, 30)}]" in shop.read("runs/run_1/agent/target_agent.py")
    assert (shop.root / "runs/run_1/agent/helper.py").exists() == (status != "kept")
    assert "take number 2" in "".join(shop.server.prompts)


def test_a_kill_would_still_notice_a_changed_task_after_another_generation_ends(shop):
    go, seals = shop.outside(), []
    shop.configure(workers=2, judge={"repeats": 1})
    in_turn = after_a_keep(go)

    def react(event, session):
        if isinstance(event, Decided) and event.experiment.status == "kept":
            seals.append(session.archive.protected)  # what a repair would compare the task with
            in_turn(event, session)
        if isinstance(event, Working) and "at work" in event.detail and event.n:
            in_turn(event, session)
        if isinstance(event, Summary):
            seals.append(session.archive.unfinished)

    replies = agent(30, waiting_for(go / "first")), agent(9, waiting_for(go / "second"))
    evolve(shop, agent(5), *replies, react=react)
    assert list(map(bool, seals)) == [True, False]


def test_trainings_at_once_start_from_the_same_weights_and_the_better_is_kept(sums):  # noqa: F811
    go = sums.outside()
    sums.configure(workers=2, judge={"repeats": 1})
    replies = train(10, waiting_for(go / "first")), train(100, waiting_for(go / "second"))
    run = evolve(sums, FIRST, *replies, react=after_a_keep(go))
    assert ([e.metric for e in run.experiments], held(sums)) == ([1, 11, 101], 101)


def test_proposals_that_never_run_leave_no_gap_and_max_gen_holds(shop):
    shop.configure(workers=3, judge={"repeats": 1})
    crash = "raise SystemExit(1)"
    replies = agent(1, crash), agent(9), "No.", agent(2), "No.", agent(3), agent(4, crash)
    run = evolve(shop, *replies, generations=5)
    assert run.statuses[:2] == ["crashed", "baseline"]
    assert sorted(e.generation or 0 for e in run.experiments) == [0, 0, 1, 2, 3, 4, 5]
    assert len(list(shop.root.glob("runs/run_1/*gen_*"))) == 5


async def test_agents_with_other_requirements_wait_until_the_environment_is_free(tmp_path):
    venv = RunVenv(tmp_path, ())
    running, seen = [], set()

    async def run(requirements):
        async with venv.turn(requirements):
            running.append(requirements)
            await asyncio.sleep(0)
            seen.add(tuple(running))
            running.remove(requirements)

    await asyncio.gather(*map(run, "abacb"))
    assert seen == {("a", "a"), ("a",), ("b", "b"), ("b",), ("c",)}


def test_workers_are_refused_where_each_generation_needs_the_last(shop):
    done = shop.sia("run", "--workers", 2, "--keep", "always")
    assert (done.code, "always" in done.err) == (2, True)
