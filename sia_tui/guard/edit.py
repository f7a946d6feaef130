"""One changed file as the guard's rules see it, and which of their findings are new."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from sia_tui.core.change import Change

_NUMBER = re.compile(r"[-+]?\.?\d[\d_]*+(?:\.\d*+)?(?:[eE][-+]?\d+)?")
_COMMENT_MARKS = {
    "#": ".py .ipynb .sh .bash .zsh .rb .pl .r .jl .yaml .yml .toml .ini .cfg .conf .properties"
    " .mk",
    "//": ".js .mjs .cjs .jsx .ts .tsx .rs .go .c .h .cc .cpp .hpp .cu .java .kt .swift .cs .jsonc",
    "--": ".lua .sql .hs",
}
_COMMENT_MARK = {suffix: mark for mark, some in _COMMENT_MARKS.items() for suffix in some.split()}


class Hit(NamedTuple):
    """One finding in one place."""

    finding: str
    detail: str  # never quotes the file, which may hold a secret
    line: int | None = None
    identity: str = ""  # matches this hit to the same one in another version of the file


def shape(text: str) -> str:
    """Normalises spacing and numbers, so that tuning a line does not make a hit look new."""
    return " ".join(_NUMBER.sub("0", text).split())


def line_finder(text: str, ends: str = "\n") -> Callable[[int], int]:
    """A function from an offset in `text` to its line number."""
    starts = [0, *(match.end() for match in re.finditer(f"[{ends}]", text))]
    return lambda offset: bisect_right(starts, offset)


@dataclass(frozen=True)
class Patched(Change):
    """A change read from a diff, which may be a move, a link, binary, or only some hunks."""

    numbers: tuple[int, ...] | None = None  # if the texts are only hunks: each new line's number
    moved: bool = False  # `before` was under another name
    link: bool = False  # `after` is where a symbolic link leads
    binary: bool = False  # the texts are unknown

    @property
    def extent(self) -> str:
        """How much of the file can be judged."""
        return "name" if self.binary else "hunks" if self.numbers else "whole"


class FileEdit:
    def __init__(self, change: Change) -> None:
        self.path = change.path
        patched = change if isinstance(change, Patched) else Patched(change.path, None, None)
        self.is_new = change.before is None or patched.moved
        self.is_deleted = change.after is None
        self.by_hand = change.by_hand
        self.is_link = patched.link
        self.is_whole = patched.numbers is None
        self._numbers = patched.numbers
        self.before = (change.before or "").replace("\r\n", "\n")
        self.after = (change.after or "").replace("\r\n", "\n")
        self.suffix = PurePosixPath(change.path).suffix.lower()
        self.comment_mark = _COMMENT_MARK.get(self.suffix)

    def number(self, line: int | None) -> int:
        """Maps a line of `after` to its number in the real file, or 0 for no line."""
        return self._numbers[line - 1] if line and self._numbers else line or 0

    def is_comment(self, line: str) -> bool:
        if not self.comment_mark or line.startswith("#!"):
            return False
        return line.lstrip().startswith(self.comment_mark)

    def without_comments(self, text: str) -> str:
        """The text with its comment lines left empty."""
        return "\n".join("" if self.is_comment(line) else line for line in text.split("\n"))

    def added(self, scan: Callable[[str], Iterable[Hit]]) -> list[tuple["FileEdit", Hit]]:
        """The hits that `scan` finds after the change and did not find before it.

        Comparing hits rather than lines catches a command that is completed on another line, and
        does not blame an edit for what its line held already. Unlike a diff, it takes linear time.
        """
        hits = list(scan(self.after))
        old = Counter((hit.finding, hit.identity) for hit in (scan(self.before) if hits else ()))
        new = []
        # Among identical hits, treat those outside the changed lines as the old ones.
        for hit in sorted(hits, key=lambda hit: (hit.line or 0) in self.changed_lines):
            if old[hit.finding, hit.identity]:
                old[hit.finding, hit.identity] -= 1
            else:
                new.append((self, hit))
        return new

    @cached_property
    def changed_lines(self) -> range:
        """The numbers of the new file's lines, from the first that differs to the last."""
        old, new = self.before.split("\n"), self.after.split("\n")
        head = _equal_at_start(old, new)
        tail = _equal_at_start(old[head:][::-1], new[head:][::-1])
        return range(head + 1, len(new) - tail + 1)


def _equal_at_start(old: list[str], new: list[str]) -> int:
    shorter = min(len(old), len(new))
    return next((index for index in range(shorter) if old[index] != new[index]), shorter)
