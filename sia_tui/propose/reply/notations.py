"""The notations that models write edits in. Each is parsed to the same `Edit`."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from sia_tui.propose.errors import Unusable
from sia_tui.propose.reply.file_names import FileNames

SEARCH = re.compile(r"\s*(<{3,}+ ?(SEARCH|FIND|ORIGINAL|OLD|HEAD)|-{3,}+ ?SEARCH)>?\s*+$", re.I)
DIVIDER = re.compile(r"\s*(={5,9}|={3,}+ ?(REPLACE|WITH))\s*+$", re.I)
REPLACE = re.compile(r"\s*(>{5,}+ ?\w*+|>{3,}+ ?UPDATED|[-+<>]{3,}+ ?REPLACE)>?\s*+$", re.I)
STRAY = re.compile(rf"\s*(<{{5,}}|>{{5,}})|{SEARCH.pattern}|{REPLACE.pattern}", re.I)
DIRECTIVE = re.compile(
    r"\*{3} ?((Begin|End) Patch|End of File|(Update|Add|Delete) File|Move to)", re.I
)
HUNK = re.compile(
    r"@@(?: ?-(?P<line>\d{1,9})(?:,(?P<old>\d{1,9}))? \+\d+(?:,(?P<new>\d{1,9}))? ?@@|\s|@*+$)"
)
_NAMES = re.compile(r"(?:---|\+{3}) (.*)\n(?:\+{3} (.*)|(?=@@))")  # of the old and the new file
_GIT = re.compile(r"diff --git |index \w+\.\.\w|(new|old|new file) mode \d|similarity index ")
_FILE = re.compile(r"\*{3} ?(?:(?P<add>Add)|Update) File:?(?P<path>.*)", re.I)
_REMOVAL = re.compile(
    r"(rename|copy) (from|to) \S+$|deleted file mode \d|\+\+\+ /dev/null"
    r"|(?i:\*{3} ?(Delete File|Move to))"
)
_MOST_DIVIDERS = 50

Rows = Sequence[str]


@dataclass(frozen=True)
class Edit:
    """Puts new lines in the place of old ones, or of the whole file."""

    path: str | None
    # Each way to read it, as old and new lines, the likeliest first. The file decides.
    readings: Sequence[tuple[Rows, Rows]]
    whole: bool = False
    # These only choose between places that fit equally well.
    line: int | None = None
    under: Rows = ()  # lines above it, such as that of its class and then its method
    follows: bool = False  # it is below the edit before it
    at_end: bool = False

    @classmethod
    def of_file(cls, path: str | None, rows: Rows) -> "Edit":
        return cls(path, [((), rows)], whole=True)

    @property
    def text(self) -> str:
        return "".join(self.readings[0][1])


def block(path: str | None, body: Rows) -> Edit:
    """From the lines between SEARCH and REPLACE. The file may have ======= lines of its own."""
    line = None
    if numbers := re.match(r":start_line: ?(\d{1,9})\n(:end_line:.*\n)?-{5,}\n", "".join(body[:3])):
        line, body = int(numbers[1]), body[numbers[0].count("\n") :]
    dividers = [at for at, row in enumerate(body) if DIVIDER.match(row)]
    dividers = dividers or [at for at, row in enumerate(body) if re.fullmatch(r"={3,}\s*", row)]
    if not dividers:
        raise Unusable("a block lacks its ======= line")
    if len(dividers) > _MOST_DIVIDERS:
        raise Unusable(f"a block has over {_MOST_DIVIDERS} ======= lines")
    return Edit(path, [(body[:at], body[at + 1 :]) for at in reversed(dividers)], line=line)


def starts_patch(rows: Rows) -> bool:
    """Whether the first of these lines is the head of a patch, a file in it, or a hunk."""
    first = "".join(rows[:2])
    return first.startswith("diff --git ") or any(p.match(first) for p in (HUNK, DIRECTIVE, _NAMES))


def is_head(row: str) -> bool:
    return any(pattern.match(row) for pattern in (HUNK, DIRECTIVE, _GIT, _REMOVAL))


def is_marker(row: str) -> bool:
    """Whether a line belongs to a notation. A ======= line alone may be a title's underline."""
    return (
        any(pattern.match(row) for pattern in (STRAY, HUNK, DIRECTIVE))
        or row.startswith(("diff --git ", "--- a/", "+++ b/", "\\ No newline at"))
        or row.rstrip().endswith(">>>>> REPLACE")
    )


def patch(rows: Rows, path: str | None, names: FileNames, known: Collection[str]) -> Iterator[Edit]:
    """From a unified diff or a `*** Begin Patch`, with or without heads. No count is trusted.

    `path` is the file until a head names another. `known` are the files' lines, stripped.
    """
    if any(map(_REMOVAL.match, rows)):
        raise Unusable("a reply cannot delete or rename a file")
    rows = [row for row in rows if not row.startswith("\\ No newline")]
    is_new, start = False, 0  # of the current file's rows
    for at, row in enumerate(rows):
        directive, pair = _FILE.match(row), _NAMES.match("".join(rows[at : at + 2]))
        is_pair = pair and row[1:].strip() not in known  # else it removes a line such as "-- x"
        if at < start or not (directive or is_pair):
            continue
        yield from _of_one_file(path, rows[start:at], is_new, known)
        if directive:
            name = directive["path"].strip(" *")
            path, is_new = names.in_diff(name, name) or name, bool(directive["add"])
        elif pair:
            path, is_new = (
                names.in_diff(pair[1], pair[2] or pair[1]) or path,
                "/dev/null" in pair[1],
            )
        start = at + (2 if pair and pair[2] else 1)
    yield from _of_one_file(path, rows[start:], is_new, known)


def _of_one_file(
    path: str | None, rows: Rows, is_new: bool, known: Collection[str]
) -> Iterator[Edit]:
    if is_new:
        yield _new_file(path, rows)
        return
    heads: list[str] = []  # the @@ lines above the hunk
    start, follows = 0, False
    for at, row in enumerate([*rows, "*** End Patch"]):
        is_gap = row.strip() in ("...", "…") and row.strip() not in known
        if not (is_gap or is_head(row)):
            continue
        if any(each.startswith(("+", "-")) for each in rows[start:at]):
            at_end = bool(DIRECTIVE.match(row)) and "end of file" in row.lower()
            yield _hunk(path, heads, rows[start:at], follows, at_end)
            heads, follows = [], True
        heads, start = [*heads[-3:], row] if HUNK.match(row) else [], at + 1


def _new_file(path: str | None, body: Rows) -> Edit:
    body = _trimmed(body)
    if not all(row.startswith("+") or row == "\n" for row in body):
        raise Unusable(f"a line of the new file {path} does not start with +")
    return Edit.of_file(path, [row.removeprefix("+") for row in body])


def _hunk(path: str | None, heads: Rows, body: Rows, follows: bool, at_end: bool) -> Edit:
    body = _trimmed(body)

    def side(without: str, context: str, gap: str) -> list[str]:
        return [
            row[1:].removeprefix(gap) if row[0] in "+-" else row.removeprefix(context)
            for row in body
            if row[0] != without
        ]

    # Models drop the space before a context line, or add one after the sign.
    margins = (" ", ""), ("", ""), ("  ", " "), ("", " "), (" ", " ")
    readings = [(side("+", *margin), side("-", *margin)) for margin in margins]
    numbers = HUNK.match(heads[-1]) if heads else None
    if numbers and numbers["line"] == "0" and all(row[0] == "+" for row in body):
        return _new_file(path, body)
    line = int(numbers["line"]) if numbers and numbers["line"] else None
    under = [title for head in heads if (title := head.split("@@", 2)[-1].strip())]
    return Edit(path, readings, line=line, under=under, follows=follows, at_end=at_end)


def _trimmed(rows: Rows) -> Rows:
    """Without the blank lines and heads at either end."""
    filled = [at for at, row in enumerate(rows) if row.strip() and not is_head(row)]
    return rows[filled[0] : filled[-1] + 1] if filled else []


def is_bare_diff(rows: Rows, known: Collection[str]) -> bool:
    """Whether lines with no head or label are a diff of the text whose lines are `known`."""
    new = [row for row in rows if row.strip() and row.strip() not in known]
    added = [row for row in new if re.match(r"\+(?![-+=\d])", row)]
    removed = [row for row in new if re.match(r"-(?![-\d])", row)]
    if added:
        return bool(removed) or len(added) == len(new)
    # "- " could make a list item of a line.
    removed = [row for row in removed if row[1:].strip() in known and not re.match(r"- \S", row)]
    return bool(removed) and len(removed) == len(new)
