"""Writing git's loose objects and refs, which is cheaper than going through GitPython.

Paths are strings here: pathlib would intern every new name, and Python 3.12 never frees those.
"""

import os
import zlib
from contextlib import suppress
from hashlib import sha1
from pathlib import Path

from sia_tui.core.errors import SiaError

_TRIES = 3


class Loose:
    def __init__(self, git_dir: Path) -> None:
        self._top = os.path.realpath(git_dir)

    def store(self, kind: bytes, data: bytes) -> bytes:
        """Returns the object's name."""
        whole = b"%s %d\0%s" % (kind, len(data), data)
        name = sha1(whole, usedforsecurity=False).hexdigest()
        folder = f"{self._top}/objects/{name[:2]}"
        # One that is there may be the user's. Ours is not synced, so a power cut could empty it.
        if not _size(path := f"{folder}/{name[2:]}"):
            draft = f"{folder}/tmp_obj_{os.urandom(6).hex()}"  # git passes over such names
            _publish(draft, path, zlib.compress(whole, 1), 0o444)
        return bytes.fromhex(name)

    def point(self, ref: str, commit: str) -> None:
        """Only for sia's own refs: with the project's lock held, theirs was left by a kill."""
        path = f"{self._top}/{ref}"
        if not os.path.realpath(path).startswith(f"{self._top}/"):
            raise SiaError(f"A link leads {ref} out of {self._top}.", "Remove that link.")
        with suppress(FileNotFoundError):
            os.unlink(f"{path}.lock")
        _publish(f"{path}.lock", path, f"{commit}\n".encode(), 0o666)


def _size(path: str) -> int:
    try:
        return os.path.getsize(path)
    except FileNotFoundError:
        return 0


def _publish(draft: str, path: str, data: bytes, mode: int) -> None:
    """A `git gc` beside us removes empty folders, and locks that it takes for its own."""
    for _ in range(_TRIES):
        with suppress(FileNotFoundError):
            return _write(draft, path, data, mode)
        with suppress(FileNotFoundError):
            os.makedirs(os.path.dirname(path), exist_ok=True)
    return _write(draft, path, data, mode)


def _write(draft: str, path: str, data: bytes, mode: int) -> None:
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
        os.replace(draft, path)
    except OSError:
        with suppress(OSError):
            os.unlink(draft)
        raise
