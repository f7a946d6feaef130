"""The real judge and strategy beside keep-if-better, on simulated metrics or on real timings.

python -m benchmarks.judge [--seed N] [--sessions N] [mix] [noises] [real]
"""

import argparse
import asyncio
import math
import random
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count, repeat
from statistics import fmean

from benchmarks.simulation import Result, Simulation

RULES = {"judge": {}, "keep-if-better": {"repeats": 1}}
CANDIDATES = 100
CHEAP = {"max_iterations": CANDIDATES}
DEAR = {"max_iterations": 1000, "max_measurements": 300}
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


def humps(rng: random.Random, share: float, jitter: float = 0) -> Iterator[float]:
    while True:
        yield jitter * rng.gauss() + (rng.random() < share) * math.log(1.2) / SD


METRICS: dict[str, Errors] = {
    "normal": normal,
    "5% spikes": spikes,
    "5% spikes, both ways": partial(spikes, signs=(1, -1)),
    "drift": drift,
    "swing": swing,
    "30% steps": steps,
    "rounded": normal,
    "two humps": partial(humps, share=0.3),
    "two humps, with noise": partial(humps, share=0.3, jitter=1),
    "flaky": partial(humps, share=0.7),
    "deterministic": exact,
}


def mixed_edits(rng: random.Random) -> Iterator[float]:
    """45% do nothing, 30% lose, 22% gain a little and 3% gain much."""
    while True:
        sizes = (0, -rng.expovariate(1 / 2), rng.uniform(0.5, 2), rng.uniform(3, 8))
        yield rng.choices(sizes, (45, 30, 22, 3))[0]


def one_in_ten(rng: random.Random, gain: float) -> Iterator[float]:
    gains = [gain * (n < CANDIDATES // 10) for n in range(CANDIDATES)]
    rng.shuffle(gains)
    return iter(gains)


def sessions(
    seeds: list[str], metric: str, rule: str, limits: dict, edits: Callable
) -> Iterator[Result]:
    for seed in seeds:
        rng = random.Random(f"{seed} {metric}")
        errors, start = METRICS[metric](rng), rng.uniform(0, 2)

        def measure(gain: float, errors: Iterator[float] = errors, start: float = start) -> float:
            value = start - gain + next(errors)
            return math.exp(SD * (2 * round(value / 2) if metric == "rounded" else value))

        settings = {"direction": "minimize", "judge": RULES[rule], "limits": limits}
        yield asyncio.run(Simulation(settings, edits(random.Random(seed)), measure).run())


def mix(seeds: list[str]) -> None:
    print("| Budget | Rule | True gain, in sd | Useless edits | Proposals | Measurements |")
    print("|---" * 6 + "|")
    for budget, limits in (("300 measurements", DEAR), ("100 proposals", CHEAP)):
        for rule in RULES:
            results = list(sessions(seeds, "normal", rule, limits, mixed_edits))
            cells = (
                fmean(sum(each.edits) for each in results),
                fmean(sum(gain <= 0 for gain in each.edits) for each in results),
                fmean(each.proposals for each in results),
                fmean(each.measurements for each in results),
            )
            print(f"| {budget} | {rule} |", *(f"{cell:.1f} |" for cell in cells), flush=True)


def noises(seeds: list[str]) -> None:
    heads = "False keeps in 100 | Measurements each | 1 sd kept | 2 sd kept | 3 sd kept"
    print(f"| Metric | Rule | {heads} |\n" + "|---" * 7 + "|")
    dear = {**CHEAP, "max_measurements": 10_000}
    rules = {"thorough": ("judge", CHEAP), "thrifty": ("judge", dear)}
    for metric in METRICS:
        for name, rule in {**rules, "keep-if-better": ("keep-if-better", CHEAP)}.items():
            useless = list(sessions(seeds, metric, *rule, lambda _: repeat(0.0)))
            false = fmean(each.false_keeps for each in useless)
            cost = fmean(each.measurements for each in useless) / CANDIDATES
            print(f"| {metric} | {name} | {false:.2f} | {cost:.1f} |", end="")
            for gain in (1, 2, 3):
                found = sessions(seeds[::5], metric, *rule, partial(one_in_ten, gain=gain))
                print(f" {fmean(each.edits.count(gain) for each in found) / 10:.0%} |", end="")
            print(flush=True)


def real(seeds: list[str]) -> None:
    """Fifty candidates that are the same loop, then one that does half the work."""

    def measure(halved: float) -> float:
        start = time.perf_counter()
        sum(n * n for n in range(100_000 if halved else 200_000))
        return time.perf_counter() - start

    print("| Rule | False keeps in 50, by session | Measurements each | 2x kept |")
    print("|---|---|---|---|")
    for rule, judge in RULES.items():
        settings = {"direction": "minimize", "judge": judge, "limits": {"max_iterations": 51}}
        runs = [Simulation(settings, iter([0] * 50 + [1]), measure) for _ in seeds[:20]]
        results = [asyncio.run(each.run()) for each in runs]
        false = " ".join(str(each.false_keeps) for each in results)
        cost = fmean(each.measurements for each in results) / 51
        found = sum(1 in each.edits for each in results)
        print(f"| {rule} | {false} | {cost:.1f} | {found} of {len(results)} |", flush=True)


if __name__ == "__main__":
    tables = {"mix": mix, "noises": noises, "real": real}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2, help="the rule was tuned on 1")
    parser.add_argument("--sessions", type=int, default=200)
    parser.add_argument("tables", nargs="*", default=["mix", "noises"], help=", ".join(tables))
    args = parser.parse_args()
    for table in args.tables:
        tables[table]([f"{args.seed} {n}" for n in range(args.sessions)])
