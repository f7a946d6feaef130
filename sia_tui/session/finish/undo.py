"""Taking one change out of a later version.

Git's merge gives up on edits of neighbouring lines, and the tuner's are often in the same line.
"""

import re
import sys
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from sia_tui.core.alignment import Alignment
from sia_tui.core.text import lines
from sia_tui.store.files import File, Files

_NUMBER = re.compile(r"(?<![\w.])(-?\d[\d_]*(?:\.\d+)?(?:[eE][-+]?\d+)?)", re.ASCII)
_BYTES = "latin-1"  # gives back any bytes unchanged


class BuiltOn(Exception):
    """A later change has edited a part of what this one wrote."""


class _Edit(NamedTuple):
    start: int
    end: int
    text: str

    def covers(self, other: "_Edit") -> bool:
        inside = self.start <= other.start and other.end <= self.end
        return self[:2] == other[:2] or (inside and self.touches(other))

    def touches(self, other: "_Edit") -> bool:
        return self.start < other.end and other.start < self.end


def undo(before: Files, after: Files, later: Files) -> Files:
    """`later`, without the change from `before` to `after`. What has replaced any of it stays."""
    files = dict(later)
    for path in before.keys() | after.keys():
        old, new, now = before.get(path), after.get(path), later.get(path)
        if now == new:
            files.pop(path, None)
            files |= {path: old} if old else {}
        elif new and now:
            if not old:
                raise BuiltOn
            files[path] = File(_undo(old.data, new.data, now.data), now.executable)
    return files


@lru_cache(maxsize=1024)  # the versions of one reduction share most of their way from the best
def _undo(before: bytes, after: bytes, later: bytes) -> bytes:
    old, new, now = map(_split, (before, after, later))
    if not old[::2] == new[::2] == now[::2]:
        return _undo_edits(*map("".join, (old, new, now))).encode(_BYTES)
    # The same result much sooner, which counts when the tuner has made hundreds of changes.
    pieces = [a if b == c else c for a, b, c in zip(old, new, now, strict=True)]
    return later if pieces == now else "".join(pieces).encode(_BYTES)


@lru_cache(maxsize=1024)
def _split(data: bytes) -> list[str]:
    return [*map(sys.intern, _NUMBER.split(data.decode(_BYTES)))]


def _undo_edits(before: str, after: str, later: str) -> str:
    theirs = _edits(after, later)
    ours = [edit for edit in _edits(after, before) if not any(t.covers(edit) for t in theirs)]
    if any(edit.touches(other) for edit in ours for other in theirs):
        raise BuiltOn
    pieces, at = [], 0
    for edit in sorted([*ours, *theirs]):
        pieces += [after[at : edit.start], edit.text]
        at = edit.end
    return "".join([*pieces, after[at:]])


def _edits(old: str, new: str) -> list[_Edit]:
    """Runs of whole lines, or single numbers where nothing else differs."""
    if numbers := _numbers(old, new, 0):
        return numbers
    a, b = lines(old), lines(new)
    at = [0, *accumulate(map(len, a))]
    edits = []
    for tag, i, i_end, j, j_end in Alignment(a, b).get_opcodes():
        if tag != "equal":
            whole = _Edit(at[i], at[i_end], "".join(b[j:j_end]))
            edits += _numbers(old[whole.start : whole.end], whole.text, whole.start) or [whole]
    return edits


def _numbers(old: str, new: str, offset: int) -> list[_Edit]:
    a, b = _NUMBER.split(old), _NUMBER.split(new)
    if a[::2] != b[::2]:
        return []
    at = list(accumulate(map(len, a), initial=offset))
    return [_Edit(at[i], at[i + 1], b[i]) for i in range(1, len(a), 2) if a[i] != b[i]]
