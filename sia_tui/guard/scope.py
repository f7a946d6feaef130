"""Blocks changes outside the targets or their evolve blocks, and paths in an unusual form."""

import os
import re
from collections.abc import Iterator, Sequence, Set
from pathlib import Path, PurePosixPath

from sia_tui.config.scope import CACHE_FOLDERS, Scope
from sia_tui.core.evolve_blocks import outside_edit
from sia_tui.guard.edit import FileEdit, Hit
from sia_tui.guard.rule import Context, Rule

_UNWRITABLE = re.compile("[\0-\x1f\x7f\ud800-\udfff]")
_ABSOLUTE = re.compile(r"[/\\]|~\w*/|[A-Za-z]:[/\\]")
# The limits of macOS, which are the lower ones.
_MAX_PATH_BYTES, _MAX_NAME_BYTES = 1023, 255
_MAX_DEPTH = 64


def check(edits: Sequence[FileEdit], context: Context) -> Iterator[tuple[FileEdit, Hit]]:
    proposed = {edit.path for edit in edits}
    for edit in edits:
        hit = (
            _malformed_path(edit.path)
            or _on_disk(edit.path, context.scope.root, proposed)
            or _new_link(edit)
            or _permission(edit.path, context.scope)
            or _outside_block(edit)
        )
        if hit:
            yield edit, hit


def _malformed_path(path: str) -> Hit | None:
    parts = path.split("/")
    if _ABSOLUTE.match(path):
        return Hit("outside-project", "the path is absolute; give it from the project root")
    if ".." in parts:
        return Hit("outside-project", "the path has .. in it")
    if _UNWRITABLE.search(path):
        return Hit("bad-path", "the path has a control character in it")
    # Under a second name, such as ./a.py, a file would look new, and a revert would delete it.
    if "" in parts or "." in parts:
        return Hit("bad-path", "the path is not of the plain form folder/name")
    if (
        len(path.encode()) > _MAX_PATH_BYTES
        or len(parts) > _MAX_DEPTH
        or any(len(part.encode()) > _MAX_NAME_BYTES for part in parts)
    ):
        return Hit("bad-path", "the path is too long")
    return None


def _on_disk(path: str, root: Path, proposed: Set[str]) -> Hit | None:
    try:
        root = root.resolve()
        real = Path(os.path.realpath(named := root / path))
        if real != named or real.is_symlink():
            if not real.is_relative_to(root):
                return Hit("outside-project", "a symbolic link leads out of the project")
            return Hit("bad-path", f"a symbolic link leads to {real.relative_to(root)}")
        if real.exists() and not real.is_file():
            return Hit("bad-path", "it is a folder or a special file")
        for parent in Path(path).parents[:-1]:
            above = root / parent
            if str(parent) in proposed or (above.exists() and not above.is_dir()):
                return Hit("bad-path", f"{parent} is a file, not a folder")
    except (OSError, ValueError):
        return Hit("bad-path", "the file system refuses the path")
    return None


def _new_link(edit: FileEdit) -> Hit | None:
    if not edit.is_link:
        return None
    end = os.path.normpath(PurePosixPath(edit.path).parent / edit.after.strip())
    if end.split("/")[0] in ("", ".."):
        return Hit("outside-project", "a symbolic link leads out of the project")
    return None


def _permission(path: str, scope: Scope) -> Hit | None:
    if scope.is_protected(path):
        return Hit("protected", "the file is protected")
    # A folder as a target does not bring its caches with it, so they could not be reverted.
    named = {part for target in scope.targets for part in target.lower().split("/")}
    in_cache = (CACHE_FOLDERS - named).intersection(path.lower().split("/")[:-1])
    if in_cache or not scope.is_target(path):
        return Hit("not-a-target", f"the file is not among the targets: {', '.join(scope.targets)}")
    return None


def _outside_block(edit: FileEdit) -> Hit | None:
    if edit.by_hand or not (edit.before and edit.is_whole):
        return None
    found = outside_edit(edit.before, edit.after)
    return Hit("outside-block", *found) if found else None


RULE = Rule(
    "scope",
    check,
    blocks=("outside-project", "bad-path", "protected", "not-a-target", "outside-block"),
    instead="Say what may change with `target`, `protect` and the EVOLVE-BLOCK markers.",
)
