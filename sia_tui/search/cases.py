"""Comparing two versions case by case. Each side is a list of runs, and a run scores every case."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice, pairwise
from statistics import NormalDist, fmean

from sia_tui.core.experiment import Direction
from sia_tui.core.score import Score
from sia_tui.search.noise import WINDOW, student

Runs = Sequence[Mapping[str, float]]

SIGNIFICANT = 0.001  # for each test, and a session makes many
MOST_RUNS = 4  # of a candidate whose cases are noisy
LATEST = 6  # runs of each side, as older ones may have drifted
_MOST_EXACT = 200  # cases that differ; with more, the normal approximation is close


def means(runs: Runs) -> dict[str, float]:
    """For each case of the last run, over the latest ones."""
    runs, names = runs[-LATEST:], runs[-1] if runs else ()
    return {name: fmean([run[name] for run in runs if name in run]) for name in names}


def fixed_and_broken(direction: Direction, new: Runs, old: Runs) -> str:
    """Such as "fixed 3, broke 1", or "" if the versions have no case in common."""
    signs = list(movements(direction, new, old).values())
    return f"fixed {signs.count(1)}, broke {signs.count(-1)}" if signs else ""


def movements(direction: Direction, new: Runs, old: Runs) -> dict[str, int]:
    """For each case in common: 1 if it is better, -1 if it is worse, and otherwise 0.

    A case counts only if it moved by more than its own runs differ from each other.
    """
    if not (new and old):
        return {}
    new, old = new[-LATEST:], old[-LATEST:]
    shared = [name for name in new[0] if all(name in run for run in (*new, *old))]
    signs = {}
    for name in shared:
        news, olds = ([run[name] for run in side] for side in (new, old))
        noise = max(news) - min(news) + max(olds) - min(olds)
        gain = (
            direction.gain(fmean(news), fmean(olds)) if noise else direction.gain(news[0], olds[0])
        )
        signs[name] = (gain > noise) - (gain < -noise)
    return signs


def counts_cases(scores: Sequence[Score]) -> bool:
    """Whether each case is 0 or 1, which no timing is, and the metric is their sum or share."""
    if not all(score.cases and {*score.cases.values()} <= {0, 1} for score in scores):
        return False
    counts = [(score.metric or 0, sum(score.cases.values())) for score in scores]
    top, most = max(counts, key=lambda count: count[1], default=(0, 0))
    return top > 0 and all(math.isclose(m * most, n * top, rel_tol=0.02) for m, n in counts)


def dispersions(versions: Iterable[Runs]) -> list[float]:
    """For each repeat: the square of the change in passes, over the number of cases that changed.

    That is 1 on average if each case has its own luck, and more if a run's cases share some.
    """
    passes = (map(_passed, reversed(runs)) for runs in versions)
    repeats = (pair for runs in passes for pair in pairwise(runs))
    return [(len(a) - len(b)) ** 2 / len(a ^ b) for a, b in islice(repeats, WINDOW) if a != b]


def share_luck(dispersions: Sequence[float]) -> bool:
    """Whether they are too large for cases that are independent: a chi-squared test, near 1%."""
    count = len(dispersions)
    return sum(dispersions) > count + 3.5 * math.sqrt(count) + 3


def widened(p: float, dispersions: Sequence[float]) -> float:
    """Allows for shared luck that so few repeats cannot rule out, as a t test would."""
    z = NormalDist().inv_cdf
    doubt = student(1 - SIGNIFICANT, len(dispersions)) / z(1 - SIGNIFICANT)
    return NormalDist().cdf(z(min(max(p, 1e-300), 0.5)) / doubt / max(1, fmean(dispersions)) ** 0.5)


def chance(direction: Direction, new: Runs, old: Runs) -> float:
    return p_value(new, old) if direction is Direction.MAXIMIZE else p_value(old, new)


def p_value(new: Runs, old: Runs) -> float:
    """The chance that `new` passes this many cases or more, if the versions are the same.

    A permutation test that shuffles each case's results among the runs; with one run a side, it is
    the sign test. A missing case has failed. The cases of one run must be independent: timings are
    not, as they share the machine's noise.
    """
    runs = len(new) + len(old)
    passes = Counter(name for run in (*new, *old) for name in _passed(run))
    differing = {name: count for name, count in passes.items() if count < runs}
    observed = sum(bool(run.get(name)) for run in new for name in differing)
    if len(differing) > _MOST_EXACT:
        mean = sum(differing.values()) * len(new) / runs
        spread = sum(count * (runs - count) for count in differing.values())
        variance = spread * len(new) * len(old) / (runs**2 * (runs - 1))
        return NormalDist().cdf((mean - observed + 0.5) / math.sqrt(variance))
    totals = [1.0]  # the chance of each number of passes for `new`
    for count in differing.values():
        ways = [
            math.comb(count, k) * math.comb(runs - count, len(new) - k) for k in range(len(new) + 1)
        ]
        before, totals = totals, [0.0] * (len(totals) + len(new))
        for k, chance in enumerate(way / math.comb(runs, len(new)) for way in ways):
            for total, so_far in enumerate(before, k):
                totals[total] += so_far * chance
    return math.fsum(totals[observed:])


def _passed(run: Mapping[str, float]) -> set[str]:
    return {name for name, passed in run.items() if passed}
