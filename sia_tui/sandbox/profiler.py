"""`python "$SIA_PROFILER" script.py`, or `-m module`: which lines of the project take the time.

The project's own interpreter runs this file, so it uses only the standard library of Python 3.8.
It samples stacks from a thread, which works beside the script's own signals and profilers.
"""

from __future__ import annotations

import linecache
import os
import runpy
import sys
import threading
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from types import FrameType

_INTERVAL = 0.0001
_ROWS = 15
_ROOT = f"{Path.cwd()}/"
_NOT_THE_PROJECT = (f"{sys.prefix}/lib", f"{sys.base_prefix}/lib", __file__)

_lines: dict[str, float] = defaultdict(float)  # seconds, by a row's text
_functions: dict[str, float] = defaultdict(float)


def _record(frame: FrameType | None, seconds: float) -> None:
    """Time in a library counts for the project's line that called it."""
    own: list[FrameType] = []
    while frame:
        file = frame.f_code.co_filename
        if not own and file.startswith("<frozen importlib"):
            return
        if file.startswith(_ROOT) and not file.startswith(_NOT_THE_PROJECT):
            own.append(frame)
        frame = frame.f_back
    for code in {each.f_code for each in own}:
        _functions[f"{code.co_filename}:{code.co_firstlineno}  {code.co_name}"] += seconds
    if own:
        file, number = own[0].f_code.co_filename, own[0].f_lineno or 0
        _lines[f"{file}:{number}  {linecache.getline(file, number).strip()[:100]}"] += seconds


def _sample(done: threading.Event) -> None:
    last = time.perf_counter()
    while not done.wait(_INTERVAL):
        seconds = time.perf_counter() - last  # long, after a call that held the interpreter's lock
        for frame in sys._current_frames().values():
            _record(frame, seconds)
        last = time.perf_counter()


def _run(arguments: list[str]) -> None:
    if arguments[0] == "-m":
        sys.argv, sys.path[0] = arguments[1:], str(Path.cwd())
        runpy.run_module(arguments[1], run_name="__main__", alter_sys=True)
    else:
        script = Path(arguments[0]).resolve()
        sys.argv, sys.path[0] = arguments, str(script.parent)
        runpy.run_path(str(script), run_name="__main__")


def _report() -> str:
    total = sum(_lines.values())
    rows = [f"Python {sys.version.split()[0]}. Sampled {total:.3g} s, leaving out imports."]
    for title, times in (("Functions, with all that they call", _functions), ("Lines", _lines)):
        rows.append(f"\n{title}:")
        for text in sorted(times, key=times.__getitem__, reverse=True)[:_ROWS]:
            rows.append(f"{times[text] / total:6.1%}  {text[len(_ROOT) :]}")
    return "\n".join(rows) + "\n"


def main() -> None:
    output = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="replace")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # the model has the script's output already
    sys.setswitchinterval(_INTERVAL)
    done = threading.Event()
    sampler = threading.Thread(target=_sample, args=(done,), daemon=True)
    sampler.start()
    with suppress(SystemExit):  # a test suite's profile counts, even if a test fails
        _run(sys.argv[1:])
    done.set()
    sampler.join()
    with output:
        output.write(_report())


if __name__ == "__main__":
    main()
