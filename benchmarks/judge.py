"""The real judge beside keep-if-better, on simulated metrics or on timings of this machine.

python benchmarks/judge.py [--seed N] [--sessions N] [--real]
"""

import argparse
import asyncio
import math
import random
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count

from sia_tui.config.schema import JudgeSettings
from sia_tui.core.experiment import Direction
from sia_tui.search.sequential import Sample, SequentialTest

RULES = {"judge": JudgeSettings(), "keep-if-better": JudgeSettings(repeats=1)}
CANDIDATES = 100
SD = 0.02  # of one measurement, as a share of the true time

Errors = Callable[[random.Random], Iterator[float]]  # of successive measurements, in units of SD


def normal(rng: random.Random) -> Iterator[float]:
    while True:
        yield rng.gauss()


def spikes(rng: random.Random, signs: tuple[int, ...] = (1,)) -> Iterator[float]:
    for error in normal(rng):
        yield error + (rng.choice(signs) * rng.uniform(5, 20) if rng.random() < 0.05 else 0)


def drift(rng: random.Random) -> Iterator[float]:
    level = 0.0
    for error in normal(rng):
        level += rng.gauss(0, 0.2)
        yield error + level


def swing(rng: random.Random) -> Iterator[float]:
    phase = rng.uniform(0, math.tau)
    for n in count():
        yield rng.gauss() + 3 * math.sin(phase + math.tau * n / 150)


def steps(rng: random.Random) -> Iterator[float]:
    slow = False
    for error in normal(rng):
        slow ^= rng.random() < 0.01
        yield error + slow * math.log(1.3) / SD


def exact(rng: random.Random) -> Iterator[float]:
    while True:
        yield 0.0


@dataclass(frozen=True)
class Metric:
    errors: Errors
    rounded: bool = False  # to steps of 2 SD, so that three equal values are common


METRICS = {
    "normal": Metric(normal),
    "5% spikes": Metric(spikes),
    "5% spikes, both ways": Metric(partial(spikes, signs=(1, -1))),
    "drift": Metric(drift),
    "swing": Metric(swing),
    "30% steps": Metric(steps),
    "rounded": Metric(normal, rounded=True),
    "deterministic": Metric(exact),
}


@dataclass
class Tally:
    candidates: int = 0
    keeps: int = 0
    measurements: int = 0


async def session(
    settings: JudgeSettings, metric: Metric, seed: str, gain: float, tally: Tally
) -> None:
    """Tally useless candidates; or, given a gain in SD, the one in ten that really has it."""
    rng = random.Random(seed)
    errors, taken = metric.errors(rng), 0

    async def measure(version: float) -> float:
        nonlocal taken
        taken += 1
        value = version + next(errors)
        return math.exp(SD * (2 * round(value / 2) if metric.rounded else value))

    judge, current = SequentialTest(Direction.MINIMIZE, settings), rng.uniform(0, 2)
    reference = await judge.estimate(partial(measure, current))
    better = set(rng.sample(range(CANDIDATES), CANDIDATES // 10))
    for n in range(CANDIDATES):
        version = current - gain * (n in better)
        ruling = await judge.compare(
            partial(measure, version), partial(measure, current), reference
        )
        if ruling.keep:
            current, reference = version, ruling.metric
        if not gain or n in better:
            tally.candidates += 1
            tally.keeps += ruling.keep
    tally.measurements += taken


async def simulate(seed: int, sessions: int) -> None:
    print("| Metric | Rule | False keeps in 100 | Measurements each | 2 sd kept | 3 sd kept |")
    print("|---|---|---|---|---|---|")
    for name, metric in METRICS.items():
        for rule, settings in RULES.items():
            useless, small, large = Tally(), Tally(), Tally()
            for gain, tally in ((0, useless), (2, small), (3, large)):
                for n in range(sessions):
                    await session(settings, metric, f"{seed} {name} {gain} {n}", gain, tally)
            print(
                f"| {name} | {rule} | {100 * useless.keeps / useless.candidates:.2f} "
                f"| {useless.measurements / useless.candidates:.2f} "
                f"| {small.keeps / small.candidates:.1%} | {large.keeps / large.candidates:.1%} |",
                flush=True,
            )


async def time_for_real(sessions: int) -> None:
    """Fifty candidates that are the same loop, then one that does half the work."""
    taken = 0

    def loop(size: int) -> Sample:
        async def measure() -> float:
            nonlocal taken
            taken += 1
            start = time.perf_counter()
            sum(n * n for n in range(size))
            return time.perf_counter() - start

        return measure

    slow, fast = loop(400_000), loop(200_000)
    print("| Rule | False keeps in 50, by session | Measurements each | 2x kept |")
    print("|---|---|---|---|")
    for rule, settings in RULES.items():
        false, found, cost = [0] * sessions, 0, 0
        for n in range(sessions):
            judge, taken = SequentialTest(Direction.MINIMIZE, settings), 0
            reference = await judge.estimate(slow)
            for _ in range(50):
                ruling = await judge.compare(slow, slow, reference)
                if ruling.keep:
                    false[n] += 1
                    reference = ruling.metric
            cost += taken
            found += (await judge.compare(fast, slow, reference)).keep
        print(
            f"| {rule} | {' '.join(map(str, false))} | {cost / sessions / 50:.2f} "
            f"| {found} of {sessions} |",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--sessions", type=int, help="default: 200, or 20 with --real")
    parser.add_argument("--real", action="store_true", help="time a Python loop instead")
    args = parser.parse_args()
    if args.real:
        asyncio.run(time_for_real(args.sessions or 20))
    else:
        asyncio.run(simulate(args.seed, args.sessions or 200))
