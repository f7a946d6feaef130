"""A Gradle home of the copy's own, which borrows what the user's has downloaded.

Sharing the user's would not work. Their idle daemon holds its locks, and gives them up only when
asked over the network. With the network open, that daemon would build the project, not the copy.
"""

import os
from pathlib import Path

from sia_tui.workspace.tree import FOLDER, Tree, link_to

_HOME = ".sia/gradle"
_BORROWED = ("gradle.properties", "init.*", "jdks", "wrapper/dists/*/*/*")


def links() -> Tree:
    home = _users_home()
    tree: Tree = {}
    for path in (path for pattern in _BORROWED for path in home.glob(pattern)):
        if path.suffix != ".lck":  # the wrapper must be able to write it
            place = _HOME / path.relative_to(home)
            tree |= dict.fromkeys(map(str, place.parents[:-1]), FOLDER)
            tree[str(place)] = link_to(path)
    return tree


def variables(copy: Path) -> dict[str, str]:
    return {
        "GRADLE_USER_HOME": str(copy / _HOME),
        "GRADLE_RO_DEP_CACHE": str(_users_home() / "caches"),
    }


def _users_home() -> Path:
    return Path(os.environ.get("GRADLE_USER_HOME") or Path.home() / ".gradle").absolute()
