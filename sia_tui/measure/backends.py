"""The ways to enforce a policy, and what each can promise."""

import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from sia_tui.config.schema import SandboxSettings
from sia_tui.core.door import Door
from sia_tui.core.errors import ConfigError, SiaError
from sia_tui.measure import bubblewrap
from sia_tui.measure.policy import Policy, Workspace, real, within
from sia_tui.measure.supervisor import landlock
from sia_tui.measure.supervisor.job import Network, Rules

WITHOUT = "--sandbox none runs commands with your own access to files and the network."
_SHELL = ("/bin/sh", "-c")
_FORWARDER = Path(__file__).with_name("forwarder.py")
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "shm")
_NETWORK = {
    "open": "The network is open",
    "namespace": "No network but a private loopback",
    "seccomp": "No network, not even loopback",
}
_FILES = "no secret variables or credential folders; writes only to the project, temp and caches."


@dataclass(frozen=True)
class Enforcement:
    backend: str
    description: str


@dataclass(frozen=True)
class Launch:
    argv: list[str]
    temp: Path  # the private temp folder, as the command sees it
    rules: Rules | None = None


class Backend(Protocol):
    def launch(self, command: str, policy: Policy, space: Workspace, scratch: Path) -> Launch: ...

    def enforcement(self, policy: Policy, root: Path) -> Enforcement: ...


@dataclass(frozen=True)
class Bubblewrap:
    program: str

    def launch(self, command: str, policy: Policy, space: Workspace, scratch: Path) -> Launch:
        options = bubblewrap.arguments(policy, space, scratch, command)
        shell = _shell(command, None if policy.network else space.door)
        return Launch([self.program, *options, *shell], bubblewrap.TMP)

    def enforcement(self, policy: Policy, root: Path) -> Enforcement:
        return Enforcement(
            "bubblewrap",
            f"{_NETWORK['open' if policy.network else 'namespace']}; {_FILES} Protected files are"
            f" read-only, up to {bubblewrap.MAX_READ_ONLY} paths. Unix sockets outside /run and"
            " /tmp stay reachable.",
        )


@dataclass(frozen=True)
class Landlock:
    abi: int
    network: Network

    def launch(self, command: str, policy: Policy, space: Workspace, scratch: Path) -> Launch:
        devices = {*policy.gpus, *(Path("/dev", name) for name in _DEVICES)}
        door = space.door if self.network == "namespace" else None
        writable = {space.root, scratch, *policy.writable, *devices}
        if door:
            writable.add(door.socket)
        named = real([*space.hidden, *space.readable])
        rules = Rules(
            abi=self.abi,
            network=self.network,
            readable=[str(path) for path in policy.python | real(space.readable)],
            writable=[str(path) for path in writable],
            # Disks and terminals would give away what the other rules hide.
            hidden=["/dev", *map(str, real([*policy.hidden, *space.hidden]))],
            # Sealing a path in the root would forbid new files beside it.
            sealed=[str(path) for path in named if not within(path, [space.root])],
        )
        return Launch(_shell(command, door), scratch, rules)

    def enforcement(self, policy: Policy, root: Path) -> Enforcement:
        gaps = {
            "Changes to protected files are detected, not prevented.": True,
            "This kernel leaves Unix sockets reachable.": self.abi < landlock.UNIX_SOCKET_ABI,
            "It lets commands signal your other processes.": self.abi < landlock.SCOPE_ABI,
            "It refuses to rename a file into another folder.": self.abi < landlock.RENAME_ABI,
            "A command cannot read a file that it has just made beside or above a hidden path"
            " in the project.": any(within(path, [root]) for path in real(policy.hidden)),
        }
        said = " ".join(gap for gap, applies in gaps.items() if applies)
        return Enforcement("landlock", f"{_NETWORK[self.network]}; {_FILES} {said}")


class Unconfined:
    def launch(self, command: str, policy: Policy, space: Workspace, scratch: Path) -> Launch:
        return Launch([*_SHELL, command], scratch)

    def enforcement(self, policy: Policy, root: Path) -> Enforcement:
        return Enforcement(
            "none",
            "No sandbox: commands can use the network, and read and write all that you can."
            " Secret variables are left out of their environment.",
        )


def _shell(command: str, door: Door | None) -> list[str]:
    """`door` is for a sandbox with a loopback of its own."""
    if door:
        python = [sys.executable, "-I", "-S", "-c", _FORWARDER.read_text()]
        forward = shlex.join([*python, str(door.port), str(door.socket)])
        command = f"{forward} && exec {shlex.join([*_SHELL, command])}"
    return [*_SHELL, command]


def candidates(settings: SandboxSettings) -> tuple[list[Backend], list[str]]:
    """The sandboxes worth trying, best first, and why any other is not."""
    if settings.backend == "seatbelt":
        raise ConfigError("The seatbelt sandbox is not available in this version.", WITHOUT)
    if sys.platform != "linux":
        raise SiaError(
            "The sandbox for macOS, seatbelt, is not available in this version;"
            " bubblewrap and landlock need Linux.",
            WITHOUT,
        )
    found: list[Backend] = []
    absent = []
    if settings.backend in ("auto", "bubblewrap"):
        if program := shutil.which("bwrap"):
            found.append(Bubblewrap(str(Path(program).absolute())))
        else:
            absent.append("bubblewrap: bwrap is not on PATH")
    if settings.backend in ("auto", "landlock"):
        cuts: list[Network] = ["open"] if settings.network else ["namespace", "seccomp"]
        if abi := landlock.abi():
            found += [Landlock(abi, cut) for cut in cuts]
        else:
            absent.append("landlock: this kernel does not offer it")
    return found, absent
