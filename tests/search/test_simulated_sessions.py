"""The judge and the strategy together, on a small sample of benchmarks/judge.py."""

from itertools import repeat
from statistics import fmean

import pytest

from benchmarks.judge import CHEAP, DEAR, mixed_edits, sessions

SEEDS = [f"test {n}" for n in range(30)]


def test_a_budget_of_measurements_is_kept_and_finds_most_of_the_gain():
    ours, plain = (
        list(sessions(SEEDS, "normal", rule, DEAR, mixed_edits))
        for rule in ("judge", "keep-if-better")
    )
    gains, useless = (
        [fmean(sum(map(count, each.edits)) for each in results) for results in (ours, plain)]
        for count in (float, lambda gain: gain <= 0)
    )
    assert max(each.measurements for each in ours) <= 300
    assert gains[0] > 0.6 * gains[1] and useless[0] < 0.55 * useless[1]


def test_cheap_measurements_find_more_than_keeping_whatever_is_better():
    ours, plain = (
        fmean(sum(each.edits) for each in sessions(SEEDS, "normal", rule, CHEAP, mixed_edits))
        for rule in ("judge", "keep-if-better")
    )
    assert ours > 1.1 * plain


@pytest.mark.parametrize("metric", ["normal", "two humps", "two humps, with noise", "flaky"])
def test_useless_edits_are_rarely_kept_alone_or_together(metric):
    results = sessions(SEEDS, metric, "judge", CHEAP, lambda _: repeat(0.0))
    assert fmean(each.false_keeps for each in results) <= 0.3
