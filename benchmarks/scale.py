"""The processor time of every command, page and screen, by the size of the session. Linux only.

    python -m benchmarks.scale [commands] [pages] [screens] [running] [writing]

docs/benchmarks.md gives the method. The pages need Chromium and Playwright.
"""

import json
import os
import re
import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.scale_session import lengthen, write_project
from benchmarks.screen import LEFT, ROOT, cpu_seconds, python
from tests.report.browser import chromium
from tests.scripted import ScriptedServer
from tests.workshop import block

SIZES = ((100, 20), (10_000, 20), (100, 2000))  # experiments and targets
SIA = ("-m", "sia_tui")
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"

Times = Iterator[tuple[str, float]]


class Sample:
    """A project with one session. Each section gives names and seconds."""

    def __init__(self, root: Path, experiments: int, targets: int, url: str) -> None:
        self.root, self.last = root, experiments - 1
        self.iterations = experiments - 1 - experiments // 100
        write_project(root, targets, url)
        self.sia("run --max-iterations 0")
        lengthen(root, experiments)

    def sia(self, command: str) -> tuple[str, float]:
        """Its output, and its processor time with that of its child processes."""
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        words = [sys.executable, *SIA, *command.split()]
        done = subprocess.run(words, cwd=self.root, capture_output=True, text=True, timeout=300)
        if done.returncode > 1 or "Traceback" in done.stderr:
            raise SystemExit(f"sia {command} failed: {done.stderr}")
        return done.stdout, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])

    def timed(self, *commands: str) -> Times:
        return ((f"`sia {command}`", self.sia(command)[1]) for command in commands)

    def commands(self) -> Times:
        (self.root.parent / "a.diff").write_text(self.sia("show 20 --diff")[0])
        yield from self.timed("--help", "status", "history", "history --json", "history --tsv")
        yield from self.timed("history --sessions", "show 20", "notebook", "guard ../a.diff")
        yield from self.timed("report -o ../a.md", "check", "plan")

    def pages(self) -> Times:
        yield from self.timed("report -o ../a.html")
        command = [sys.executable, *SIA, "web", "--port", "0", "--no-browser"]
        with (
            chromium() as browser,
            subprocess.Popen(command, cwd=self.root, stdout=subprocess.PIPE, text=True) as server,
        ):
            try:
                yield "That file, in Chromium", _open(browser, f"file://{self.root.parent}/a.html")
                assert server.stdout
                url = re.findall(r"http\S+", server.stdout.readline())[0]
                session = json.loads(self.sia("status --json")[0])["session"]
                for name, path in (
                    ("`sia web`, with its list of sessions", ""),
                    ("A session's page", f"session/{session}"),
                    ("An experiment's page", f"session/{session}/20"),
                ):
                    before = cpu_seconds(server.pid) if path else 0
                    yield name, _open(browser, url + path) + cpu_seconds(server.pid) - before
            finally:
                server.terminate()

    def screens(self) -> Times:
        with python(*SIA, folder=self.root) as terminal:
            before = 0.0
            for name, keys, text in (
                ("`sia`, to its list of sessions", b"", "Browse"),
                ("Browsing the session", b"b", "READ-ONLY"),
                ("A step to an older experiment", LEFT, f"Showing #{self.last - 1}"),
                ("A jump to the oldest", b"G", "Showing #0"),
                ("A search of the history that finds nothing", b"/~", "no match"),
            ):
                terminal.milliseconds(keys, text)
                yield name, cpu_seconds(terminal.pid) - before
                terminal.drain(0.4)
                before = cpu_seconds(terminal.pid)

    def running(self) -> Times:
        resume = f"resume --detach --json --review each --max-iterations {self.iterations + 9}"
        pid = json.loads(self.sia(resume)[0].splitlines()[-1])["pid"]
        try:
            self._wait_for_a_question()
            yield "`sia resume`, to its first question", cpu_seconds(pid)
            with python(*SIA, "attach", folder=self.root) as terminal:
                terminal.wait_for("YOUR TURN")
                yield "`sia attach`, to that question", cpu_seconds(terminal.pid)
            yield from self.timed("note Hello", "reject")
            self._wait_for_a_question()
            yield from self.timed("approve")
        finally:
            stop = [*self.timed("stop")]
        yield from stop

    def _wait_for_a_question(self) -> None:
        while (state := json.loads(self.sia("status --json")[0])["state"]) != "waiting":
            assert state == "running", state
            time.sleep(1)

    def writing(self) -> Times:
        yield from self.timed("finish --yes", "rollback", "prune")


def _open(browser: Any, url: str) -> float:
    """The processor time of a page's main thread, until it is painted."""
    with browser.new_page() as page:
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})
        assert page.goto(url, timeout=0).ok
        page.evaluate(PAINTED)
        metrics = tools.send("Performance.getMetrics")["metrics"]
    return next(each["value"] for each in metrics if each["name"] == "TaskDuration")


def main() -> None:
    sections = sys.argv[1:] or ("commands", "pages", "screens", "running", "writing")
    with TemporaryDirectory() as folder, ScriptedServer() as server:
        server.default = lambda _: block(
            "u0_30 = 0", f"u0_30 = -{len(server.requests)}", "src/part0/unit0.py"
        )
        path = os.environ["PATH"]
        os.environ.clear()
        os.environ.update(PATH=path, HOME=folder, PYTHONPATH=str(ROOT), OPENAI_API_KEY="made-up")
        samples = [Sample(Path(folder, str(k)), *size, server.url) for k, size in enumerate(SIZES)]
        print("| Processor seconds |", *(f"{n:,} experiments, {t:,} targets |" for n, t in SIZES))
        print("|---|" + "--:|" * len(SIZES))
        for section in sections:
            columns = [dict(getattr(sample, section)()) for sample in samples]
            for name in columns[0]:
                print(f"| {name} |", *(f"{each[name]:.2f} |" for each in columns), flush=True)


if __name__ == "__main__":
    main()
