"""EVOLVE-BLOCK-START and EVOLVE-BLOCK-END: a file that has them may change only between them."""

import re
from dataclasses import dataclass
from itertools import groupby, zip_longest

# A comment that starts a line and is no bullet or heading, or one that ends a line.
_COMMENT = (
    r"""^(?!\s*(?:[-*+>]|##+)\s)[^\w"'`]*+EVOLVE-BLOCK-(START|END)%s"""
    r"|\S\s++(?:#|//) ?EVOLVE-BLOCK-(START|END)\s*+$"
)
_BARE, _LABELLED = re.compile(_COMMENT % r"""[^\w"'`]*+$"""), re.compile(_COMMENT % r"\b")
# A fenced example or a triple-quoted string. The rest is matched for the quotes that it may hold.
_QUOTED = re.compile(
    r"""(?ms)(?P<long>^[ \t]*```.*?^[ \t]*```|(?P<quote>"{3}|'{3})(?:\\.|[^\\])*?(?P=quote))"""
    r"""|\\.|\#[^\n]*|"(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'"""
)


@dataclass(frozen=True)
class Blocks:
    """Lines are numbered from 1. Blocks may nest, and a marker without its partner opens none."""

    rows: list[str]
    markers: frozenset[int]
    fixed: frozenset[int]  # the lines that may not change, markers included
    unpaired: int  # the first marker without its partner, or 0

    @classmethod
    def of(cls, text: str) -> "Blocks":
        """Words after a marker make it a mention, unless such markers pair up around some lines."""
        found = cls._marked_by(_LABELLED, text)
        is_sound = not found.unpaired and len(found.fixed) < len(found.rows)
        return found if is_sound else cls._marked_by(_BARE, text)

    @classmethod
    def _marked_by(cls, marker: re.Pattern[str], text: str) -> "Blocks":
        rows = text.removesuffix("\n").split("\n")
        markers, starts, strays = set(), [], []
        spans: list[range] = []
        for number, row in enumerate(_unquoted(text).split("\n"), 1):
            if found := "EVOLVE-BLOCK-" in row and marker.search(row):
                markers.add(number)
                if "START" in found.groups():
                    starts.append(number)
                elif starts:
                    start = starts.pop()
                    while spans and spans[-1].start > start:
                        spans.pop()
                    spans.append(range(start + 1, number))
                else:
                    strays.append(number)
        outside = set(range(1, len(rows) + 1)).difference(*spans) if markers else set()
        unpaired = min(starts + strays, default=0)
        return cls(rows, frozenset(markers), frozenset(outside | markers), unpaired)

    def stretches(self) -> list[slice]:
        """A slice of `rows` for each run of lines that may not change."""
        groups = groupby(range(len(self.rows)), lambda index: index + 1 in self.fixed)
        runs = (list(indices) for is_fixed, indices in groups if is_fixed)
        return [slice(run[0], run[-1] + 1) for run in runs]


def has_blocks(text: str) -> bool:
    return "EVOLVE-BLOCK-" in text and bool(Blocks.of(text).markers)


def outside_edit(before: str, after: str) -> tuple[str, int] | None:
    """What a change does that the markers forbid, and at which of the new lines."""
    if before == after or not (has_blocks(before) or has_blocks(after)):
        return None
    old, new = Blocks.of(before), Blocks.of(after)
    if old.unpaired:
        return f"the EVOLVE-BLOCK marker on line {old.unpaired} has no partner", old.unpaired
    if len(old.markers) != len(new.markers):
        return "an EVOLVE-BLOCK marker is added or removed", min(new.markers, default=1)
    for was, now in zip_longest(sorted(old.fixed), sorted(new.fixed)):
        if not (was and now) or old.rows[was - 1] != new.rows[now - 1]:
            return "a line outside the EVOLVE-BLOCK markers is changed", now or len(new.rows)
    return None


def with_fixed_spacing(before: str, after: str) -> str:
    """`after`, with the blank lines and trailing spaces that `before` has outside its blocks.

    A model that writes a whole file often tidies those without meaning to.
    """
    if not has_blocks(before):
        return after
    old, new = Blocks.of(before), Blocks.of(after)
    rows = list(new.rows)
    for was, now in reversed(list(zip(old.stretches(), new.stretches(), strict=False))):
        if _unspaced(old.rows[was]) == _unspaced(rows[now]):
            rows[now] = old.rows[was]
    return "\n".join(rows) + ("\n" if after.endswith("\n") else "")


def _unquoted(text: str) -> str:
    """With blank lines in place of each long quotation, where a marker is only mentioned."""
    if "EVOLVE-BLOCK-" not in text:
        return ""
    return _QUOTED.sub(lambda m: "\n" * m[0].count("\n") if m["long"] else m[0], text)


def _unspaced(rows: list[str]) -> list[str]:
    return [row.rstrip() for row in rows if row.strip()]
