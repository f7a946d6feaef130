"""Finds the one place in a file where each edit fits, and applies the edits."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from rapidfuzz import fuzz, process
from rapidfuzz.distance import Postfix, Prefix

from sia_tui.core.alignment import Alignment
from sia_tui.core.text import lines
from sia_tui.propose.errors import Unusable
from sia_tui.propose.reply.notations import DIVIDER, Edit, Rows

_MOST_LINES_SHOWN = 30
_MOST_PLACES = 100  # enough to tell the model that it must be more exact
_COMPARED = 200  # characters of a line


class Place(NamedTuple):
    start: int
    end: int
    new: Rows


def apply(path: str, text: str, edits: Sequence[Edit]) -> str:
    """`text` must be empty or end in a newline.

    An edit refers to `text`, or else to what the edits before it made of it. One that rewrites
    the same lines of `text` as an earlier one is a correction, and takes its place.
    """
    rows = lines(text)
    done: list[Place] = []  # in `rows`, without their context
    for edit in edits:
        now = _spliced(rows, done)
        if edit.whole:
            new = lines(edit.text)
            steps = (step for step in Alignment(rows, new).get_opcodes() if step[0] != "equal")
            done = [Place(i, i_end, new[j:j_end]) for _, i, i_end, j, j_end in steps]
        elif done and (more := _added_to_original(path, rows, done, edit, now)):
            done = more
        else:
            rows, done = now, [_changed(now, _locate(path, now, edit, 0))]
    return "".join(_spliced(rows, done))


def _added_to_original(
    path: str, rows: Rows, done: list[Place], edit: Edit, now: Rows
) -> list[Place] | None:
    """`done` with the edit's place in `rows`, or None if it builds on their result, `now`."""
    fits_now = bool(_places(now, edit, [_exact]))
    if fits_now and not _places(rows, edit, [_exact]):
        return None
    try:
        place = _locate(path, rows, edit, done[-1].end)
    except Unusable:
        return None
    new = _changed(rows, place)
    met = [old for old in done if old[:2] == new[:2] or _overlap(old, place)]
    if new.start == new.end and any(old[:2] == new[:2] and old != new for old in met):
        raise Unusable(f"two edits add lines at the same place in {path}; send them as one")
    is_correction = (edit.line or not fits_now) and all(
        place.start <= old.start and old.end <= place.end and _overlap(old, new) for old in met
    )
    if met in ([], [new]) or is_correction:
        return [*(old for old in done if old not in met), new]
    return None


def _overlap(one: Place, other: Place) -> bool:
    return one.start < other.end and other.start < one.end


def _changed(rows: Rows, place: Place) -> Place:
    """The place without the lines at its ends that stay as they are."""
    old, new = rows[place.start : place.end], list(place.new)
    head = Prefix.similarity(old, new)
    tail = Postfix.similarity(old[head:], new[head:])
    return Place(place.start + head, place.end - tail, new[head : len(new) - tail])


def _spliced(rows: Rows, places: Sequence[Place]) -> list[str]:
    result = list(rows)
    for start, end, new in sorted(places, reverse=True):
        result[start:end] = new
    return result


def _locate(path: str, rows: Rows, edit: Edit, previous_end: int) -> Place:
    if blank := next((way for way in edit.readings if not "".join(way[0]).strip()), None):
        if edit.at_end or not "".join(rows).strip():
            return Place(len(rows) if edit.at_end else 0, len(rows), blank[1])
        if blank == edit.readings[0]:
            raise Unusable(f"an edit of {path} quotes no line to show where it goes", "", path)
    places = _places(rows, edit, [_exact, _reindented, _without_blanks, _within_lines])
    if not places:
        near = closest(rows, edit.readings[len(edit.readings) // 2][0])
        raise Unusable(f"an edit matches nothing in {path}", near, path)
    for chosen in (  # the first of these hints that leaves one place decides
        places,
        [place for place in places if edit.at_end and place.end == len(rows)],
        _under(rows, edit.under, places),
        [place for place in places if place.start + 1 == edit.line],
        [place for place in places if edit.follows and place.start >= previous_end],
    ):
        if len(chosen) == 1:
            return chosen[0]
    numbers = ", ".join(str(place.start + 1) for place in places[:10])
    count = f"{len(places)} or more" if len(places) == _MOST_PLACES else len(places)
    raise Unusable(f"an edit matches {path} in {count} places, at lines {numbers}", "", path)


def _under(rows: Rows, titles: Rows, places: list[Place]) -> list[Place]:
    """The places in the indented block under the last title, each title being under the last."""
    start, end = 0, len(rows) if titles else 0
    for title in titles:
        found = [at for at in range(start, end) if rows[at].strip().startswith(title)]
        if len(found) != 1:
            return []
        start, depth = found[0], len(_indent([rows[found[0]]]))
        after = (at for at in range(start + 1, end) if re.match(rf"\s{{,{depth}}}\w", rows[at]))
        end = next(after, end)
    return [place for place in places if start <= place.start < end]


def _places(
    rows: Rows, edit: Edit, matchers: Sequence[Callable[[Rows, Rows, Rows], Iterator[Place]]]
) -> list[Place]:
    """Those of the strictest matcher that finds any."""
    longest = max(len(old) for old, _ in edit.readings)
    for matcher in matchers:
        for old, new in edit.readings:
            found = islice(matcher(rows, old, new), _MOST_PLACES if "".join(old).strip() else 0)
            # If the file goes on with a divider, that belongs to a longer reading, which failed.
            if places := [
                place
                for place in found
                if len(old) == longest
                or not DIVIDER.match("".join(rows[place.end : place.end + 1]))
            ]:
                return places
    return []


def _exact(rows: Rows, old: Rows, new: Rows) -> Iterator[Place]:
    return (Place(at, at + len(old), new) for at in _starts(rows, old))


def _without_blanks(rows: Rows, old: Rows, new: Rows) -> Iterator[Place]:
    """For an edit that leaves out blank lines, or has too many. Those in its context stay."""
    numbers = [at for at, row in enumerate(rows) if row.strip()]
    quoted = [at for at, row in enumerate(old) if row.strip()]
    for first in _starts([rows[at] for at in numbers], [old[at] for at in quoted]):
        there = dict(zip(quoted, numbers[first : first + len(quoted)], strict=True))
        start, end = there[quoted[0]], there[quoted[-1]] + 1
        result: list[str] = []
        at = start
        for tag, i, i_end, j, j_end in Alignment(old, new).get_opcodes():
            found = [there[index] for index in range(i, i_end) if index in there]
            result += rows[at : found[0]] if found else []
            if tag != "equal":
                result += new[j:j_end]
            elif found:
                result += rows[found[0] : found[-1] + 1]
            at = found[-1] + 1 if found else at
        yield Place(start, end, result)


def _starts(rows: Rows, search: Rows) -> Iterator[int]:
    """Searches the joined text, which stays quick when thousands of rows are alike."""
    text, wanted = "\n" + "".join(rows), "\n" + "".join(search)
    at = -1
    for _ in range(_MOST_PLACES):
        if (at := text.find(wanted, at + 1)) < 0:
            return
        yield text.count("\n", 0, at)


def _reindented(rows: Rows, search: Rows, replacement: Rows) -> Iterator[Place]:
    bare, wanted = ([f"{row.strip()}\n" for row in some] for some in (rows, search))
    for at in _starts(bare, wanted):
        found = rows[at : at + len(search)]
        old, new = _indent(search), _indent(found)
        if [row.rstrip() for row in _reindent(search, old, new)] == [row.rstrip() for row in found]:
            yield Place(at, at + len(search), _reindent(replacement, old, new))


def _indent(rows: Rows) -> str:
    return min((row[: -len(row.lstrip())] for row in rows if row.strip()), key=len)


def _reindent(rows: Rows, old: str, new: str) -> list[str]:
    shared = Postfix.similarity(old, new)  # change only the differing part of the indent
    old, new = old[: len(old) - shared], new[: len(new) - shared]
    return [new + row.removeprefix(old) if row.strip() else row for row in rows]


def _within_lines(rows: Rows, search: Rows, replacement: Rows) -> Iterator[Place]:
    if len(search) == 1 and len(replacement) <= 1:
        # Whole words and numbers only: `rate = 1` is neither in `rate = 1.5` nor in `bitrate = 1`.
        phrase = re.compile(rf"(?<![\w.]){re.escape(search[0].strip())}(?!\w|\.\w)")
        new = "".join(replacement).strip()
        for at, row in enumerate(rows):
            for match in phrase.finditer(row):
                yield Place(at, at + 1, [row[: match.start()] + new + row[match.end() :]])


def closest(rows: Rows, search: Rows) -> str:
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
