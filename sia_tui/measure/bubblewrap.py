"""The command line that makes bubblewrap enforce a policy."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from sia_tui.core.paths import joined, resolved
from sia_tui.measure.policy import (
    Policy,
    Workspace,
    moved,
    paths_named,
    protected,
    real,
    repository,
    within,
)
from sia_tui.measure.supervisor.job import GATE

TMP, RUN = Path("/tmp"), Path("/run")  # replaced, since the host's sockets live there
_ROOT, _DEV, _PROC = Path("/"), Path("/dev"), Path("/proc")
_SYSTEM = (Path("/run/current-system"), Path("/run/opengl-driver"))  # NixOS keeps its tools here
_TERMINALS = {Path("/dev/ptmx"), Path("/dev/pts")}  # the sandbox has its own

Mount = tuple[Path, tuple[str, ...]]  # a place, and the options that come before it
# bubblewrap copies it to its end. Any other place could be the host's, by `writable`.
_GATE: Mount = (Path(os.devnull), ("--file", str(GATE)))


def arguments(
    policy: Policy, workspace: Workspace, scratch: str, command: str
) -> tuple[list[str], list[str]]:
    """bubblewrap's options, and the host's paths that it mounts before it waits at the gate."""
    words = ["--die-with-parent", "--new-session", "--unshare-pid", "--unshare-ipc"]
    words += ["--cap-drop", "ALL"]
    if os.geteuid() == 0:
        words += ["--cap-add", "CAP_DAC_OVERRIDE"]  # for a project that another user owns
    if not policy.network:
        words.append("--unshare-net")
    mounts, rewritten = _mounts(policy, workspace, scratch, command), real(workspace.rewritten)
    early: list[Mount] = []
    late: list[Mount] = []
    for mount in mounts:
        (late if within(mount[0], rewritten) else early).append(mount)
    # These come last, since deeper mounts have to be made in them.
    folders = filter(Path.is_dir, real(workspace.hidden))
    closing: list[Mount] = [(folder, ("--remount-ro",)) for folder in folders]
    for group in (early, [_GATE], late, closing):
        # A later mount covers an earlier one, so the rule for the deepest path wins.
        for place, options in sorted(_as_seen(group, workspace), key=lambda m: len(m[0].parts)):
            words += [*options, str(place)]
    start = str(workspace.original or workspace.root)
    touched = {str(path) for place, options in early for path in (place, *options[1:])}
    return [*words, "--chdir", start], sorted({start, *touched})


def _as_seen(mounts: list[Mount], workspace: Workspace) -> list[Mount]:
    """A copy takes the place of its original."""
    root, original = workspace.root, workspace.original
    if not original:
        return mounts
    seen = []
    for place, options in mounts:
        for stand_in, source in workspace.shared.items():
            place = moved(place, source, stand_in)
        if within(place, [root]) or not within(place, [original]):
            seen.append((moved(place, root, original), options))
    return seen


def _mounts(policy: Policy, workspace: Workspace, scratch: str, command: str) -> list[Mount]:
    root, hidden = workspace.root, real([*policy.hidden, *workspace.hidden])
    writable = {root, *policy.writable}
    devices = {path for path in writable if within(path, [_DEV])}
    wanted = {*policy.tools, *workspace.readable, *repository(workspace.original or root), *_SYSTEM}
    wanted |= {path for path in paths_named(command) if within(path, [TMP])}
    if policy.network:
        wanted |= real([Path("/etc/resolv.conf")])
    shown, links = _from_the_host(wanted, writable, hidden)
    # sia's own interpreter may be installed in a cache, where a command must not change it.
    shown |= {path for path in policy.python if within(path, {*writable, *hidden})}
    shown -= {path for path in shown if within(path, [root])}
    shown |= real(workspace.readable)
    sockets = {
        path
        for path in _host_sockets()
        if (within(path, shown | writable) or not within(path, (TMP, RUN, _DEV)))
        and not within(path, {root, *policy.sockets, *hidden})
    }
    if workspace.door:
        shown.add(workspace.door.socket)
        sockets.discard(workspace.door.socket)
    return [
        *_bind("--ro-bind", [_ROOT]),
        (_DEV, ("--dev",)),
        (_PROC, ("--proc",)),
        (RUN, ("--tmpfs",)),
        (TMP, ("--bind", scratch)),
        *links,
        *_bind("--ro-bind-try", shown),
        *_bind("--dev-bind-try", (policy.gpus | devices) - _TERMINALS),
        *_bind("--bind-try", writable - devices),
        *_bind("--ro-bind-try", protected(workspace, hidden)),
        *((place, ("--ro-bind-try", str(source))) for place, source in workspace.shared.items()),
        *((path, ("--tmpfs",) if path.is_dir() else ("--ro-bind", os.devnull)) for path in hidden),
        *((path, ("--ro-bind", os.devnull)) for path in sockets),
    ]


def _host_sockets() -> set[Path]:
    """Those bound by a full path. A read-only mount does not stop a connection to one."""
    try:
        table = os.fsdecode(joined("/proc/net/unix").read_bytes())
    except OSError:
        return set()
    names = set(re.findall(r"(?m)^(?:\S+ +){7}(/.*)", table))
    return set(filter(Path.is_socket, real(map(joined, names))))


def _from_the_host(
    wanted: set[Path], writable: set[Path], hidden: set[Path]
) -> tuple[set[Path], list[Mount]]:
    """What must be put back in /tmp and /run, and the links by which it was named."""

    def lost(path: Path) -> bool:
        masked = within(path, (TMP, RUN)) and path not in (TMP, RUN)
        return masked and not within(path, writable | hidden)

    targets = {path: resolved(path) for path in wanted if lost(path) and os.access(path, os.F_OK)}
    shown = _outermost(path for path in targets.values() if lost(path) and not path.is_socket())
    links = _outermost(path for path in targets if path != targets[path])
    return set(shown), [
        (link, ("--symlink", str(targets[link])))
        for link in links
        if not within(link, shown) and not any(within(path, [link]) for path in writable)
    ]


def _outermost(paths: Iterable[Path]) -> list[Path]:
    kept: list[Path] = []
    for path in sorted(paths, key=lambda path: path.parts):
        if not within(path, kept[-1:]):
            kept.append(path)
    return kept


def _bind(option: str, paths: Iterable[Path]) -> list[Mount]:
    return [(path, (option, str(path))) for path in paths]
