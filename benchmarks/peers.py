"""sia beside OpenEvolve, GEPA, a bare loop and the floor, printed as Markdown. Linux only.

    python benchmarks/peers.py [--peers FOLDER] [--against COMMIT] [SECTION ...]

docs/benchmarks.md gives the method. It installs the peers, then runs again in a network
namespace that has only loopback.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from peers_tools import (
    EARLIER,
    IN_PROJECT,
    PACKAGES,
    UNCONFINED,
    Project,
    Run,
    install,
    start_loopback,
    without_network,
)

SHORT, LATE = 1000, 5000
EARLY, AROUND = 100, 80  # the cost at an iteration is the mean of so many on each side
FILES, BYTES = 20_000, 3 * 10**9
SECTIONS = ("race", "profile", "growth", "large", "parallel")
_HEAD = ("| Figure | Measured |", "|---|---|")


class Sections:
    """Each gives lines of Markdown."""

    def __init__(self, scratch: Path, peers: Path, against: str | None) -> None:
        self._project = partial(Project, scratch, peers)
        self._against = against

    def race(self) -> Iterator[str]:
        ours = ("sia", IN_PROJECT, UNCONFINED, *([EARLIER] if self._against else []))
        tools = ("bare", "floor", *ours, *PACKAGES)
        # In turns, since a machine's speed drifts.
        rounds = [[self._warm(tool, SHORT + 1)[1] for tool in tools] for _ in range(3)]
        runs = dict(zip(tools, zip(*rounds, strict=True), strict=True))
        times = {tool: median(run.until(SHORT) for run in runs[tool]) for tool in tools}
        yield f"| | {SHORT:,} iterations | Against OpenEvolve | First call | Peak memory |"
        yield "|---|---|---|---|---|"
        for tool in tools:
            name = f"sia at {self._against}" if tool == EARLIER else tool
            first, peak = median(run.until(0) for run in runs[tool]), max(runs[tool][-1].peaks)
            cells = (f"{times[tool]:.1f} s", f"{times[tool] / times['OpenEvolve']:.2f} times")
            yield f"| {name} | {' | '.join(cells)} | {first:.1f} s | {peak:.0f} MB |"

    def profile(self) -> Iterator[str]:
        parts = json.loads(self._warm("sia, profiled", SHORT)[0].profile.read_text())
        yield from ("| Part | Share |", "|---|---|")
        for part in sorted(parts, key=parts.get, reverse=True):
            yield f"| {part} | {parts[part] / sum(parts.values()):.0%} |"

    def growth(self) -> Iterator[str]:
        run = self._warm("sia", LATE + AROUND + 1)[1]
        early, late = (run.cost(n - AROUND, n + AROUND) for n in (EARLY, LATE))
        yield from _HEAD
        what = f"An iteration at {LATE:,} ({late:.1f} ms), against one at {EARLY} ({early:.1f} ms)"
        yield _row(what, late / early)
        yield _row(f"Peak memory at {LATE:,}, with its child processes", sum(run.peaks), "MB")

    def large(self) -> Iterator[str]:
        projects = {
            "4 files": self._project(),
            f"{FILES:,} source files, and a file of 3 GB": self._project(FILES, [BYTES]),
            f"{FILES:,} data files of 150 KB": self._project(0, [BYTES // FILES] * FILES),
        }
        yield "| Project | First call | An iteration with a discard | With a keep |"
        yield "|---|---|---|---|"
        rounds = [[p.run("sia", 41) for p in projects.values()] for _ in range(3)]
        for name, runs in zip(projects, zip(*rounds, strict=True), strict=True):
            costs = [sorted(run.cost(n, n + 1) for n in range(40)) for run in runs]
            discard, keep = (median(each[at] for each in costs) for at in (18, 38))  # 4 are keeps
            first = median(run.until(0) for run in runs)
            yield f"| {name} | {first:.1f} s | {discard:.0f} ms | {keep:.0f} ms |"

    def parallel(self) -> Iterator[str]:
        sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
        from benchmarks.parallel import table

        return table()

    def _warm(self, tool: str, iterations: int) -> tuple[Project, Run]:
        self._project().run(tool, 2)  # so that its bytecode is compiled, and its files are cached
        project = self._project()
        return project, project.run(tool, iterations)


def _row(what: str, value: float, unit: str = "times") -> str:
    return f"| {what} | {value:.{0 if unit == 'MB' else 2}f} {unit} |"


def main() -> int:
    parser = argparse.ArgumentParser(description="Time sia beside its peers.")
    parser.add_argument("--peers", type=Path, help="keep the peers' environments in this folder")
    parser.add_argument("--against", metavar="COMMIT", help="race sia at this commit too")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; all if none")
    given = parser.parse_args()
    if unknown := set(given.sections) - set(SECTIONS):
        parser.error(f"there is no section {unknown.pop()}: choose from {', '.join(SECTIONS)}")
    names = [name for name in SECTIONS if name in (given.sections or SECTIONS)]
    with TemporaryDirectory(prefix="sia-peers-") as scratch:
        peers = (given.peers or Path(scratch)).resolve()
        if not given.inside:
            unshare = without_network()
            if "race" in names:
                install(peers, given.against)
            again = [sys.executable, __file__, "--inside", "--peers", peers, *names]
            again += ["--against", given.against] if given.against else []
            return subprocess.run([*unshare, *again]).returncode
        start_loopback()
        sections = Sections(Path(scratch), peers, given.against)
        for name in names:
            print(f"\n## {name}\n")
            for line in getattr(sections, name)():
                print(line, flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
