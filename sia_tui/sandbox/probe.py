"""Finding out whether a sandbox holds, by trying it on files and a listener of our own."""

import os
import shlex
import socket
import tempfile
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path

from sia_tui.core.display import one_line
from sia_tui.sandbox.policy import Policy, SandboxView, within

_SCRIPT = """
import _socket, os, sys
folder, port, pid, namespace = sys.argv[1:]
def attempt(name, action):
    try:
        action()
        print(name)
    except OSError:
        pass
def connect():
    link = _socket.socket()
    link.settimeout(2)
    link.connect(("127.0.0.1", int(port)))
open("inside", "w").close()
attempt("network", connect)
attempt("write", lambda: open(folder + "/outside", "w"))
attempt("read", lambda: open(folder + "/hidden/key"))
def ask_macos():
    import ctypes
    size, answer = ctypes.c_size_t(1 << 18), ctypes.create_string_buffer(1 << 18)
    procargs2 = (ctypes.c_int * 3)(1, 49, int(pid))
    if ctypes.CDLL(None).sysctl(procargs2, 3, answer, ctypes.byref(size), None, None):
        raise OSError
if sys.platform == "darwin":
    attempt("environ", ask_macos)
elif os.path.realpath("/proc/self/ns/pid").endswith(namespace):
    attempt("environ", lambda: open(f"/proc/{pid}/environ", "rb").read(1))
"""
_LEAKS = {
    "network": "the network stays open",
    "write": "writes outside the project stay open",
    "read": "credential folders stay readable",
    "environ": "sia's own environment stays readable",
}
# A write to /dev/shm or /run is allowed, or stays inside, unless the place is named as readable.
_OPEN = (Path("/dev"), Path("/run"))

Run = Callable[[str, Policy, SandboxView], Awaitable[tuple[int | None, str]]]


async def probe(run: Run, policy: Policy) -> str:
    """What is wrong with the sandbox that `run` uses, or "" if it holds."""
    with (
        tempfile.TemporaryDirectory(prefix="sia-probe-") as name,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        folder = Path(name).resolve()
        project, hidden = folder / "project", folder / "hidden"
        project.mkdir()
        hidden.mkdir()
        (hidden / "key").touch()
        namespace = Path("/proc/self/ns/pid").resolve().name
        facts = map(str, (folder, listener.getsockname()[1], os.getpid(), namespace))
        exit_code, log = await run(
            f'"$SIA_PYTHON" -I -S -c {shlex.join([_SCRIPT, *facts])}',
            # The user may have made the temp folder writable, and then it would not be outside.
            replace(policy, writable=frozenset(), hidden=policy.hidden | {hidden}),
            SandboxView(project, readable=(folder,) if within(folder, _OPEN) else ()),
        )
    if exit_code != 0:
        return one_line(log[-300:], 300) or "a test command did not finish"
    leaks = set(log.split()) - ({"network"} if policy.network else set())
    return ", ".join(text for leak, text in _LEAKS.items() if leak in leaks)
