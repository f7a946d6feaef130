"""Three-way merges."""

from contextlib import suppress

from sia_tui.core import jupyter
from sia_tui.core.splices import BYTES, Splice, spliced, splices
from sia_tui.core.text import shown, stored
from sia_tui.store.files import File, Files, differing


def merge(base: Files, one: Files, other: Files, *, force: bool = False) -> dict[str, File] | None:
    """`one`, with what `other` changed since `base`. None if the two collide.

    With `force`, the edits of `other` win where they collide.
    """
    merged = dict(one)
    for path in differing(base, other):
        ours, common, theirs = one.get(path), base.get(path), other.get(path)
        if ours not in (common, theirs):
            how = _merge_notebook if jupyter.is_named(path) else _merge_file
            theirs = how(ours, common, theirs, force) if ours and common and theirs else None
            if theirs is None:
                return None
        if theirs:
            merged[path] = theirs
        else:
            merged.pop(path, None)
    return merged


def _merge_notebook(ours: File, common: File, theirs: File, force: bool) -> File | None:
    """By its cells' text, since a merge of lines of JSON need not be JSON."""
    one, base, other = (File(shown(".ipynb", f.data).encode()) for f in (ours, common, theirs))
    with suppress(jupyter.InvalidNotebook):
        if cells := _merge_file(one, base, other, force):
            data = stored(".ipynb", cells.data.decode(), ours.data, theirs.data)
            return File(data, ours.executable)
    return None


def _merge_file(ours: File, common: File, theirs: File, force: bool) -> File | None:
    if b"\0" in common.data:  # its lines may not end where its characters do
        return None
    base, one, other = (file.data.decode(BYTES) for file in (common, ours, theirs))
    own, added = set(splices(base, one)), set(splices(base, other))
    beaten = {edit for edit in own - added if any(_collide(edit, new) for new in added)}
    if beaten and not force:
        return None
    return File(spliced(base, own - beaten | added).encode(BYTES), ours.executable)


def _collide(one: Splice, other: Splice) -> bool:
    return one.touches(other) or one[:2] == other[:2]  # two insertions at one place touch nothing
