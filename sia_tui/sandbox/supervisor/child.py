"""Starts and ends a job's process. It waits at a gate, so that timings exclude sandbox set-up."""

import os
import select
import shutil
import signal
import socket
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NoReturn

from .confine import confine, leave_the_network
from .gateway import SocketCalls
from .job import GATE, Job
from .kernel import SET_PDEATHSIG, prctl
from .tree import LINUX, children

_POLLS, _POLL_SECONDS = 5000, 0.0002


class Child:
    def __init__(self, job: Job, output: int, wakeup: int) -> None:
        """`wakeup` turns readable when a child of ours ends."""
        self._wakeup, self._rules = wakeup, job["rules"]
        while self._child_ended(0):
            os.read(wakeup, 4096)
        with ExitStack() as undo:
            Path(job["scratch"]).mkdir(0o700)
            undo.callback(_remove, job["scratch"])
            self._gate, self._theirs = socket.socketpair()  # first, for numbers below GATE
            # bubblewrap goes on at the end of the stream. If we die with this byte unread, it
            # gets an error instead, and so no command runs that nobody watches.
            self._theirs.send(b"\0")
            self._gate.send(b"\0")  # this byte is consumed when the child reaches the gate
            self._handover, sender = socket.socketpair()  # for the seccomp filter's listener
            undo.enter_context(self._handover)
            with sender:
                self.pid = os.fork()
                if self.pid == 0:
                    self._exec(job, output, sender)
            self._cleanup = undo.pop_all()

    def release(self) -> float:
        """Lets the command start once its sandbox is ready. Returns the monotonic start time."""
        for _ in range(_POLLS):
            if not select.select([self._theirs], [], [], 0)[0] or self._child_ended(_POLL_SECONDS):
                break
        self._gate.recv(1)
        now = time.monotonic()
        self._gate.send(b"\0")
        self._gate.close()
        return now

    def socket_calls(self) -> list[SocketCalls]:
        """After `release`: what the command will need answered, if it has a gateway by seccomp."""
        if not (self._rules and self._rules["gateway"]):
            return []
        listeners = socket.recv_fds(self._handover, 1, 1)[1]  # none, if it could not start
        for listener in listeners:
            self._cleanup.callback(os.close, listener)
        return [SocketCalls(listener, self._rules) for listener in listeners]

    def end(self) -> None:
        """Kills all descendants. As a subreaper, we inherit the children of each one that dies."""
        with suppress(OSError):
            os.killpg(self.pid, signal.SIGKILL)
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
                if self._child_ended(_POLL_SECONDS):
                    os.read(self._wakeup, 4096)
        self._gate.close()
        self._theirs.close()

    def close(self) -> None:
        """Ends the job if it is still running, and removes its temp folder."""
        if self._theirs.fileno() >= 0:
            self.end()
        self._cleanup.close()

    def _child_ended(self, seconds: float) -> bool:
        return bool(select.select([self._wakeup], [], [], seconds)[0])

    def _exec(self, job: Job, output: int, sender: socket.socket) -> NoReturn:
        try:
            self._gate.close()
            os.dup2(output, 1)
            os.dup2(output, 2)
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            os.setsid()
            for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these
                signal.signal(number, signal.SIG_DFL)
            rules = job["rules"]
            if rules and rules["network"] == "namespace":
                leave_the_network()
            if job["waits"]:
                os.dup2(self._theirs.fileno(), GATE)
            elif not (self._theirs.recv(1) and self._theirs.recv(1)):
                raise OSError("its supervisor has ended")
            os.chdir(job["cwd"])
            if rules and (listener := confine(rules)):
                socket.send_fds(sender, [b"\0"], [listener])
            if LINUX:
                prctl(SET_PDEATHSIG, signal.SIGKILL)
            os.execve(job["argv"][0], job["argv"], job["env"])
        except Exception as error:
            os.write(2, f"sia could not start the command: {error}\n".encode(errors="replace"))
        finally:
            os._exit(126)


def _remove(scratch: str) -> None:
    shutil.rmtree(scratch, ignore_errors=True)
    # What is left lies in folders that the command made read-only.
    for parent, names, _ in os.walk(scratch):
        for folder in (Path(parent, name) for name in names):
            with suppress(OSError):
                if not folder.is_symlink():
                    folder.chmod(0o700)
    shutil.rmtree(scratch, ignore_errors=True)
