"""Measuring an experiment again, and combining what is held, because a person asks."""

import pytest

from sia_tui.core.commands import Choice, CombineHeld, MeasureAgain, SetPaused, Undo
from sia_tui.core.events import Decided, Measured, Phase, Working
from tests.workshop import block, level, whole
from tests.workspace.test_cluster import wires  # noqa: F401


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


GATE = """
level=$(sed -n 's/^level = //p' knob.txt); echo $level >> seen.log
[ ! -e best ] || [ $level -gt $(cat best) ] || exit 1
echo $level > best
"""


@pytest.fixture(params=[1, 3], ids=["one worker", "workers"])
def gate(shop, request):
    shop.write("evaluate.sh", GATE)
    shop.configure(benchmark="sh measure.sh", evaluate="sh evaluate.sh", workers=request.param)
    return shop


def test_in_gate_mode_a_measurement_that_decides_nothing_runs_no_script(gate):
    run = at_the_end(gate, [level(2)], MeasureAgain(0))
    assert "#0 measures 1 now" in run.notices
    assert (gate.read("seen.log"), gate.read("best")) == ("1\n2\n", "2\n")


def test_in_gate_mode_an_undone_keep_goes_through_the_script_again(gate):
    run = at_the_end(gate, [level(2)], Undo(), MeasureAgain(1))
    assert (run.experiments[-1].author, run.experiments[-1].status) == ("sia", "kept")
    assert (gate.read(), gate.read("best")) == ("level = 2\n", "2\n")
    assert gate.read("seen.log").split() == ["1", "2", "2"]


def test_in_gate_mode_nothing_is_held_to_combine(gate):
    ask = gate.meanwhile(lambda session: session.send(CombineHeld()))
    run = gate.run(level(5), react=ask)
    assert (run.statuses, "Nothing is held" in run.notices) == (["baseline", "kept"], True)


@pytest.mark.parametrize("workers", [2, "ray"])
def test_with_workers_they_wait_for_what_is_under_way(shop, wires, workers):  # noqa: F811
    shop.write("knob.txt", "level = 1\n\n\na = 0\n\n\nb = 0\n")
    both = '$(( $(grep -c "[ab] = 1" knob.txt) / 2 + 1 ))'
    shop.write("measure.sh", f"grep -q ^level knob.txt && echo score: {both}\n")
    shop.configure(workers=workers, judge={"repeats": 1}, propose_ahead=False)
    held = []

    def react(event, session):
        if isinstance(event, Decided) and event.experiment.status == "held":
            held.append(event.experiment.n)
            if len(held) == 1:
                session.send(MeasureAgain(0))
                session.send(CombineHeld())

    run = shop.run(block("a = 0", "a = 1"), block("b = 0", "b = 1"), react=react)
    assert run.statuses == ["baseline", "held", "held", "kept"]
    assert (run.experiments[-1].parents, "#0 measures 1 now" in run.notices) == ((1, 2), True)
    assert shop.read().count("= 1") == 3
