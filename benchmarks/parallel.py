"""How busy the evaluator is kept, and what workers add, through the real command.

Run from the repository root: python -m benchmarks.parallel

The model takes 2 s for a reply, and a measurement sleeps for 2 s and logs its own start and end.
Every tenth proposal is a gain; each changes one of 20 constants, chosen at random.
"""

import json
import random
import re
import subprocess
import sys
import time
from collections.abc import Iterator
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


def run(iterations: int, workers: int, ahead: str | bool) -> Result:
    rng, serials, asked = random.Random(0), count(1), []

    def reply(body: dict) -> Reply:
        asked.append(time.time())
        serial, name = next(serials), f"k{rng.randrange(20):02}"
        old = re.search(rf"{name} = (-?\d+)", json.dumps(body))
        new = int(old[1]) + (1 if serial % 10 == 5 else -serial)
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
    measured = statuses.count("kept") + statuses.count("discarded")
    seconds = max(end for _, end in spans) - asked[0]
    busy = sum(end - start for start, end in spans if start > asked[0])
    return Result(busy / seconds / workers, 60 * measured / seconds, iterations - measured)


def table() -> Iterator[str]:
    yield "| Run | Iterations | Evaluator busy | Experiments a minute | Against one | Dropped |"
    yield "|---|---|---|---|---|---|"
    runs = {
        "In turn (`propose_ahead: false`)": (10, 1, False),
        "One worker, the default": (30, 1, "auto"),
        "`--workers 8`": (240, 8, "auto"),
    }
    results = {name: run(*settings) for name, settings in runs.items()}
    one = results["One worker, the default"].rate
    for name, (busy, rate, dropped) in results.items():
        cells = (name, runs[name][0], f"{busy:.0%}", f"{rate:.1f}", f"{rate / one:.2f}", dropped)
        yield f"| {' | '.join(map(str, cells))} |"


if __name__ == "__main__":
    print(*table(), sep="\n")
