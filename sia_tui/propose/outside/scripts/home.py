"""Makes a home folder that an agent can write, and prints its path.

The user's files are in it as links, so tools and settings are found, and the sandbox's rules for
them still hold. Relative arguments are left out, and absolute ones put in even below those.
"""

import os
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

_WRITTEN = (".config", ".local", ".local/share", ".local/state")  # programs make folders in these


def _mirror(real: Path, names: list[str]) -> Path:
    home = Path(tempfile.mkdtemp(prefix="home-"))
    for folder in (".", *_WRITTEN):
        (home / folder).mkdir(exist_ok=True)
        with suppress(OSError):
            for entry in (real / folder).iterdir():
                name = os.path.relpath(entry, real)
                if name not in _WRITTEN and name not in names:
                    (home / name).symlink_to(entry)
    for path in map(Path, names):
        if path.is_relative_to(real) and not (link := home / path.relative_to(real)).exists():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(path)
    return home


if __name__ == "__main__":
    print(_mirror(Path.home(), sys.argv[1:]))
