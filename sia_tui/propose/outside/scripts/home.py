"""Makes a home folder that an agent can write, and prints its path.

The user's files are in it as links, so tools and settings are found, and the sandbox's rules for
them still hold. The arguments are those to leave out.
"""

import os
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

_WRITTEN = (".config", ".local", ".local/share", ".local/state")  # programs make folders in these


def _mirror(real: Path, left_out: list[str]) -> Path:
    home = Path(tempfile.mkdtemp(prefix="home-"))
    for folder in (".", *_WRITTEN):
        (home / folder).mkdir(exist_ok=True)
        with suppress(OSError):
            for entry in (real / folder).iterdir():
                name = os.path.relpath(entry, real)
                if name not in _WRITTEN and name not in left_out:
                    (home / name).symlink_to(entry)
    return home


if __name__ == "__main__":
    print(_mirror(Path.home(), sys.argv[1:]))
