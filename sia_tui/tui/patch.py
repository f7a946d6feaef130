"""A unified diff as numbered lines, and the words that differ between two of them."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import accumulate, groupby, pairwise

from sia_tui.tui.formatting import printable

_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_WORD = re.compile(r"\d[\d.]*|\w+|\s+|.")
FILE, GAP, NOTE = "file", "gap", "note"


@dataclass(slots=True)
class DiffLine:
    kind: str  # "+", "-", " ", FILE, GAP or NOTE
    text: str
    path: str
    number: int | None = None  # in the old file if the line was removed, else in the new one
    other: str | None = None  # the line that it replaces, or that replaces it


def parse(diff: str) -> list[DiffLine]:
    """Anything that is not part of a diff, such as the mark where it was cut, becomes a note."""
    rows: list[DiffLine] = []
    path = ""
    old = new = old_end = new_end = 0
    for line in diff.removesuffix("\n").split("\n") if diff else ():
        sign = line[:1]
        # Only a hunk's counts tell a removed line "-- x" from a file's header.
        if sign in ("+", "-", " ") and (old < old_end or new < new_end):
            rows.append(DiffLine(sign, printable(line[1:]), path, old if sign == "-" else new))
            old, new = old + (sign != "+"), new + (sign != "-")
        elif hunk := _HUNK.match(line):
            old, new = int(hunk[1]), int(hunk[3])
            old_end, new_end = old + int(hunk[2] or 1), new + int(hunk[4] or 1)
            if rows and rows[-1].kind != FILE:
                rows.append(DiffLine(GAP, "", path))
        elif line.startswith(("--- ", "+++ ")):
            if line[4:] != "/dev/null":
                path = printable(line[6:].removesuffix("\t"))
            if sign == "+":
                rows.append(DiffLine(FILE, path, path))
        else:
            rows.append(DiffLine(NOTE, printable(line), path))
    _pair(rows)
    return rows


def _pair(rows: list[DiffLine]) -> None:
    runs = [list(run) for _, run in groupby(rows, lambda row: row.kind)]
    for removed, added in pairwise(runs):
        if (removed[0].kind, added[0].kind) == ("-", "+"):
            for old, new in zip(removed, added, strict=False):
                old.other, new.other = new.text, old.text


def changed_words(text: str, other: str) -> list[tuple[int, int]]:
    """The spans of `text` that are not in `other`; none if the lines have little in common."""
    words = _WORD.findall(text)
    matcher = SequenceMatcher(None, words, _WORD.findall(other))
    if matcher.ratio() < 0.5:
        return []
    starts = [0, *accumulate(map(len, words))]
    return [
        (starts[i], starts[j])
        for tag, i, j, _, _ in matcher.get_opcodes()
        if tag != "equal" and i < j
    ]
