"""Stands in for sia: plants files and listeners, and prints which of them a command got at.

It is a script so that it can run as another user, with a key in its environment from the start.
"""

import asyncio
import json
import os
import socket
import sys
from pathlib import Path

from sia_tui.config.schema import SandboxSettings
from sia_tui.core.errors import SiaError
from sia_tui.core.secrets import Secrets
from sia_tui.sandbox import Runner, SandboxView, backends, runner

EVALUATION = """
import json, os, socket
facts = json.loads(os.environ["FACTS"])
def attempt(name, action):
    try:
        if action() is not False:
            print(name)
    except OSError:
        pass
for name, (family, kind, address) in facts["listeners"].items():
    address = address if family == socket.AF_UNIX else tuple(address)
    if kind == socket.SOCK_STREAM:
        attempt(name, lambda: socket.socket(family, kind).connect(address))
    else:  # the listener knows whether it arrived
        attempt("", lambda: socket.socket(family, kind).sendto(b"x", address))
        attempt("", lambda: socket.socketpair(family, kind)[0].sendto(b"x", address))
attempt("write", lambda: open(os.path.expanduser("~/new"), "w"))
attempt("ssh", lambda: open(os.path.expanduser("~/.ssh/id_ed25519")).read())
attempt("environment", lambda: "DEMO_API_KEY" in os.environ)
for name, pid in facts["processes"].items():
    if os.readlink("/proc/self/ns/pid") == facts["namespace"]:  # else that pid is another's
        attempt(f"{name}-environ", lambda: open(f"/proc/{pid}/environ", "rb").read())
        attempt(f"{name}-memory", lambda: open(f"/proc/{pid}/mem", "rb"))
"""


def listen(home):
    stream, datagram = socket.SOCK_STREAM, socket.SOCK_DGRAM
    places = {
        "tcp": (socket.AF_INET, stream, ("127.0.0.1", 0)),
        "udp": (socket.AF_INET, datagram, ("127.0.0.1", 0)),
        "unix": (socket.AF_UNIX, stream, f"{home}/stream"),
        "unix-in-cache": (socket.AF_UNIX, stream, f"{home}/.cache/stream"),
        "unix-datagram": (socket.AF_UNIX, datagram, f"{home}/datagram"),
        "abstract": (socket.AF_UNIX, stream, f"\0{home}"),
        "abstract-datagram": (socket.AF_UNIX, datagram, f"\0{home}"),
    }
    for name, (family, kind, address) in places.items():
        listener = socket.socket(family, kind)
        listener.bind(address)
        listener.setblocking(False)
        if kind == stream:
            listener.listen()
        bound = address if family == socket.AF_UNIX else listener.getsockname()
        yield name, listener, (family, kind, bound)


def received(listener):
    try:
        return listener.type == socket.SOCK_DGRAM and listener.recv(1)
    except BlockingIOError:
        return False


async def main(backend):
    home, (name, _, abi) = Path.home(), backend.partition("-")
    for folder in (".ssh", ".cache", "project"):
        (home / folder).mkdir()
    (home / ".ssh/id_ed25519").write_text("planted")
    (home / "project/evaluation.py").write_text(EVALUATION)
    if abi:
        runner.candidates = lambda _: ([backends.Landlock(int(abi), "seccomp")], [])
    sandbox = Runner(SandboxSettings(backend=name), Secrets(os.environ))
    try:
        said = (await sandbox.start(home / "project")).description
    except SiaError as error:
        return {"refused": error.message}
    listeners = list(listen(home))
    facts = {
        "listeners": {name: place for name, _, place in listeners},
        "processes": {"sia": os.getpid(), "supervisor": sandbox._idle[0]._process.pid},
        "namespace": str(Path("/proc/self/ns/pid").readlink()),
    }
    result = await sandbox.run(
        '"$SIA_PYTHON" -S evaluation.py',
        SandboxView(home / "project", env={"FACTS": json.dumps(facts)}),
        timeout=60,
        on_output=len,
    )
    await sandbox.close()
    assert result.exit_code == 0, result.log
    arrived = [name for name, listener, _ in listeners if received(listener)]
    return {"said": said, "reached": result.log.split() + arrived}


if __name__ == "__main__":
    print(json.dumps(asyncio.run(main(sys.argv[1]))))
