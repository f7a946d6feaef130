"""The input bill of 30 iterations on a real library, now and at an earlier commit.

    python benchmarks/caching.py path/to/sqlparse/sqlparse

The programs, their SDKs and their prompts are real, and so is the profiler. The model's edits are
scripted, and the evaluation's time and score, the cache and the prices are simulated.
"""

import argparse
import json
import math
import os
import pstats
import random
import shutil
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from caching_rules import MODELS

ROOT = Path(__file__).resolve().parents[1]
ITERATIONS, KEEPS = 30, (1, 3, 7, 12, 19, 26)
ELSEWHERE = (5, 10, 12, 17, 23, 28)  # these edit a file that the profile does not point at
_HOT_FILES = 6
_SQLPARSE = """import sqlparse
for n in range(5):
    sqlparse.parse(f"select a, max(b) as c from t{n} join u on t.i = u.i where a in (1, 2) " * 4)"""
_BENCH = """import cProfile
import pstats
import sys

profile = cProfile.Profile()
profile.run({workload!r})
stats = pstats.Stats(profile)
if "--profile" in sys.argv:
    stats.sort_stats("tottime").print_stats(30)
elif sys.argv[1:]:
    stats.dump_stats(sys.argv[1])
print("calls:", stats.total_calls)
"""


def plan(project: Path, package: str) -> list[tuple[str, bool]]:
    """Each iteration's file, and whether its edit wins. Most go where the time goes."""
    profile = project.parent / "profile"
    subprocess.run([sys.executable, "-B", "bench.py", profile], cwd=project, capture_output=True)
    files = sorted(str(file.relative_to(project)) for file in (project / package).rglob("*.py"))
    files = [name for name in files if (project / name).read_text().count("def ") > 2]
    calls: Counter[str] = Counter()
    for (file, _, _), (_, count, *_) in pstats.Stats(str(profile)).stats.items():
        calls[os.path.relpath(project / file, project)] += count
    ranked = sorted(files, key=lambda name: -calls[name])
    hot, cold, chance = ranked[:_HOT_FILES], ranked[_HOT_FILES:], random.Random(0)
    weights = [1 / place for place in range(1, len(hot) + 1)]
    return [
        (chance.choice(cold) if n in ELSEWHERE else chance.choices(hot, weights)[0], n in KEEPS)
        for n in range(1, ITERATIONS + 1)
    ]


def replay(template: Path, program: Path, profiled: bool, given: dict) -> dict:
    project = Path(shutil.copytree(template, Path(mkdtemp(dir=template.parent), "project")))
    settings = {
        "target": f"{given['package']}/**/*.py",
        "goal": "Make the library faster, and keep its behaviour.",
        "evaluate": "python3 bench.py",
        "metric": "calls",
        "direction": "minimize",
        "propose_ahead": False,  # the simulated clock has one thing happen at a time
        "limits": {"max_iterations": ITERATIONS},
    }
    if profiled:
        settings["diagnose"] = "python3 ./bench.py --profile"
    if program == ROOT:
        settings["llm"] = {"api": "responses"} if given["model"].startswith("gpt") else {}
    (project / "sia.yaml").write_text(json.dumps(settings))
    env = {"HOME": str(project.parent), "PATH": os.defpath, "PYTHONPATH": str(program)}
    git = ("git", "-c", "user.name=b", "-c", "user.email=b@example.invalid")
    for step in ("init -q", "add .", "commit -qm Start"):
        subprocess.run([*git, *step.split()], cwd=project, env=env, check=True)
    command = [
        sys.executable,
        Path(__file__).resolve().with_name("caching_replay.py"),
        json.dumps(given),
    ]
    done = subprocess.run(command, cwd=project, env=env, capture_output=True, text=True)
    *events, bill = [json.loads(line) for line in done.stdout.splitlines()] or [{}]
    summary = next((event for event in events if event["event"] == "summary"), {})
    statuses = Counter(event.get("status") for event in events)
    # A program that fails must not pass for a cheap one.
    if (statuses["kept"], statuses["discarded"]) != (len(KEEPS), ITERATIONS - len(KEEPS)):
        sys.exit(f"{done.stdout[-3000:]}\n{done.stderr[-3000:]}\nIt went wrong: {statuses}")
    if not math.isclose(summary["cost"], bill["dollars"] + bill["output"], rel_tol=0.001):
        sys.exit(f"sia counted ${summary['cost']}, and the server {bill}.")
    return bill


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="a Python package's folder")
    parser.add_argument("--workload", default=_SQLPARSE, help="Python code that uses it")
    parser.add_argument("--earlier", default="4ccb405", help="a commit, or `none`")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=[*MODELS][:2])
    parser.add_argument("--seconds", nargs="+", type=int, default=[600, 10])
    parser.add_argument("--diagnose", nargs="+", choices=["yes", "no"], default=["no", "yes"])
    parser.add_argument("--requests", type=Path, help="a folder for the last run's requests")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch, ThreadPoolExecutor(2) as pool:
        template, package = Path(scratch).resolve() / "template", options.library.resolve().name
        shutil.copytree(options.library, template / package, ignore=lambda *_: ["__pycache__"])
        (template / "bench.py").write_text(_BENCH.format(workload=options.workload))
        edits = plan(template, package)
        programs = {f"now, diagnose: {each}": (ROOT, each == "yes") for each in options.diagnose}
        if options.earlier != "none":
            (earlier := Path(scratch, "earlier")).mkdir()
            archive = subprocess.check_output(["git", "archive", options.earlier], cwd=ROOT)
            subprocess.run(["tar", "x"], input=archive, cwd=earlier, check=True)
            programs = {options.earlier: (earlier, False)} | programs
        cases = list(product(options.models, options.seconds, programs))
        if options.requests:
            options.requests.mkdir(exist_ok=True)

        def run(case: tuple[str, int, str]) -> dict:
            saved = options.requests and case == cases[-1] and str(options.requests.resolve())
            given = {"model": case[0], "seconds": case[1], "package": package, "plan": edits}
            return replay(template, *programs[case[2]], given | {"requests": saved})

        kept = {path for path, wins in edits if wins}
        print(
            f"Edits to {len(dict(edits))} files, with {len(KEEPS)} keeps in {len(kept)} of them.\n"
        )
        print("| Model | Evaluation | Program | Tokens | Cached | Asked for | Input bill | Share |")
        print("|---" * 8 + "|")
        firsts: dict[tuple[str, int], float] = {}
        for (model, seconds, name), bill in zip(cases, pool.map(run, cases), strict=True):
            share = bill["dollars"] / firsts.setdefault((model, seconds), bill["dollars"])
            print(
                f"| {model} | {seconds} s | {name} | {bill['sent']:,} |"
                f" {bill['read'] / bill['sent']:.0%} | {bill['asked']} | ${bill['dollars']:.3f} |"
                f" {share:.0%} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
