"""Run one job at a time, until the socket on standard input closes."""

import json
import os
import select
import signal
import socket
import sys
import time
from contextlib import closing

from .child import Child
from .job import Ending, Job
from .kernel import SET_CHILD_SUBREAPER, prctl
from .tree import LINUX, MemoryWatch


def main() -> None:
    if LINUX:
        prctl(SET_CHILD_SUBREAPER, 1)  # orphans come to us, so none can slip away
    wakeup, wakeup_writer = os.pipe()
    os.set_blocking(wakeup_writer, False)
    signal.set_wakeup_fd(wakeup_writer, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    _serve(socket.socket(fileno=0), wakeup)


def _serve(sia: socket.socket, wakeup: int) -> None:
    lines = sia.makefile("rb")
    try:
        while pipes := socket.recv_fds(sia, 1, 1)[1]:
            os.set_inheritable(output := pipes[0], False)
            job: Job = json.loads(lines.readline())
            with closing(Child(job, output, wakeup)) as child:
                ending = _wait(child, job, wakeup)
                child.end()
                sia.sendall(json.dumps(ending).encode())
            os.close(output)
    except OSError as error:
        sia.sendall(json.dumps(str(error)).encode())


def _wait(child: Child, job: Job, wakeup: int) -> Ending:
    started, calls = child.release(), child.socket_calls()
    deadline, memory = started + job["timeout"], MemoryWatch(child.pid, job["memory_mb"])
    while (now := time.monotonic()) < deadline:
        ended, status = os.waitpid(-1, os.WNOHANG)
        if ended == child.pid:
            code = os.waitstatus_to_exitcode(status)
            return Ending(code if code >= 0 else 128 - code, now - started, False)
        if memory.exceeded():
            return Ending(128 + signal.SIGKILL, now - started, True)
        if not ended:
            pause = max(0, min(deadline, memory.due, now + 3600) - time.monotonic())
            ready = select.select([0, wakeup, *(c.fileno() for c in calls)], [], [], pause)[0]
            if 0 in ready:  # sia has cancelled the job, or has died
                sys.exit()
            if wakeup in ready:
                os.read(wakeup, 4096)
            for waiting in calls:
                waiting.answer()
    return Ending(None, now - started, False)
