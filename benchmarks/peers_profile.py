"""The sia command, with the wall clock's time put down to the part that it is in.

    python peers_profile.py RESULT.json ARGUMENTS...

The count starts with the first proposal.
"""

import json
import signal
import sys
import time
from collections import Counter
from pathlib import Path
from traceback import walk_stack

from sia_tui.cli import main

REST = "The rest: the judge, protected files, events"
# The innermost file that is named here decides.
PARTS = {
    "Waiting for the command, its sandbox, the copy and the model": ("/selectors.py",),
    "The journal": ("/store/journal.py", "/store/codec.py"),
    "The openai SDK": ("/providers/openai.py",),
    "Reading and writing your files": ("/store/files.py",),
    "The git commit": ("/store/checkpoints.py", "/store/fast_import.py"),
    "The sandbox's rules, and the command's output": ("/sia_tui/sandbox/",),
    "The guard": ("/sia_tui/guard/",),
    "The prompt and the reply": ("/sia_tui/propose/",),
    REST: ("/sia_tui/engine/",),
}


def part_of(file: str) -> str | None:
    return next((part for part, names in PARTS.items() if any(n in file for n in names)), None)


def profile(result: Path) -> None:
    seconds, last = Counter[tuple[str, ...]](), 0.0

    def sample(_, innermost) -> None:
        nonlocal last
        files = tuple(frame.f_code.co_filename for frame, _ in walk_stack(innermost))
        if last:
            seconds[files] += time.perf_counter() - last
        if last or any(file.endswith("/engine/admit.py") for file in files):
            last = time.perf_counter()

    signal.signal(signal.SIGALRM, sample)
    signal.setitimer(signal.ITIMER_REAL, 0.002, 0.002)
    try:
        main()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        parts = Counter[str]()
        for files, spent in seconds.items():
            parts[next(filter(None, map(part_of, files)), REST)] += spent
        result.write_text(json.dumps(parts))


if __name__ == "__main__":
    profile(Path(sys.argv.pop(1)))
