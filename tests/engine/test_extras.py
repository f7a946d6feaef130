"""Measuring an experiment again, and combining what is held, because a person asks."""

import pytest

from sia_tui.core.commands import Choice, CombineHeld, MeasureAgain, SetPaused, Undo
from sia_tui.core.events import Measured, Phase, Working
from tests.workshop import block, level, whole


def in_phase(phase, *commands):
    """A `react` that sends the next command each time that the engine comes to this phase."""
    left = list(commands)

    def react(event, session):
        if isinstance(event, Working) and event.phase == phase and left:
            session.send(left.pop(0))
            return True
        return False

    return react


def at_the_end(shop, replies, *commands):
    shop.configure(review="none")
    return shop.run(*replies, react=in_phase(Phase.FINISHED, *commands), answers=[])


def test_the_best_and_its_ancestors_are_measured_once_and_nothing_changes(shop, workspace):
    run = at_the_end(shop, [level(2), level(3)], MeasureAgain(2), MeasureAgain(0))
    assert "#2 measures 3 now" in run.notices
    assert "#0 measures 1 now" in run.notices
    assert run.summary.measurements == sum(e.measurements for e in run.experiments) + 2
    assert (len(run.experiments), shop.read()) == (3, "level = 3\n")


def test_an_undone_keep_is_judged_afresh_without_an_iteration(shop, workspace):
    run = at_the_end(shop, [level(2)], Undo(), MeasureAgain(1))
    again = run.experiments[-1]
    assert (again.author, again.parents, again.status) == ("sia", (1,), "kept")
    assert (run.summary.iterations, shop.read()) == (1, "level = 2\n")


def test_one_that_collides_with_the_best_is_only_measured(shop):
    run = at_the_end(shop, [level(0), level(3)], MeasureAgain(1))
    assert "#1 measures 0 now" in run.notices
    assert (len(run.experiments), shop.read()) == (3, "level = 3\n")


def test_a_rejected_proposal_does_not_run_without_a_review(shop):
    react = in_phase(Phase.FINISHED, MeasureAgain(1))
    run = shop.run(level(5), level(3), react=react, answers=[Choice.REJECT, Choice.APPROVE])
    assert "collides" in run.notices
    assert 5 not in [event.score.metric for event in run.events if isinstance(event, Measured)]


@pytest.mark.parametrize("limits", [{}, {"max_measurements": 6}])
def test_held_changes_are_combined_after_the_limit(shop, limits):
    shop.write("knob.txt", "a = 0\n\n\nb = 0\n")
    shop.write("measure.sh", 'echo "score: $(( $(grep -c 1 knob.txt) / 2 + 1 ))"\n')
    shop.configure(limits=limits, judge={"repeats": 1})
    # The second is written on top of the first, a tie, and takes its edit back.
    replies = [block("a = 0", "a = 1"), whole("knob.txt", "a = 0\n\n\nb = 1\n")]
    run = at_the_end(shop, replies, *[MeasureAgain(0)] * 3, CombineHeld())
    assert run.statuses == ["baseline", "held", "held", "kept"]
    assert (run.experiments[-1].parents, run.summary.improved) == ((1, 2), True)
    assert shop.read() == "a = 1\n\n\nb = 1\n"


def test_a_measurement_in_flight_is_not_cancelled(shop):
    react = shop.meanwhile(lambda session: session.send(MeasureAgain(0)))
    run = shop.run(level(5), level(6), react=react)
    assert run.statuses == ["baseline", "kept", "kept"]
    assert "#0 measures 1 now" in run.notices


def test_a_pause_lets_it_through_and_goes_on_afterwards(shop):
    pause = shop.meanwhile(lambda session: session.send(SetPaused(True)))
    paused = in_phase(Phase.PAUSED, Undo(), MeasureAgain(1), SetPaused(False))
    run = shop.run(level(5), level(6), react=lambda *heard: pause(*heard) or paused(*heard))
    assert [(e.author, e.metric) for e in run.experiments[2:]] == [("sia", 5), ("model", 6)]


def test_with_nothing_to_do_it_says_so(shop):
    def ask(question, session):
        for command in (CombineHeld(), MeasureAgain(1), MeasureAgain(2)):
            session.send(command)
        return Choice.APPROVE

    run = shop.run("No edit.", level(2), answers=[ask])
    for words in ("Nothing is held", "#1 was invalid", "#2 is not decided"):
        assert words in run.notices
    assert run.statuses == ["baseline", "invalid", "kept"]
