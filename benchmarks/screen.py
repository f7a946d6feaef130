"""How fast the screen is, seen from the other end of a 120x36 pseudo-terminal. Linux only.

    python benchmarks/screen.py [start] [keys] [diff] [idle] [memory]

`start`, `idle` and `memory` run the real `sia run`, with a scripted model on loopback. `keys` and
`diff` run the screen on made-up events.
"""

import fcntl
import gc
import os
import pty
import random
import select
import struct
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from statistics import median, quantiles

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))  # for the tests' scripted server and made-up events

LEFT = b"\x1b[D"
HISTORY, ITERATIONS = 5000, 2000
EMPTY = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self):
        yield Static("Metric")
Empty().run()
"""
SETTINGS = """
target: score.txt
evaluate: cat score.txt
metric: score
limits: {{max_iterations: 1000000}}
llm: {{provider: ollama, model: scripted, base_url: "{url}"}}
"""


def cpu_seconds(pid: int) -> float:
    """Of all its threads, from the process's own clock."""
    return time.clock_gettime(~pid << 3 | 2)  # the id that C's clock_getcpuclockid gives


class Terminal:
    def __init__(self, fd: int, pid: int) -> None:
        self.fd, self.pid = fd, pid

    def wait_for(self, text: str) -> None:
        seen = b""
        while text.encode() not in seen:
            if not select.select([self.fd], [], [], 120)[0]:
                raise SystemExit(f"{text!r} never came.")
            try:
                seen = seen[-2000:] + os.read(self.fd, 1 << 16)
            except OSError:
                raise SystemExit(f"It ended before {text!r}, with {seen[-500:]!r}.") from None

    def drain(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            if select.select([self.fd], [], [], left)[0]:
                os.read(self.fd, 1 << 16)

    def milliseconds(self, key: bytes, text: str) -> float:
        began = time.perf_counter()
        os.write(self.fd, key)
        self.wait_for(text)
        return (time.perf_counter() - began) * 1000

    def megabytes(self) -> float:
        pages = int(Path(f"/proc/{self.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


@contextmanager
def python(*arguments: str, folder: Path = ROOT) -> Iterator[Terminal]:
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 36, 120, 0, 0))
    with tempfile.TemporaryDirectory() as home:
        names = {"HOME": home, "PATH": os.defpath, "TERM": "xterm-256color", "LANG": "C.UTF-8"}
        process = subprocess.Popen(
            [sys.executable, *arguments],
            cwd=folder,
            env=names | {"COLORTERM": "truecolor", "PYTHONPATH": str(ROOT)},
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
        )
        os.close(theirs)
        try:
            yield Terminal(ours, process.pid)
        finally:
            process.kill()
            process.wait()
            os.close(ours)


@contextmanager
def project() -> Iterator[tuple[Path, Callable[[], int]]]:
    """With a model that wins every 20th time, and a count of its replies."""
    from tests.scripted import ScriptedServer

    def reply(body: object) -> str:
        n = len(server.requests)
        thoughts = "One more thing to weigh before the next change.\n" * 10
        return f"Try {n}.\n{thoughts}\nscore.txt\n```\nscore: {-n if n % 20 else n}\n```\n"

    with tempfile.TemporaryDirectory() as folder, ScriptedServer() as server:
        server.default = reply
        Path(folder, "score.txt").write_text("score: 0\n")
        Path(folder, "sia.yaml").write_text(SETTINGS.format(url=server.url))
        yield Path(folder), lambda: len(server.requests)


def start() -> None:
    def times(*arguments: str, texts: tuple[str, ...]) -> Iterator[float]:
        with project() as (folder, _):
            began = time.perf_counter()
            with python(*arguments, folder=folder) as terminal:
                for text in texts:
                    terminal.wait_for(text)
                    yield (time.perf_counter() - began) * 1000

    # The session opens behind the first frame, so the wait for real work is timed as well.
    rounds = [
        (
            *times("-c", EMPTY, texts=("Metric",)),
            *times("-m", "sia_tui", "run", "--evaluate", "sleep 9", texts=("Metric", "MEASURING")),
        )
        for _ in range(31)
    ]
    empty, paint, baseline = map(median, zip(*rounds, strict=True))
    ratio = median(ours / theirs for theirs, ours, _ in rounds)  # in pairs, as the machine drifts
    print(f"first paint: {paint:.0f} ms, {ratio:.2f} times an empty app's {empty:.0f} ms")
    print(f"baseline starts: {baseline:.0f} ms, {baseline / empty:.2f} times the same")


def keys() -> None:
    with python(__file__, "--show", "keys") as terminal:
        terminal.wait_for("PROPOSING")
        terminal.drain(1)
        times = []
        for _ in range(100):
            # Away from the live experiment and back, as the transcript only streams there.
            times.append(terminal.milliseconds(LEFT, f"Showing #{HISTORY - 2}"))
            terminal.drain(random.uniform(0.02, 0.08))
            times.append(terminal.milliseconds(b"g", "You review each"))
            terminal.drain(random.uniform(0.02, 0.08))
    print(f"key to paint: median {median(times):.0f} ms, p95 {quantiles(times, n=20)[-1]:.0f} ms")


def diff() -> None:
    times = []
    for _ in range(5):  # a process for each, so that no lexer is loaded yet
        with python(__file__, "--show", "diff") as terminal:
            terminal.wait_for("PAUSED")
            terminal.drain(1)
            times.append(terminal.milliseconds(LEFT, "+2500"))
    print(f"5,000-line diff: median {median(times):.0f} ms, worst {max(times):.0f} ms")


def idle() -> None:
    with project() as (folder, _), python("-m", "sia_tui", "run", folder=folder) as terminal:
        terminal.wait_for("YOUR TURN")
        terminal.drain(3)
        before = cpu_seconds(terminal.pid)
        terminal.drain(20)
        print(f"waiting for a review: {(cpu_seconds(terminal.pid) - before) / 20:.1%} of a core")


def memory() -> None:
    command = ("-m", "sia_tui", "run", "--review", "none")
    with project() as (folder, replies), python(*command, folder=folder) as terminal:
        samples = []
        for mark in range(ITERATIONS // 8, ITERATIONS + 1, ITERATIONS // 8):
            while replies() < mark:
                terminal.drain(0.1)
            samples.append(terminal.megabytes())
    shown = ", ".join(f"{sample:.1f}" for sample in samples)
    print(f"memory after every {ITERATIONS // 8} iterations: {shown} MB")
    each = (samples[-1] - samples[3]) * 1000 / (ITERATIONS // 2)
    print(f"in the second half, when the caches are full: {each:.1f} KB for each experiment")


def show(case: str) -> None:
    """The other side of `keys` and `diff`."""
    from sia_tui.cli import GC_THRESHOLD
    from sia_tui.core.change import Change
    from sia_tui.core.events import Decided, Emit, Phase, Said, Voice, Working
    from sia_tui.core.experiment import Record
    from sia_tui.tui import run_screen
    from tests.tui.story import Told, engine_thread_of, experiments, started

    def record(lines: int, salt: int) -> Record:
        old, new = (
            "".join(f"total_{i} = weigh(items[{i}], {salt + k}) * 0.5\n" for i in range(lines))
            for k in (0, 1)
        )
        return Record(Change("agent.py", old, new).diff)

    def stream(emit: Emit) -> None:
        emit(started())
        emit(Said(HISTORY, Voice.OUTPUT, "A transcript that is full already.\n" * 2000))
        emit(Working(Phase.PROPOSING, "Asking", HISTORY))
        began = time.monotonic()
        for i in count():
            emit(Said(HISTORY, Voice.REPLY, f"word{i} " if i % 40 else "\n"))
            time.sleep(max(0, began + i / 200 - time.monotonic()))

    metrics = [n / HISTORY + random.gauss(0, 0.05) for n in range(HISTORY if case == "keys" else 3)]
    session = Told([started(), Working(Phase.PAUSED, "")])
    session.past = [started(), *map(Decided, experiments(metrics))]
    if case == "keys":
        salts = count(step=2)  # every diff is new, so that none has been coloured before
        session.run, session.record = stream, lambda n: record(15, next(salts))
    else:
        long = record(2500, 0)
        session.record = lambda n: long if n == 1 else Record()
    gc.set_threshold(GC_THRESHOLD)
    run_screen(engine_thread_of(session))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--show"]:
        show(sys.argv[2])
    for benchmark in (start, keys, diff, idle, memory):
        if benchmark.__name__ in sys.argv or len(sys.argv) == 1:
            benchmark()
