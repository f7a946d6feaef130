"""Run one job at a time, until the socket on standard input closes."""

import json
import os
import select
import signal
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path

from .child import Child
from .job import Ending, Job, scratch_name
from .kernel import SET_CHILD_SUBREAPER, prctl
from .spare import Spare
from .tree import LINUX, MemoryWatch


def main() -> None:
    if LINUX:
        prctl(SET_CHILD_SUBREAPER, 1)  # orphans come to us, so none can slip away
    wakeup, ring = os.pipe()
    os.set_blocking(ring, False)
    signal.set_wakeup_fd(ring, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        _serve(socket.socket(fileno=0), wakeup)
    finally:
        os._exit(0)  # sia waits for this, and Python's own clean-up takes 10 ms


def _serve(sia: socket.socket, wakeup: int) -> None:
    """Once a job has come twice in a row, its next child is started ahead."""
    lines, last = sia.makefile("rb"), b""
    child: Child | None = None
    try:
        while pipes := socket.recv_fds(sia, 1, 2)[1]:
            for pipe in pipes:
                os.set_inheritable(pipe, False)
            (output, next_output), line = pipes, lines.readline()
            job: Job = json.loads(line)
            name = Path(job["scratch"]).name.encode()  # it is random, and all that differs
            repeated, last = line.replace(name, b"") == last, line.replace(name, b"")
            if isinstance(child, Spare) and not (repeated and child.fresh):
                child.clear()
                child = None
            child = child or Child(job, output, wakeup)
            ending = _wait(child.pid, job, child.release(), wakeup)
            child.end()
            sia.sendall(json.dumps(ending).encode())
            child.clear()
            child = None
            if repeated and ending.exit_code == 0:
                job = json.loads(line.replace(name, scratch_name().encode()))
                with suppress(OSError):
                    child = Spare(job, next_output, wakeup)
            for pipe in pipes:
                os.close(pipe)
    except OSError as error:
        sia.sendall(json.dumps(str(error)).encode())
    finally:
        if child:
            child.clear()


def _wait(child: int, job: Job, started: float, wakeup: int) -> Ending:
    deadline, memory = started + job["timeout"], MemoryWatch(child, job["memory_mb"])
    while (now := time.monotonic()) < deadline:
        ended, status = os.waitpid(-1, os.WNOHANG)
        if ended == child:
            code = os.waitstatus_to_exitcode(status)
            return Ending(code if code >= 0 else 128 - code, now - started, False)
        if memory.exceeded():
            return Ending(128 + signal.SIGKILL, now - started, True)
        if not ended:
            pause = max(0, min(deadline, memory.due, now + 3600) - time.monotonic())
            ready = select.select([0, wakeup], [], [], pause)[0]
            if 0 in ready:  # sia has cancelled the job, or has died
                sys.exit()
            if ready:
                os.read(wakeup, 4096)
    return Ending(None, now - started, False)
