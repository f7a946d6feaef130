"""Where a project's channel is, and who may use it."""

import errno
import os
import socket
import stat
import struct
import sys
from pathlib import Path


def folder() -> Path:
    """The folder of the sockets. It is outside the project, where no sandbox can write.

    Not TMPDIR or XDG_RUNTIME_DIR, which differ between logins; the latter is deleted at logout.
    """
    return Path(f"/tmp/sia_channels_{os.geteuid()}")


def address(root: Path) -> Path:
    """The socket's path: named by the project's inode, so the project may be linked or moved."""
    found = root.stat()
    return folder() / f"{found.st_dev:x}-{found.st_ino:x}"


def check_folder() -> None:
    found = folder().lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid() or found.st_mode & 0o077:
        raise PermissionError(errno.EACCES, f"{folder()} is not a folder that only you can enter")


def peer(connection: socket.socket) -> tuple[int, int]:
    """The pid and uid of the other end, from the kernel."""
    if sys.platform == "darwin":
        local, credentials, process = 0, 1, 2  # SOL_LOCAL, LOCAL_PEERCRED, LOCAL_PEERPID
        _, user = struct.unpack_from("II", connection.getsockopt(local, credentials, 76))
        return connection.getsockopt(local, process), user
    data = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    pid, user, _ = struct.unpack("iII", data)
    return pid, user


def started_by_us(pid: int) -> bool:
    """Whether `pid` descends from us, orphans of the supervisor included. OSError if it exited."""
    while sys.platform == "linux" and pid > 1 and pid != os.getpid():
        pid = int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[1])
        if pid == os.getpid():
            return True
    return False
