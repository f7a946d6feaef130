"""A system call filter, for what neither Landlock nor a namespace can stop on this kernel."""

import ctypes
import errno
import os
import socket
import struct
from typing import NamedTuple

from .kernel import SET_SECCOMP, prctl


class Machine(NamedTuple):
    audit_arch: int
    socket: int
    socketpair: int
    connect: int
    truncate: int
    opens: dict[int, int]  # a call that opens a file, and which argument holds its flags


MACHINES = {
    "x86_64": Machine(
        0xC000003E, socket=41, socketpair=53, connect=42, truncate=76, opens={2: 1, 257: 2}
    ),
    "aarch64": Machine(
        0xC00000B7, socket=198, socketpair=199, connect=203, truncate=45, opens={56: 2}
    ),
}
_IO_URING_SETUP, _OPENAT2, _FIRST_X32_CALL = 425, 437, 0x40000000
_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_SOCKET_TYPE = 0xF  # without its flags
_NUMBER, _ARCH, _ARGUMENTS = 0, 4, 16  # offsets in struct seccomp_data

Step = tuple[int, int, int, int]  # operation, steps to skip if true, if false, operand
_ALLOW: Step = (_RETURN, 0, 0, 0x7FFF0000)


def restrict(*, sockets: bool, connections: bool, truncation: bool) -> None:
    machine = MACHINES.get(os.uname().machine)
    if machine is None:
        raise OSError(f"no seccomp filter for {os.uname().machine}")
    steps = _program(machine, sockets, connections, truncation)
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    prctl(SET_SECCOMP, 2, struct.pack("HP", len(steps), ctypes.addressof(code)))


def _program(machine: Machine, sockets: bool, connections: bool, truncation: bool) -> list[Step]:
    missing = _fail(errno.ENOSYS)
    # Other calling conventions, and io_uring, would be ways around the filter.
    steps = [_load(_ARCH), (_IF_EQUAL, 1, 0, machine.audit_arch), missing]
    steps += [_load(_NUMBER), (_IF_AT_LEAST, 0, 1, _FIRST_X32_CALL), missing]
    steps += _when(_IO_URING_SETUP, missing)
    unix = [_ALLOW]
    if connections:
        # A filter cannot read the address. This rare errno lets sia recognise the refusal.
        refused = _fail(errno.ENOPROTOOPT)
        steps += _when(machine.connect, refused)
        # A datagram can be sent anywhere with no connection, even from one end of a pair.
        unix = [_load(_ARGUMENTS + 8), (_AND, 0, 0, _SOCKET_TYPE)]
        unix += [*_when(socket.SOCK_STREAM, _ALLOW), *_when(socket.SOCK_SEQPACKET, _ALLOW), refused]
        steps += _when(machine.socketpair, *unix)
    if sockets:
        local = [*_when(socket.AF_UNIX, *unix), *_when(socket.AF_NETLINK, _ALLOW)]
        steps += _when(machine.socket, _load(_ARGUMENTS), *local, _fail(errno.ENETUNREACH))
    if truncation:
        # These empty a file without opening it for writing, which early Landlock overlooks.
        steps += _when(machine.truncate, _fail(errno.EACCES)) + _when(_OPENAT2, missing)
        for number, position in machine.opens.items():
            flags = [_load(_ARGUMENTS + 8 * position), (_AND, 0, 0, os.O_ACCMODE | os.O_TRUNC)]
            for mode in (os.O_RDONLY, os.O_ACCMODE):
                flags += _when(mode | os.O_TRUNC, _fail(errno.EACCES))
            steps += _when(number, *flags, _ALLOW)
    return [*steps, _ALLOW]


def _load(offset: int) -> Step:
    return (_LOAD, 0, 0, offset)


def _when(value: int, *steps: Step) -> list[Step]:
    return [(_IF_EQUAL, 0, len(steps), value), *steps]


def _fail(code: int) -> Step:
    return (_RETURN, 0, 0, 0x50000 | code)
