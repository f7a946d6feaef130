"""How long a long session takes to open in Chromium, from `sia web` and as a report.

Run from the repository root: python -m benchmarks.web [EXPERIMENTS]
"""

import os
import re
import resource
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from sia_tui.core.experiment import Status
from tests.report.browser import chromium
from tests.report.journals import Writer, writing

ROUNDS = 3
SIA = (sys.executable, "-m", "sia_tui")
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def cpu_of(pid: int) -> float:
    """Linux only."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def open_page(browser: Any, url: str, rows: int = 0) -> tuple[Any, float, float]:
    """The page, the seconds until it was painted with `rows`, and its main thread's CPU seconds."""
    page = browser.new_page()
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})
    began = time.monotonic()
    page.goto(url, timeout=0)
    page.evaluate(PAINTED)
    while rows and page.evaluate("document.getElementsByClassName('row').length") < rows:
        time.sleep(0.1)
    seconds = time.monotonic() - began
    metrics = {m["name"]: m["value"] for m in tools.send("Performance.getMetrics")["metrics"]}
    assert page.evaluate("['#chart circle', '.row'].every((part) => document.querySelector(part))")
    return page, seconds, metrics["TaskDuration"]


def served(browser: Any, root: Path, writer: Writer) -> dict[str, tuple[float, float]]:
    began, found = time.monotonic(), {}
    command = [*SIA, "web", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = re.findall(r"http\S+", server.stdout.readline())
            found["`sia web` prints its address"] = time.monotonic() - began, cpu_of(server.pid)
            for name in ("The session opens, the first time", "The session opens again"):
                before = cpu_of(server.pid)
                page, seconds, cpu = open_page(browser, f"{url[0]}session/{writer.name}")
                found[name] = seconds, cpu + cpu_of(server.pid) - before
                page.close()
            page = open_page(browser, f"{url[0]}session/{writer.name}")[0]
            before, began = cpu_of(server.pid), time.monotonic()
            writer.add(Status.DISCARDED, 99.0)
            page.wait_for_selector(f"#e{writer.archive.next_n - 1}.discarded", state="attached")
            spent = cpu_of(server.pid) - before
            found["A new experiment shows (CPU: the server's)"] = time.monotonic() - began, spent
            page.close()
        finally:
            server.terminate()
    return found


def reported(browser: Any, root: Path, count: int) -> dict[str, tuple[float, float]]:
    file = root / "report.html"
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    subprocess.run([*SIA, "report", "-o", file], cwd=root, check=True, capture_output=True)
    wall, after = time.monotonic() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    found = {"`sia report` writes its file": (wall, sum(after[:2]) - sum(before[:2]))}
    opens = f"That file ({file.stat().st_size / 1e6:.0f} MB) opens"
    for name, rows in ((opens, 0), ("It opens and fills in its last row", count)):
        page, seconds, cpu = open_page(browser, file.as_uri(), rows)
        found[name] = seconds, cpu
        page.close()
    return found


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else 5000
    with TemporaryDirectory() as folder, writing(Path(folder)) as writer, chromium() as browser:
        writer.search(count)
        root = Path(folder)
        rounds = [
            served(browser, root, writer) | reported(browser, root, count) for _ in range(ROUNDS)
        ]
    print(f"| {count:,} experiments, median of {ROUNDS} | Seconds | CPU seconds |\n|---|--:|--:|")
    for name, *results in zip(rounds[0], *(each.values() for each in rounds), strict=True):
        seconds, cpu = map(median, zip(*results, strict=True))
        print(f"| {name} | {seconds:.2f} | {cpu:.2f} |")


if __name__ == "__main__":
    main()
