"""The command line that makes bubblewrap enforce a policy."""

import os
from collections.abc import Iterable
from pathlib import Path

from sia_tui.measure.policy import Policy, Workspace, paths_named, real, repository, within

TMP, RUN = Path("/tmp"), Path("/run")  # replaced, since the host's sockets live there
_SYSTEM = (Path("/run/current-system"), Path("/run/opengl-driver"))  # NixOS keeps its tools here
_TERMINALS = {Path("/dev/ptmx"), Path("/dev/pts")}  # the sandbox has its own
# bubblewrap rereads the mount table for each mount: 100 of them cost 60 ms, and 500 a second.
MAX_READ_ONLY = 64

Mount = tuple[Path, tuple[str, ...]]  # a place, and the options that come before it


def arguments(policy: Policy, workspace: Workspace, scratch: Path, command: str) -> list[str]:
    words = ["--die-with-parent", "--new-session", "--unshare-pid", "--unshare-ipc"]
    words += ["--cap-drop", "ALL"]
    if os.geteuid() == 0:
        words += ["--cap-add", "CAP_DAC_OVERRIDE"]  # for a project that another user owns
    if not policy.network:
        words.append("--unshare-net")
    # A later mount covers an earlier one, so the rule for the deepest path wins.
    mounts = sorted(_mounts(policy, workspace, scratch, command), key=lambda m: len(m[0].parts))
    for place, options in mounts:
        words += [*options, str(place)]
    for folder in filter(Path.is_dir, real(workspace.hidden)):
        words += ["--remount-ro", str(folder)]  # only now, since deeper mounts had to be made in it
    return [*words, "--chdir", str(workspace.root)]


def _mounts(policy: Policy, workspace: Workspace, scratch: Path, command: str) -> list[Mount]:
    root, hidden = workspace.root, real([*policy.hidden, *workspace.hidden])
    writable = {root, *policy.writable}
    devices = {path for path in writable if within(path, [Path("/dev")])}
    wanted = {*policy.tools, *workspace.readable, *repository(root), *_SYSTEM}
    wanted |= {path for path in paths_named(command) if within(path, [TMP])}
    if policy.network:
        wanted |= real([Path("/etc/resolv.conf")])
    shown, links = _from_the_host(wanted, writable, hidden)
    # sia's own interpreter may be installed in a cache, where a command must not change it.
    shown |= {path for path in policy.python if within(path, {*writable, *hidden})}
    shown -= {path for path in shown if within(path, [root])}
    shown |= real(workspace.readable)
    if workspace.door:
        shown.add(workspace.door.socket)
    return [
        *_bind("--ro-bind", [Path("/")]),
        (Path("/dev"), ("--dev",)),
        (Path("/proc"), ("--proc",)),
        (RUN, ("--tmpfs",)),
        (TMP, ("--bind", str(scratch))),
        *links,
        *_bind("--ro-bind-try", shown),
        *_bind("--dev-bind-try", (policy.gpus | devices) - _TERMINALS),
        *_bind("--bind-try", writable - devices),
        *_bind("--ro-bind-try", _protected(workspace, hidden)),
        *((path, ("--tmpfs",) if path.is_dir() else ("--ro-bind", os.devnull)) for path in hidden),
    ]


def _protected(workspace: Workspace, hidden: set[Path]) -> list[Path]:
    """Folders first, then files in the order given, for as many as we can afford."""
    covered = [path for path in hidden if not within(workspace.root, [path])]
    named = (workspace.root / ".git", workspace.root / ".sia", *workspace.read_only)
    present = [path for path in named if os.access(path, os.F_OK)]
    kept: list[Path] = []
    for path in (path.resolve() for path in sorted(present, key=Path.is_file)):
        if len(kept) == MAX_READ_ONLY:
            break
        # A mount would show a path that lies beside the root in a hidden folder.
        if not within(path, [*(covered if within(path, [workspace.root]) else hidden), *kept]):
            kept.append(path)
    return kept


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
