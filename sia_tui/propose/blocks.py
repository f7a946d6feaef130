"""Applying one SEARCH/REPLACE block. It fits in exactly one place, or it is refused."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher, get_close_matches

from sia_tui.core.text import lines
from sia_tui.propose.reply import Unusable

_DIVIDER = re.compile(r"\s*={5,9}\s*$")
_MOST_LINES_SHOWN = 30


def halves(body: Sequence[str]) -> list[tuple[Sequence[str], Sequence[str]]]:
    """Each way to divide a block into what it searches for and what it puts there."""
    ways = [(body[:at], body[at + 1 :]) for at, row in enumerate(body) if _DIVIDER.match(row)]
    if not ways:
        raise Unusable("a block lacks its ======= line")
    return ways


def apply_block(path: str, text: str, body: Sequence[str]) -> str:
    """`text` must be empty or end in a newline."""
    rows, ways = lines(text), halves(body)
    if not text.strip() and not "".join(ways[0][0]).strip():
        return "".join(ways[0][1])
    # The longest SEARCH that fits is the one meant: it takes in the file's own ======= lines.
    for search, replacement in reversed(ways):
        places = _places(rows, search, replacement)
        if len(places) > 1:
            numbers = ", ".join(str(start + 1) for start, _, _ in places[:10])
            problem = f"a SEARCH block matches {path} in {len(places)} places, at lines {numbers}"
            raise Unusable(problem, unmatched=path)
        for start, end, new in places:
            # If the file goes on with this very divider, it was part of a SEARCH that went wrong.
            if len(search) == len(ways[-1][0]) or rows[end : end + 1] != [body[len(search)]]:
                return "".join([*rows[:start], *new, *rows[end:]])
    closest = _closest(rows, ways[len(ways) // 2][0])
    raise Unusable(f"a SEARCH block matches nothing in {path}", closest, unmatched=path)


Place = tuple[int, int, Sequence[str]]  # these rows give way to those


def _places(rows: list[str], search: Sequence[str], replacement: Sequence[str]) -> list[Place]:
    """Where it fits exactly; else but for indentation; else as part of a line."""
    if not "".join(search).strip():
        return []
    bare, wanted, size = [row.strip() for row in rows], [row.strip() for row in search], len(search)
    starts = [
        at for at, row in enumerate(bare) if row == wanted[0] and bare[at : at + size] == wanted
    ]
    return (
        [(at, at + size, replacement) for at in starts if rows[at : at + size] == list(search)]
        or list(_shifted(rows, starts, search, replacement))
        or list(_within_lines(rows, search, replacement))
    )


def _shifted(
    rows: list[str], starts: list[int], search: Sequence[str], replacement: Sequence[str]
) -> Iterator[Place]:
    for at in starts:
        found = rows[at : at + len(search)]
        old, new = _margin(search), _margin(found)
        if [row.rstrip() for row in _moved(search, old, new)] == [row.rstrip() for row in found]:
            yield at, at + len(search), _moved(replacement, old, new)


def _margin(rows: Sequence[str]) -> str:
    return min((row[: -len(row.lstrip())] for row in rows if row.strip()), key=len)


def _moved(rows: Sequence[str], old: str, new: str) -> list[str]:
    while old and old[-1:] == new[-1:]:  # only the difference: a row may stand left of the margin
        old, new = old[:-1], new[:-1]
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


def _closest(rows: list[str], search: Sequence[str]) -> str:
    bare = [row.strip() for row in rows]
    wanted = {row.strip(): offset for offset, row in enumerate(search) if row.strip()}
    votes = Counter(at - wanted[row] for at, row in enumerate(bare) if row in wanted)
    if not wanted or not rows:
        return ""
    if not votes:
        line = max(wanted, key=len)
        like = get_close_matches(line, bare, n=5, cutoff=0)
        best = max(like, key=lambda row: SequenceMatcher(None, row, line).find_longest_match().size)
        votes[bare.index(best) - wanted[line]] += 1
    start = max(votes.most_common(1)[0][0] - 2, 0)
    return "".join(rows[start : start + min(len(search) + 4, _MOST_LINES_SHOWN)])
