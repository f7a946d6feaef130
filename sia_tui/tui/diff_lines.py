"""The lines of a diff in the screen's colours, with the words that changed underlined."""

import re
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import accumulate, groupby, pairwise

from textual.content import Content

from sia_tui.report.patch import FILE, HUNK, DiffLine, parse
from sia_tui.report.syntax import pieces
from sia_tui.tui.formatting import printable

LONG = 2000  # lexing and comparing a longer line would hold up the screen
_WORD = re.compile(r"\d[\d.]*|\w+|\s+|.")
_CHANGED = {"+": "bold underline on $diff-added-word", "-": "bold underline on $diff-removed-word"}
# No underline or background, which mean that something changed.
_STYLES: dict[tuple[str, ...], str] = {
    ("Comment",): "italic $muted",
    ("Keyword",): "$accent",
    ("Operator", "Word"): "$accent",
    **{("Name", kind): "$primary" for kind in ("Builtin", "Function", "Class", "Tag")},
    ("Generic", "Heading"): "$primary",
    ("Literal", "Number"): "$warning",
    ("Literal", "String"): "$secondary",
}


def printable_lines(diff: str) -> list[DiffLine]:
    """A hunk's header becomes an empty gap, and there is none before a file's first hunk."""
    lines: list[DiffLine] = []
    for kind, text, path, number in parse(diff):
        if kind != HUNK or lines[-1].kind != FILE:
            lines.append(DiffLine(kind, "" if kind == HUNK else printable(text), path, number))
    return lines


def counterparts(lines: list[DiffLine]) -> dict[DiffLine, str]:
    """For each changed line, the text that it replaces or that replaces it."""
    found = {}
    for removed, added in pairwise([*run] for _, run in groupby(lines, lambda line: line.kind)):
        if (removed[0].kind, added[0].kind) == ("-", "+"):
            for old, new in zip(removed, added, strict=False):
                found[old], found[new] = new.text, old.text
    return found


@lru_cache(maxsize=128)
def coloured(line: DiffLine, counterpart: str | None) -> Content:
    if len(line.text) > LONG:
        return Content(line.text)
    code = Content.assemble(*pieces(f"{line.text}\n", line.path, _STYLES))[:-1]
    for start, end in changed_words(line.text, counterpart[:LONG]) if counterpart else ():
        code = code.stylize(_CHANGED[line.kind], start, end)
    return code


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
