"""How busy the evaluator is kept, and what workers add, through the real command.

Run from the repository root: python -m benchmarks.parallel

The model takes 2 s for a reply, and a measurement sleeps for 2 s and logs its own start and end.
A fixed share of the proposals are gains; each changes one of 20 constants, chosen at random.
The runs mostly sleep, so they go side by side.
"""

import json
import random
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from tests.scripted import Reply, ScriptedServer

SECONDS = 2
MEASURE = f"""
start=$(date +%s.%N); sleep {SECONDS}
awk '{{ sum += $3 }} END {{ print "score:", sum }}' knobs.txt
echo "$start $(date +%s.%N)" >> "$1/spans"
"""


class Result(NamedTuple):
    busy: float  # the share of the time, from the first request on, that each worker measured
    rate: float  # measured experiments a minute
    dropped: int


def run(every: int, workers: int, ahead: str | bool, iterations: int) -> Result:
    rng, serials, asked = random.Random(0), count(1), []

    def reply(body: dict) -> Reply:
        asked.append(time.time())
        serial, name = next(serials), f"k{rng.randrange(20):02}"
        old = re.search(rf"{name} = (-?\d+)", json.dumps(body))
        new = int(old[1]) + (1 if serial % every == every // 2 else -serial)
        edit = f"<<<<<<< SEARCH\n{old[0]}\n=======\n{name} = {new}\n>>>>>>> REPLACE\n"
        return Reply(f"Move {name}.\n\nknobs.txt\n{edit}", delay=SECONDS)

    with TemporaryDirectory() as folder, ScriptedServer() as server:
        server.default = reply
        root, log = Path(folder, "project"), Path(folder, "log")
        root.mkdir()
        (root / "knobs.txt").write_text("".join(f"k{i:02} = 0\n\n" for i in range(20)))
        (root / "measure.sh").write_text(MEASURE)
        settings = {
            "target": "knobs.txt",
            "evaluate": f"sh measure.sh {log}",
            "metric": "score",
            "workers": workers,
            "propose_ahead": ahead,
            "llm": {"provider": "openai", "model": "scripted", "base_url": f"{server.url}/v1"},
            "limits": {"max_iterations": iterations},
            "sandbox": {"writable": [str(log)]},
        }
        (root / "sia.yaml").write_text(json.dumps(settings))
        subprocess.run(["git", "init", "-q"], cwd=root, check=True)
        command = [sys.executable, "-m", "sia_tui", "run", "--json"]
        done = subprocess.run(command, cwd=root, capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr)
        spans = [[*map(float, line.split())] for line in (log / "spans").read_text().splitlines()]
    statuses = [line.get("status") for line in map(json.loads, done.stdout.splitlines())]
    measured = sum(status in ("kept", "held", "discarded") for status in statuses)
    seconds = max(end for _, end in spans) - asked[0]
    busy = sum(end - start for start, end in spans if start > asked[0])
    return Result(busy / seconds / workers, 60 * measured / seconds, iterations - measured)


def table() -> Iterator[str]:
    runs = [(10, 1, False, 20)]
    for every in (10, 50):
        runs += [(every, 1, "auto", 50), (every, 8, "auto", 300)]
    with ThreadPoolExecutor(len(runs)) as threads:
        results = list(threads.map(lambda settings: run(*settings), runs))
    heads = "Gains | Workers | Ahead | Iterations | Busy | Experiments a minute | Against one"
    yield from (f"| {heads} | Dropped |", "|---" * 8 + "|")
    for (every, workers, ahead, iterations), (busy, rate, dropped) in zip(
        runs, results, strict=True
    ):
        if workers == 1:
            one = rate
        cells = (f"1 in {every}", workers, "yes" if ahead else "no", iterations, f"{busy:.0%}")
        figures = (f"{rate:.1f}", f"{rate / one:.1f} times" * (workers > 1), dropped)
        yield f"| {' | '.join(map(str, (*cells, *figures)))} |"


if __name__ == "__main__":
    print(*table(), sep="\n")
