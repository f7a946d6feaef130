"""Limiting a process's files with Landlock, which can only grant, never deny."""

import os
import stat
import struct
from collections.abc import Iterator
from contextlib import suppress

from .job import Rules
from .kernel import call

# The ABI that first has each feature.
RENAME_ABI, TRUNCATE_ABI, SCOPE_ABI, UNIX_SOCKET_ABI = 2, 3, 6, 9

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # the same on x86_64 and aarch64
_WRITE, _READ, _REFER, _TRUNCATE, _RESOLVE_UNIX = 1 << 1, 1 << 2, 1 << 13, 1 << 14, 1 << 16
_MAKE_AND_REMOVE = 0x1FF0
_FOR_FILES = _WRITE | _READ | _TRUNCATE | _RESOLVE_UNIX
_ABSTRACT_SOCKETS_AND_SIGNALS = 0b11


def abi() -> int:
    """The kernel's Landlock version; 0 if it has none."""
    try:
        return call("syscall", _CREATE_RULESET, 0, 0, 1)
    except OSError:
        return 0


def restrict(rules: Rules) -> None:
    version = rules["abi"]
    later = {RENAME_ABI: _REFER, TRUNCATE_ABI: _TRUNCATE, UNIX_SOCKET_ABI: _RESOLVE_UNIX}
    change = _WRITE | _MAKE_AND_REMOVE | sum(later[since] for since in later if version >= since)
    scopes = _ABSTRACT_SOCKETS_AND_SIGNALS if version >= SCOPE_ABI else 0
    handled = struct.pack("QQQ", change | _READ, 0, scopes)
    ruleset = call("syscall", _CREATE_RULESET, handled, len(handled), 0)
    for top in rules["writable"]:
        for path in _around(top, rules["sealed"]):
            _grant(ruleset, path, change & ~_RESOLVE_UNIX)
    for path in rules["sockets"] if version >= UNIX_SOCKET_ABI else ():
        _grant(ruleset, path, _RESOLVE_UNIX)
    for top in ("/", *rules["readable"], *rules["writable"]):
        for path in _around(top, rules["hidden"]):
            _grant(ruleset, path, _READ)
    if os.geteuid() or os.statvfs("/proc/sys").f_flag & os.ST_RDONLY:
        # CUDA names its threads through /proc. Root must not set kernel parameters there.
        _grant(ruleset, "/proc", change & (_WRITE | _TRUNCATE))
    call("syscall", _RESTRICT_SELF, ruleset, 0)


def _around(top: str, hidden: list[str]) -> Iterator[str]:
    """The fewest paths that cover `top` and nothing that is hidden in it."""
    if top in hidden:
        return
    prefix = top.rstrip("/") + "/"
    below = [path for path in hidden if path.startswith(prefix)]
    if not below:
        yield top
        return
    names = {path[len(prefix) :].partition("/")[0] for path in below}
    with suppress(OSError):  # a folder may allow passage and no listing
        names.update(os.listdir(top))  # noqa: PTH208 (pathlib would double the cost of a start)
    for name in names:
        yield from _around(prefix + name, below)


def _grant(ruleset: int, path: str, access: int) -> None:
    try:
        # A link is not followed: it may lead to something hidden.
        handle = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    except OSError:
        return
    if not stat.S_ISDIR(os.fstat(handle).st_mode):
        access &= _FOR_FILES
    with suppress(OSError):  # some file systems take no rules; they stay closed
        call("syscall", _ADD_RULE, ruleset, 1, struct.pack("=Qi", access, handle), 0)
    os.close(handle)
