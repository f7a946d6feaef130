"""Commands that run in a folder of their own, as a generation's do, and not in a project's copy.

A node keeps such a command's files under their full paths from sia's machine. What the command
only reads goes below `Place.INPUTS`, and the folder that it writes below `Place.FOLDER`.
"""

import os
import shlex
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from sia_tui.core.bundled import bundled
from sia_tui.sandbox.policy import moved, within
from sia_tui.store.project import Project
from sia_tui.workspace.copies_dir import copies_home
from sia_tui.workspace.interface import RunRequest
from sia_tui.workspace.tree import FOLDER, Tree, folders_above, link_to, look_at, scan

ROOT = Path("/")


def listing(paths: Collection[Path]) -> Tree:
    """These files and folders, by their paths from the root. Links among them still hold."""
    tree: Tree = {}
    for path in paths:
        top = str(path.relative_to(ROOT))
        inside = {f"{top}/{name}": entry for name, entry in scan(path).items()}
        own = {top: FOLDER} if path.is_dir() else look_at(ROOT, [top])
        tree |= dict.fromkeys(folders_above(top), FOLDER) | own | inside
    for name in [name for name, entry in tree.items() if entry.link]:
        target = Path(os.path.realpath(ROOT / name))
        is_sent = within(target, paths)
        tree[name] = link_to(os.path.relpath(target, (ROOT / name).parent) if is_sent else target)
    return {name: e for name, e in tree.items() if e.is_file or e.is_folder or e.link}


def on_a_node(request: RunRequest, places: dict[Path, Path]) -> RunRequest:
    """The request with a node's paths. Of `places`, the first that contains a path moves it."""

    def there(path: Path) -> Path:
        old = next((old for old in places if within(path, [old])), None)
        return moved(path, old, places[old]) if old else path

    words = shlex.split(request.command)
    tasks = bundled("tasks")  # this node's own, with their answers
    answers = filter(None, (tasks, Project.at(tasks).common_dir))
    return replace(
        request,
        command=shlex.join(str(there(Path(w))) if w.startswith("/") else w for w in words),
        readable=tuple(map(there, request.readable)),
        hidden=(*request.hidden, *answers, copies_home()),  # it may share a disk with sia's machine
    )
