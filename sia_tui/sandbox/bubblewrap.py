"""The command line that makes bubblewrap enforce a policy."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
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


def arguments(
    policy: Policy, view: SandboxView, scratch: str, command: str, covers_sockets: bool
) -> list[str]:
    words = ["--die-with-parent", "--new-session", "--unshare-pid", "--unshare-ipc"]
    words += ["--cap-drop", "ALL"]
    if os.geteuid() == 0:
        words += ["--cap-add", "CAP_DAC_OVERRIDE"]  # for a project that another user owns
    if not policy.network:
        words.append("--unshare-net")
    hidden = real([*policy.hidden, *view.hidden])
    shown, links = _shown(policy, view, hidden, command)
    mounts = _mounts(policy, view, scratch, hidden, shown, links)
    sockets = _sockets_to_mask(policy, view, hidden, shown)
    closed = set(filter(Path.is_dir, real(view.hidden)))
    if covers_sockets:
        mounts += ((path, ("--ro-bind", os.devnull)) for path in sockets)
    else:  # each folder that holds one is made again without it
        folders = {path.parent for path in sockets}
        entries = (mount for folder in folders for mount in _all_but_sockets(folder, policy))
        mounts = [*entries, *mounts, *((folder, ("--tmpfs",)) for folder in folders)]
        closed |= {folder for folder in folders if not within(folder, policy.writable)}
    # These come last, since deeper mounts have to be made in them.
    closing: list[Mount] = [(folder, ("--remount-ro",)) for folder in closed]
    for group in (mounts, closing, [_GATE]):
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


def _shown(
    policy: Policy, view: SandboxView, hidden: set[Path], command: str
) -> tuple[set[Path], list[Mount]]:
    """What is to be readable although another mount covers it, and the links that lead there."""
    root, project = view.root, view.original or view.root
    writable = {root, *policy.writable}
    named = {path for path in paths_named(command, project) if within(path, [TMP])}
    wanted = {*policy.tools, *view.readable, *repository(project), *_SYSTEM}
    wanted |= named | environments_of(named)
    if policy.network:
        wanted |= real([Path("/etc/resolv.conf")])
    shown, links = _from_the_host(wanted, writable, hidden)
    # sia's own interpreter may be installed in a cache, where a command must not change it.
    shown |= {path for path in policy.python if within(path, {*writable, *hidden})}
    shown -= {path for path in shown if within(path, [root])}
    gateway = [view.endpoint.socket.parent] if view.endpoint else []
    return shown | real([*view.readable, *gateway]), links


def _sockets_to_mask(
    policy: Policy, view: SandboxView, hidden: set[Path], shown: set[Path]
) -> set[Path]:
    gateway = [view.endpoint.socket] if view.endpoint else []
    return {
        path
        for path in _host_sockets()
        if (within(path, shown | policy.writable) or not within(path, (TMP, RUN, _DEV)))
        and not within(path, {view.root, *policy.sockets, *hidden, *gateway})
    }


def _all_but_sockets(folder: Path, policy: Policy) -> Iterator[Mount]:
    option = "--bind-try" if within(folder, policy.writable) else "--ro-bind-try"
    with suppress(OSError):  # it allows no listing
        for path in folder.iterdir():
            if path.is_symlink():
                yield path, ("--symlink", str(path.readlink()))
            elif not path.is_socket() or path in policy.sockets:
                yield path, (option, str(path))


def _mounts(
    policy: Policy,
    view: SandboxView,
    scratch: str,
    hidden: set[Path],
    shown: set[Path],
    links: list[Mount],
) -> list[Mount]:
    writable = {view.root, *policy.writable}
    devices = {path for path in writable if within(path, [_DEV])}
    # A socket needs no mount to be reached, unless its folder is covered.
    for path in filter(Path.is_socket, policy.sockets):
        is_covered = within(path, (TMP, RUN)) and not within(path.parent, shown | writable)
        if not (is_covered or within(path, hidden)):
            writable.discard(path)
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
