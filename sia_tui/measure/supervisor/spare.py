"""A child that is started before its job is asked for, and used only if it is as a new one."""

import os
import stat
from contextlib import ExitStack
from pathlib import Path

from .child import Child
from .job import Job


class Spare(Child):
    def _prepare(self, job: Job, undo: ExitStack) -> None:
        """Raises OSError if one of its paths has gone, since bubblewrap would make it again."""
        # A mount goes with a file that is replaced, and leaves the new one open. While we hold
        # the old one, the new one cannot take its inode number.
        self._known = {job["scratch"]: _identity(job["scratch"])}
        for path in job["mounted"] or ():
            undo.callback(os.close, held := os.open(path, os.O_PATH))
            self._known[path] = _identity(held)
        self._mounts = _mounts()

    @property
    def fresh(self) -> bool:
        """A mount that came later would be writable."""
        try:
            same = all(_identity(path) == known for path, known in self._known.items())
        except OSError:
            return False
        return same and not self._stirred(0) and self._mounts == _mounts()


def _identity(file: str | int) -> tuple[int, int, int]:
    """A file that was unlinked and linked again has a new ctime. A folder gets one all the time."""
    status = os.stat(file)  # noqa: PTH116
    return status.st_dev, status.st_ino, 0 if stat.S_ISDIR(status.st_mode) else status.st_ctime_ns


def _mounts() -> bytes:
    try:
        return Path("/proc/self/mountinfo").read_bytes()
    except OSError:
        return b""
