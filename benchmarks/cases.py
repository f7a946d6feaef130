"""What comparing case by case saves, and how often it keeps a useless change.

python -m benchmarks.cases [--sessions N]

The real judge and strategy score a simulated prompt on 100 questions. The first table gives each
figure with the cases reported / without them, and the second for thorough / thrifty effort.
"""

import argparse
import asyncio
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from statistics import fmean

from sia_tui.config.schema import Config
from sia_tui.core.events import Decided, Measured
from sia_tui.core.experiment import Author, Experiment, Status
from sia_tui.core.score import Score
from sia_tui.search.judge import Judge
from sia_tui.search.sequential import THOROUGH, THRIFTY, SearchEffort
from sia_tui.store.archive import Archive

# Each question's chance. 40 of them vary, so one run's standard deviation is 3 questions.
CHANCES = [1.0] * 25 + [0.3, 0.5, 0.5, 0.7] * 10 + [0.0] * 35
SD, WARM = 3, 10  # a session has seen so many useless candidates before a real gain
EFFORTS = {"thorough": THOROUGH, "thrifty": THRIFTY}

Luck = Callable[[random.Random], Iterator[float]]  # added to the varying chances of each run


def _drift(rng: random.Random) -> Iterator[float]:
    level = 0.0
    while True:
        yield (level := max(-0.3, min(0.3, level + rng.gauss(0, 0.015))))


LUCK: dict[str, Luck] = {
    "independent": lambda rng: (0 for _ in count()),
    "a little shared": lambda rng: (rng.gauss(0, 0.075) for _ in count()),
    "mostly shared": lambda rng: (rng.gauss(0, 0.2) for _ in count()),
    "5% outages": lambda rng: (-0.5 * (rng.random() < 0.05) for _ in count()),
    "two humps": lambda rng: (0.3 * (rng.random() < 0.3) for _ in count()),
    "drift": _drift,
}


@dataclass(frozen=True)
class Decision:
    kept: bool
    runs: int
    reason: str


async def session(
    fixes: list[int], luck: Luck, effort: SearchEffort, seed: int, *, with_cases: bool
) -> list[Decision]:
    """Each candidate solves so many more questions than the baseline. Nothing is combined."""
    config, archive, rng = Config(root=Path()), Archive(), random.Random(seed)
    judge, lucks, decisions = Judge(config.direction, config.judge, archive), luck(rng), []

    def sampler(n: int) -> Callable:
        async def sample() -> Score:
            shift, solved = next(lucks), len(CHANCES) - [0, *fixes][n]
            marks = [
                float(i >= solved or rng.random() < (chance + shift if chance % 1 else chance))
                for i, chance in enumerate(CHANCES)
            ]
            cases = dict(zip(map(str, count()), marks, strict=False)) if with_cases else {}
            score = Score(metric=sum(marks) / len(marks), cases=cases)
            archive.apply(Measured(n=-1, version=str(n), snapshot="", machine="", score=score))
            return score

        return sample

    for n in range(len(fixes) + 1):
        before, best = archive.measurements, archive.best
        found = await judge.compare(sampler(n), best, sampler(best.n if best else 0), effort)
        decisions.append(Decision(found.better, archive.measurements - before, found.reason))
        status = Status.KEPT if found.better else Status.DISCARDED
        proposed = {"n": n, "parent": archive.best_n, "author": Author.MODEL, "hypothesis": ""}
        result = {"status": status, "adopted": found.better, "metric": found.score.metric}
        archive.apply(Decided(Experiment(version=str(n), **proposed, **result), found.memory))
    return decisions[1:]


def sessions(
    fixes: list[int], luck: Luck, effort: SearchEffort, seeds: range, *, with_cases: bool
) -> list[list[Decision]]:
    return [asyncio.run(session(fixes, luck, effort, s, with_cases=with_cases)) for s in seeds]


def print_false_keeps(seeds: range) -> None:
    print("| Luck | False keeps in 100 | Of those, by cases |\n|---|---|---|")
    for name, luck in LUCK.items():
        kept, by_cases = [], []
        for effort in EFFORTS.values():
            found = sessions([0] * 30, luck, effort, seeds, with_cases=True)
            keeps = [decision for each in found for decision in each if decision.kept]
            kept.append(f"{100 * len(keeps) / (30 * len(seeds)):.2f}")
            cases = sum("case by case" in keep.reason for keep in keeps)
            by_cases.append(f"{100 * cases / (30 * len(seeds)):.2f}")
        print(f"| {name} | {' / '.join(kept)} | {' / '.join(by_cases)} |", flush=True)


def print_savings(seeds: range) -> None:
    print("| Gain | Effort | Kept alone | Runs for a keep |\n|---|---|---|---|")
    for gain in (2, 3, 4, 6):
        for effort in EFFORTS:
            kept, runs, fixes = [], [], [*[0] * WARM, gain * SD]
            for with_cases in (True, False):
                found = sessions(
                    fixes, LUCK["independent"], EFFORTS[effort], seeds, with_cases=with_cases
                )
                keeps = [each[-1].runs for each in found if each[-1].kept]
                kept.append(f"{len(keeps) / len(found):.0%}")
                runs.append(f"{fmean(keeps):.1f}" if keeps else "-")
            print(f"| {gain} sd | {effort} | {' / '.join(kept)} | {' / '.join(runs)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1000)
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.sessions)
    print_savings(seeds[: len(seeds) // 2])
    print()
    print_false_keeps(seeds)


if __name__ == "__main__":
    main()
