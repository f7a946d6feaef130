"""Comparing two versions case by case. Each side is a list of runs, and a run scores every case."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import NormalDist, fmean

from sia_tui.core.experiment import Direction

Runs = Sequence[Mapping[str, float]]

_LATEST = 6  # runs of each side, as the range of many would hide most changes
_MOST_EXACT = 200  # cases that differ; with more, the normal approximation is close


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
    new, old = new[-_LATEST:], old[-_LATEST:]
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


def p_value(new: Runs, old: Runs) -> float:
    """The chance that `new` passes this many cases or more, if the versions are the same.

    A permutation test that shuffles each case's results among the runs; with one run a side, it is
    the sign test. A missing case has failed. The cases of one run must be independent: timings are
    not, as they share the machine's noise.
    """
    runs = len(new) + len(old)
    passes = Counter(name for run in (*new, *old) for name, passed in run.items() if passed)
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
