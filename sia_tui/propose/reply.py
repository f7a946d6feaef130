"""Parses a model's reply into prose and edits."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass

from sia_tui.core.text import lines

_SEARCH = re.compile(r"\s*<{5,9} ?SEARCH\s*$", re.I)
_REPLACE = re.compile(r"\s*>{5,9} ?REPLACE\s*$", re.I)
_STRAY_MARKER = re.compile(r"\s*(<{5,}|>{5,})")
_FENCE = re.compile(r"(?P<indent> {0,3})(?P<mark>`{3,}+|~{3,}+)(?P<info>[^`]*)$")
_THINK = re.compile(r"\s*<think(ing)?>")
_THOUGHT = re.compile(r"</think(?:ing)?>")
_DECORATION = re.compile(
    r"^(#+ |[-*] |\d+\. )?[*`\"' ]*((file(name)?|path):)?[*`\"' ]*|(?<![*`\"':])[*`\"':]++$", re.I
)
_PATH = re.compile(r"(?=.*[A-Za-z])\S*[./]\S*[^\s.)]|[A-Z]\w*file")
_MARK = re.compile(r"^[ \t]*+(?:```|~~~|<{5})|</think", re.M)
_MOST_MARKS = 1000  # each one costs a scan of the reply or of a file
_LONGEST_HEADING = 1200
PROSE_SUFFIXES = (".md", ".markdown", ".mdx", ".txt", ".rst")


class Unusable(Exception):
    """A reply that gives no edit. `problem` is for the history, and `detail` for the model."""

    def __init__(self, problem: str, detail: str = "", unmatched: str | None = None) -> None:
        super().__init__(problem)
        self.problem = problem
        self.detail = detail
        self.unmatched = unmatched  # the file that a SEARCH block did not fit


class CutOff(Unusable):
    """A reply that ended too soon."""

    def __init__(self, how: str, cap: str) -> None:
        super().__init__(f"the reply was cut off {how}; it must fit in {cap}")


@dataclass(frozen=True)
class WholeFile:
    path: str | None
    text: str


@dataclass(frozen=True)
class SearchBlock:
    path: str | None
    body: tuple[str, ...]  # not split yet, since a ======= line may belong to the file


@dataclass(frozen=True)
class ParsedReply:
    prose: str  # what stands before the first edit, or else after it
    edits: tuple[WholeFile | SearchBlock, ...]
    flaw: str = ""  # why the edits cannot be trusted


def read(text: str, files: Mapping[str, str]) -> ParsedReply:
    scanner = _Scanner(lines(re.sub(r"\r\n?", "\n", text).rstrip() + "\n"), files)
    flaw = ""
    try:
        if len(_MARK.findall(text)) > _MOST_MARKS:
            raise Unusable(f"the reply has over {_MOST_MARKS:,} fences and blocks")
        scanner.scan()
    except Unusable as error:
        flaw = error.problem
    prose = next(filter(None, ("".join(part).strip() for part in scanner.prose)), "")
    return ParsedReply(prose, tuple(scanner.edits), flaw)


class _Scanner:
    def __init__(self, rows: list[str], files: Mapping[str, str]) -> None:
        self.rows, self.files = rows, files
        self.names = _names(files)
        self.fences = {at: fence for at, row in enumerate(rows) if (fence := _FENCE.match(row))}
        self.named: dict[tuple[int, int], bool] = {}
        self.at = 0
        self.prose: list[list[str]] = [[]]  # the stretches between edits
        self.edits: list[WholeFile | SearchBlock] = []
        self.wrapped = False  # inside a fence that holds SEARCH blocks

    def scan(self) -> None:
        while self.at < len(self.rows):
            row = self.rows[self.at]
            if _THINK.match(row):
                self._skip_thought()
            elif _THOUGHT.search(row) and "<think" not in row and "`</think" not in row:
                # The chat template opened <think>, so everything so far was reasoning.
                self.prose, self.edits = [[]], []
                self._skip_thought()
            elif _SEARCH.match(row):
                self._block()
            elif _STRAY_MARKER.match(row):
                raise Unusable("a block's markers are not <<<<<<< SEARCH and >>>>>>> REPLACE")
            elif fence := _FENCE.match(row):
                self._fence(fence)
            else:
                self.prose[-1].append(row)
                self.at += 1

    def _find(self, pattern: re.Pattern[str], problem: str) -> int:
        for index in range(self.at, len(self.rows)):
            if pattern.search(self.rows[index]):
                return index
        raise Unusable(problem)

    def _skip_thought(self) -> None:
        self.at = self._find(_THOUGHT, "the reply ends inside <think>")
        self.rows[self.at] = _THOUGHT.split(self.rows[self.at], maxsplit=1)[1]

    def _block(self) -> None:
        end = self._find(re.compile(f"^{_REPLACE.pattern}", re.I), "a block lacks >>>>>>> REPLACE")
        body = self.rows[self.at + 1 : end]
        if any(map(_SEARCH.match, body)):
            raise Unusable("a block lacks >>>>>>> REPLACE")
        blocks = (edit.path for edit in reversed(self.edits) if isinstance(edit, SearchBlock))
        self._add(SearchBlock(self._heading() or next(blocks, None), tuple(body)), end)

    def _fence(self, fence: re.Match[str]) -> None:
        inside = [row for row in self.rows[self.at + 1 : self.at + 5] if row.strip()]
        if inside and self._path(inside[0]):
            del inside[0]
        closes = self.wrapped and not fence["info"].strip()
        if closes or (inside and _SEARCH.match(inside[0])):
            self.wrapped = not closes
            self.at += 1
            return
        named = map(self._known, re.split(r"[\s:=\"]+", fence["info"]))
        path = self._heading() or next(filter(None, named), None)
        end = self._closing(fence["mark"], path)
        body = [row.removeprefix(fence["indent"]) for row in self.rows[self.at + 1 : end]]
        if body and (first := self._known(body[0].strip())) and path in (None, first):
            path, body = first, body[1:]
        elif body and not path:
            path = self._known(body[0].lstrip("#/ ").strip())  # a comment, so it stays
        self._add(WholeFile(path, "".join(body)), end)

    def _closing(self, mark: str, path: str | None) -> int:
        """The row that closes a fence, even if the file has fences of the same length."""
        fences = self._fences_ahead(mark)
        index = next((at for at, depth in fences if depth < 0), None)
        if index is None:
            raise Unusable("a code fence is never closed")
        if path is None and len(self.files) == 1:
            (path,) = self.files
        inner = sum(
            row.lstrip(" ").startswith(mark) for row in lines(self.files.get(path or "", ""))
        )
        may_nest = inner or (len(mark) == 3 and (path or "").endswith(PROSE_SUFFIXES))
        if index == fences[-1][0] or not may_nest:
            return index
        if len(fences) == inner + 1:
            return fences[-1][0]
        raise Unusable("it is unclear where the file ends: use a fence longer than any inside it")

    def _fences_ahead(self, mark: str) -> list[tuple[int, int]]:
        """Each fence like `mark` until the next file, with how many are open after it."""
        fences: list[tuple[int, int]] = []
        depth = 0
        for index, fence in self.fences.items():
            if index > self.at and fence["mark"].startswith(mark):
                if depth < 0 and self._is_named(index, fences[-1][0]):
                    break
                depth += 1 if fence["info"].strip() else -1
                fences.append((index, depth))
        return fences

    def _is_named(self, fence: int, previous: int) -> bool:
        """Whether a path is the last thing between two fences."""
        if (fence, previous) not in self.named:
            between = "".join(self.rows[previous + 1 : fence])
            self.named[fence, previous] = bool(self._path(between.strip().rpartition("\n")[2]))
        return self.named[fence, previous]

    def _add(self, edit: WholeFile | SearchBlock, end: int) -> None:
        self.edits.append(edit)
        self.prose.append([])
        self.at = end + 1

    def _heading(self) -> str | None:
        """The file named on the line above. A bare path there is removed from the prose."""
        above = self.prose[-1]
        while above and not above[-1].strip():
            above.pop()
        if not above:
            return None
        if path := self._path(above[-1]):
            above.pop()
            return path
        words = re.findall(r"[\w./-]+", above[-1])
        named = {self._known(word.rstrip("./-")) for word in words} - {None}
        return named.pop() if len(named) == 1 and above[-1].rstrip("*\n ").endswith(":") else None

    def _path(self, row: str) -> str | None:
        if len(row) > _LONGEST_HEADING:
            return None
        if known := self._known(row.strip()):  # its name may look like decoration: `1. intro.md`
            return known
        name = re.sub(r"^(\./)+", "", _DECORATION.sub("", row.strip()))
        folder, _, base = name.rpartition("/")
        # A line with a space is prose, unless the space is in the name of a known folder.
        new = base if folder and any(path.startswith(f"{folder}/") for path in self.files) else name
        plain = len(name) < 256 and (_PATH.fullmatch(name) or _PATH.fullmatch(new))
        return self._known(name) or (name if plain else None)

    def _known(self, name: str) -> str | None:
        return name if name in self.files else self.names.get(unicodedata.normalize("NFC", name))


def _names(files: Mapping[str, str]) -> dict[str, str | None]:
    """Each file by its path, and by its bare name if that is unique.

    A name from macOS may hold an accent as a character of its own, which no model writes back.
    """
    paths = {unicodedata.normalize("NFC", path): path for path in files}
    bare: dict[str, str | None] = {}
    for name, path in paths.items():
        base = name.rpartition("/")[2]
        bare[base] = None if base in bare else path
    return bare | paths
