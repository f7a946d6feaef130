"""What is neither confirmed nor clearly worse stays in play, and out of the user's files."""

import json
import random

import pytest

from sia_tui.core.commands import Abandon, Choice, Stop
from sia_tui.core.events import Decided, Measured
from sia_tui.search.strategy import STALL
from tests.workshop import block, level, whole

NAMES = "abcdef"
SUM = "awk '{ sum += $3 } END { print \"score:\", sum }' knob.txt\n"


def knobs(**values):
    return "".join(f"{name} = {values.get(name, 0)}\n\n" for name in NAMES)


def turn(name, value, old=0):
    return block(f"{name} = {old}", f"{name} = {value}", hypothesis=f"Set {name} to {value}.")


def with_errors(shop, errors):
    """The score is the sum of the knobs, plus the next of these errors."""
    count, _ = shop.counted()
    (shop.outside() / "errors").write_text("".join(f"{error}\n" for error in errors))
    error = f'$(sed -n "$(wc -l < {shop.outside()}/count)p" {shop.outside()}/errors)'
    script = SUM.replace("awk", f"awk -v error={error}").replace(", sum", ", 100 + sum + error")
    shop.write("measure.sh", count + script)


@pytest.fixture(autouse=True)
def six_knobs(shop):
    shop.write("knob.txt", knobs())
    shop.write("measure.sh", SUM)
    shop.configure(propose_ahead=False)


@pytest.fixture
def noisy(shop):
    """Errors with a standard deviation of 1, which cancel out over any four or five."""
    with_errors(shop, [1.3, 0.6, -0.1, -1.4, -0.5, 1.0, -0.9] * 100)
    return shop


LOSSES = [turn("f", -n) for n in range(5, 11)]
SMALL_GAINS = [*LOSSES, *(turn(n, 2.5) for n in "abc")]


def test_three_small_gains_are_kept_together_with_no_model_call(noisy):
    noisy.configure(limits={"max_measurements": 200})
    files = []
    run = noisy.run(*SMALL_GAINS, turn("d", 2.5), react=lambda e, _: files.append(noisy.read()))
    *proposed, combination = run.experiments[1:]
    held = tuple(e.n for e in proposed if e.status == "held")
    assert len(held) >= 3 and set(held) <= {7, 8, 9, 10}
    assert (combination.status, combination.author, combination.parents) == ("kept", "sia", held)
    assert (run.summary.iterations, run.summary.kept, len(noisy.server.requests)) == (10, 1, 10)
    assert set(files) == {knobs(), noisy.read()}
    assert noisy.read().count("2.5") == len(held)
    assert run.summary.improved


def test_small_gains_reach_the_files_when_measuring_is_cheap_too(noisy):
    noisy.run(*LOSSES, *(turn(n, 1.5) for n in "abc"))
    assert noisy.read() == knobs(a=1.5, b=1.5, c=1.5)


def test_gains_on_one_line_do_not_wait_for_a_combination(noisy):
    noisy.configure(limits={"max_measurements": 200})
    noisy.run(*(whole("knob.txt", knobs(a=a)) for a in (-9, -8, -7, 5, 10, 15)))
    prompts = noisy.server.prompts
    assert ("a = 5\n" in prompts[-2], "a = 10\n" in prompts[-1]) == (True, True)
    assert (noisy.last.summary.kept, noisy.read()) == (3, knobs(a=15))


def test_a_change_that_fails_a_check_is_not_held(noisy):
    noisy.configure(checks=["! grep -q 'b = 2.5' knob.txt"])
    noisy.configure(limits={"max_measurements": 200})
    run = noisy.run(*SMALL_GAINS, turn("d", 2.5), turn("e", 2.5))
    assert run.experiments[8].failed_check
    assert run.summary.kept and "b = 0" in noisy.read()


@pytest.mark.parametrize(
    "settings", [{"require": ["set <= 2"]}, {"checks": ["[ $(grep -c 2.5 knob.txt) -le 2 ]"]}]
)
def test_changes_that_fail_only_together_are_tried_in_halves(noisy, settings):
    noisy.write("measure.sh", noisy.read("measure.sh") + "echo set: $(grep -c 2.5 knob.txt)\n")
    noisy.configure(limits={"max_measurements": 200}, **settings)
    run = noisy.run(*SMALL_GAINS, turn("d", 2.5))
    assert [e.adopted for e in run.experiments if e.author == "sia"][:2] == [False, True]
    assert noisy.read().count("2.5") == 2


def test_the_halves_of_a_failed_combination_are_tried_after_a_restart(noisy):
    def stop_at_its_failure(event, session):
        if isinstance(event, Decided) and event.experiment.author == "sia":
            session.send(Stop("interrupted"))

    noisy.configure(limits={"max_measurements": 200}, checks=["[ $(grep -c 2.5 knob.txt) -le 2 ]"])
    noisy.run(*SMALL_GAINS, turn("d", 2.5), react=stop_at_its_failure)
    assert noisy.read() == knobs()
    noisy.resume(iterations=10)
    assert noisy.read().count("2.5") == 2


def test_a_held_change_that_collides_with_a_keep_no_longer_waits(noisy):
    noisy.configure(limits={"max_measurements": 200})
    run = noisy.run(*LOSSES, turn("a", 2.5), turn("a", 30))
    assert (run.statuses[-2:], run.summary.near_misses) == (["held", "kept"], ())


def test_a_combination_is_reviewed_and_stays_out_once_it_is_rejected(noisy):
    noisy.configure(review="keeps", limits={"max_measurements": 200})
    run = noisy.run(*SMALL_GAINS, answers=[Choice.REJECT])
    assert (run.experiments[-1].author, run.statuses[-1]) == ("sia", "rejected")
    assert noisy.resume(iterations=9, answers=[]).experiments == []
    assert noisy.read() == knobs()


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize("most", [2, 9, 30])
def test_the_limit_on_measurements_holds(noisy, most, workers):
    rng = random.Random(most)
    noisy.server.default = lambda _: whole("knob.txt", knobs(a=round(rng.uniform(-1, 4), 3)))
    noisy.configure(workers=workers, limits={"max_measurements": most})
    run = noisy.run(iterations=100)
    closing = 2 * run.summary.interval.pairs if run.summary.interval else 0
    assert run.summary.stop_reason == "max_measurements"
    assert run.summary.measurements - closing <= max(most, 3)  # the baseline takes three


def test_no_proposal_is_paid_for_that_its_repeats_could_not_measure(shop):
    shop.configure(judge={"repeats": 4}, limits={"max_measurements": 11})
    run = shop.run(turn("a", 1), turn("b", 1))
    assert (run.summary.stop_reason, run.summary.measurements) == ("max_measurements", 8)
    assert len(shop.server.requests) == 1


def during_the_combination(command):
    def react(event, session):
        measured = session.archive.open.get(event.n) if isinstance(event, Measured) else None
        if measured and measured.author == "sia":
            session.send(command(measured.n))

    return react


def test_a_combination_that_is_cut_off_gives_its_parts_back(noisy, workspace):
    noisy.configure(limits={"max_measurements": 200})
    noisy.run(*SMALL_GAINS, react=during_the_combination(lambda n: Stop()))
    assert noisy.read() == knobs()
    noisy.resume(iterations=9)
    assert noisy.read().count("2.5") >= 2


def test_an_abandoned_combination_is_not_tried_again(noisy):
    noisy.configure(limits={"max_measurements": 200})
    run = noisy.run(*SMALL_GAINS, react=during_the_combination(Abandon))
    assert [e.status for e in run.experiments if e.author == "sia"] == ["void"]


def test_time_that_was_set_aside_for_a_combination_goes_back_to_the_search(noisy):
    def as_if_slow(event, session):
        if usual := session.archive.calibration:
            usual.seconds["sh measure.sh"] = 150

    noisy.configure(limits={"timeout_seconds": 3600})
    run = noisy.run(*SMALL_GAINS, turn("e", -9), react=as_if_slow)
    assert "sia" in [e.author for e in run.experiments]
    assert (run.summary.stop_reason, run.summary.iterations) == ("max_iterations", 10)


def test_a_gain_that_needs_two_edits_is_found_and_the_tie_alone_stays_out(shop):
    shop.write("measure.sh", "echo score: $(($(grep -c '^[ab] = 1' knob.txt) / 2))\n")
    run = shop.run(turn("a", 1))
    assert (run.statuses[1:], shop.read()) == (["held"], knobs())
    run = shop.resume(turn("b", 1), iterations=2)
    assert "a = 1" in json.dumps(shop.server.requests[-1])
    assert [(e.status, e.parent, e.parents) for e in run.experiments] == [("kept", 0, (1,))]
    assert shop.read() == knobs(a=1, b=1)
    shop.sia("rollback", "--to", 0)
    assert shop.read() == knobs()


def test_a_rollback_lets_go_of_what_was_held(shop):
    shop.run(turn("a", 1), turn("b", "0.0"))
    shop.sia("rollback", "--to", 0)
    assert shop.resume(turn("c", 1), iterations=3).experiments[-1].parents == ()
    assert shop.read() == knobs(c=1)


def test_two_lucky_runs_after_three_equal_baselines_keep_nothing(shop):
    with_errors(shop, [0, 0, 0, 1, 1, *[0, 0, 1, 0, 0, 1, 0] * 20])
    run = shop.run(turn("a", "0 # a comment"))
    assert (run.summary.kept, shop.read()) == (0, knobs())
    assert run.experiments[1].noise


def test_a_proposal_that_collides_with_a_keep_is_still_measured(shop):
    shop.write("knob.txt", "level = 1\n")
    shop.configure(propose_ahead=True)
    run = shop.run(*map(level, [11, 50, 12, 60, 13, 70]))
    assert sorted(e.metric for e in run.experiments) == [1, 11, 12, 13, 50, 60, 70]
    assert shop.read() == "level = 70\n"


def test_after_a_stall_another_approach_gets_follow_ups_before_it_is_judged(shop):
    shop.write("measure.sh", SUM.replace(", sum", ", (sum == -1002 ? 5 : sum)"))
    misses, steps = iter(range(1, 100)), []

    def reply(request):
        if "b = -1000" in json.dumps(request["messages"][-1]) and steps[-1]:
            return turn("c", -2)
        return turn("a", -next(misses))

    def react(event, session):
        if isinstance(event, Decided):
            steps.append(event.experiment.step)
            if session.archive.since_keep == STALL:
                shop.server.script(turn("b", -1000))

    shop.server.default = reply
    run = shop.run(iterations=STALL + 2, react=react)
    assert [(e.step, e.status) for e in run.experiments[-2:]] == [(1, "discarded"), (2, "kept")]
    assert shop.read() == knobs(b=-1000, c=-2)


def test_a_miss_that_wins_on_some_case_is_built_on_now_and_then(shop):
    shop.write("measure.sh", SUM + "awk 'NF { print \"CASE\", $1, $3 }' knob.txt\n")
    trade = whole("knob.txt", knobs(a=3, b=-5))
    run = shop.run(turn("c", -1), trade, turn("c", -2), turn("b", 0, old=-5))
    assert (run.statuses[-1], run.experiments[-1].parents) == ("kept", (2,))
    assert shop.read() == knobs(a=3)
