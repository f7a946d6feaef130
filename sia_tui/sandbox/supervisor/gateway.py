"""Gives the model gateway to a command that may have no IP socket.

The seccomp filter hands the command's `socket`, `connect` and `bind` calls to the supervisor.
For a TCP socket, the command gets a Unix socket that is connected to the gateway already. So it
never holds an IP socket, and whatever it does between our check and the call gains it nothing.
"""

import errno
import fcntl
import os
import select
import socket
import struct
from contextlib import suppress

from .job import Rules
from .seccomp import UNIX_REFUSED, this_machine

_RECEIVE, _ANSWER, _ADD_FILE = 0xC0502100, 0xC0182101, 0x40182103  # see seccomp_unotify(2)
_REQUEST = struct.Struct("=QI4xi12x6Q")  # its id, the thread, the call's number, the arguments
_CONTINUE = 1
_FAMILY_IPV4 = struct.pack("=H", socket.AF_INET)
_LOOPBACK = socket.inet_aton("127.0.0.1")


class SocketCalls:
    def __init__(self, listener: int, rules: Rules) -> None:
        assert rules["gateway"]
        port, self._path = rules["gateway"]
        self._address = _FAMILY_IPV4 + struct.pack("!H", port) + _LOOPBACK
        self._listener, self._unix_connections = listener, rules["connect"]

    def fileno(self) -> int:
        return self._listener

    def answer(self) -> None:
        """Answers one call, if any waits."""
        waiting = select.poll()
        waiting.register(self._listener, select.POLLIN)
        if not any(events & select.POLLIN for _, events in waiting.poll(0)):
            return
        with suppress(OSError):  # the caller was interrupted, or has ended
            request = fcntl.ioctl(self._listener, _RECEIVE, bytes(_REQUEST.size))
            call, thread, number, _, second, *_ = _REQUEST.unpack(request)
            value = error = flags = 0
            try:
                if number == this_machine().socket:
                    value = self._add_socket(call, kind=second)
                else:
                    flags = self._check(number, _read_address(thread, second))
            except OSError as refusal:
                error = -(refusal.errno or errno.EIO)
            fcntl.ioctl(self._listener, _ANSWER, struct.pack("=QqiI", call, value, error, flags))

    def _add_socket(self, call: int, kind: int) -> int:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(self._path)
            connection.setblocking(not kind & socket.SOCK_NONBLOCK)
            file = struct.pack("=QIIII", call, 0, connection.fileno(), 0, kind & os.O_CLOEXEC)
            return int(fcntl.ioctl(self._listener, _ADD_FILE, bytearray(file)))

    def _check(self, number: int, address: bytes) -> int:
        """The answer's flags for a `connect` or a `bind`. Raises the error to refuse it with."""
        connects = number == this_machine().connect
        if connects and address == self._address:
            return 0
        if address.startswith(_FAMILY_IPV4):
            raise OSError(errno.ENETUNREACH, "")
        if connects and not self._unix_connections:
            raise OSError(UNIX_REFUSED, "")
        return _CONTINUE


def _read_address(thread: int, pointer: int) -> bytes:
    """The family, and for IPv4 the port and the host."""
    memory = os.open(f"/proc/{thread}/mem", os.O_RDONLY)
    try:
        return os.pread(memory, 8, pointer % (1 << 56))  # ARM keeps a tag in the top byte
    finally:
        os.close(memory)
