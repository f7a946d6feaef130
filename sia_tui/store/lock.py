"""The lock that gives one process the right to write to a project.

It has two parts. The lock of the project's folder outlasts a state folder that is deleted, but on
NFS only this machine sees it. The lock of a file in the state folder reaches other machines.
"""

import fcntl
import os
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from sia_tui.core.errors import SiaError

_FILE = ".held"
_TRIES, _PAUSE = 3, 0.03  # a reader holds a lock for a moment, to see whether it is free


@dataclass(frozen=True)
class Holder:
    name: str  # such as "session k3f9a2 (process 412 on node7)"
    elsewhere: bool  # on another machine


@dataclass(frozen=True)
class ProjectLock:
    root: Path
    note: Path  # names the holder

    @contextmanager
    def hold(self) -> Iterator[None]:
        with ExitStack() as held:
            if not _take(held, self.root, os.O_RDONLY):
                raise self.refusal(Holder(_name_in(self.note), elsewhere=False))
            self.note.parent.mkdir(mode=0o700, exist_ok=True)
            if not _take(held, self._file, os.O_RDWR | os.O_CREAT):
                raise self.refusal(Holder(_name_in(self.note), elsewhere=True))
            yield

    @contextmanager
    def hold_others(self) -> Iterator[None]:
        """Also hold the other projects that share the state folder."""
        with ExitStack() as held:
            for file in set(self.note.parent.glob(f"*{_FILE}")) - {self._file}:
                if not _take(held, file, os.O_RDWR):
                    raise SiaError(
                        "sia is at work in another project of this repository, which shares its"
                        f" journal: {_name_in(file.with_suffix(''))}.",
                        f"Try again when that has ended. If its machine is down, delete {file}.",
                    )
            yield

    def sign(self, holder: str) -> None:
        with suppress(OSError):  # a courtesy, which must not stand in the way of a repair
            self.note.write_text(f"{holder} (process {os.getpid()} on {socket.gethostname()})")

    @property
    def holder(self) -> Holder | None:
        for path in (self.root, self._file):
            with suppress(OSError, SiaError), ExitStack() as held:
                if not _try(held, path, os.O_RDONLY, fcntl.LOCK_SH):
                    return Holder(_name_in(self.note), elsewhere=path == self._file)
        return None

    def refusal(self, holder: Holder) -> SiaError:
        if holder.elsewhere:
            return SiaError(
                f"sia is already at work in {self.root}, on another machine: {holder.name}.",
                "`sia attach` and `sia stop` work there, and `sia history` works here. If that"
                " machine is down, its lock should end within minutes. If it does not, and you are"
                f" sure that nothing runs there, delete {self._file}.",
            )
        return SiaError(
            f"sia is already at work in {self.root}: {holder.name}.",
            "`sia attach` shows a running session, and can roll it back. `sia stop` ends"
            " it. `sia history` and `sia show` work meanwhile.",
        )

    @property
    def _file(self) -> Path:
        return self.note.with_suffix(_FILE)


def _name_in(note: Path) -> str:
    with suppress(OSError):
        if name := note.read_text():
            return name
    return "another process"


def _take(held: ExitStack, path: Path, flags: int) -> bool:
    for _ in range(_TRIES):
        if _try(held, path, flags, fcntl.LOCK_EX):
            return True
        time.sleep(_PAUSE)
    return False


def _try(held: ExitStack, path: Path, flags: int, how: int) -> bool:
    descriptor = os.open(path, flags, 0o600)
    held.callback(os.close, descriptor)
    try:
        fcntl.flock(descriptor, how | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError as error:
        raise SiaError(
            f"Cannot lock {path}: {error.strerror}.",
            "sia needs file locks. Mount that file system with them, or use a local disk.",
        ) from error
    return True
