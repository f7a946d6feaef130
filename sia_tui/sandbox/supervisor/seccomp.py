"""A system call filter, for what neither Landlock nor a namespace can stop on this kernel."""

import ctypes
import errno
import os
import socket
import struct
from typing import NamedTuple

from .job import Rules
from .kernel import call
from .landlock import TRUNCATE_ABI


class Machine(NamedTuple):
    audit_arch: int
    socket: int
    socketpair: int
    connect: int
    bind: int
    setsockopt: int
    seccomp: int
    truncate: int
    opens: dict[int, int]  # a call that opens a file, and which argument holds its flags


_MACHINES = {
    "x86_64": Machine(0xC000003E, 41, 53, 42, 49, 54, 317, 76, opens={2: 1, 257: 2}),
    "aarch64": Machine(0xC00000B7, 198, 199, 203, 200, 208, 277, 45, opens={56: 2}),
}
UNIX_REFUSED = errno.ENOPROTOOPT  # a rare errno, by which sia recognises the refusal
_SET_FILTER, _NEW_LISTENER, _IF_ANY_BIT = 1, 8, 0x45
_IO_URING_SETUP, _OPENAT2, _FIRST_X32_CALL = 425, 437, 0x40000000
_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_SOCKET_TYPE = 0xF  # without its flags
_NUMBER, _ARCH, _ARGUMENTS = 0, 4, 16  # offsets in struct seccomp_data

Step = tuple[int, int, int, int]  # operation, steps to skip if true, if false, operand
_ALLOW: Step = (_RETURN, 0, 0, 0x7FFF0000)
_ASK_SUPERVISOR: Step = (_RETURN, 0, 0, 0x7FC00000)


def this_machine() -> Machine:
    if machine := _MACHINES.get(os.uname().machine):
        return machine
    raise OSError(f"no seccomp filter for {os.uname().machine}")


def restrict(rules: Rules) -> int:
    """With a gateway, returns the file descriptor on which socket calls wait for an answer."""
    filters_sockets, filters_truncation = rules["network"] == "seccomp", rules["abi"] < TRUNCATE_ABI
    if not (filters_sockets or filters_truncation):
        return 0
    machine, missing = this_machine(), _fail(errno.ENOSYS)
    # Other calling conventions, and io_uring, would be ways around the filter.
    steps = [_load(_ARCH), (_IF_EQUAL, 1, 0, machine.audit_arch), missing]
    steps += [_load(_NUMBER), (_IF_AT_LEAST, 0, 1, _FIRST_X32_CALL), missing]
    steps += _when(_IO_URING_SETUP, missing)
    steps += _gateway(machine) if rules["gateway"] else []
    steps += _sockets(machine, rules) if filters_sockets else []
    steps += _truncation(machine) if filters_truncation else []
    steps.append(_ALLOW)
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    flags = _NEW_LISTENER if rules["gateway"] else 0
    return call("syscall", machine.seccomp, _SET_FILTER, flags, program)


def _gateway(machine: Machine) -> list[Step]:
    steps = _when(machine.connect, _ASK_SUPERVISOR) + _when(machine.bind, _ASK_SUPERVISOR)
    # The socket that stands in for TCP has none of its options, so setting one just succeeds.
    level = [*_when(socket.IPPROTO_TCP, _fail(0)), *_when(socket.IPPROTO_IP, _fail(0))]
    steps += _when(machine.setsockopt, _load(_ARGUMENTS + 8), *level, _ALLOW)
    # Once the supervisor has gone, a command could answer its own calls through a second filter.
    listens = [_load(_ARGUMENTS + 8), (_IF_ANY_BIT, 0, 1, _NEW_LISTENER), _fail(errno.EBUSY)]
    return steps + _when(machine.seccomp, *listens, _ALLOW)


def _sockets(machine: Machine, rules: Rules) -> list[Step]:
    kind = [_load(_ARGUMENTS + 8), (_AND, 0, 0, _SOCKET_TYPE)]
    steps, unix, unreachable = [], [_ALLOW], _fail(errno.ENETUNREACH)
    if not rules["connect"]:
        # A filter cannot read the address, so it refuses them all.
        steps += _when(machine.connect, _fail(UNIX_REFUSED))
        # A datagram can be sent anywhere with no connection, even from one end of a pair.
        unix = [*kind, *_when(socket.SOCK_STREAM, _ALLOW), *_when(socket.SOCK_SEQPACKET, _ALLOW)]
        unix.append(_fail(UNIX_REFUSED))
        steps += _when(machine.socketpair, *unix)
    families = [*_when(socket.AF_UNIX, *unix), *_when(socket.AF_NETLINK, _ALLOW)]
    if rules["gateway"]:
        tcp = _when(socket.SOCK_STREAM, _ASK_SUPERVISOR)
        families += _when(socket.AF_INET, *kind, *tcp, unreachable)
    return steps + _when(machine.socket, _load(_ARGUMENTS), *families, unreachable)


def _truncation(machine: Machine) -> list[Step]:
    """These empty a file without opening it for writing, which early Landlock overlooks."""
    steps = _when(machine.truncate, _fail(errno.EACCES)) + _when(_OPENAT2, _fail(errno.ENOSYS))
    for number, position in machine.opens.items():
        flags = [_load(_ARGUMENTS + 8 * position), (_AND, 0, 0, os.O_ACCMODE | os.O_TRUNC)]
        for mode in (os.O_RDONLY, os.O_ACCMODE):
            flags += _when(mode | os.O_TRUNC, _fail(errno.EACCES))
        steps += _when(number, *flags, _ALLOW)
    return steps


def _load(offset: int) -> Step:
    return (_LOAD, 0, 0, offset)


def _when(value: int, *steps: Step) -> list[Step]:
    return [(_IF_EQUAL, 0, len(steps), value), *steps]


def _fail(code: int) -> Step:
    return (_RETURN, 0, 0, 0x50000 | code)
