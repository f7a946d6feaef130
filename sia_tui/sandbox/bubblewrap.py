"""The command line that makes bubblewrap enforce a policy."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from sia_tui.sandbox.policy import (
    Policy,
    SandboxView,
    environments_of,
    moved,
    paths_named,
    protected,
    real,
    repository,
    within,
)
from sia_tui.sandbox.supervisor.job import GATE

TMP, RUN = Path("/tmp"), Path("/run")  # replaced, since the host's sockets live there
_ROOT, _DEV, _PROC = Path("/"), Path("/dev"), Path("/proc")
_SYSTEM = (Path("/run/current-system"), Path("/run/opengl-driver"))  # NixOS keeps its tools here
_TERMINALS = {Path("/dev/ptmx"), Path("/dev/pts")}  # the sandbox has its own

Mount = tuple[Path, tuple[str, ...]]  # a place, and the options that come before it
# bubblewrap copies it to its end. Any other place could be the host's, by `writable`.
_GATE: Mount = (Path(os.devnull), ("--file", str(GATE)))


def arguments(policy: Policy, view: SandboxView, scratch: str, command: str) -> list[str]:
    words = ["--die-with-parent", "--new-session", "--unshare-pid", "--unshare-ipc"]
    words += ["--cap-drop", "ALL"]
    if os.geteuid() == 0:
        words += ["--cap-add", "CAP_DAC_OVERRIDE"]  # for a project that another user owns
    if not policy.network:
        words.append("--unshare-net")
    # These come last, since deeper mounts have to be made in them.
    folders = filter(Path.is_dir, real(view.hidden))
    closing: list[Mount] = [(folder, ("--remount-ro",)) for folder in folders]
    for group in (_mounts(policy, view, scratch, command), closing, [_GATE]):
        # A later mount covers an earlier one, so the rule for the deepest path wins.
        for place, options in sorted(_as_seen(group, view), key=lambda m: len(m[0].parts)):
            words += [*options, str(place)]
            if view.temp and within(place, [TMP]):
                _remove_link(view.temp, place.relative_to(TMP))
    return [*words, "--chdir", str(view.original or view.root)]


def _remove_link(temp: Path, place: Path) -> None:
    """bubblewrap would follow one that an earlier command left on the way to a mount point."""
    for step in (*reversed(place.parents), place):
        if os.path.islink(temp / step):  # noqa: PTH114 - never raises
            (temp / step).unlink()


def _as_seen(mounts: list[Mount], view: SandboxView) -> list[Mount]:
    """A copy takes the place of its original."""
    root, original = view.root, view.original
    if not original:
        return mounts
    seen = []
    for place, options in mounts:
        for stand_in, source in view.shared.items():
            place = moved(place, source, stand_in)
        if within(place, [root]) or not within(place, [original]):
            seen.append((moved(place, root, original), options))
    return seen


def _mounts(policy: Policy, view: SandboxView, scratch: str, command: str) -> list[Mount]:
    root, hidden = view.root, real([*policy.hidden, *view.hidden])
    writable = {root, *policy.writable}
    devices = {path for path in writable if within(path, [_DEV])}
    wanted = {*policy.tools, *view.readable, *repository(view.original or root), *_SYSTEM}
    named = {path for path in paths_named(command) if within(path, [TMP])}
    wanted |= named | environments_of(path.parent for path in named)
    if policy.network:
        wanted |= real([Path("/etc/resolv.conf")])
    shown, links = _from_the_host(wanted, writable, hidden)
    # sia's own interpreter may be installed in a cache, where a command must not change it.
    shown |= {path for path in policy.python if within(path, {*writable, *hidden})}
    shown -= {path for path in shown if within(path, [root])}
    shown |= real(view.readable)
    sockets = {
        path
        for path in _host_sockets()
        if (within(path, shown | writable) or not within(path, (TMP, RUN, _DEV)))
        and not within(path, {root, *policy.sockets, *hidden})
    }
    if view.endpoint:
        shown.add(view.endpoint.socket)
        sockets.discard(view.endpoint.socket)
    return [
        *_bind("--ro-bind", [_ROOT]),
        (_DEV, ("--dev",)),
        (_PROC, ("--proc",)),
        *_bind("--ro-bind-try", [_PROC / "sys"] if os.geteuid() == 0 else []),  # root may write it
        (RUN, ("--tmpfs",)),
        (TMP, ("--bind", scratch)),
        *links,
        *_bind("--ro-bind-try", shown),
        *_bind("--dev-bind-try", (policy.gpus | devices) - _TERMINALS),
        *_bind("--bind-try", writable - devices),
        *_bind("--ro-bind-try", protected(view, hidden)),
        *((place, ("--ro-bind-try", str(source))) for place, source in view.shared.items()),
        *((path, ("--tmpfs",) if path.is_dir() else ("--ro-bind", os.devnull)) for path in hidden),
        *((path, ("--ro-bind", os.devnull)) for path in sockets),
    ]


def _host_sockets() -> set[Path]:
    """Those bound by a full path. A read-only mount does not stop a connection to one."""
    try:
        table = os.fsdecode(Path("/proc/net/unix").read_bytes())
    except OSError:
        return set()
    names = set(re.findall(r"(?m)^(?:\S+ +){7}(/.*)", table))
    return set(filter(Path.is_socket, real(map(Path, names))))


def _from_the_host(
    wanted: set[Path], writable: set[Path], hidden: set[Path]
) -> tuple[set[Path], list[Mount]]:
    """What must be put back in /tmp and /run, and the links by which it was named."""

    def lost(path: Path) -> bool:
        masked = within(path, (TMP, RUN)) and path not in (TMP, RUN)
        return masked and not within(path, writable | hidden)

    targets = {path: path.resolve() for path in wanted if lost(path) and os.access(path, os.F_OK)}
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
