"""kill -9 against sia in each mode and workspace, with every check of tests/crash/ after each.

python benchmarks/kills.py [--kills N] [--seed N]   at random moments
python benchmarks/kills.py --every-step             before each step that writes

Each prints a table for docs/benchmarks.md. --setup and --scene choose a part.
"""

import argparse
import os
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import cycle, product
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1]))  # for the tests' harness

from tests.crash.sweeps import SCENES, sweep
from tests.crash.victims import Victims
from tests.crash.world import SETUPS, World
from tests.scripted import ScriptedServer

KILLS_IN_A_PROJECT = 15
SANDBOXES = ("auto", "landlock", "none")
CHECKED = """After each kill:
  every experiment that was printed is in the history, once, as it was printed
  no number is doubled or lost, and no earlier event has changed
  the spend, the notes and every open proposal are still there
  every held change is still in play, or has been combined once
  no process is left
  with copies, the targets and outputs hold only kept versions, even before the repair
  after the repair the targets and outputs are byte for byte what a model of the session expects
  the branch sia/SESSION, and the gate script's best, are at the best version
  `git fsck --strict` is clean, and HEAD, the index and .git/config are untouched
Each project then ran on to the end of a further iteration."""

COLUMNS = {
    "kills": "Kills",
    "repairs": "Kills that needed a repair",
    "waiting": "Kills that left a proposal to go on with",
    "combining": "Kills during a combination",
    "edits": "Hand edits",
    "rollbacks": "Rollbacks",
    "run": "Kills in a first run",
    "rollback": "Kills in a rollback",
    "repair": "Kills in a repair",
}

Tally = Iterator[tuple[str, Counter[str]]]


def at_random(new_world: Callable[..., Any], setups: list[str], kills: int, seed: int) -> Tally:
    rng = random.Random(seed)
    for sandbox, setup in cycle(product(SANDBOXES, setups)):
        if kills <= 0:
            return
        world = new_world(setup, sandbox=sandbox, repository=rng.random() < 0.75)
        while world.seen["kills"] < min(kills, KILLS_IN_A_PROJECT):
            for _ in world.wander(rng, timed=True):
                if world.seen["kills"] == kills:
                    break
        world.go(1)
        kills -= world.seen["kills"]
        yield setup, world.seen


def at_every_step(new_world: Callable[..., Any], setups: list[str], scenes: list[str]) -> Tally:
    for setup, scene in product(setups, scenes):
        kills = sum(ending.killed for _, ending in sweep(partial(new_world, setup), scene))
        yield setup, Counter({"kills": kills, scene: kills})


def print_table(totals: dict[str, Counter[str]]) -> None:
    everything = sum(totals.values(), Counter[str]())
    columns = [column for column in COLUMNS if everything[column]]
    print("| Set-up |", " | ".join(COLUMNS[column] for column in columns), "|")
    print("|---" * (len(columns) + 1) + "|")
    for name, seen in [*totals.items(), ("all", everything)]:
        print(f"| {name.capitalize()} |", " | ".join(str(seen[column]) for column in columns), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--every-step", action="store_true")
    parser.add_argument("--setup", action="append", choices=SETUPS)
    parser.add_argument("--scene", action="append", choices=SCENES, help="with --every-step")
    options = parser.parse_args()
    setups, scenes = options.setup or [*SETUPS], options.scene or [*SCENES]
    folder, began = Path(tempfile.mkdtemp(prefix="kills-")).resolve(), time.monotonic()
    path = os.environ["PATH"]
    os.environ.clear()  # no real key or provider
    os.environ.update(PATH=path, HOME=str(folder / "home"), GIT_CONFIG_NOSYSTEM="1")
    (folder / "home").mkdir()
    print(f"Working in {folder}, which is left there if a check fails.", flush=True)
    totals: dict[str, Counter[str]] = {}
    with ScriptedServer() as server, closing(Victims(folder)) as victims:

        def new_world(setup: str, **choices: Any) -> Any:
            return World(Path(tempfile.mkdtemp(dir=folder)), server, victims, setup, **choices)

        for name, seen in (
            at_every_step(new_world, setups, scenes)
            if options.every_step
            else at_random(new_world, setups, options.kills, options.seed)
        ):
            totals.setdefault(name, Counter()).update(seen)
            print(f"{name}: {seen['kills']} kills", file=sys.stderr, flush=True)
    shutil.rmtree(folder)
    print_table(totals)
    print(f"{CHECKED}\nNo check failed, in {time.monotonic() - began:.0f} s.")


if __name__ == "__main__":
    main()
