"""What a copy of the project gets of its git repository."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from sia_tui.store.export import committed
from sia_tui.store.files import File
from sia_tui.store.project import Project, git
from sia_tui.workspace.replica import Layer
from sia_tui.workspace.tree import FOLDER, scan

_COPIED = ("config", "packed-refs", "shallow", "refs", "reftable", "info")


def private_repository(project: Project, place: str) -> tuple[Layer, dict[str, Path]]:
    """A .git folder at `place` with its own refs and index, and the folders that it shares."""
    own, common = project.git_dir, project.common_dir
    if not (own and common):
        return Layer(), {}

    def skip(path: str) -> bool:
        return path.split("/")[0] not in _COPIED or path == "refs/sia" or path.endswith(".lock")

    sources = {path: common / path for path in scan(common, skip)}
    sources |= {f.name: f for f in (own / "HEAD", own / "index", *own.glob("sharedindex.*"))}
    data = {"objects/info/alternates": b"../shared-objects\n"}
    for path, source in sources.items():
        with suppress(OSError):  # a folder, or a ref that git has just packed
            data[path] = source.read_bytes()
    data["config"] = data.get("config", b"") + b"\n[core]\n\tbare = false\n\tworktree = ..\n"
    files = {f"{place}/{path}": File(content) for path, content in data.items()}
    layer = Layer.of_files(files, time.time_ns())
    layer.tree[f"{place}/refs"] = FOLDER
    shared = {
        f"{place}/shared-objects": common / "objects",
        f"{place}/annex": common / "annex",
        f"{place}/modules": own / "modules",  # for submodules that are too large to copy
    }
    return layer, {path: source for path, source in shared.items() if source.is_dir()}


def is_tracked(project: Project, paths: Iterable[str]) -> bool:
    listing = ("--literal-pathspecs", "ls-files", "--")
    return any(git(project.root, *listing, path).stdout for path in paths)


def files_on_branch(project: Project, branch: str) -> tuple[dict[str, File], set[str]]:
    """Of the tracked files that differ from a branch: those that it has, and those it lacks."""
    options = ("-z", "--name-only", "--relative", "--no-renames", "--ignore-submodules")
    listed = git(project.root, "diff-index", *options, branch, "--").stdout
    paths = set(os.fsdecode(listed).split("\0")[:-1])
    files = committed(project, branch, paths)
    return files, {p for p in paths - files.keys() if not (project.root / p).is_symlink()}
