"""Aligns the lines of two texts in linear time."""

from collections.abc import Sequence
from difflib import Match, SequenceMatcher

_WINDOW = 8192  # lines; an insertion or deletion over half this long may be split up


class Alignment(SequenceMatcher[str]):
    """A SequenceMatcher that matches with rapidfuzz: difflib takes minutes if many lines repeat."""

    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        super().__init__()
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[Match]:
        from rapidfuzz.distance import Indel  # imported late to save 50 ms at start-up

        numbers: dict[str, int] = {}  # rapidfuzz would compare hashes
        old = [numbers.setdefault(row, len(numbers)) for row in self._old]
        new = [numbers.setdefault(row, len(numbers)) for row in self._new]
        blocks: list[Match] = []
        i = j = 0
        while i < len(old) and j < len(new):
            last = max(len(old) - i, len(new) - j) <= _WINDOW
            reach = _WINDOW if last else _WINDOW // 2  # matches near a window's end are unreliable
            step = reach, reach
            found = Indel.editops(old[i : i + _WINDOW], new[j : j + _WINDOW]).as_matching_blocks()
            for a, b, size in found[:-1]:
                if max(a, b) >= reach:
                    step = a, b
                    break
                _append(blocks, Match(i + a, j + b, size))
                size = max(size, reach - max(a, b))
                step = a + size, b + size
            i, j = i + step[0], j + step[1]
        return [*blocks, Match(len(old), len(new), 0)]


def _append(blocks: list[Match], block: Match) -> None:
    """Appends a block, merging it with the last one if a window's edge split them."""
    if blocks and (last := blocks[-1])[:2] == (block.a - last.size, block.b - last.size):
        blocks[-1] = Match(last.a, last.b, last.size + block.size)
    else:
        blocks.append(block)
