"""Applies one SEARCH/REPLACE block, which must match in exactly one place."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from rapidfuzz import fuzz, process
from rapidfuzz.distance import Postfix

from sia_tui.core.text import lines
from sia_tui.propose.reply import Unusable

_DIVIDER = re.compile(r"\s*={5,9}\s*$")
_MOST_LINES_SHOWN = 30
_MOST_DIVIDERS = 50
_MOST_PLACES = 100  # enough to tell the model that it must be more exact
_COMPARED = 200  # characters of a line


def split_block(body: Sequence[str]) -> list[tuple[Sequence[str], Sequence[str]]]:
    """Every way to split a block at a ======= line into its search and its replacement."""
    dividers = [at for at, row in enumerate(body) if _DIVIDER.match(row)]
    if not dividers:
        raise Unusable("a block lacks its ======= line")
    if len(dividers) > _MOST_DIVIDERS:
        raise Unusable(f"a block has over {_MOST_DIVIDERS} ======= lines")
    return [(body[:at], body[at + 1 :]) for at in dividers]


def apply_block(path: str, text: str, body: Sequence[str]) -> str:
    """`text` must be empty or end in a newline."""
    rows, ways = lines(text), split_block(body)
    if not text.strip() and not "".join(ways[0][0]).strip():
        return "".join(ways[0][1])
    # Prefer the longest SEARCH that matches, since the file may have ======= lines of its own.
    for search, replacement in reversed(ways):
        places = _places(rows, search, replacement)
        if len(places) > 1:
            numbers = ", ".join(str(start + 1) for start, _, _ in places[:10])
            count = f"{len(places)} or more" if len(places) == _MOST_PLACES else len(places)
            problem = f"a SEARCH block matches {path} in {count} places, at lines {numbers}"
            raise Unusable(problem, unmatched=path)
        for start, end, new in places:
            # If the file continues with this divider, it belongs to a longer SEARCH that failed.
            if len(search) == len(ways[-1][0]) or rows[end : end + 1] != [body[len(search)]]:
                return "".join([*rows[:start], *new, *rows[end:]])
    near = closest(rows, ways[len(ways) // 2][0])
    raise Unusable(f"a SEARCH block matches nothing in {path}", near, unmatched=path)


Place = tuple[int, int, Sequence[str]]  # start row, end row, replacement rows


def _places(rows: list[str], search: Sequence[str], replacement: Sequence[str]) -> list[Place]:
    """Exact matches; failing that, matches at another indentation; failing that, within a line."""
    if not "".join(search).strip():
        return []
    return (
        [(at, at + len(search), replacement) for at in _starts(rows, search)]
        or list(_reindented(rows, search, replacement))
        or list(islice(_within_lines(rows, search, replacement), _MOST_PLACES))
    )


def _starts(rows: Sequence[str], search: Sequence[str]) -> Iterator[int]:
    """Searches the joined text, which stays quick when thousands of rows are alike."""
    text, wanted = "\n" + "".join(rows), "\n" + "".join(search)
    at = -1
    for _ in range(_MOST_PLACES):
        if (at := text.find(wanted, at + 1)) < 0:
            return
        yield text.count("\n", 0, at)


def _reindented(
    rows: list[str], search: Sequence[str], replacement: Sequence[str]
) -> Iterator[Place]:
    bare, wanted = ([f"{row.strip()}\n" for row in some] for some in (rows, search))
    for at in _starts(bare, wanted):
        found = rows[at : at + len(search)]
        old, new = _indent(search), _indent(found)
        if [row.rstrip() for row in _reindent(search, old, new)] == [row.rstrip() for row in found]:
            yield at, at + len(search), _reindent(replacement, old, new)


def _indent(rows: Sequence[str]) -> str:
    return min((row[: -len(row.lstrip())] for row in rows if row.strip()), key=len)


def _reindent(rows: Sequence[str], old: str, new: str) -> list[str]:
    shared = Postfix.similarity(old, new)  # change only the differing part of the indent
    old, new = old[: len(old) - shared], new[: len(new) - shared]
    return [new + row.removeprefix(old) if row.strip() else row for row in rows]


def _within_lines(
    rows: list[str], search: Sequence[str], replacement: Sequence[str]
) -> Iterator[Place]:
    if len(search) == 1 and len(replacement) <= 1:
        # Whole words and numbers only: `rate = 1` is neither in `rate = 1.5` nor in `bitrate = 1`.
        phrase = re.compile(rf"(?<![\w.]){re.escape(search[0].strip())}(?!\w|\.\w)")
        new = "".join(replacement).strip()
        for at, row in enumerate(rows):
            for match in phrase.finditer(row):
                yield at, at + 1, [row[: match.start()] + new + row[match.end() :]]


def closest(rows: list[str], search: Sequence[str]) -> str:
    bare = [row.strip() for row in rows]
    wanted = {row.strip(): offset for offset, row in enumerate(search) if row.strip()}
    votes = Counter(at - wanted[row] for at, row in enumerate(bare) if row in wanted)
    if not wanted or not rows:
        return ""
    if not votes:
        line = max(wanted, key=len)
        heads = [row[:_COMPARED] for row in bare]
        like = process.extract(line[:_COMPARED], heads, scorer=fuzz.ratio, limit=5)
        *_, best = max(like, key=lambda found: fuzz.partial_ratio(found[0], line[:_COMPARED]))
        votes[best - wanted[line]] += 1
    start = max(votes.most_common(1)[0][0] - 2, 0)
    return "".join(rows[start : start + min(len(search) + 4, _MOST_LINES_SHOWN)])
