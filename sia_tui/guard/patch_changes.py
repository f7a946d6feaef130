"""Turns a diff into changes: whole texts if it applies to the files on disk, else its hunks."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

from sia_tui.core.errors import ConfigError
from sia_tui.core.text import decode
from sia_tui.guard.edit import Patched
from sia_tui.guard.patch import FilePatch, Side, parse

MAX_BYTES = 10_000_000  # of a diff, and of a file that it is fitted to
_MIN_LINES_TO_MOVE = 3  # a shorter hunk would fit in many wrong places

Hunks = Sequence[tuple[Side, Side]]


def read_patch(data: bytes, source: str, root: Path) -> list[Patched]:
    if len(data) > MAX_BYTES:
        raise ConfigError(
            f"{source} is larger than {MAX_BYTES // 10**6} MB.", "Judge a few files at a time."
        )
    return [change for file in parse(decode(data), source) for change in _changes(file, root)]


def _changes(file: FilePatch, root: Path) -> Iterator[Patched]:
    old, new = _paths(file, root)
    if file.moved == "rename":
        yield Patched(old, "", None)
    before, _ = _excerpt([side for side, _ in file.hunks])
    after, numbers = _excerpt([side for _, side in file.hunks])
    whole = file.created or file.deleted or not file.hunks
    if not whole and (texts := _fit(file.hunks, _read(root, old), _read(root, new))):
        (before, after), whole = texts, True
    yield Patched(
        new,
        None if file.created else before,
        None if file.deleted and not after else after,
        numbers=None if whole else numbers,
        moved=bool(file.moved),
        link=file.link,
        binary=file.binary,
    )


def _paths(file: FilePatch, root: Path) -> tuple[str, str]:
    if file.moved:
        return file.old, file.new
    old, new = (name.removeprefix("./") for name in (file.old, file.new))
    (old_top, _, old_rest), (new_top, _, new_rest) = old.partition("/"), new.partition("/")
    lettered = (not old or old.startswith("a/")) and (not new or new.startswith("b/"))
    # Other prefixes, as from `diff -ru old new`, unless the second is a folder of the project.
    same_name = old_rest == new_rest != "" and old_top != new_top and new_top not in ("", "..")
    if lettered or (same_name and not _read(root, new)):
        old, new = old_rest, new_rest
    # Like git, take the second name, unless it only adds an ending such as .new to the first.
    path = old if not new or (old and new.startswith(f"{old}.")) else new
    return path, path


def _read(root: Path, path: str) -> list[str]:
    """The lines of a file inside the project; none for anything else."""
    with suppress(OSError, ValueError, RuntimeError):
        file = (root / path).resolve()
        if file.is_relative_to(root) and file.is_file() and file.stat().st_size <= MAX_BYTES:
            return decode(file.read_bytes()).removesuffix("\n").split("\n")
    return []


def _excerpt(sides: Sequence[Side]) -> tuple[str, tuple[int, ...]]:
    """The hunks with an empty line between them, and each line's number in the file."""
    rows = [row for side in sides for row in enumerate([*side.lines, ""], side.start + 1)]
    return "\n".join(line for _, line in rows), tuple(number for number, _ in rows)


def _fit(hunks: Hunks, old: list[str], new: list[str]) -> tuple[str, str] | None:
    """The whole old and new texts, if the diff applies or has already been applied."""
    ways = [(old, hunks, 1), (new, [(after, before) for before, after in hunks], -1)]
    # Try the longer side first: the shorter may be only context, which fits both ways.
    ways.sort(key=lambda way: -sum(len(side.lines) for side, _ in way[1]))
    for may_move in (False, True):
        for lines, steps, order in ways:
            if lines and (other := _apply(lines, steps, may_move)) is not None:
                before, after = (_text(lines), other)[::order]
                return before, after
    return None


def _apply(lines: list[str], hunks: Hunks, may_move: bool) -> str | None:
    text = "\n" + _text(lines)
    offsets = list(accumulate((len(line) + 1 for line in lines), initial=0))
    pieces, done = [], 0  # an offset is that of the line end before a line
    for old, new in hunks:
        wanted = "\n" + _text(old.lines)
        at = offsets[old.start] if old.start < len(offsets) else -1
        if at < done or not text.startswith(wanted, at):
            movable = may_move and len(old.lines) >= _MIN_LINES_TO_MOVE
            if not movable or (at := text.find(wanted, done)) < 0:
                return None
        pieces += [text[done + 1 : at + 1], _text(new.lines)]
        done = at + len(wanted) - 1
    return "".join(pieces) + text[done + 1 :]


def _text(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
