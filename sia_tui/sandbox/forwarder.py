"""Joins a port on the sandbox's own loopback to a Unix socket, and returns once it listens.

Its text is run inside the sandbox by a bare interpreter, so it uses only the standard library.
"""

import os
import socket
import sys
from contextlib import suppress
from threading import Thread


def _serve(port: str, path: str) -> None:
    listener = socket.create_server(("127.0.0.1", int(port)), backlog=1024)
    if os.fork():
        return
    while True:
        Thread(target=_join, args=(listener.accept()[0], path)).start()


def _join(inside: socket.socket, path: str) -> None:
    with inside, socket.socket(socket.AF_UNIX) as outside, suppress(OSError):
        inside.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        outside.connect(path)
        back = Thread(target=_pour, args=(outside, inside))
        back.start()
        _pour(inside, outside)
        back.join()


def _pour(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
