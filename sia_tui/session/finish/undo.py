"""Reverts chosen changes in a later version."""

import sys
from collections.abc import Iterable
from functools import cached_property, lru_cache
from itertools import groupby

from sia_tui.core.splices import BYTES, NUMBER, Splice, spliced, splices
from sia_tui.store.files import File, Files, differing


class UndoConflict(Exception):
    """A later change edited lines that this one wrote, so it cannot be reverted alone."""


class Rewrite:
    """What one change did to one file."""

    def __init__(self, path: str, old: File | None, new: File | None) -> None:
        self.path, self.old, self.new = path, old, new
        self.frame: str | None = None  # the text around its numbers, if only those changed
        self.moves: list[tuple[int, str, str]] = []  # (index among the pieces, old, new)
        if old and new and _frame(a := _pieces(old)) == (frame := _frame(b := _pieces(new))):
            self.frame = frame
            self.moves = [(i, a[i], b[i]) for i in range(1, len(a), 2) if a[i] != b[i]]

    @cached_property
    def reverse(self) -> list[Splice]:
        assert self.old and self.new
        return list(splices(_text(self.new), _text(self.old)))


def rewrites(before: Files, after: Files) -> list[Rewrite]:
    return [Rewrite(path, before.get(path), after.get(path)) for path in differing(before, after)]


def undo(newest_first: Iterable[Rewrite], later: Files) -> Files:
    """Reverts the rewrites in `later`, except overwritten parts. May raise UndoConflict."""
    files: dict[str, File | None] = dict(later)
    by_file = sorted(newest_first, key=lambda rewrite: rewrite.path)
    for (path, frame), run in groupby(by_file, lambda rewrite: (rewrite.path, rewrite.frame)):
        now = files.get(path)
        if now and frame is not None and _frame(pieces := _pieces(now)) == frame:
            # A fast path with the same result, for hundreds of tuner changes.
            for at, old, new in (move for rewrite in run for move in rewrite.moves):
                if pieces[at] == new:
                    pieces[at] = old
            files[path] = File("".join(pieces).encode(BYTES), now.executable)
        else:
            for rewrite in run:
                files[path] = now = _undo(rewrite, now)
    return {path: file for path, file in files.items() if file}


def _undo(rewrite: Rewrite, now: File | None) -> File | None:
    if now == rewrite.new:
        return rewrite.old
    if not (now and rewrite.new):
        return now
    if not rewrite.old:
        raise UndoConflict
    return File(_merge(rewrite, now.data), now.executable)


@lru_cache(maxsize=1024)  # the versions of one reduction share most of their merges
def _merge(rewrite: Rewrite, later: bytes) -> bytes:
    assert rewrite.new
    after = _text(rewrite.new)
    theirs = list(splices(after, later.decode(BYTES)))
    ours = [edit for edit in rewrite.reverse if not any(t.covers(edit) for t in theirs)]
    if any(edit.touches(other) for edit in ours for other in theirs):
        raise UndoConflict
    return spliced(after, [*ours, *theirs]).encode(BYTES)


def _text(file: File) -> str:
    return file.data.decode(BYTES)


def _pieces(file: File) -> list[str]:
    """Splits a file into alternating text and numbers."""
    return NUMBER.split(_text(file))


def _frame(pieces: list[str]) -> str:
    """The text without its numbers. No byte decodes to the separator; interning saves memory."""
    return sys.intern("\u0100".join(pieces[::2]))
