"""Reverts chosen edits in a later version of a file.

Each version is compared with the one before it, once. From then on every piece of the text knows
the edit that wrote it, and every edit knows the pieces that it replaced. So putting a version
together needs no further comparing, however many edits are reverted.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from sia_tui.core.splices import BYTES, Splice, splices
from sia_tui.store.files import File, Files, differing


class UndoConflict(Exception):
    """A later edit changed a part of what this one wrote, so it cannot be reverted alone."""


@dataclass(frozen=True, eq=False)
class Edit:
    """One run of lines, or one number, that was written in the place of other text."""

    length: int  # of what it wrote
    replaced: list["Piece"]


class Piece(NamedTuple):
    edit: Edit | None  # None in the first version
    text: str  # empty at the place of a deletion


class FileHistory:
    """A file's versions. None stands for one in which the file does not exist."""

    def __init__(self, first: File | None) -> None:
        self._last = first
        self._executable = bool(first and first.executable)
        self._pieces = [Piece(None, _bracketed(first))]

    @property
    def surviving(self) -> set[Edit]:
        """The edits of which something is in the last version."""
        return {piece.edit for piece in self._pieces if piece.edit}

    def add(self, file: File | None) -> list[Edit]:
        """Records the next version, and returns the edits that made it."""
        rest, pieces, edits, at = deque(self._pieces), [], [], 0
        for start, end, text in _splices(self._last, file):
            pieces += _take(rest, start - at)
            deletions = []
            while rest and not rest[0].text:
                deletions.append(rest.popleft())
            if start == end:  # an insertion takes the place of what was deleted there
                edit = Edit(len(text), deletions)
            else:
                edit = Edit(len(text), _take(rest, end - start))
                pieces += deletions
            edits.append(edit)
            pieces.append(Piece(edit, text))
            at = end
        self._last, self._pieces = file, [*pieces, *rest]
        self._executable = file.executable if file else self._executable
        return edits

    def without(self, is_reverted: Callable[[Edit], bool]) -> File | None:
        """The last version without some edits. May raise UndoConflict.

        Reverting an edit that others have replaced entirely changes nothing, unless they go too.
        """
        done: list[Piece] = []
        rest = self._pieces[::-1]
        while rest:
            edit, text = piece = rest.pop()
            if edit and is_reverted(edit):
                if done and done[-1].edit is edit:  # what stood between its pieces is reverted
                    piece = Piece(edit, done.pop().text + text)
                if len(piece.text) == edit.length:
                    rest += reversed(edit.replaced)
                    continue
            done.append(piece)
        if any(edit and is_reverted(edit) for edit, _ in done):
            raise UndoConflict
        whole = "".join(text for _, text in done)
        return File(whole[1:-1].encode(BYTES), self._executable) if whole else None


def undo(before: Files, after: Files, later: Files) -> Files:
    """`later`, without the change from `before` to `after`. May raise UndoConflict."""
    files: dict[str, File | None] = dict(later)
    for path in differing(before, after):
        history = FileHistory(before.get(path))
        edits = set(history.add(after.get(path)))
        history.add(later.get(path))
        files[path] = history.without(edits.__contains__)
    return {path: file for path, file in files.items() if file}


def _bracketed(file: File | None) -> str:
    """The brackets tell an empty file from none. Only making or deleting a file writes them."""
    return f"[{file.data.decode(BYTES)}]" if file else ""


def _splices(old: File | None, new: File | None) -> list[Splice]:
    """Their positions count the opening bracket."""
    if old == new:
        return []
    if not (old and new):
        return [Splice(0, len(_bracketed(old)), _bracketed(new))]
    found = splices(old.data.decode(BYTES), new.data.decode(BYTES))
    return [Splice(start + 1, end + 1, text) for start, end, text in found]


def _take(pieces: deque[Piece], length: int) -> list[Piece]:
    """Removes so many characters from the front, splitting a piece if need be."""
    taken = []
    while length > 0:
        edit, text = piece = pieces.popleft()
        if len(text) > length:
            piece = Piece(edit, text[:length])
            pieces.appendleft(Piece(edit, text[length:]))
        taken.append(piece)
        length -= len(text)
    return taken
