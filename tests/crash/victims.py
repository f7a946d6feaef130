"""The real `sia` command in a process that a fault strikes, without two seconds of imports.

`Victims` talks to a single-threaded process that runs this module, and forks one for each job.
A step is a journal commit, a write to git, or a file operation that Python makes in the project.
"""

import ctypes
import gc
import json
import os
import signal
import sqlite3
import ssl
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from importlib import import_module
from itertools import count
from pathlib import Path

from sia_tui.cli import main
from sia_tui.core.commands import SetNotes
from sia_tui.session.run import Session
from sia_tui.store import codec
from sia_tui.store.fast_import import FastImport

NOTE = "Mind the note."
_OPERATIONS = ("os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.link")
_PRUNING = {"branch", "pack-objects", "prune-packed", "update-ref", "pack-refs", "repack"}
_SET_CHILD_SUBREAPER = 36
_LATE_IMPORTS = (
    *("sia_tui.providers.openai", "sia_tui.providers.gateway.server"),
    *("genai_prices.data", "anyio._backends._asyncio", "httpcore"),
)


@dataclass(frozen=True)
class Fault:
    step: int = 0  # it strikes just before this one, counted from 0
    after: str = ""  # counting starts after the first step whose name begins so
    delay: float = 0  # or this much later, wherever the process is by then
    fill: str = ""  # a file to grow until the disk is full, instead of a kill

    def strike(self, tell):
        if self.fill:
            fill(self.fill)
        elif self.delay:
            os.write(tell, b"!")
        else:
            os.kill(os.getpid(), signal.SIGKILL)


@dataclass(frozen=True)
class Ending:
    code: int
    out: str
    err: str
    steps: list[str]
    survivors: list[int]  # processes that outlived it by half a minute

    @property
    def killed(self):
        return self.code == -signal.SIGKILL

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.split("\n")[:-1] if line.startswith("{")]


class Victims:
    def __init__(self, folder):
        self._folder = folder
        self._process = subprocess.Popen(
            [sys.executable, "-m", __name__, folder],
            cwd=Path(__file__).parents[2],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def close(self):
        self._process.communicate()

    def run(self, root, *arguments, fault=None):
        self.start(root, *arguments, fault=fault)
        return self.wait()

    def start(self, root, *arguments, fault=None, terminal=None):
        job = {
            "root": str(root),
            "arguments": [*map(str, arguments)],
            "env": dict(os.environ),
            "fault": fault and asdict(fault),
            "terminal": terminal,
        }
        print(json.dumps(job), file=self._process.stdin, flush=True)

    def wait(self):
        code, survivors = json.loads(self._process.stdout.readline())
        out, err, steps = ((self._folder / name).read_text() for name in ("out", "err", "steps"))
        return Ending(code, out, err, steps.splitlines(), survivors)


def _serve(folder):
    ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # whatever is left becomes our child
    _warm_up()
    for line in sys.stdin:
        job = json.loads(line)
        assert threading.active_count() == 1
        heard, tell = os.pipe()
        if not (victim := os.fork()):
            try:
                _live(job, folder, tell)
            finally:
                os._exit(99)
        os.close(tell)
        if os.read(heard, 1):
            time.sleep(job["fault"]["delay"])
            os.kill(victim, signal.SIGKILL)
        os.close(heard)
        code = os.waitstatus_to_exitcode(os.waitpid(victim, 0)[1])
        print(json.dumps([code, _survivors()]), flush=True)


def _warm_up():
    """Do once what each victim would spend most of its life on."""
    for module in _LATE_IMPORTS:
        with suppress(ImportError):
            import_module(module)
    ssl.SSLContext.load_verify_locations = lambda *_, **__: None  # the server speaks plain HTTP
    for kind in codec.KINDS.values():
        codec.adapter(kind)
    gc.freeze()


def _survivors():
    deadline = time.monotonic() + 30
    with suppress(ChildProcessError):
        while time.monotonic() < deadline:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                time.sleep(0.002)
        left = [*map(int, Path(f"/proc/self/task/{os.getpid()}/children").read_text().split())]
        for child in left:
            os.kill(child, signal.SIGKILL)
        return left
    return []


def _live(job, folder, tell):
    os.setsid()
    signal.alarm(120)  # a hang must fail a test, and not stall it
    os.chdir(job["root"])
    os.environ.clear()
    os.environ.update(job["env"], TMPDIR=str(folder))
    out, err, log = (
        os.open(folder / name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
        for name in ("out", "err", "steps")
    )
    terminal = job["terminal"] and os.open(job["terminal"], os.O_RDWR)
    streams = [terminal] * 3 if terminal else [os.open(os.devnull, os.O_RDONLY), out, err]
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    _count_steps(job["root"], job["fault"] and Fault(**job["fault"]), log, tell)
    if job["arguments"][0] == "run":
        run = Session.run
        Session.run = lambda self, emit: self.send(SetNotes((NOTE,))) or run(self, emit)
    sys.argv = ["sia", *job["arguments"]]
    try:
        main()
    except SystemExit as ended:
        os._exit(ended.code)


def _count_steps(root, fault, log, tell):
    steps, counting = count(), fault and not fault.after

    def step(name):
        nonlocal counting
        os.write(log, f"{name}\n".encode())
        if not (counting and next(steps) == fault.step):
            counting = counting or (fault and name.startswith(fault.after))
            return
        fault.strike(tell)

    def audit(event, arguments):
        if event == "subprocess.Popen" and (commands := _PRUNING.intersection(arguments[1])):
            step(f"git {min(commands)}")
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if (writes or event in _OPERATIONS) and (path := str(arguments[0])).startswith(root):
            exists = os.path.lexists(path)
            if not (exists if event == "os.mkdir" else event != "open" and not exists):
                step(f"{event} {path.removeprefix(root)}")
            if writes and (not exists or arguments[2] & os.O_TRUNC):  # again, when it is empty
                sys.setprofile(lambda *call: opened(path, *call))

    def opened(path, frame, kind, _):
        if kind == "c_return" and frame.f_code is not audit.__code__:
            sys.setprofile(None)
            step(f"write {path.removeprefix(root)}")

    def connect(*arguments, connect=sqlite3.connect, **options):
        db = connect(*arguments, **options)
        db.set_trace_callback(lambda sql: "COMMIT" in sql[:8] and step("commit"))
        return db

    def update(self, ref, commands, update=FastImport.update):
        step(f"git {ref}")
        return update(self, ref, commands)

    sqlite3.connect, FastImport.update = connect, update
    sys.addaudithook(audit)


def fill(path):
    with suppress(OSError), Path(path).open("ab", buffering=0) as file:
        for _ in range(4096):  # 256 MB: never enough to fill a real disk
            file.write(bytes(1 << 16))


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
