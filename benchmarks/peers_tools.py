"""One task and one model for peers.py, and how each tool is started on them."""

import fcntl
import os
import re
import socket
import struct
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from tempfile import mkdtemp

from peers_model import model

LOOPS = str(Path(__file__).with_name("peers_loops.py"))
PROFILE = str(Path(__file__).with_name("peers_profile.py"))
IN_PROJECT, EARLIER = "sia, `workspace: project`", "sia, earlier"
UNCONFINED = "sia, `--sandbox none`"
PACKAGES = {"OpenEvolve": ["openevolve==0.4.1"], "GEPA": ["gepa==0.1.4", "litellm"]}
KEEP_EVERY = 10

_STEPS = "".join(f"\n\ndef step_{i}(x):\n    return x * LEVEL + {i}\n" for i in range(8))
_FILES = {
    "program.py": f"LEVEL = 0\n{_STEPS}",
    "measure.sh": "sed -n 's/^LEVEL = /score: /p' \"${1:-program.py}\"\n",
    "sia.yaml": "target: program.py\nevaluate: sh measure.sh\nmetric: score\n",
    "evaluator.py": """import subprocess

def evaluate(path):
    done = subprocess.run(["sh", "measure.sh", path], capture_output=True, check=True)
    return {"combined_score": float(done.stdout.split()[1])}
""",
}
_SETTINGS = {IN_PROJECT: "workspace: project\n", UNCONFINED: "sandbox: {backend: none}\n"}
_QUIET = {"DO_NOT_TRACK": "1", "HF_HUB_OFFLINE": "1", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}


@dataclass
class Run:
    """One process, as the model saw it."""

    calls: list[float] = field(default_factory=list)  # seconds from its start to each
    peaks: list[float] = field(default_factory=list)  # MB of each process, at the last call
    seconds: float = 0.0

    def until(self, iterations: int) -> float:
        """Seconds until so many were done, and the next had begun."""
        return self.calls[iterations]

    def cost(self, first: int, last: int) -> float:
        """The mean milliseconds of an iteration."""
        return fmean(self.calls[n + 1] - self.calls[n] for n in range(first, last)) * 1000


class Project:
    """A git repository with the task in it."""

    def __init__(
        self,
        scratch: Path,
        peers: Path,
        other_files: int = 0,
        data: Sequence[int] = (),
        files: Mapping[str, str] = _FILES,
    ) -> None:
        """`other_files` are small and tracked. `data` has the sizes of files that are not."""
        self.root = Path(mkdtemp(dir=scratch))
        self.profile = self.root / ".git/profile.json"
        self._peers = peers
        self._asked = 0
        self._env = {"HOME": mkdtemp(dir=scratch), "PATH": os.defpath, "LANG": "C.UTF-8"}
        self._env |= {"OPENAI_API_KEY": "made-up-for-a-benchmark", **_QUIET}
        others = {f"lib{n // 1000}/part{n // 50}/m{n}.py": f"N = {n}\n" for n in range(other_files)}
        for name, text in {**files, **others}.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)
        git = ("git", "-c", "user.name=b", "-c", "user.email=b@example.invalid", "-c", "gc.auto=0")
        for step in ("init -q", "add .", "commit -qm Start", "repack -adq"):
            self.time(*git, *step.split())
        block = os.urandom(1 << 20)
        for n, size in enumerate(data):
            (file := self.root / f"data/part{n // 1000}/{n}.bin").parent.mkdir(
                parents=True, exist_ok=True
            )
            with file.open("wb") as writer:
                writer.writelines(block[: size - at] for at in range(0, size, len(block)))
        if other_files or data:
            os.sync()

    def program(self, tool: str) -> Path:
        if tool == "OpenEvolve":
            return self._peers / "openevolve/bin/openevolve-run"
        if tool == EARLIER:
            return self._peers / "earlier/bin/sia"
        return Path(sys.executable).with_name("sia")

    def time(self, *command: str | Path) -> float:
        began = time.perf_counter()
        subprocess.run(command, cwd=self.root, env=self._env, capture_output=True, check=True)
        return time.perf_counter() - began

    def run(self, tool: str, iterations: int, *flags: str) -> Run:
        """Run so many iterations. sia resumes its session, if it has one here."""
        run, earlier = Run(), self._asked
        if tool in _SETTINGS:
            (self.root / "sia.yaml").write_text(_FILES["sia.yaml"] + _SETTINGS[tool])

        def answer(prompt: str) -> str:
            run.calls.append(time.perf_counter() - began)
            if len(run.calls) == iterations:
                run.peaks = _peaks(process.pid)
            self._asked += 1
            return _reply(tool, self._asked, prompt)

        with model(answer) as url, (self.root / ".git/log").open("w+") as log:
            command = [*self.command(tool, url, earlier + iterations), *flags]
            began = time.perf_counter()
            process = subprocess.Popen(
                command,
                cwd=self.root,
                env=self._env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
            process.wait()
            run.seconds = time.perf_counter() - began
            # A tool that fails fast must not pass for a fast one.
            best = self._asked - self._asked % KEEP_EVERY
            if len(run.calls) != iterations or self._level(tool) != best:
                log.seek(0)
                raise SystemExit(
                    f"{log.read()[-3000:]}\n{tool} made {len(run.calls)} of {iterations} calls,"
                    f" and ended at level {self._level(tool)} of {best}."
                )
        return run

    def command(self, tool: str, url: str, iterations: int) -> list[str | Path]:
        match tool:
            case _ if tool.startswith("sia"):
                flags = f"--provider openai --model scripted --base-url {url} --max-iterations"
                words = ["resume" if self._asked else "run", *flags.split(), str(iterations)]
                if tool == "sia, profiled":
                    return [sys.executable, PROFILE, self.profile, *words]
                return [self.program(tool), *words]
            case "OpenEvolve":
                flags = f"program.py evaluator.py --primary-model scripted --api-base {url} -i"
                return [self.program(tool), *flags.split(), str(iterations)]
            case "GEPA":
                return [self._peers / "gepa/bin/python", LOOPS, "gepa", url, str(iterations)]
        return [sys.executable, LOOPS, tool, url, str(iterations)]

    def _level(self, tool: str) -> int | None:
        name = "openevolve_output/best/best_program.py" if tool == "OpenEvolve" else "program.py"
        best = self.root / name
        return int(best.read_text().split()[2]) if best.exists() else None


def install(folder: Path, commit: str | None) -> None:
    earlier = {"earlier": [f"git+{Path(__file__).resolve().parents[1].as_uri()}@{commit}"]}
    for tool, packages in (PACKAGES | earlier if commit else PACKAGES).items():
        venv = folder / tool.lower()
        if not (done := venv / "installed").exists() or done.read_text() != str(packages):
            print(f"Installing {tool} in {venv}", file=sys.stderr)
            subprocess.run([sys.executable, "-m", "venv", "--clear", venv], check=True)
            subprocess.run([venv / "bin/pip", "install", "--quiet", *packages], check=True)
            done.write_text(str(packages))


def without_network() -> list[str]:
    """The words that start a command in a network namespace of its own."""
    unshare = ["unshare", "--net", *["--map-root-user"] * bool(os.geteuid())]
    if subprocess.run([*unshare, "true"]).returncode:
        sys.exit("The peers run only in a network namespace, and none can be made here.")
    return unshare


def start_loopback() -> None:
    """In a new namespace it is down."""
    with socket.socket() as handle:
        fcntl.ioctl(handle, 0x8914, struct.pack("16sH22x", b"lo", 1))


def _reply(tool: str, n: int, prompt: str) -> str:
    """The same change for all, in the form that each asks for."""
    line = f"LEVEL = {-n if n % KEEP_EVERY else n}"
    if tool != "OpenEvolve":
        return f"Try {line}.\n\nprogram.py\n```\n{line}\n{_STEPS}```\n"
    old = re.findall(r"(?m)^LEVEL = -?\d+$", prompt)[-1]  # the current program comes last
    return f"Try {line}.\n\n<<<<<<< SEARCH\n{old}\n=======\n{line}\n>>>>>>> REPLACE\n"


def _peaks(pid: int) -> list[float]:
    """The most memory that a process has held, and each of its descendants."""
    try:
        own = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
        lists = [file.read_text() for file in Path(f"/proc/{pid}/task").glob("*/children")]
    except OSError:
        return []
    below = (peak for child in " ".join(lists).split() for peak in _peaks(int(child)))
    return [*(int(kilobytes) * 1024 / 1e6 for kilobytes in own), *below]
