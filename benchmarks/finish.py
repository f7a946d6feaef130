"""What `sia finish` drops and what that costs, on simulated noisy metrics."""

import asyncio
import random
from collections.abc import Callable, Sequence
from itertools import accumulate
from math import isnan, nan
from statistics import fmean

from sia_tui.core.experiment import Author, Direction, Experiment, Status
from sia_tui.session.finish.lineage import Lineage
from sia_tui.session.finish.reduction import Reduction
from sia_tui.store.files import File

RUNS = 300
# The true gain of each change, in standard deviations of one measurement.
SESSIONS = {
    "3 of 10 sd, 2 of none": [10, 0, 10, 0, 10],
    "3 of 3 sd, 2 of none": [3, 0, 3, 0, 3],
    "1 of 20 sd, 10 of 0.5 sd": [20, *[0.5] * 10],
}


def lineage_of(texts: Sequence[str], author: Author = Author.MODEL) -> Lineage:
    line = [
        Experiment(n=n, parent=None, author=author, hypothesis="", status=Status.KEPT, version=text)
        for n, text in enumerate(texts)
    ]
    return Lineage(line, lambda version: {"f": File(version.encode())})


async def finish(lineage: Lineage, score: Callable[[str], float], noise: float):
    """The changes that stay, the patch's text, and the number of measurements."""
    count = 0

    async def measure(files, name):
        nonlocal count
        count += 1
        return score(files["f"].data.decode())

    async def check(files, name):
        pass

    reduction = Reduction(lineage, Direction.MAXIMIZE, noise, measure, check)
    whole = await reduction.whole_gain()
    kept = list(lineage.changes)
    if whole.low > 0:
        decisions, _ = await reduction.reduce(whole, lambda n, decision: None)
        kept = [n for n, decision in decisions.items() if decision.kept]
    return kept, lineage.version(kept)["f"].data.decode(), count


def simulate(gains: Sequence[float], spikes: float, runs: int) -> dict[str, float]:
    chance = random.Random(1)
    lineage = lineage_of(list(accumulate((f"{n}\n" for n in range(len(gains))), initial="")))

    def true(text: str) -> float:
        return sum(gains[int(n)] for n in text.split())

    def score(text: str) -> float:
        spike = chance.uniform(5, 20) * (chance.random() < spikes)
        return 100 + true(text) + chance.gauss(0, 1) - spike

    results = [asyncio.run(finish(lineage, score, 1)) for _ in range(runs)]

    def dropped(wanted: Callable[[float], bool]) -> float:
        among = [n for n, gain in enumerate(gains, 1) if wanted(gain)]
        return fmean([n not in kept for kept, _, _ in results for n in among] or [nan])

    losses = [1 - true(text) / sum(gains) for _, text, _ in results]
    return {
        "useless dropped": dropped(lambda gain: gain == 0),
        "3 sd or more dropped": dropped(lambda gain: gain >= 3),
        "mean loss": fmean(losses),
        "loss over a tenth": fmean(loss > 0.1 for loss in losses),
        "measurements": fmean(count for _, _, count in results),
    }


if __name__ == "__main__":
    for name, gains in SESSIONS.items():
        for spikes in (0, 0.05):
            *shares, (_, count) = simulate(gains, spikes, RUNS).items()
            said = ", ".join(f"{what} {share:.1%}" for what, share in shares if not isnan(share))
            print(f"{name}, spikes {spikes:.0%}: {said}, {count:.0f} measurements")
