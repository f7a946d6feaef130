"""Reads a unified diff, git's or `diff -u`'s.

unidiff would not do: it leaves names quoted, and passes in silence over the lines that a
miscounted hunk leaves out, which would then go unjudged.
"""

import re
from collections import deque
from dataclasses import dataclass, field

from sia_tui.core.errors import ConfigError

_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_QUOTED = re.compile(r'"(?:[^"\\]|\\[0-3][0-7]{2}|\\[abtnvfr"\\])*+"')
_GIT_HEADERS = (
    *("old mode ", "new mode ", "new file ", "deleted file ", "rename ", "copy ", "index "),
    *("similarity ", "dissimilarity ", "Binary files ", "GIT binary patch"),
)
_MOVE = re.compile(r"(rename|copy) (from|to) (.+)")
_LINK = re.compile(r"(?:new file mode|new mode|index \S++) 120000")
_NEVER = ("1970-01-01 ", "1969-12-31 ")  # the date that `diff -N` gives a missing file


@dataclass(frozen=True)
class Side:
    """A hunk's lines in the old file, or in the new."""

    start: int  # the number of lines before the hunk
    lines: list[str]


@dataclass
class FilePatch:
    old: str = ""  # as written, with any prefix such as a/
    new: str = ""
    created: bool = False
    deleted: bool = False
    moved: str = ""  # "rename" or "copy"
    binary: bool = False
    link: bool = False
    hunks: list[tuple[Side, Side]] = field(default_factory=list)


class _Damaged(Exception):
    pass


def parse(text: str, source: str) -> list[FilePatch]:
    """Ignores text around the diff, such as a commit message. Errors never quote the input."""
    rows = deque(text.removesuffix("\n").split("\n"))
    total, files = len(rows), []
    try:
        while rows:
            if file := _file(rows):
                files.append(file)
    except _Damaged as damage:
        raise ConfigError(
            f"{source}, line {total - len(rows)}: {damage}.",
            "Make the diff afresh, with `git diff` or `diff -u`.",
        ) from None
    if not files:
        raise ConfigError(
            f"{source} {'holds no unified diff' if text.strip() else 'is empty'}.",
            "Make one with `git diff --no-color` or `diff -u OLD NEW`.",
        )
    return files


def _file(rows: deque[str]) -> FilePatch | None:
    if rows[0].startswith("diff --git "):
        file = _git_header(rows)
        if _at_names(rows):
            _read_names(file, rows)
    elif _at_names(rows):
        _read_names(file := FilePatch(), rows)
    else:
        return _other(rows.popleft())
    while rows and rows[0].startswith("@@"):
        file.hunks.append(_hunk(rows))
    return file


def _other(row: str) -> FilePatch | None:
    if _HUNK.match(row):
        raise _Damaged("a hunk has no file name above it")
    if row.startswith(("diff --cc ", "diff --combined ")):
        raise _Damaged("a combined diff of a merge cannot be judged")
    if row.startswith("Binary files ") and row.endswith(" differ"):
        old, _, new = row.removeprefix("Binary files ").removesuffix(" differ").partition(" and ")
        return FilePatch(_unquoted(old), _unquoted(new), binary=True)
    return None


def _git_header(rows: deque[str]) -> FilePatch:
    names = rows.popleft().removeprefix("diff --git ")
    # Spaces are not quoted, but the two names are equally long, or else later lines give them.
    middle = len(names) // 2
    file = FilePatch(_unquoted(names[:middle]), _unquoted(names[middle + 1 :]))
    while rows and rows[0].startswith(_GIT_HEADERS):
        row = rows.popleft()
        file.created |= row.startswith("new file")
        file.deleted |= row.startswith("deleted file")
        file.binary |= row.startswith(("Binary files", "GIT binary"))
        file.link |= bool(_LINK.fullmatch(row))
        if move := _MOVE.fullmatch(row):
            file.moved = move[1]
            setattr(file, "old" if move[2] == "from" else "new", _unquoted(move[3]))
    return file


def _at_names(rows: deque[str]) -> bool:
    return len(rows) > 1 and rows[0].startswith("--- ") and rows[1].startswith("+++ ")


def _read_names(file: FilePatch, rows: deque[str]) -> None:
    (old, _, old_date), (new, _, new_date) = (rows.popleft()[4:].partition("\t") for _ in "-+")
    if not (rows and rows[0].startswith("@@")):
        raise _Damaged("no hunk follows the file's name")
    file.created |= old == "/dev/null" or (old_date.startswith(_NEVER) and " -0,0 " in rows[0])
    file.deleted |= new == "/dev/null" or (new_date.startswith(_NEVER) and " +0,0 " in rows[0])
    if not file.moved:
        file.old = file.old if old == "/dev/null" else _unquoted(old)
        file.new = file.new if new == "/dev/null" else _unquoted(new)


def _hunk(rows: deque[str]) -> tuple[Side, Side]:
    if not (header := _HUNK.match(rows.popleft())):
        raise _Damaged("this is not a hunk's header")
    old_start, old_size, new_start, new_size = map(int, header.groups("1"))
    old: list[str] = []
    new: list[str] = []
    while len(old) < old_size or len(new) < new_size or (rows and rows[0].startswith("\\")):
        if not rows or rows[0][:1] not in " +-\\":  # editors strip an empty line's space
            raise _Damaged("the hunk has fewer lines than its header says")
        row = rows.popleft()
        for marks, side in ((" -", old), (" +", new)):
            if row[:1] in marks:
                side.append(row[1:].removeprefix("\ufeff"))
    if (len(old), len(new)) != (old_size, new_size) or (rows and rows[0].startswith(("+", " "))):
        raise _Damaged("the hunk has more lines than its header says")
    return Side(max(old_start - bool(old), 0), old), Side(max(new_start - bool(new), 0), new)


def _unquoted(name: str) -> str:
    if not _QUOTED.fullmatch(name):
        return name
    raw = name[1:-1].encode().decode("unicode_escape").encode("latin-1")
    return raw.decode(errors="surrogateescape")
