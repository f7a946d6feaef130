"""Which sandbox setting would mend a failure, going by the command's output."""

import re
from pathlib import Path

from sia_tui.config.schema import SandboxSettings
from sia_tui.core.secrets import is_secret_name

_NETWORK = re.compile(
    r"network is unreachable|name resolution|name or service not known|could(?: not|n't) resolve"
    r"|ENETUNREACH|EAI_AGAIN|\bENOTFOUND|ECONNREFUSED|connection refused|dns error"
    r"|failed to connect|couldn't connect|APIConnectionError|nodename nor servname",
    re.I,
)
_MISSING = re.compile(r"KeyError|not set|unset|unbound|missing|must be set|required|environ", re.I)
REFUSED = re.compile(
    r"read-only file system|permission denied|not permitted|EROFS|EACCES|EPERM|resource busy", re.I
)
_UNIX_SOCKET = re.compile(r"Protocol not available|ENOPROTOOPT")  # as our seccomp filter fails
_PATH = re.compile(r"(?<![\w.])/[^\s'\"`:,)\u2019]+")
_CREATING = re.compile(r"(?:n[o']t|unable to|fail\w*(?: to)?|error) (?:creat|mak)|mkdir\b", re.I)
_APPARMOR = re.compile(r"Failed RTM_NEWADDR|setting up uid map: Permission denied")


def apparmor_hint(fault: str) -> str:
    """How to allow bubblewrap, if it failed as it does under Ubuntu's AppArmor. Else ""."""
    if not _APPARMOR.search(fault):
        return ""
    return (
        "That is how AppArmor refuses bubblewrap on Ubuntu 24.04. To allow it, run:"
        " sudo apt install apparmor-profiles"
        " && sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/"
        " && sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict"
    )


def sandbox_hint(log: str, settings: SandboxSettings | None = None) -> str:
    """Which setting may mend a failure that looks like the sandbox's doing, or ""."""
    settings = settings or SandboxSettings()
    confined, hints = settings.backend != "none", []
    if confined and not settings.network and _NETWORK.search(log):
        hints.append(
            "The sandbox has no network: allow it with --allow-network, or sandbox.network: true."
        )
    if confined and not settings.unix_sockets and _UNIX_SOCKET.search(log):
        hints.append(
            "The sandbox refuses Unix sockets on this kernel: allow them, and so the host's too,"
            " with sandbox.unix_sockets: true."
        )
    lines = log.splitlines()[::-1]
    for line in filter(_MISSING.search, lines):
        names = filter(is_secret_name, re.findall(r"\b[A-Z]+_[A-Z\d_]+\b", line))
        if name := next((name for name in names if name not in settings.env), None):
            hints.append(
                f"The sandbox withholds secret variables: pass this one with --env {name},"
                f" or sandbox.env: [{name}]."
            )
            break
    if confined:
        hints.append(_about_writing(lines))
    if "cross-device link" in log:
        hints.append(
            "Landlock before Linux 5.19 refuses to rename a file into another folder: install"
            " bubblewrap. Under bubblewrap, $TMPDIR and the project are separate mounts."
        )
    return " ".join(filter(None, hints))


def _about_writing(lines: list[str]) -> str:
    line = next(filter(REFUSED.search, lines), "")
    paths = [path for path in _PATH.findall(line) if path != "/bin/sh"]
    # Java gives no cause, Node gives ENOENT, and Rust gives the cause on a later line.
    tools = (f"{Path.home()}/.", f"{Path.home()}/Library/")
    unmade = (path for each in filter(_CREATING.search, lines) for path in _PATH.findall(each))
    if paths := paths or [path for path in unmade if path.startswith(tools)][:1]:
        return (
            "The sandbox allows writes only to the workspace, $TMPDIR and tool caches: if the"
            f" command has to write {paths[-1]}, add it or its folder to sandbox.writable."
        )
    if re.search(r"read-only|EROFS", line, re.I):
        return (
            "Protected files are read-only during a measurement. So are environments, large data"
            " and everything outside the project, unless sandbox.writable names them."
        )
    return ""
