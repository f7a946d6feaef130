"""The tuner beside random search, TPE and CMA-ES, and on the bundled examples.

    python benchmarks/tuner.py problems [METHOD ...]   # the rivals need optuna and cmaes
    python benchmarks/tuner.py chess-eval | circles [--iterations N] [--seeds N]
    python benchmarks/tuner.py cost

Every method measures the same random point of a problem's usual box first. The rivals are told the
box and run at their defaults; the tuner sees only a text with the numbers in it.
"""

import argparse
import asyncio
import math
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from sia_tui.core.bundled import bundled
from sia_tui.core.experiment import Author, Direction, Experiment, Record, Status
from sia_tui.propose.proposer import Brief
from sia_tui.propose.tuner.tuner import Tuner

MEASUREMENTS = 200
Function = Callable[[Sequence[float]], float]


def rosenbrock(x: Sequence[float]) -> float:
    return sum(100 * (x[i + 1] - x[i] ** 2) ** 2 + (1 - x[i]) ** 2 for i in range(len(x) - 1))


def ackley(x: Sequence[float]) -> float:
    spread = math.sqrt(sum(v * v for v in x) / len(x))
    ripple = sum(math.cos(2 * math.pi * v) for v in x) / len(x)
    return 20 + math.e - 20 * math.exp(-0.2 * spread) - math.exp(ripple)


WELLS = (
    (1.0, (10, 3, 17, 3.5, 1.7, 8), (0.1312, 0.1696, 0.5569, 0.0124, 0.8283, 0.5886)),
    (1.2, (0.05, 10, 17, 0.1, 8, 14), (0.2329, 0.4135, 0.8307, 0.3736, 0.1004, 0.9991)),
    (3.0, (3, 3.5, 1.7, 10, 17, 8), (0.2348, 0.1451, 0.3522, 0.2883, 0.3047, 0.6650)),
    (3.2, (17, 8, 0.05, 10, 0.1, 14), (0.4047, 0.8828, 0.8732, 0.5743, 0.1091, 0.0381)),
)


def hartmann(x: Sequence[float]) -> float:
    return 3.32237 - sum(
        depth * math.exp(-sum(a * (v - p) ** 2 for a, v, p in zip(steep, x, centre, strict=True)))
        for depth, steep, centre in WELLS
    )


@dataclass(frozen=True)
class Problem:
    """Each has its minimum at 0. `shift` moves it off the round numbers, which a tuner may like."""

    function: Function
    size: int
    low: float
    high: float
    shift: float

    def instance(self, seed: int) -> tuple[Function, list[float]]:
        rng = random.Random(f"instance {seed}")
        offsets = [rng.uniform(-self.shift, self.shift) for _ in range(self.size)]
        start = [round(rng.uniform(self.low, self.high), 3) for _ in range(self.size)]
        return lambda x: self.function([v - o for v, o in zip(x, offsets, strict=True)]), start


PROBLEMS = {
    "Rosenbrock-8": Problem(rosenbrock, 8, -5, 10, shift=1),
    "Ackley-10": Problem(ackley, 10, -32.768, 32.768, shift=10),
    "Hartmann-6": Problem(hartmann, 6, 0, 1, shift=0),
}


def tune(
    path: str, text: str, measure: Callable[[str], float | None], direction: Direction, seed: int
) -> Iterator[tuple[float, str, float]]:
    """Keep-if-better. Yields the best metric, its text and the proposal's CPU seconds."""
    tuner, texts, best = Tuner(direction, seed), [text], measure(text)
    assert best is not None
    current = Experiment(
        n=0, parent=None, author=Author.HUMAN, hypothesis="", version="0",
        status=Status.BASELINE, adopted=True, metric=best, best=best,
    )  # fmt: skip
    history, seconds = [current], 0.0
    with asyncio.Runner() as runner:
        while True:
            yield best, texts[current.n], seconds
            brief = Brief(
                n=len(history), files={path: texts[current.n]}, current=current, history=history,
                record=lambda _: Record(), files_of=lambda version: {path: texts[int(version)]},
                emit=lambda _: None, afford=lambda _: None,
            )  # fmt: skip
            start = time.process_time()
            proposal = runner.run(tuner.propose(brief))
            seconds = time.process_time() - start
            texts.append(proposal.edits[path])
            metric = measure(texts[-1])
            status = Status.CRASHED if metric is None else Status.DISCARDED
            if metric is not None and direction.gain(metric, best) > 0:
                status, best = Status.KEPT, metric
            experiment = Experiment(
                n=brief.n, parent=current.n, author=Author.TUNER, hypothesis=proposal.hypothesis,
                version=str(brief.n), status=status, adopted=status is Status.KEPT,
                metric=metric, best=best,
            )  # fmt: skip
            history.append(experiment)
            current = experiment if experiment.adopted else current


def tune_numbers(
    function: Function, start: list[float], seed: int
) -> Iterator[tuple[float, str, float]]:
    def measure(text: str) -> float:
        return function([float(line.partition("=")[2]) for line in text.splitlines()])

    text = "".join(f"x{i} = {value}\n" for i, value in enumerate(start))
    return tune("point.py", text, measure, Direction.MINIMIZE, seed)


def solve(method: str, problem: Problem, seed: int) -> float:
    function, start = problem.instance(seed)
    if method == "tuner":
        steps = tune_numbers(function, start, seed)
        return [next(steps) for _ in range(MEASUREMENTS)][-1][0]

    import optuna  # type: ignore[import-not-found]

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    first = {f"x{i}": value for i, value in enumerate(start)}
    samplers = {
        "random": optuna.samplers.RandomSampler,
        "tpe": optuna.samplers.TPESampler,
        "cma-es": optuna.samplers.CmaEsSampler,  # its first mean is the centre of the box
    }
    study = optuna.create_study(sampler=samplers[method](seed=seed))
    study.enqueue_trial(first)
    study.optimize(
        lambda trial: function([trial.suggest_float(x, problem.low, problem.high) for x in first]),
        n_trials=MEASUREMENTS,
    )
    return float(study.best_value)


def problems(methods: Sequence[str], seeds: range) -> None:
    print(f"Median (best to worst) of {len(seeds)} seeds at {MEASUREMENTS} measurements")
    for method in methods:
        for name, problem in PROBLEMS.items():
            ends = [solve(method, problem, seed) for seed in seeds]
            print(f"{method:8}{name:14}{median(ends):.3g} ({min(ends):.3g} to {max(ends):.3g})")


EXAMPLES = {  # the target, the direction, and the arguments of the measurement and the hold-out
    "chess-eval": (
        "evaluation.py", Direction.MINIMIZE, ["measure.py train.csv", "measure.py holdout.csv"]
    ),
    "circles": ("packing.py", Direction.MAXIMIZE, ["verify.py"]),
}  # fmt: skip


def example(name: str, iterations: int, seeds: range) -> None:
    target, direction, commands = EXAMPLES[name]
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(bundled("tasks") / name, folder, dirs_exist_ok=True)
        start = Path(folder, target).read_text()

        def measure(text: str, command: str = commands[0]) -> float | None:
            Path(folder, target).write_text(text)
            words = [sys.executable, "-B", *command.split()]
            done = subprocess.run(words, cwd=folder, capture_output=True, text=True)
            return None if done.returncode else float(re.findall(r": (\S+)", done.stdout)[-1])

        print("start ", *(measure(start, command) for command in commands))
        for seed in seeds:
            steps = tune(target, start, measure, direction, seed)
            text = [next(steps) for _ in range(iterations + 1)][-1][1]
            print(f"seed {seed}", *(measure(text, command) for command in commands), flush=True)


def cost() -> None:
    for size in (10, 300):
        function, start = Problem(ackley, size, -32.768, 32.768, shift=10).instance(0)
        steps = tune_numbers(function, start, 0)
        last = [next(steps)[2] * 1000 for _ in range(5001)][-200:]
        print(f"{size} constants, near 5,000: median {median(last):.1f} ms, most {max(last):.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["problems", *EXAMPLES, "cost"])
    parser.add_argument("methods", nargs="*", default=["tuner", "random", "tpe", "cma-es"])
    parser.add_argument("--iterations", type=int, default=MEASUREMENTS)
    parser.add_argument("--seeds", type=int, default=10)
    arguments = parser.parse_args()
    if arguments.what == "problems":
        problems(arguments.methods, range(arguments.seeds))
    elif arguments.what == "cost":
        cost()
    else:
        example(arguments.what, arguments.iterations, range(arguments.seeds))


if __name__ == "__main__":
    main()
