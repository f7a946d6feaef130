"""The difference between two texts, as replacements of whole lines or of single numbers.

Git's merge gives up on edits of neighbouring lines, and the tuner's are often in the same line.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple

from sia_tui.core.alignment import Alignment
from sia_tui.core.text import lines

NUMBER = re.compile(r"(?=[-\d])(?<![\w.])(-?\d[\d_]*(?:\.\d+)?(?:[eE][-+]?\d+)?)", re.ASCII)
BYTES = "latin-1"  # an encoding that round-trips any bytes


class Splice(NamedTuple):
    start: int
    end: int
    text: str

    def touches(self, other: "Splice") -> bool:
        return self.start < other.end and other.start < self.end


def splices(old: str, new: str) -> Iterator[Splice]:
    """Runs of whole lines, or single numbers where nothing else differs."""
    a, b = lines(old), lines(new)
    if len(a) == len(b) and (numbers := _numbers(old, new, 0)):
        yield from numbers
        return
    at = [0, *accumulate(map(len, a))]
    for tag, i, i_end, j, j_end in Alignment(a, b).get_opcodes():
        if tag != "equal":
            whole = Splice(at[i], at[i_end], "".join(b[j:j_end]))
            yield from _numbers(old[whole.start : whole.end], whole.text, at[i]) or [whole]


def spliced(text: str, apart: Iterable[Splice]) -> str:
    pieces, at = [], 0
    for splice in sorted(apart):
        pieces += [text[at : splice.start], splice.text]
        at = splice.end
    return "".join([*pieces, text[at:]])


def _numbers(old: str, new: str, offset: int) -> list[Splice]:
    a, b = NUMBER.split(old), NUMBER.split(new)
    if a[::2] != b[::2]:
        return []
    at = list(accumulate(map(len, a), initial=offset))
    return [Splice(at[i], at[i + 1], b[i]) for i in range(1, len(a), 2) if a[i] != b[i]]
