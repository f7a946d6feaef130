"""Leading tools to a copy, where they would otherwise use the project or a shared cache.

bubblewrap shows a copy at the project's own path, and so needs only some of the variables.
"""

import os
import re
from contextlib import suppress
from pathlib import Path

from sia_tui.sandbox.policy import within
from sia_tui.store.project import Project
from sia_tui.workspace import gradle
from sia_tui.workspace.replica import Layer, Replica
from sia_tui.workspace.repository import private_repository
from sia_tui.workspace.snapshot import CACHE, PYTHON, Snapshot
from sia_tui.workspace.tree import erase, link_to

_FROM_CMAKE = re.compile(r"CMakeCache\.txt$|Makefile$|\.(cmake|ninja)$|CMakeFiles/.*(?<!\.o)$")


def variables(snapshot: Snapshot, original: Path, copy: Path) -> dict[str, str]:
    """Caches that go by a file's path or a module's name must be the copy's own."""
    seen = original if snapshot.relocated else copy
    env = {
        "XDG_CACHE_HOME": str(seen / CACHE),
        "TORCH_EXTENSIONS_DIR": str(seen / ".sia/torch_extensions"),
        "PYTHONPYCACHEPREFIX": "",
        **gradle.variables(seen),
    }
    built = os.environ.get("CARGO_TARGET_DIR")
    if built and not within(original / built, [original]):
        env["CARGO_TARGET_DIR"] = str(seen / "target")
    if not snapshot.relocated:  # see sitecustomize.py
        paths = (str(seen / PYTHON), os.environ.get("PYTHONPATH"))
        env |= {"PYTHONPATH": ":".join(filter(None, paths)), "SIA_COPY_OF": str(original)}
    named = os.environ.get("UV_PROJECT_ENVIRONMENT") or ".venv"
    if snapshot.environments or (original / named / "pyvenv.cfg").exists():
        env["UV_NO_SYNC"] = "1"  # or uv would install the copy into the user's environment
    return env


def cmake_files(layer: Layer, original: Path, copy: Path) -> Layer:
    """CMake writes the project's full path into a build folder. These files have the copy's."""
    caches = (f"/{path}" for path in layer.tree if f"/{path}".endswith("/CMakeCache.txt"))
    folders = tuple(path.removesuffix("CMakeCache.txt") for path in caches)
    old, tree, data = re.compile(re.escape(bytes(original)) + rb"(?![\w.-])"), {}, {}
    for path, entry in layer.tree.items():
        if f"/{path}".startswith(folders) and entry.is_file and _FROM_CMAKE.search(path):
            text = layer.read(path)
            if b"\0" not in text and old.search(text):
                data[path] = old.sub(lambda _: bytes(copy), text)
                tree[path] = entry._replace(size=len(data[path]))
    return Layer(tree=tree, data=data)


def link_neighbours(project: Project, original: Path, copy: Path) -> None:
    """Make paths such as ../data work: up to the top of the repository, and one folder more."""
    depth = project.prefix.count("/") + 1
    copy.mkdir(parents=True, exist_ok=True)
    for real, own in zip(original.parents[:depth], copy.parents, strict=False):
        with suppress(OSError):
            for name in {*os.listdir(real)} - {*os.listdir(own)}:  # noqa: PTH208
                (own / name).symlink_to(real / name)


def reset_repository_above(project: Project, copy: Path) -> None:
    """Put a private .git above the copy of a subfolder, in place of a link to the real one."""
    git, shared = private_repository(project, ".git")
    links = Layer(tree={path: link_to(source) for path, source in shared.items()})
    top = copy.parents[project.prefix.count("/") - 1]
    erase(top / ".git")
    Replica(top).sync(Layer(), git, links)
