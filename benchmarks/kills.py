"""kill -9 against the real command in every mode, with every check of tests/crash/ after each.

python benchmarks/kills.py [--kills N] [--seed N]   at random moments
python benchmarks/kills.py --every-step             before each step that writes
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
from itertools import cycle
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1]))  # for the tests' harness

from tests.crash.sweeps import SCENES, sweep
from tests.crash.victims import Victims
from tests.crash.world import MODES, World
from tests.scripted import ScriptedServer

KILLS_IN_A_PROJECT = 15
SANDBOXES = ("auto", "landlock", "none")
CHECKED = """After each kill:
  every experiment that was printed is in the history, once, as it was printed
  no number is doubled or skipped, and no earlier event has changed
  the spend, the notes and every open proposal are still there
  no process is left
  after the repair the targets are byte for byte what a model of the session expects
  the branch sia/SESSION, and the gate script's best, are at the current version
  `git fsck --strict` is clean, and HEAD, the index and .git/config are untouched
Each project then ran on to the end of a further iteration."""

Tally = Iterator[tuple[str, Counter[str]]]


def at_random(new_world: Callable[..., Any], kills: int, seed: int) -> Tally:
    rng = random.Random(seed)
    for sandbox, mode in cycle([(sandbox, mode) for sandbox in SANDBOXES for mode in MODES]):
        if kills <= 0:
            return
        world = new_world(mode, sandbox=sandbox, repository=rng.random() < 0.75)
        while world.seen["kills"] < min(kills, KILLS_IN_A_PROJECT):
            for _ in world.wander(rng, timed=True):
                if world.seen["kills"] == kills:
                    break
        world.go(1)
        kills -= world.seen["kills"]
        yield mode, world.seen


def at_every_step(new_world: Callable[..., Any]) -> Tally:
    for mode in MODES:
        for scene in SCENES:
            endings = (ending for _, ending in sweep(partial(new_world, mode), scene))
            yield f"{mode}, {scene}", Counter(kills=sum(ending.killed for ending in endings))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--every-step", action="store_true")
    options = parser.parse_args()
    folder, began = Path(tempfile.mkdtemp(prefix="kills-")).resolve(), time.monotonic()
    path = os.environ["PATH"]
    os.environ.clear()  # no real key or provider
    os.environ.update(PATH=path, HOME=str(folder / "home"), GIT_CONFIG_NOSYSTEM="1")
    (folder / "home").mkdir()
    print(f"Working in {folder}, which is left there if a check fails.", flush=True)
    totals: dict[str, Counter[str]] = {}
    with ScriptedServer() as server, closing(Victims(folder)) as victims:

        def new_world(mode: str, **choices: Any) -> Any:
            return World(Path(tempfile.mkdtemp(dir=folder)), server, victims, mode, **choices)

        for name, seen in (
            at_every_step(new_world)
            if options.every_step
            else at_random(new_world, options.kills, options.seed)
        ):
            totals.setdefault(name, Counter()).update(seen)
            print(f"{name}: {seen['kills']} kills", file=sys.stderr, flush=True)
    shutil.rmtree(folder)
    for name, seen in [*totals.items(), ("all", sum(totals.values(), Counter[str]()))]:
        print(f"{name:22}", ", ".join(f"{count} {what}" for what, count in sorted(seen.items())))
    print(f"{CHECKED}\nNo check failed, in {time.monotonic() - began:.0f} s.")


if __name__ == "__main__":
    main()
