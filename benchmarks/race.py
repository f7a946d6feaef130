"""The blind race: what sia, OpenEvolve and GEPA find with the same measurements. Linux only.

    python benchmarks/race.py [--peers FOLDER] [--seeds N] [--results FILE] [TOOL ...]

docs/benchmarks.md gives the method. It installs the peers, then runs again in a network
namespace that has only loopback, and prints Markdown.
"""

import argparse
import json
import math
import re
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from socketserver import StreamRequestHandler, TCPServer
from statistics import fmean, variance
from tempfile import TemporaryDirectory

from peers_model import model
from peers_tools import Project, install, start_loopback, without_network
from race_landscapes import CHOICES, NAMES, START, Landscape, Program

HALF, FULL = 150, 300  # measurements
TOOLS = ("sia", "sia-unconfirmed", "openevolve", "openevolve-tuned", "gepa", "gepa-tuned")

_PEERS = Path(__file__).with_name("race_peers.py")
_CHOICE = re.compile(r"(?m)^C\d\d = (\d)$")
_FILES = {
    "measure.sh": """exec 3<>"/dev/tcp/127.0.0.1/$(<port)"
printf '%s\\nEND\\n' "$(<program.py)" >&3
exec cat <&3
""",
    "sia.yaml": "target: program.py\nevaluate: bash measure.sh\nmetric: score\n",
    "evaluator.py": _PEERS.read_text(),
    "tuned.yaml": "database: {num_islands: 1, archive_size: 3}\n",
}

Scores = dict[str, list[list[float]]]  # by tool and seed: the true score at HALF and at FULL


class Run:
    """One tool on one seed. The model and every measurement are served from here."""

    def __init__(self, tool: str, seed: int, scratch: Path, peers: Path) -> None:
        self._tool, self._scratch, self._peers = tool, scratch, peers
        self._landscape = Landscape(seed)
        self._measured: list[tuple[float, Program]] = []
        self._best: list[Program] = []  # after so many measurements

    def until(self, most: int) -> list[float]:
        """The true score of the tool's best version after each number of measurements."""
        with model(self._answer) as url, self._measurements() as port:
            files = _FILES | {"program.py": _text(START), "port": str(port)}
            self._project = Project(self._scratch, self._peers, files=files)
            try:
                self._project.time(*self._command(url, most))
            except subprocess.CalledProcessError as error:
                sys.exit(f"{(error.stdout + error.stderr).decode()[-3000:]}\n{self._tool} failed.")
        # A tool may leave a few unspent, but one that gave up must not pass for a poor one.
        if len(self._measured) < 0.9 * most:
            sys.exit(f"{self._tool} made only {len(self._measured)} of {most} measurements.")
        last = self._best_now()
        saved = self._project.root / "openevolve_output/best/best_program.py"
        if self._tool.startswith("openevolve") and _program(saved.read_text()) != last:
            sys.exit("OpenEvolve's best version is not the one that measured highest.")
        best = self._best + [last] * (most + 1 - len(self._best))
        return [self._landscape.truth(program) for program in best]

    def _command(self, url: str, most: int) -> list[str | Path]:
        name, _, tuned = self._tool.partition("-")
        if name == "sia":
            flags = ["--max-measurements", str(most), "--sandbox", "none"]
            flags += ["--repeats", "1"] if tuned else []
            return [*self._project.command("sia", url, 10 * most), *flags]
        if name == "openevolve":  # it measures the start, and then once in each iteration
            flags = ["--config", "tuned.yaml"] if tuned else []
            return [*self._project.command("OpenEvolve", url, most - 1), *flags]
        return [self._peers / "gepa/bin/python", _PEERS, url, str(most), tuned or "defaults"]

    def _best_now(self) -> Program:
        if self._tool.startswith("openevolve") and self._measured:
            return max(self._measured, key=lambda each: each[0])[1]
        return _program((self._project.root / "program.py").read_text())

    def _answer(self, prompt: str) -> str:
        """The proposal, in the form that the tool asks for."""
        in_blocks = self._tool.startswith("openevolve")
        old = _program(prompt.rpartition("# Current Program\n")[2] if in_blocks else prompt)
        new = self._landscape.propose(old)
        edits = [(a, b) for a, b in zip(_lines(old), _lines(new), strict=True) if a != b]
        if in_blocks:
            return "".join(f"<<<<<<< SEARCH\n{a}=======\n{b}>>>>>>> REPLACE\n" for a, b in edits)
        idea = ", ".join(line.strip() for _, line in edits)
        return f"Try {idea}.\n\nprogram.py\n```\n{_text(new)}```\n"

    def _measure(self, program: Program) -> str:
        self._best.append(self._best_now())
        if len(program) < CHOICES:  # sia breaks the file once, to see that the evaluation reads it
            return ""
        score, cases = self._landscape.measure(program)
        self._measured.append((score, program))
        return "".join(f"CASE c{n} {v}\n" for n, v in enumerate(cases)) + f"score: {score}\n"

    @contextmanager
    def _measurements(self) -> Iterator[int]:
        """Gives the port that takes a program, and answers with what its evaluation prints."""
        measure = self._measure

        class Handler(StreamRequestHandler):
            def handle(self) -> None:
                lines = takewhile(lambda line: line != b"END\n", self.rfile)
                self.wfile.write(measure(_program(b"".join(lines).decode())).encode())

        with TCPServer(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever, args=(0.1,)).start()
            try:
                yield server.server_address[1]
            finally:
                server.shutdown()


def _lines(program: Program) -> list[str]:
    return [f"C{at:02} = {option}\n" for at, option in enumerate(program)]


def _text(program: Program) -> str:
    return "\n".join(_lines(program))


def _program(text: str) -> Program:
    """The first one in a text."""
    return tuple(map(int, _CHOICE.findall(text)[:CHOICES]))


def race(tool: str, seed: int, scratch: Path, peers: Path) -> list[float]:
    scores = Run(tool, seed, scratch, peers).until(FULL)
    if tool == "sia" and Landscape(seed).sd:  # what it holds is confirmed before its limit
        scores[HALF] = Run(tool, seed, scratch, peers).until(HALF)[HALF]
    return [scores[HALF], scores[FULL]]


def tables(scores: Scores) -> Iterator[str]:
    yield from (f"| | {' | '.join(NAMES)} | Mean |", "|---" * (len(NAMES) + 2) + "|")
    for tool, runs in scores.items():
        both = list(zip(*runs, strict=True))
        cells = [
            " / ".join(f"{fmean(each[kind :: len(NAMES)]):.0f}" for each in both)
            for kind in range(len(NAMES))
        ]
        yield f"| {tool} | {' | '.join(cells)} | {' / '.join(map(_mean, both))} |"
    if "sia" not in scores:
        return
    yield f"\n| sia's lead over | At {HALF} | At {FULL} | sia at {HALF}, the peer at {FULL} |"
    yield "|---|---|---|---|"
    for tool in (tool for tool in scores if tool != "sia"):
        pairs = list(zip(scores["sia"], scores[tool], strict=True))
        leads = ([a[i] - b[j] for a, b in pairs] for i, j in ((0, 0), (1, 1), (0, 1)))
        yield f"| {tool} | {' | '.join(map(_mean, leads))} |"


def _mean(by_seed: Sequence[float]) -> str:
    """With its standard error, which comes from the spread within each kind of landscape."""
    within = fmean(variance(by_seed[kind :: len(NAMES)]) for kind in range(len(NAMES)))
    return f"{fmean(by_seed):.1f} ± {math.sqrt(within / len(by_seed)):.1f}"


def main() -> int:
    parser = argparse.ArgumentParser(description="Race sia against its peers, blind.")
    parser.add_argument("--peers", type=Path, help="keep the peers' environments in this folder")
    parser.add_argument("--seeds", type=int, default=24, help="a multiple of 6, from 12")
    parser.add_argument("--results", type=Path, help="keep each run here, and do not repeat it")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("tools", nargs="*", help=f"of {', '.join(TOOLS)}; all if none")
    given = parser.parse_args()
    if unknown := set(given.tools) - set(TOOLS):
        parser.error(f"there is no tool {unknown.pop()}: choose from {', '.join(TOOLS)}")
    if given.seeds % len(NAMES) or given.seeds < 2 * len(NAMES):
        parser.error("--seeds must be a multiple of 6, from 12")
    with TemporaryDirectory(prefix="sia-race-") as scratch:
        peers = (given.peers or Path(scratch)).resolve()
        if not given.inside:
            unshare = without_network()
            if given.tools != ["sia"]:
                install(peers, None)
            again = [sys.executable, __file__, "--inside", "--peers", peers, *sys.argv[1:]]
            return subprocess.run([*unshare, *again]).returncode
        start_loopback()
        results = given.results or Path(scratch, "results.json")
        known: Scores = json.loads(results.read_text()) if results.exists() else {}
        tools = [tool for tool in TOOLS if tool in (given.tools or TOOLS)]
        for tool in tools:
            for seed in range(len(known.setdefault(tool, [])), given.seeds):
                known[tool].append(race(tool, seed, Path(scratch), peers))
                results.write_text(json.dumps(known))
        print(*tables({tool: known[tool][: given.seeds] for tool in tools}), sep="\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
