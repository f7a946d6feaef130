import math
import random
from itertools import combinations, product

import pytest

from sia_tui.core.experiment import Direction
from sia_tui.search.cases import fixed_and_broken, p_value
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
