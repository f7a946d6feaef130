"""The ways to enforce a policy, and what each can promise."""

import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from sia_tui.config.schema import SandboxSettings
from sia_tui.core.endpoint import GatewayEndpoint
from sia_tui.sandbox import bubblewrap, seatbelt
from sia_tui.sandbox.policy import MAX_READ_ONLY, Policy, SandboxView, real, within
from sia_tui.sandbox.supervisor import landlock
from sia_tui.sandbox.supervisor.job import Network, Rules

WITHOUT = "--sandbox none runs commands with your own access to files and the network."
_SHELL = ("/bin/sh", "-c")
_FORWARDER = Path(__file__).with_name("forwarder.py")
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "shm")
_NETWORK = {
    "open": "The network is open",
    "namespace": "No network but a private loopback",
    "seccomp": "No network, not even loopback",
}
_FILES = "no secret variables or credential folders; writes only to its workspace, temp and caches."


@dataclass(frozen=True)
class Launch:
    argv: list[str]
    temp: str  # the private temp folder, as the command sees it
    rules: Rules | None = None
    waits: bool = False  # see `Job`


@dataclass(frozen=True)
class Bubblewrap:
    name = "bubblewrap"
    program: str
    covers_sockets: bool  # before 0.5, it mounts only on folders and regular files

    def launch(self, command: str, policy: Policy, view: SandboxView, scratch: str) -> Launch:
        options = bubblewrap.arguments(policy, view, scratch, command, self.covers_sockets)
        shell = _shell(command, None if policy.network else view.endpoint)
        return Launch([self.program, *options, *shell], str(bubblewrap.TMP), waits=True)

    def describe(self, policy: Policy, root: Path) -> str:
        return (
            f"{_NETWORK['open' if policy.network else 'namespace']}; {_FILES} Protected files are"
            f" read-only, up to {MAX_READ_ONLY} paths. Outside /run and /tmp, a Unix socket stays"
            " reachable if it is new or the kernel does not list its full path."
        )


@dataclass(frozen=True)
class Landlock:
    name = "landlock"
    abi: int
    network: Network
    unix_sockets: bool = False  # wanted, even if the host's then come with them

    @property
    def _connect(self) -> bool:
        """seccomp can stop all connections or none, so it is no use where there is a network."""
        return self.unix_sockets or self.network != "seccomp" or self._tells_sockets_apart

    @property
    def _tells_sockets_apart(self) -> bool:
        return self.abi >= landlock.UNIX_SOCKET_ABI

    def launch(self, command: str, policy: Policy, view: SandboxView, scratch: str) -> Launch:
        devices = {*policy.gpus, *(Path("/dev", name) for name in _DEVICES)}
        endpoint = view.endpoint if self.network == "namespace" else None
        writable = [view.root, scratch, *policy.writable, *devices]
        by_seccomp = view.endpoint if self.network == "seccomp" else None
        sockets = [view.root, scratch, *policy.sockets, *([endpoint.socket] if endpoint else [])]
        named = real([*view.hidden, *view.readable])
        rules = Rules(
            abi=self.abi,
            network=self.network,
            connect=self._connect,
            gateway=(by_seccomp.port, str(by_seccomp.socket)) if by_seccomp else None,
            readable=[str(path) for path in policy.python | real(view.readable)],
            writable=[str(path) for path in writable],
            # Disks and terminals would give away what the other rules hide.
            hidden=["/dev", *map(str, real([*policy.hidden, *view.hidden]))],
            # Sealing a path in the root would forbid new files beside it.
            sealed=[str(path) for path in named if not within(path, [view.root])],
            sockets=[str(path) for path in sockets],
        )
        return Launch(_shell(command, endpoint), scratch, rules)

    def describe(self, policy: Policy, root: Path) -> str:
        gaps = {
            "Changes to protected files are detected, not prevented.": True,
            "No Unix socket can be reached, not even a command's own.": not self._connect,
            "This kernel leaves Unix sockets reachable.": (
                self._connect and not self._tells_sockets_apart
            ),
            "Commands can signal your other processes.": self.abi < landlock.SCOPE_ABI,
            "A file cannot be renamed into another folder.": self.abi < landlock.RENAME_ABI,
            "A command cannot read a file that it has just made beside or above a hidden path"
            " in the project.": any(within(path, [root]) for path in real(policy.hidden)),
        }
        said = " ".join(gap for gap, applies in gaps.items() if applies)
        return f"{_NETWORK[self.network]}; {_FILES} {said}"


class Seatbelt:
    name = "seatbelt"

    def launch(self, command: str, policy: Policy, view: SandboxView, scratch: str) -> Launch:
        profile = seatbelt.profile(policy, view, scratch)
        command = f'PATH={shlex.quote(str(seatbelt.TOOLS))}:"$PATH"; {command}'
        return Launch([seatbelt.PROGRAM, "-p", profile, *_SHELL, command], scratch)

    def describe(self, policy: Policy, root: Path) -> str:
        return (
            f"{_NETWORK['open' if policy.network else 'seccomp']}; {_FILES} Protected files are"
            f" read-only, up to {MAX_READ_ONLY} paths. A process that leaves its group can outlive"
            " a measurement. This back end is untested, but for the probe that it has just passed."
        )


class Unconfined:
    name = "none"

    def launch(self, command: str, policy: Policy, view: SandboxView, scratch: str) -> Launch:
        return Launch([*_SHELL, command], scratch)

    def describe(self, policy: Policy, root: Path) -> str:
        return (
            "No sandbox: commands can use the network, and read and write all that you can."
            " Secret variables are left out of their environment."
        )


Backend = Bubblewrap | Landlock | Seatbelt | Unconfined


def _shell(command: str, endpoint: GatewayEndpoint | None) -> list[str]:
    """`endpoint` is for a sandbox with a loopback of its own."""
    if endpoint:
        python = [sys.executable, "-I", "-S", "-c", _FORWARDER.read_text()]
        forward = shlex.join([*python, str(endpoint.port), str(endpoint.socket)])
        command = f"{forward} && exec {shlex.join([*_SHELL, command])}"
    return [*_SHELL, command]


def _covers_sockets(bwrap: str) -> bool:
    version = subprocess.run([bwrap, "--version"], capture_output=True, stdin=subprocess.DEVNULL)
    return not re.match(rb"bubblewrap 0\.[0-4]\.", version.stdout)


def candidates(settings: SandboxSettings) -> tuple[list[Backend], list[str]]:
    """The sandboxes worth trying, best first, and why any other is not."""
    if sys.platform == "darwin" and settings.backend in ("auto", "seatbelt"):
        return [Seatbelt()], []
    if settings.backend == "seatbelt":
        return [], ["seatbelt: it needs macOS"]
    if sys.platform != "linux":
        return [], ["bubblewrap and landlock need Linux"]
    found: list[Backend] = []
    absent = []
    if settings.backend in ("auto", "bubblewrap"):
        if program := shutil.which("bwrap"):
            found.append(Bubblewrap(str(Path(program).absolute()), _covers_sockets(program)))
        else:
            absent.append("bubblewrap: bwrap is not on PATH")
    if settings.backend in ("auto", "landlock"):
        cuts: list[Network] = ["open"] if settings.network else ["namespace", "seccomp"]
        if abi := landlock.abi():
            found += [Landlock(abi, cut, settings.unix_sockets) for cut in cuts]
        else:
            absent.append("landlock: this kernel does not offer it")
    return found, absent
