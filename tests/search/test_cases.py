import math
import random
from itertools import combinations, product

import pytest

from benchmarks import cases
from sia_tui.core.experiment import Direction
from sia_tui.core.score import Score
from sia_tui.search.cases import counts_cases, fixed_and_broken, p_value
from sia_tui.search.sequential import THOROUGH
from tests.workshop import MEASURE, level


def runs(*rows):
    return [{str(case): float(mark) for case, mark in enumerate(row)} for row in rows]


@pytest.mark.parametrize(("fixed", "broke"), [(0, 0), (3, 1), (10, 0), (2, 9), (180, 130)])
def test_one_run_a_side_is_the_sign_test(fixed, broke):
    new, old = "1" * fixed + "0" * broke + "1100", "0" * fixed + "1" * broke + "1100"
    count = fixed + broke
    expected = sum(math.comb(count, k) for k in range(fixed, count + 1)) / 2**count
    assert p_value(runs(new), runs(old)) == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize("seed", range(5))
def test_several_runs_agree_with_trying_every_permutation(seed):
    rng = random.Random(seed)
    rows = [[rng.randrange(2) for _ in range(3)] for _ in range(5)]
    draws = [[sum(two) for two in combinations(case, 2)] for case in zip(*rows, strict=True)]
    as_good = [sum(draw) >= sum(rows[0] + rows[1]) for draw in product(*draws)]
    assert p_value(runs(*rows[:2]), runs(*rows[2:])) == pytest.approx(sum(as_good) / len(as_good))


def test_leaving_out_a_case_is_failing_it():
    assert p_value([{"a": 1}], [{"b": 1}]) == 0.75


def test_cases_are_counted_in_the_metrics_direction_and_only_beyond_their_own_noise():
    new, old = runs([1, 1, 9, 4.9, 0.1]), runs([5, 5, 5, 5, 0.1], [5, 5, 5, 5.4, 0.1])
    assert fixed_and_broken(Direction.MINIMIZE, new, old) == "fixed 2, broke 1"
    assert fixed_and_broken(Direction.MAXIMIZE, new, old) == "fixed 1, broke 2"
    assert fixed_and_broken(Direction.MAXIMIZE, new, [{}]) == ""


def test_the_reason_says_what_was_fixed_and_what_broke(shop):
    cases = """n=$(sed -n 's/^level = //p' knob.txt)
for i in 1 2 3 4; do echo CASE over$i $((n > i)); done; echo CASE odd $((n % 2))
"""
    shop.write("measure.sh", MEASURE + cases)
    _, kept, discarded = shop.run(level(4), level(3)).experiments
    assert kept.reason.endswith("; fixed 3, broke 1")
    assert discarded.reason.endswith("; fixed 1, broke 1")


def simulated(fixes, luck, seeds, with_cases=True):
    return cases.sessions(fixes, cases.LUCK[luck], THOROUGH, range(seeds), with_cases=with_cases)


def test_independent_cases_confirm_a_clear_gain_in_half_the_runs():
    paired, plain = (
        [each[-1] for each in simulated([0] * 5 + [18], "independent", 10, with_cases)]
        for with_cases in (True, False)
    )
    assert all(each.kept for each in (*paired, *plain))
    assert sum(each.runs for each in paired) <= sum(each.runs for each in plain) / 2


@pytest.mark.parametrize("luck", cases.LUCK)
def test_cases_keep_no_useless_change(luck):
    reasons = [each.reason for found in simulated([0] * 15, luck, 8) for each in found]
    assert not any("case by case" in reason for reason in reasons)


def test_cases_that_share_their_luck_decide_nothing():
    last = [found[-1] for found in simulated([0] * 5 + [35], "mostly shared", 10)]
    assert sum(each.kept for each in last) >= 8
    assert not any("case by case" in each.reason for each in last)


@pytest.mark.parametrize(
    ("metrics", "rows", "counts"),
    [
        ([0.33, 0.67], ["100", "101"], True),
        ([0, 2], ["000", "101"], True),
        ([8, 10], ["100", "101"], False),
        ([3, 6], ["120", "231"], False),
    ],
    ids=["a rounded share", "a sum", "another metric", "timings"],
)
def test_only_a_count_of_passes_is_decided_by_its_cases(metrics, rows, counts):
    scores = [Score(metric=m, cases=run) for m, run in zip(metrics, runs(*rows), strict=True)]
    assert counts_cases(scores) is counts


SAMPLED = """
import pathlib, random
(log := pathlib.Path({outside!r}, "runs")).open("a").write("x")
random.seed(log.stat().st_size)
solved = int(open("knob.txt").read().split()[2])
marks = [int(i < solved or (i > 59 and random.random() < 0.5)) for i in range(100)]
print(*(f"CASE q{{i}} {{mark}}" for i, mark in enumerate(marks)), sep="\\n")
print("score:", sum(marks))
"""


@pytest.mark.parametrize("mode", ["artifact", "gate"])
def test_a_sampled_evaluation_is_settled_by_its_cases(shop, mode):
    shop.write("sampled.py", SAMPLED.format(outside=str(shop.outside())))
    command = "$SIA_PYTHON -S sampled.py"
    gate = {"benchmark": command, "evaluate": "true"}
    shop.configure(**gate if mode == "gate" else {"evaluate": command})
    kept = shop.run(*(level(f"1 # {n}") for n in range(3)), level(40)).experiments[4]
    assert (kept.status, "confirmed case by case" in kept.reason) == ("kept", True)
    assert kept.measurements <= 4
