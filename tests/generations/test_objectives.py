"""`secondary` and `require` for a task."""

import pytest

from sia_tui.core.errors import SiaError
from tests.generations.test_evolution import EVALUATOR, agent, evolve, task  # noqa: F401


def padded(solved, lines):
    return agent(solved, "\n".join(["pass"] * lines))


def test_the_same_score_in_fewer_lines_is_kept_and_shown(shop):
    shop.configure(secondary={"@lines": "minimize"})
    shop.server.script(padded(20, 6), padded(20, 2), padded(20, 9), padded(19, 1))
    done = shop.sia("run", "--max_gen", 4)

    history = shop.history()
    assert [e["status"] for e in history] == ["baseline", "kept", "discarded", "discarded"]
    assert (done.code, [e["measurements"] for e in history[2:]]) == (0, [1, 1])
    assert "@lines 10 -> 6" in history[1]["reason"]
    assert "@lines 6" in shop.sia("history").out
    assert "minimize @lines" in shop.server.prompts[0]
    assert "@lines 6" in shop.server.prompts[2]


def test_a_bound_on_a_key_of_the_results_is_a_multiple_of_the_first_score(shop):
    shop.write("sums/data/public/evaluate.py", EVALUATOR.replace('{"acc', '{"size": right, "acc'))
    shop.configure(require=["size <= 2x", "@seconds <= 10 min"])
    run = evolve(shop, agent(15), agent(30), agent(45))
    assert [(e.status, e.generation) for e in run.experiments[1:]] == [
        ("kept", 2),
        ("discarded", 3),
    ]
    assert "size is 45" in run.experiments[2].reason
    assert "size <= 30" in shop.server.prompts[2]


def test_a_first_score_that_breaks_a_bound_is_the_baseline_with_a_warning(shop):
    shop.configure(require=["attempted >= 30"])
    run = evolve(shop, agent(5), agent(20), agent(30))
    assert run.statuses == ["baseline", "discarded", "kept"]
    assert "Only one that mends this is kept" in run.notices


def test_a_name_that_the_results_lack_stops_the_run_after_the_first_score(shop):
    shop.configure(secondary={"cost": "minimize"})
    with pytest.raises(SiaError, match="no `cost`"):
        evolve(shop, agent(5), agent(20))
    assert (shop.last.statuses, len(shop.server.requests)) == (["baseline"], 1)
