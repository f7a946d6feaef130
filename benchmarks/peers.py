"""sia beside OpenEvolve, GEPA, a bare loop and the floor, printed as Markdown. Linux only.

    python benchmarks/peers.py [--peers FOLDER] [SECTION ...]

docs/speed.md gives the method. It installs the peers, then runs again in a network namespace that
has only loopback.
"""

import argparse
import fcntl
import json
import os
import socket
import struct
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory

from peers_tools import AHEAD, PACKAGES, Project, Run, install

SHORT, LONG, LATE, HISTORY, FILES = 1000, 3000, 5000, 10_000, 20_000
EARLY, AROUND = 100, 80  # the cost at an iteration is the mean of so many on each side
SECTIONS = ("race", "profile", "growth", "repository", "commands", "resume", "parallel")
_HEAD = ("| Figure | Measured | Target | Met |", "|---|---|---|---|")


class Sections:
    """Each gives lines of Markdown."""

    def __init__(self, scratch: Path, peers: Path) -> None:
        self._project = partial(Project, scratch, peers)

    def race(self) -> Iterator[str]:
        yield f"| | {SHORT:,} iterations | {LONG:,} iterations | First call | Peak memory |"
        yield "|---|---|---|---|---|"
        tools, saving = ("bare", "floor", "sia", AHEAD, *PACKAGES), "GEPA with run_dir"
        # In turns, since a machine's speed drifts.
        timers = (partial(self._time, tool, SHORT) for tool in tools)
        times = {SHORT: dict(zip(tools, _medians(3, *timers), strict=True)), LONG: {}}
        for tool in tools:
            run = self._long[1] if tool == "sia" else self._warm(tool, LONG + 1)[1]
            times[LONG][tool] = run.until(LONG)
            yield _entry(tool, run, times[SHORT][tool], times[LONG][tool])
        run = self._warm(saving, SHORT + 1)[1]  # it slows down as it goes
        yield _entry(saving, run, run.until(SHORT), None)
        yield from ("", *_HEAD)
        for n, target in ((SHORT, 1), (LONG, 0.5)):
            theirs, peer = min((times[n][peer], peer) for peer in PACKAGES)
            for tool in ("sia", AHEAD):
                ours, what = times[n][tool], f"{n:,} iterations of {tool}, against the"
                yield _row(f"{what} faster peer ({peer})", ours / theirs, target)
                yield _row(f"{what} floor", ours / times[n]["floor"])

    def profile(self) -> Iterator[str]:
        parts = json.loads(self._warm("sia, profiled", SHORT)[0].profile.read_text())
        yield from ("| Part | Share |", "|---|---|")
        for part in sorted(parts, key=parts.get, reverse=True):
            yield f"| {part} | {parts[part] / sum(parts.values()):.0%} |"

    def growth(self) -> Iterator[str]:
        run = self._long[1]
        early, late = (run.cost(n - AROUND, n + AROUND) for n in (EARLY, LATE))
        yield from _HEAD
        what = f"An iteration at {LATE:,} ({late:.1f} ms), against one at {EARLY} ({early:.1f} ms)"
        yield _row(what, late / early, 1.2)
        yield _row(f"Peak memory at {LATE:,}, with its child processes", sum(run.peaks), 150, "MB")

    def repository(self) -> Iterator[str]:
        projects = self._project(), self._project(other_files=FILES)
        # In turns, since a machine's speed drifts.
        rounds = [[p.run("sia", EARLY).cost(5, EARLY - 1) for p in projects] for _ in range(3)]
        small, large = map(fmean, zip(*rounds, strict=True))
        yield from _HEAD
        what = f"An iteration among {FILES:,} files ({large:.1f} ms), against 4 ({small:.1f} ms)"
        yield _row(what, large / small, 1.3)

    def commands(self) -> Iterator[str]:
        project = self._warm("sia", EARLY)[0]
        commands = (("OpenEvolve", "--help"), ("sia", "--help"), ("sia", "history"))
        theirs, usage, history = _medians(
            7, *(partial(project.time, project.program(tool), word) for tool, word in commands)
        )
        yield from _HEAD
        against = f"against OpenEvolve's `--help` ({theirs:.2f} s)"
        yield _row(f"`sia --help` ({usage:.2f} s), {against}", usage / theirs, 0.2)
        what = f"`sia history` of {EARLY} experiments ({history:.2f} s), against the same"
        yield _row(what, history / theirs, 0.5)

    def resume(self) -> Iterator[str]:
        long, run = self._long
        long.run("sia", HISTORY - len(run.calls), "--sandbox", "none")  # only to fill it sooner

        def first_call(project: Project) -> float:
            return project.run("sia", 1, "--sandbox", "auto").until(0)

        few, many = _medians(5, *(partial(first_call, p) for p in (self._warm("sia", 10)[0], long)))
        yield from _HEAD
        what = f"Resuming {HISTORY:,} experiments ({many:.2f} s), less 10 ({few:.2f} s)"
        yield _row(what, many - few, 1, "s")
        yield _row("Peak memory after that resume", sum(long.run("sia", 1).peaks), 150, "MB")

    def parallel(self) -> Iterator[str]:
        sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
        from benchmarks.parallel import table

        return table()

    @cached_property
    def _long(self) -> tuple[Project, Run]:
        return self._warm("sia", LATE + AROUND + 1)

    def _time(self, tool: str, iterations: int) -> float:
        return self._warm(tool, iterations + 1)[1].until(iterations)

    def _warm(self, tool: str, iterations: int) -> tuple[Project, Run]:
        self._project().run(tool, 2)  # so that its bytecode is compiled, and its files are cached
        project = self._project()
        return project, project.run(tool, iterations)


def _medians(rounds: int, *timers: Callable[[], float]) -> Iterator[float]:
    return map(median, zip(*([timer() for timer in timers] for _ in range(rounds)), strict=True))


def _entry(tool: str, run: Run, short: float, long: float | None) -> str:
    times = (f"{seconds:.1f} s" if seconds else "" for seconds in (short, long, run.until(0)))
    return f"| {tool} | {' | '.join(times)} | {max(run.peaks):.0f} MB |"


def _row(what: str, value: float, target: float | None = None, unit: str = "times") -> str:
    measured = f"{value:.{0 if unit == 'MB' else 2}f} {unit}"
    if target is None:
        return f"| {what} | {measured} | | |"
    return f"| {what} | {measured} | under {target:g} | {'yes' if value < target else 'no'} |"


def main() -> int:
    parser = argparse.ArgumentParser(description="Time sia beside its peers.")
    parser.add_argument("--peers", type=Path, help="keep the peers' environments in this folder")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; all if none")
    given = parser.parse_args()
    if unknown := set(given.sections) - set(SECTIONS):
        parser.error(f"there is no section {unknown.pop()}: choose from {', '.join(SECTIONS)}")
    names = [name for name in SECTIONS if name in (given.sections or SECTIONS)]
    with TemporaryDirectory(prefix="sia-peers-") as scratch:
        peers = (given.peers or Path(scratch)).resolve()
        if not given.inside:
            unshare = ["unshare", "--net", *["--map-root-user"] * bool(os.geteuid())]
            if subprocess.run([*unshare, "true"]).returncode:
                sys.exit("The peers run only in a network namespace, and none can be made here.")
            if {"race", "commands"} & set(names):
                install(peers)
            again = [sys.executable, __file__, "--inside", "--peers", peers, *names]
            return subprocess.run([*unshare, *again]).returncode
        with socket.socket() as handle:  # a new namespace's loopback is down
            fcntl.ioctl(handle, 0x8914, struct.pack("16sH22x", b"lo", 1))
        sections = Sections(Path(scratch), peers)
        for name in names:
            print(f"\n## {name}\n")
            for line in getattr(sections, name)():
                print(line, flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
