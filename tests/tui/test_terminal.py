import os
import pty
import subprocess
import sys

# The terminal is not this process's controlling one, so no SIGHUP tells it of the loss.
PROGRAM = """
from sia_tui.tui import run_screen
from tests.tui.story import Told, engine_thread_of, until_review
assert run_screen(engine_thread_of(Told(until_review()))).reason == "quit"
"""


def test_a_closed_terminal_stops_the_engine_and_the_process(pytestconfig):
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        [sys.executable, "-c", PROGRAM],
        cwd=pytestconfig.rootpath,
        stdin=theirs,
        stdout=theirs,
        stderr=subprocess.PIPE,
    )
    os.close(theirs)
    try:
        with os.fdopen(ours, "rb", buffering=0) as terminal:
            seen = b""
            while b"YOUR TURN" not in seen:
                seen += terminal.read(65536)
        _, errors = process.communicate(timeout=60)
    finally:
        process.kill()
    assert (process.returncode, errors) == (0, b"")
