"""One of our unified diffs as numbered lines, for the screen and the pages."""

import re
from collections.abc import Iterator
from typing import NamedTuple

FILE, HUNK, NOTE = "file", "hunk", "note"

# The hunk after it tells a file's header from a removed line "-- x" and an added line "++ y".
_FILE = re.compile(r"^--- (?:a/)?(.*?)\t?\n\+\+\+ (?:b/)?(.*?)\t?\n(?=@@ )", re.M)
_HUNK = re.compile(r"@@ -(\d{1,9})\S* \+(\d{1,9})")


class DiffLine(NamedTuple):
    kind: str  # "+", "-", " ", FILE, HUNK or NOTE
    text: str
    path: str
    number: int | None = None  # in the old file if the line was removed, else in the new one


def parse(diff: str) -> Iterator[DiffLine]:
    """Anything that is not part of a diff, such as the mark where it was cut, becomes a note."""
    before, *files = _FILE.split(diff)
    yield from (DiffLine(NOTE, line, "") for line in before.splitlines())
    for old_path, new_path, hunks in zip(files[::3], files[1::3], files[2::3], strict=True):
        path, old, new = old_path if new_path == "/dev/null" else new_path, 0, 0
        yield DiffLine(FILE, path, path)
        for line in hunks.removesuffix("\n").split("\n"):
            if (sign := line[:1]) in ("+", "-", " "):
                yield DiffLine(sign, line[1:], path, old if sign == "-" else new)
                old, new = old + (sign != "+"), new + (sign != "-")
            elif hunk := _HUNK.match(line):
                old, new = int(hunk[1]), int(hunk[2])
                yield DiffLine(HUNK, line, path)
            else:
                yield DiffLine(NOTE, line, path)
