"""Choosing the parts of a project that copies share read-only, as they are too large to copy."""

import os
from collections import Counter
from collections.abc import Callable, Iterable

from sia_tui.workspace.tree import Tree, covered, folders_above

SHARED_BYTES = 64 << 20
UNGUARDED_BYTES = 1 << 30  # with no sandbox, nothing stops a write to a shared path
_MOST_SHARED = 32  # each is a mount
_ENVIRONMENT_MARKS = ("/pyvenv.cfg", "/conda-meta")
_BUILD_MARKS = ("/CACHEDIR.TAG", "/CMakeCache.txt", "/build.ninja")  # cargo writes the first


def environments(listing: Tree) -> list[str]:
    """The Python and conda environments."""
    return _outermost(_marked(listing, _ENVIRONMENT_MARKS))


def choose_shared(
    listing: Tree, private: Iterable[str], own: Iterable[str], backend: str
) -> list[str]:
    """Every environment, and the smallest large parts, so that most folders stay writable.

    Commands write to `private` paths, so nothing in or above one is shared. sia replaces the `own`
    files in each copy, so no folder above one is shared.
    """
    private, found = list(private), environments(listing)
    in_environment = covered(found)
    private += (path for path in _marked(listing, _BUILD_MARKS) if not in_environment(path))
    links = (path for path, entry in listing.items() if entry.link and not in_environment(path))
    pinned = {folder for path in (*private, *own) for folder in folders_above(path)}
    pinned.update(folder for path in links for folder in _left_by(path, listing[path].link))
    is_private = covered(private)

    def allowed(path: str) -> bool:
        # Node follows a link to a shared package, and then looks for the others beside it.
        splits_packages = backend != "bubblewrap" and "/node_modules/" in f"/{path}"
        return not (path in pinned or is_private(path) or splits_packages)

    always = list(filter(allowed, found))[: _MOST_SHARED // 2]
    least = UNGUARDED_BYTES if backend == "none" else SHARED_BYTES
    while len(shared := _outermost([*always, *_large(listing, least, allowed)])) > _MOST_SHARED:
        least *= 2
    return shared


def _large(listing: Tree, least: int, allowed: Callable[[str], bool]) -> list[str]:
    """The paths that hold this many bytes, not counting large paths inside them."""
    sizes, large = Counter[str](), []
    for path in sorted(listing, reverse=True):  # a folder comes after all that it holds
        size = sizes[path] + listing[path].size
        if size >= least and allowed(path):
            large.append(path)
        else:
            sizes[path.rpartition("/")[0]] += size
    return large


def _left_by(path: str, link: str) -> list[str]:
    """The folders that a link leaves for another part of the project, as in npm's workspaces."""
    target = os.path.normpath(os.path.join(os.path.dirname(path), link))  # noqa: PTH118, PTH120
    if target.startswith(("/", "../")):
        return []
    return [folder for folder in folders_above(path) if not f"{target}/".startswith(f"{folder}/")]


def _marked(listing: Tree, marks: tuple[str, ...]) -> list[str]:
    return [path.rpartition("/")[0] for path in listing if path.endswith(marks)]


def _outermost(paths: list[str]) -> list[str]:
    every = set(paths)
    return sorted(path for path in every if every.isdisjoint(folders_above(path)))
