"""Run one job at a time, until the socket on standard input closes."""

import json
import os
import select
import shutil
import signal
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from .confine import confine
from .job import Ending, Job
from .kernel import SET_CHILD_SUBREAPER, SET_PDEATHSIG, prctl
from .tree import LINUX, MemoryWatch, children


def main() -> None:
    if LINUX:
        prctl(SET_CHILD_SUBREAPER, 1)  # orphans come to us, so none can slip away
    wakeup, ring = os.pipe()
    os.set_blocking(ring, False)
    signal.set_wakeup_fd(ring, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    sia = socket.socket(fileno=0)
    lines = sia.makefile("rb")
    while outputs := socket.recv_fds(sia, 1, 1)[1]:
        job: Job = json.loads(lines.readline())
        try:
            sia.sendall(json.dumps(_run(job, outputs[0], wakeup)).encode())
        finally:
            _remove(job["scratch"])


def _run(job: Job, output: int, wakeup: int) -> Ending:
    started = time.monotonic()
    child = os.fork()
    if child == 0:
        _become(job, output)
    try:
        os.close(output)
        return _wait(child, job, started, wakeup)
    finally:
        _end_descendants(child)


def _become(job: Job, output: int) -> NoReturn:
    try:
        os.dup2(output, 1)
        os.dup2(output, 2)
        os.close(output)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.setsid()
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.chdir(job["cwd"])
        if job["rules"]:
            confine(job["rules"])
        if LINUX:
            prctl(SET_PDEATHSIG, signal.SIGKILL)
        os.execve(job["argv"][0], job["argv"], job["env"])
    except Exception as error:
        os.write(2, f"sia could not start the command: {error}\n".encode(errors="replace"))
    finally:
        os._exit(126)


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


def _end_descendants(child: int) -> None:
    """Kill our children until there are none: each death hands us the next generation."""
    with suppress(OSError):
        os.killpg(child, signal.SIGKILL)
    with suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
            for pid in children(os.getpid()) if LINUX else ():
                with suppress(OSError):
                    group = os.getpgid(pid)
                    os.kill(pid, signal.SIGKILL)
                    if group != os.getpid():  # ours, if the child has not got as far as setsid
                        os.killpg(group, signal.SIGKILL)
            time.sleep(0.0005)


def _remove(scratch: str) -> None:
    shutil.rmtree(scratch, ignore_errors=True)
    # What is left lies in folders that the command made read-only.
    for parent, names, _ in os.walk(scratch):
        for folder in (Path(parent, name) for name in names):
            with suppress(OSError):
                if not folder.is_symlink():
                    folder.chmod(0o700)
    shutil.rmtree(scratch, ignore_errors=True)
