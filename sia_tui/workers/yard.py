"""Where copies are kept: outside the project, and outside the caches that commands may write."""

import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_state_path

from sia_tui.core.errors import SiaError
from sia_tui.workers.tree import erase

# The standard mark by which backup tools pass a folder over.
_TAG = "Signature: 8a477f597d28d172789f06886806bc55\n# sia's temporary copies of projects.\n"


def yards() -> Path:
    return (user_state_path("sia") / "copies").resolve()


class Yard:
    """A folder that lasts while a process holds it. One that a kill left goes with the next."""

    def __init__(self, name: str = "") -> None:
        """Processes that give the same name share it. Blocks while leftovers are removed."""
        self.path = yards() / (name or secrets.token_hex(4))
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self.path.parent / "CACHEDIR.TAG").write_text(_TAG)
            with _locked(self.path.parent, fcntl.LOCK_EX):
                self.path.mkdir(mode=0o700, exist_ok=True)
                self._held: int | None = os.open(self.path, os.O_RDONLY)
                fcntl.flock(self._held, fcntl.LOCK_SH)
            _sweep(self.path.parent)
        except OSError as error:
            raise SiaError(
                f"Copies of the project cannot be kept in {self.path.parent}: {error.strerror}.",
                "Set XDG_STATE_HOME to a folder that you can write.",
            ) from error

    def close(self) -> None:
        if self._held is not None:
            os.close(self._held)
            self._held = None
            _sweep(self.path.parent)


def _sweep(home: Path) -> None:
    with suppress(OSError), _locked(home, fcntl.LOCK_EX):
        for folder in filter(Path.is_dir, list(home.iterdir())):
            with suppress(OSError), _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
                erase(folder)


@contextmanager
def _locked(folder: Path, how: int) -> Iterator[None]:
    handle = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(handle, how)
        yield
    finally:
        os.close(handle)
