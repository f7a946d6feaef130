"""A real Ray cluster on this machine. It belongs in a network namespace with only loopback."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from sia_tui.config.env_files import project_secrets
from sia_tui.config.load import load_config
from sia_tui.store.files import File, Version
from sia_tui.workspace.cluster.pool import RayPool
from sia_tui.workspace.interface import RunRequest
from sia_tui.workspace.snapshot import CopyRules
from tests.workshop import wait_for

_HEAD = "127.0.0.2"  # Ray would replace 127.0.0.1 with an address that faces outwards
CLIENT = f"ray://{_HEAD}:10001"


def ray_pool_of(shop, **flags):
    config = load_config(shop.root, flags)
    return RayPool(config, project_secrets(shop.root), lambda: CopyRules.of(config, ["knob.txt"]))


def request_of(command="sh measure.sh", text="level = 7\n"):
    version = Version.of({"knob.txt": File(text.encode())})
    return RunRequest(command=command, version=version, timeout=300)


class Cluster:
    def __init__(self, temp):
        assert [name for _, name in socket.if_nameindex()] == ["lo"]
        token = Path.home() / ".ray/auth_token"
        token.parent.mkdir(0o700, exist_ok=True)
        token.touch(0o600)
        token.write_text("made-up-token-for-a-test")
        self.env = os.environ | {"RAY_USAGE_STATS_ENABLED": "0", "RAY_TMPDIR": str(temp)}
        self.env["GRPC_ENABLE_FORK_SUPPORT"] = "0"  # or a first ray:// connection may take 45 s
        self.nodes = {}

    def start(self, name, *options):
        """The first is the head. Commands find the node's name in $NODE."""
        head = ["--head", "--include-dashboard=false", "--no-monitor", "--disable-usage-stats"]
        command = [
            *(sys.executable, "-u", "-m", "ray.scripts.scripts", "start", "--block", *options),
            *([f"--address={_HEAD}:6379"] if self.nodes else head),
            *(f"--node-ip-address={_HEAD}", "--object-store-memory=80000000"),
            "--include-log-monitor=false",
        ]
        for _ in range(3):  # on a loaded machine, Ray gives up on its own agents
            env = self.env | {"NODE": name}
            node = self.nodes[name] = subprocess.Popen(
                command, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, cwd="/"
            )
            if any(b"Ray runtime started" in line for line in node.stdout):
                wait_for(lambda: _listens(10001))
                return
            self.kill(name)
        raise AssertionError(f"Ray's node {name} did not start")

    def kill(self, name):
        """Every process of one node, with no warning to the others."""
        doomed = [self.nodes[name].pid]
        for pid in doomed:
            with suppress(OSError):
                os.kill(pid, signal.SIGSTOP)
                for children in list(Path(f"/proc/{pid}/task").glob("*/children")):
                    doomed += map(int, children.read_text().split())
        for pid in doomed:
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        with self.nodes.pop(name) as node:
            node.wait()

    def close(self):
        for name in list(self.nodes):
            self.kill(name)


def _listens(port):
    with socket.socket() as link:
        return link.connect_ex((_HEAD, port)) == 0
