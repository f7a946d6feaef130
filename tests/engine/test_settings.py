"""sia.yaml, saved while a session runs or between its runs."""

import pytest

from sia_tui.core.commands import Choice
from tests.workshop import level

DOUBLE = "sh measure.sh | sed 's/$/0/'"


def saving(shop, reply, **settings):
    """A reply, during which the user saves sia.yaml."""
    return lambda body: shop.configure(**settings) or reply


def test_goal_constraints_and_limits_apply_from_the_next_iteration(shop):
    changes = {"goal": "Aim higher", "constraints": ["No sevens"], "limits": {"max_iterations": 2}}
    shop.server.script(saving(shop, level(2), **changes), level(3), level(4))
    lines = shop.sia("run", "--json", "--timeout", "1h").lines

    first, second = shop.server.prompts
    assert "Aim higher" not in first
    assert "Aim higher" in second
    assert "No sevens" in second
    assert [line["event"] for line in lines] == ["session", *["experiment"] * 3, "summary"]


@pytest.mark.parametrize(
    ("broken", "cause"),
    [({"gaol": "x"}, "unknown key `gaol`"), ({"limits": {"max_cost": 1}}, "llm.prices")],
)
def test_a_broken_file_gives_a_notice_and_the_old_settings_stay(shop, broken, cause):
    run = shop.run(saving(shop, level(2), **broken), level(3))
    assert run.statuses == ["baseline", "kept", "kept"]
    assert cause in run.notices
    assert run.notices.count("The old settings stay") == 1


@pytest.mark.parametrize(("choice", "best"), [(Choice.APPROVE, 30), (Choice.REJECT, 3)])
def test_a_changed_command_needs_a_persons_yes(shop, choice, best):
    shop.configure(review="none")
    run = shop.run(saving(shop, level(2), evaluate=DOUBLE), level(3), answers=[choice])
    assert DOUBLE in run.questions[0].text
    assert run.summary.best == best


def test_headless_a_changed_command_waits_for_a_resume_on_the_screen(shop):
    shop.configure(review="none")
    run = shop.run(saving(shop, level(2), evaluate=DOUBLE, goal="More"), level(3))
    assert (run.summary.best, "evaluate needs your yes" in run.notices) == (3, True)
    shop.configure(review="none")
    assert shop.resume(iterations=2, answers=[Choice.APPROVE]).summary.best == 30


def test_a_resume_takes_in_a_new_goal_and_its_flags_still_win(shop):
    shop.run(level(2))
    shop.configure(goal="Aim higher", limits={"max_iterations": 9}, direction="minimize")
    run = shop.resume(level(3), iterations=2)
    assert "Aim higher" in shop.server.prompts[1]
    assert run.statuses == ["kept"]
    assert "a new direction needs a new session" in run.notices


def test_a_change_that_did_not_work_applies_once_it_is_mended(shop):
    shop.configure(review="none")
    unpriced = saving(shop, level(2), limits={"max_cost": 1})
    priced = saving(shop, level(3), llm={"prices": {"input": 0, "output": 1000}})
    run = shop.run(unpriced, priced, level(4), answers=[Choice.APPROVE])
    assert (run.summary.stop_reason, run.summary.best) == ("max_cost", 3)


def test_a_half_saved_file_lifts_no_limit(shop):
    shop.configure(limits={"patience": 1})
    run = shop.run(lambda body: shop.write("sia.yaml", "") and level(0), level(2))
    assert run.summary.stop_reason == "patience"
