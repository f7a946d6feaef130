"""Imports OpenEvolve's and ShinkaEvolve's own examples, and checks sia's scores against theirs.

    python -m benchmarks.other_tools baselines|tuner [NAME ...] \\
        --openevolve CHECKOUT PYTHON --shinka CHECKOUT PYTHON --python PYTHON

Each tool's PYTHON has that tool installed, and gives its score. The last runs the tasks under sia,
and needs only numpy, scipy and PyYAML. Every example is copied first, and no model is called.

`baselines` measures one scripted candidate, which adds a comment. On both sides, Python's and
numpy's generators are seeded at the start of each process. `tuner` is not seeded, and has the
tool score the first and the last program.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import fmean, stdev

from sia_tui.core.change import Change
from tests.scripted import ScriptedServer

MATHS = [
    *("circle_packing_rect", "heilbronn_triangle", "heilbronn_convex/13", "heilbronn_convex/14"),
    *("hexagon_packing/11", "hexagon_packing/12", "kissing_number"),
    *("minimizing_max_min_dist/2", "minimizing_max_min_dist/3"),
]
ITERATIONS = {
    "openevolve/circle_packing": 40,
    "openevolve/alphaevolve_math_problems/hexagon_packing/11": 120,
    "openevolve/alphaevolve_math_problems/hexagon_packing/12": 120,
    "openevolve/function_minimization": 40,
    "openevolve/signal_processing": 6,
    "shinka/circle_packing": 40,
}
EXAMPLES = {
    "baselines": [
        *("openevolve/circle_packing", "openevolve/circle_packing_with_artifacts"),
        *("openevolve/function_minimization", "openevolve/claude_code_quickstart"),
        *("openevolve/k_module_problem", "openevolve/signal_processing"),
        *(f"openevolve/alphaevolve_math_problems/{name}" for name in MATHS),
        *("shinka/circle_packing", "shinka/sine_approx_headless", "shinka/game_2048"),
    ],
    "tuner": [*ITERATIONS],
}
SEED = "import random, numpy\nrandom.seed(0)\nnumpy.random.seed(0)\n"
SCORERS = {
    "openevolve": """
import asyncio, glob, pathlib, sys
from openevolve.config import load_config
from openevolve.evaluator import Evaluator
from openevolve.utils.metrics_utils import get_fitness_score
config, program = load_config(min(glob.glob("config*.yaml"))), pathlib.Path(sys.argv[1])
evaluator = Evaluator(config.evaluator, "evaluator.py", suffix=program.suffix)
for _ in range(int(sys.argv[2])):
    metrics = asyncio.run(evaluator.evaluate_program(program.read_text()))
    print("\\nTOOL", get_fitness_score(metrics, config.database.feature_dimensions))
""",
    "shinka": """
import sys, tempfile
from shinka.launch import JobScheduler, LocalJobConfig
scheduler = JobScheduler("local", LocalJobConfig(eval_program_path="evaluate.py"))
for _ in range(int(sys.argv[2])):
    with tempfile.TemporaryDirectory() as folder:
        results, _ = scheduler.run(sys.argv[1], folder)
    assert results["correct"]["correct"], results
    print("\\nTOOL", results["metrics"]["combined_score"])
""",
}


class Example:
    def __init__(self, name: str, options: argparse.Namespace, scratch: Path) -> None:
        self.name = name
        self.tool, _, folder = name.partition("/")
        checkout, self._tools_python = getattr(options, self.tool)
        self.root = shutil.copytree(checkout / "examples" / folder, scratch / "task")
        (scratch / "home").mkdir()
        (scratch / "task" / ".startup").mkdir()
        self._environment = {
            "PATH": f"{options.python.absolute().parent}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(scratch / "home"),
            "PYTHONPATH": f"{self.root / '.startup'}{os.pathsep}{Path(__file__).parents[1]}",
            **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),
        }
        self.sia("init", "--from", self.tool)
        self.program = next(self.root.glob("initial*"))

    def run(self, *command: object) -> str:
        words = [str(word) for word in command]
        done = subprocess.run(
            words, cwd=self.root, env=self._environment, capture_output=True, text=True
        )
        if done.returncode and (done.returncode, "sia_tui") != (1, words[2]):  # 1: nothing kept
            raise RuntimeError(f"{done.stdout[-500:]}{done.stderr[-1000:]}")
        return done.stdout

    def sia(self, *arguments: object) -> str:
        return self.run(sys.executable, "-m", "sia_tui", *arguments)

    def session(self, *flags: object) -> list[dict]:
        lines = map(json.loads, self.sia("run", "--json", "--workers", 1, *flags).splitlines())
        return [line for line in lines if line["event"] == "experiment"]

    def tools_scores(self, count: int) -> list[float]:
        python = self._tools_python.absolute()
        printed = self.run(python, "-c", SCORERS[self.tool], self.program.name, count)
        return [float(score) for score in re.findall(r"(?m)^TOOL (\S+)$", printed)]


def baselines(example: Example, options: argparse.Namespace) -> str:
    (example.root / ".startup" / "sitecustomize.py").write_text(SEED)
    [theirs] = example.tools_scores(1)
    marker = re.search(r"(?m)^(.*)EVOLVE-BLOCK-START.*", example.program.read_text())
    assert marker
    edit = f"<<<<<<< SEARCH\n{marker[0]}\n=======\n{marker[0]}\n{marker[1]}new\n>>>>>>> REPLACE"
    with ScriptedServer() as server:
        server.script(f"Add a comment.\n\n{example.program.name}\n{edit}\n")
        model = ("--provider", "openai", "--model", "gpt-5-mini", "--base-url", f"{server.url}/v1")
        first, candidate = example.session("--max-iterations", 1, "--repeats", 1, *model)
    same = "equal" if first["metric"] == theirs else "different"
    return (
        f"{theirs!r} | {first['metric']!r} | {same} | {candidate['status']} {candidate['metric']}"
    )


def tuner(example: Example, options: argparse.Namespace) -> str:
    def summary(scores: list[float]) -> str:
        spread = stdev(scores) / len(scores) ** 0.5 if len(set(scores)) > 1 else 0
        return f"{fmean(scores):.6g}" + (f" ± {spread:.2g}" if spread else "")

    iterations = options.iterations or ITERATIONS.get(example.name, 40)
    count = 30 if "random" in example.program.read_text() else 1
    before, first = example.tools_scores(count), example.program.read_text()
    history = example.session("--provider", "tuner", "--max-iterations", iterations)
    kept = [line for line in history if line["status"] in ("baseline", "kept")]
    print(Change(example.program.name, first, example.program.read_text()).diff, file=sys.stderr)
    ours = f"{kept[0]['metric']:.6g} to {kept[-1]['metric']:.6g}, {len(kept) - 1} kept"
    return f"{ours} | {summary(before)} to {summary(example.tools_scores(count))}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=EXAMPLES)
    parser.add_argument("names", nargs="*", help="such as openevolve/circle_packing")
    for tool in SCORERS:
        parser.add_argument(f"--{tool}", nargs=2, type=Path, metavar=("CHECKOUT", "PYTHON"))
    parser.add_argument("--python", type=Path, default=Path(sys.executable))
    parser.add_argument("--iterations", type=int, help="for the tuner")
    options = parser.parse_args()
    measure = {"baselines": baselines, "tuner": tuner}[options.what]
    for name in options.names or EXAMPLES[options.what]:
        if getattr(options, name.partition("/")[0]):
            with tempfile.TemporaryDirectory() as scratch:
                try:
                    row = measure(Example(name, options, Path(scratch)), options)
                except RuntimeError as error:
                    row = f"FAILED: {error}"
            print(f"| {name} | {row} |", flush=True)


if __name__ == "__main__":
    main()
