"""A job's processes, and the memory that they hold."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

LINUX = sys.platform == "linux"
_PAUSE_SECONDS = 0.05
# Neither reserved address space nor the pages of a mapped file count: they cost no memory that
# the kernel cannot take back. The first is cheap, but counts a shared page once for each holder.
_WHOLE = ("status", (b"RssAnon:", b"RssShmem:", b"VmSwap:"))
_SHARE = ("smaps_rollup", (b"Pss_Anon:", b"Pss_Shmem:", b"SwapPss:"))


class MemoryWatch:
    """Polls a job's memory, since an rlimit is per process and cgroups often need root."""

    def __init__(self, leader: int, megabytes: int | None) -> None:
        self._leader = leader
        self._kilobytes = (megabytes or 0) * 1024
        self.due = time.monotonic() + _PAUSE_SECONDS if megabytes else float("inf")

    def exceeded(self) -> bool:
        began = time.monotonic()
        if began < self.due:
            return False
        if self._over():
            time.sleep(0.01)  # between vfork and exec, a child seems to hold all of its parent
            if self._over():
                return True
        ended = time.monotonic()
        self.due = ended + max(_PAUSE_SECONDS, 10 * (ended - began))  # it must not skew a timing
        return False

    def _over(self) -> bool:
        if not LINUX:
            return _resident_in_group(self._leader) > self._kilobytes
        pids = list(_descendants(os.getpid()))
        if sum(_held(pid, *_WHOLE) for pid in pids) <= self._kilobytes:
            return False
        # A process can deny access to smaps_rollup, so fall back to status.
        return sum(_held(pid, *_SHARE) or _held(pid, *_WHOLE) for pid in pids) > self._kilobytes


def children(parent: int) -> list[int]:
    found = []
    if Path("/proc/thread-self/children").exists():  # not every kernel is built with it
        with suppress(OSError):
            for thread in Path(f"/proc/{parent}/task").iterdir():
                with suppress(OSError):
                    found += [int(pid) for pid in (thread / "children").read_bytes().split()]
        return found
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError, IndexError):
            if int(stat.read_bytes().rpartition(b")")[2].split()[1]) == parent:
                found.append(int(stat.parent.name))
    return found


def _descendants(parent: int) -> Iterator[int]:
    waiting = children(parent)
    while waiting:
        yield (pid := waiting.pop())
        waiting += children(pid)


def _held(pid: int, file: str, fields: tuple[bytes, ...]) -> int:
    try:
        lines = Path(f"/proc/{pid}/{file}").read_bytes().splitlines()
    except OSError:
        return 0
    return sum(int(line.split()[1]) for line in lines if line.startswith(fields))


def _resident_in_group(leader: int) -> int:
    with os.popen("/bin/ps -A -o pgid= -o rss=") as listing:
        return sum(int(size) for group, size in map(str.split, listing) if int(group) == leader)
