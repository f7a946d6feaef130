"""Where copies are kept: outside the project, and outside the caches that commands may write."""

import fcntl
import secrets
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from platformdirs import user_state_path

from sia_tui.core.errors import SiaError
from sia_tui.workspace.interface import USE_THE_PROJECT
from sia_tui.workspace.tree import erase

_TAG_FILE, _HELD = "CACHEDIR.TAG", "held"
# The standard mark by which backup tools pass a folder over.
_TAG = "Signature: 8a477f597d28d172789f06886806bc55\n# sia's temporary copies of projects.\n"


def copies_home() -> Path:
    return (user_state_path("sia") / "copies").resolve()


class CopiesDir:
    """A folder that lasts while a process holds its lock. The next run removes any others."""

    def __init__(self, name: str = "") -> None:
        """Processes that give the same name share it. Blocks while leftovers are removed."""
        self.path = copies_home() / (name or secrets.token_hex(4))
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with _lock(self.path.parent / _TAG_FILE, fcntl.LOCK_EX) as tag:
                tag.truncate(0)
                tag.write(_TAG)
                self.path.mkdir(mode=0o700, exist_ok=True)
                self._held = _lock(self.path / _HELD, fcntl.LOCK_SH)
            remove_leftovers()
        except OSError as error:
            raise SiaError(
                f"Copies of the project cannot be kept in {self.path.parent}: {error.strerror}.",
                f"Set XDG_STATE_HOME to a folder that you can write. {USE_THE_PROJECT}",
            ) from error

    def close(self) -> None:
        self._held.close()
        remove_leftovers()


def remove_leftovers() -> None:
    """Removes the copies that no process holds."""
    home = copies_home()
    with suppress(OSError), _lock(home / _TAG_FILE, fcntl.LOCK_EX):
        for folder in filter(Path.is_dir, list(home.iterdir())):
            with suppress(OSError):
                _lock(folder / _HELD, fcntl.LOCK_EX | fcntl.LOCK_NB).close()
                erase(folder)


def _lock(path: Path, how: int) -> TextIO:
    """Locks a file, since on NFS other machines do not see the lock of a folder."""
    file = path.open("a+")
    try:
        fcntl.flock(file, how)
    except OSError:
        file.close()
        raise
    return file
