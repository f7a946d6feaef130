"""Three-way merges, by git."""

from pathlib import Path
from tempfile import TemporaryDirectory

from sia_tui.store.files import File, Files, differing
from sia_tui.store.project import git


def merge(base: Files, one: Files, other: Files, *, force: bool = False) -> dict[str, File] | None:
    """`one`, with what `other` changed since `base`. None if the two collide.

    With `force`, the lines of `other` win where they collide.
    """
    merged = dict(one)
    for path in differing(base, other):
        ours, common, theirs = one.get(path), base.get(path), other.get(path)
        if ours not in (common, theirs):
            theirs = (
                _merge_file(ours, common, theirs, force) if ours and common and theirs else None
            )
            if theirs is None:
                return None
        if theirs:
            merged[path] = theirs
        else:
            merged.pop(path, None)
    return merged


def _merge_file(ours: File, common: File, theirs: File, force: bool) -> File | None:
    with TemporaryDirectory() as folder:
        sides = {"ours": ours, "common": common, "theirs": theirs}
        for name, file in sides.items():
            Path(folder, name).write_bytes(file.data)
        done = git(Path(folder), "merge-file", "--stdout", *["--theirs"] * force, *sides)
    return None if done.returncode else File(done.stdout, ours.executable)
