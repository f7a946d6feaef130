"""The Landlock back end: restrictions that the child applies between fork and exec."""

import ctypes
import fcntl
import os
import socket
import struct
from contextlib import suppress

from . import landlock, seccomp
from .job import Rules
from .kernel import SET_NO_NEW_PRIVS, call, prctl

_NEW_MOUNTS, _NEW_USER, _NEW_NET = 0x20000, 0x10000000, 0x40000000
_READ_ONLY, _REMOUNT, _BIND, _RECURSIVE, _PRIVATE = 1, 32, 1 << 12, 1 << 14, 1 << 18
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1
_CAPABILITIES_V3, _DAC_OVERRIDE = 0x20080522, 1 << 1


def confine(rules: Rules) -> int:
    """Returns what `seccomp.restrict` does."""
    if os.geteuid() == 0 and any(path.startswith("/dev/nvidia") for path in rules["writable"]):
        with suppress(OSError):  # a container forbids it, and has usually done the same
            _make_kernel_settings_read_only()
    prctl(SET_NO_NEW_PRIVS, 1)
    landlock.restrict(rules)
    _drop_capabilities()
    return seccomp.restrict(rules)


def leave_the_network() -> None:
    user, group = os.geteuid(), os.getegid()
    if user == 0:
        # In a user namespace, root would lose its access to a project that another user owns.
        call("unshare", _NEW_NET)
    else:
        call("unshare", _NEW_USER | _NEW_NET)
        maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
        for name, text in maps.items():
            os.write(os.open(f"/proc/self/{name}", os.O_WRONLY), text.encode())
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))


def _make_kernel_settings_read_only() -> None:
    """So that root can be allowed to write the rest of /proc, as CUDA needs to."""
    call("unshare", _NEW_MOUNTS)
    call("mount", 0, b"/", 0, _RECURSIVE | _PRIVATE, 0)
    names = ("sysrq-trigger", "irq", "bus", "fs", "driver", "sys")  # the last one shows success
    for path in filter(os.path.exists, (f"/proc/{name}".encode() for name in names)):
        call("mount", path, path, 0, _BIND, 0)
        call("mount", 0, path, 0, _BIND | _REMOUNT | _READ_ONLY, 0)


def _drop_capabilities() -> None:
    """Drops all capabilities, except root's DAC_OVERRIDE, which Landlock still restricts."""
    header = struct.pack("Ii", _CAPABILITIES_V3, 0)
    held = ctypes.create_string_buffer(24)
    call("capget", header, ctypes.addressof(held))
    keep = struct.unpack_from("I", held)[0] & _DAC_OVERRIDE if os.geteuid() == 0 else 0
    call("capset", header, struct.pack("6I", keep, keep, 0, 0, 0, 0))
