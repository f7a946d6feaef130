"""Splits a model's reply into prose and edits, in one pass over its lines."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import dropwhile, islice

from sia_tui.core.text import lines
from sia_tui.propose.errors import Unusable
from sia_tui.propose.reply import notations
from sia_tui.propose.reply.file_names import FileNames
from sia_tui.propose.reply.notations import DIRECTIVE, HUNK, REPLACE, SEARCH, STRAY, Edit, Rows
from sia_tui.propose.reply.reasoning import THINKING, Tag, tags
from sia_tui.propose.reply.whole import PROSE_SUFFIXES

_FENCE = re.compile(r"(?P<indent> {0,3})(?P<mark>`{3,}+|~{3,}+)(?P<label>[^`]*)$")
_UNCLOSED = "a code fence is never closed"
_TERMINAL_LABELS = ("bash", "sh", "shell", "zsh", "console", "output")
_DIFF_LABELS = ("diff", "patch", "udiff")
_MOST_EDITS = 1000  # or fences, or tags; each one costs a scan of the reply or of a file


@dataclass(frozen=True)
class ParsedReply:
    prose: str  # what stands before the first edit, or else after it
    edits: tuple[Edit, ...]
    flaw: str = ""  # why the edits cannot be trusted


def read(text: str, files: Mapping[str, str]) -> ParsedReply:
    scanner = _Scanner(lines(re.sub(r"\r\n?", "\n", text).rstrip() + "\n"), files)
    flaw = ""
    try:
        scanner.scan()
    except Unusable as error:
        flaw = error.problem
    prose = next(filter(None, ("".join(part).strip() for part in scanner.prose)), "")
    return ParsedReply(prose, tuple(scanner.edits), flaw)


class _Scanner:
    """Each `_read` method starts at row `at`, and moves it past what it has read."""

    def __init__(self, rows: list[str], files: Mapping[str, str]) -> None:
        self.rows, self.files = rows, files
        self.names = FileNames(files)
        self.only = next(iter(files)) if len(files) == 1 else ""
        self.fences = {at: fence for at, row in enumerate(rows) if (fence := _FENCE.match(row))}
        self.starts: dict[tuple[int, int], bool] = {}  # the cache of `_starts_edit`
        self.at = 0
        self.prose: list[list[str]] = [[]]  # the stretches between edits
        self.edits: list[Edit] = []
        self.wrapper: re.Match[str] | None = None  # the open fence around blocks or a patch
        self.has_patch = False

    @cached_property
    def known(self) -> set[str]:
        """The files' lines, stripped."""
        return {row.strip() for text in self.files.values() for row in lines(text)} - {""}

    def scan(self) -> None:
        every = ((at, tag) for at, row in enumerate(self.rows) for tag in tags(row))
        found = list(islice(every, _MOST_EDITS + 1))
        if len(self.fences) + len(found) > _MOST_EDITS:
            raise Unusable(f"the reply has over {_MOST_EDITS:,} fences and tags")
        try:
            self._read_rest()
        except Unusable:
            # What could not be read may be thinking, of which only the end is marked.
            at, tag = found[0] if found else (0, None)
            if not tag or at < self.at or not tag.ends_thinking(self.files.values()):
                raise
            self.at = at
            self._read_rest()

    def _read_rest(self) -> None:
        while self.at < len(self.rows):
            row = self.rows[self.at]
            if (tag := next(tags(row), None)) and self._skip_reasoning(tag):
                continue
            if SEARCH.match(row):
                self._read_block()
            elif self._starts_patch(self.rows[self.at : self.at + 2]):
                self._read_patch()
            elif fence := _FENCE.match(row):
                self._read_fence(fence)
            elif STRAY.match(row):
                raise Unusable("a block's markers are not <<<<<<< SEARCH and >>>>>>> REPLACE")
            elif self.has_patch and (row[0] == "+" or self._is_removal(row)):
                raise Unusable("a diff is broken off by a line that is not in the file")
            else:
                self.prose[-1] += [] if re.fullmatch(r"\s*</?\w+>\s*", row) else [row]
                self.at += 1
        if self.wrapper:
            raise Unusable(_UNCLOSED)
        for stretch in self.prose:
            under_a_path = dropwhile(lambda row: self.names.alone(row) not in self.files, stretch)
            if sum(row.strip() in self.known for row in under_a_path) > 2:
                raise Unusable("a file's text stands outside any code fence")

    def _skip_reasoning(self, tag: Tag) -> bool:
        """Moves past the closing tag. Returns False if `tag` is only text."""
        if tag.is_mentioned:
            return False
        if tag.ends_thinking(self.files.values()):
            self.prose, self.edits, self.wrapper, self.has_patch = [[]], [], None, False
        elif tag.opens:
            self.prose[-1].append(tag.before)
        else:
            return False
        for at in range(self.at, len(self.rows)):
            for end in tags(self.rows[at]):
                if end.closes and end.name == tag.name:
                    self.at, self.rows[at] = at, end.after
                    return True
        raise Unusable(f"the reply ends inside {tag.text}")

    def _read_block(self) -> None:
        depth = 0  # a file may hold blocks of its own
        for end in range(self.at, len(self.rows)):
            depth += bool(SEARCH.match(self.rows[end])) - bool(REPLACE.match(self.rows[end]))
            if not depth:
                body = self._unindented(end)[1:]
                return self._add([notations.block(self._edited_path(), body)], end + 1)
        raise Unusable("a block lacks >>>>>>> REPLACE")

    def _read_patch(self) -> None:
        rows = self._unindented(end := self._end_of_patch())
        self._add([*notations.patch(rows, self._edited_path(), self.names, self.known)], end)
        self.has_patch = True

    def _starts_patch(self, rows: Rows) -> bool:
        is_change = self._is_removal(rows[0]) and rows[-1][0] == "+"
        return is_change or notations.starts_patch(rows)

    def _is_removal(self, row: str) -> bool:
        return row[0] == "-" and row[1:].strip() in self.known

    def _end_of_patch(self) -> int:
        """The row after it: its closing fence, what follows `*** End Patch`, or prose."""
        is_enclosed = self.wrapper or "begin patch" in self.rows[self.at].lower()
        old = new = 0  # lines that the last hunk's head promises, and that have not come yet
        for at in range(self.at, len(self.rows)):
            row, fence = self.rows[at], self.fences.get(at)
            if DIRECTIVE.match(row) and "end patch" in row.lower():
                return at + 1
            if self.wrapper and fence and _is_closing(fence, self.wrapper):
                return at
            if not is_enclosed and at > self.at and self._is_prose(at, new):
                return at
            if hunk := HUNK.match(row):
                old, new = int(hunk["old"] or 0), int(hunk["new"] or 0)
            elif row[0] != "\\":
                old, new = old - (row[0] != "+"), new - (row[0] != "-")
        lacks_only_blanks = old == new <= 2
        if is_enclosed or (new > 0 and self.rows[-1][0] in "+-" and not lacks_only_blanks):
            raise Unusable("the reply ends in the middle of a patch")
        return len(self.rows)

    def _is_prose(self, at: int, promised: int) -> bool:
        """Whether a row after a patch that has no fence is no part of it."""
        row = self.rows[at]
        if row.startswith("- ") and self.rows[at - 1] == "\n" and promised <= 0:
            return not self._is_removal(row)  # a list
        return not (row[0] in " +-\\\n" or notations.is_head(row) or row.strip() in self.known)

    def _read_fence(self, fence: re.Match[str]) -> None:
        """It closes the wrapper, or holds a whole file, or becomes the wrapper of other edits."""
        if self.wrapper:
            if _label(fence):
                raise Unusable(_UNCLOSED)
            self.wrapper, self.at = None, self.at + 1
            return
        ahead = self._inside(fence, self.at + 9)
        path = self._heading(remove=False) or self.names.in_label(fence["label"])
        start = _first_marker(ahead)
        is_edit = start is not None or self._is_bare_diff(fence, path or self.only)
        if not is_edit or self._is_own_text(ahead, path or self.only):
            self._read_file(fence, path)
            return
        if start is None:  # the diff may start with a comment that names its file
            start = int(
                ahead[0].strip() not in self.known and bool(self.names.in_comment(ahead[0]))
            )
        named = (self.names.alone(row) or self.names.in_comment(row) for row in ahead[:start])
        self.prose[-1] += [f"{name}\n" for name in named if name]
        self.wrapper, self.at = fence, self.at + 1 + start
        if not any(map(SEARCH.match, ahead[start : start + 1])):
            self._read_patch()

    def _is_own_text(self, ahead: Rows, target: str) -> bool:
        """Whether a fence starts with markers because its file does."""
        own = lines(self.files.get(target, "")[:2000])[:8]
        if _first_marker(own) is None and not target.endswith((".diff", ".patch")):
            return False
        heads = (row for row in ahead if row.startswith(("--- ", "*** Update")))
        if any(row.split("\t")[0].rstrip().endswith(target) for row in heads):
            return False
        return not any(map(SEARCH.match, ahead)) or any(map(SEARCH.match, own))

    def _is_bare_diff(self, fence: re.Match[str], target: str) -> bool:
        ends = (at for at, end in self.fences.items() if at > self.at and _is_closing(end, fence))
        rows = self._inside(fence, next(ends, len(self.rows)))
        if _label(fence) in _DIFF_LABELS:
            return any(row[0] in "+-" for row in rows)
        is_old = (not target or target in self.files) and not any(map(notations.is_head, rows))
        return is_old and notations.is_bare_diff(rows, self.known)

    def _read_file(self, fence: re.Match[str], path: str | None) -> None:
        self._heading()
        end = self._end_of_file(fence["mark"], path or self.only)
        body = self._inside(fence, end)
        if body and (first := self.names.known(body[0].strip())) and path in (None, first):
            path, body = first, body[1:]
        elif body and not path:
            path = self.names.in_comment(body[0])
        last = body[-1].strip() if body else ""
        if self.names.known(last) and last not in self.known:  # its "end" opens the next file
            raise Unusable(_UNCLOSED)
        is_terminal = not path and _label(fence) in _TERMINAL_LABELS
        is_command = is_terminal and not any(re.search(r"sh$|^[^.]*$", p) for p in self.files)
        is_aside = is_command or THINKING.fullmatch(_label(fence))
        self._add([] if is_aside else [Edit.of_file(path, body)], end + 1)

    def _end_of_file(self, mark: str, path: str) -> int:
        """The row that closes a fence, even if the file has fences of the same length."""
        fences: list[int] = []  # like `mark`, up to the next edit
        depth, closing = 0, None
        for at, fence in self.fences.items():
            if at > self.at and fence["mark"].startswith(mark):
                if depth < 0 and self._starts_edit(fences[-1], at):
                    break
                fences.append(at)
                depth += 1 if _label(fence) else -1
                closing = closing or (at if depth < 0 else None)
        if closing is None:
            raise Unusable(_UNCLOSED)
        inner = sum(row.lstrip(" ").startswith(mark) for row in lines(self.files.get(path, "")))
        may_nest = inner or (len(mark) == 3 and path.endswith(PROSE_SUFFIXES))
        if closing == fences[-1] or not may_nest:
            return closing
        if len(fences) == inner + 1:
            return fences[-1]
        raise Unusable("it is unclear where the file ends: use a fence longer than any inside it")

    def _starts_edit(self, previous: int, fence: int) -> bool:
        """Whether another edit starts between two fences, or with the second."""
        if (previous, fence) not in self.starts:
            above = "".join(self.rows[previous + 1 : fence]).strip().rpartition("\n")[2]
            markers = filter(notations.is_marker, self.rows[previous + 1 : fence + 4])
            is_marked = any(row.strip() not in self.known for row in markers)
            self.starts[previous, fence] = is_marked or bool(self.names.alone(above))
        return self.starts[previous, fence]

    def _inside(self, fence: re.Match[str], end: int) -> Rows:
        return [row.removeprefix(fence["indent"]) for row in self.rows[self.at + 1 : end]]

    def _unindented(self, end: int) -> Rows:
        """The rows from here, without the indentation of a fence in a list."""
        rows, indent = self.rows[self.at : end], self.wrapper["indent"] if self.wrapper else ""
        is_indented = all(row.startswith(indent) or not row.strip() for row in rows)
        return [row.removeprefix(indent) for row in rows] if is_indented else rows

    def _edited_path(self) -> str | None:
        """The file that is named above, or else that of the last block or hunk."""
        earlier = (edit.path for edit in reversed(self.edits) if not edit.whole)
        labelled = self.wrapper and self.names.in_label(self.wrapper["label"])
        return self._heading() or labelled or next(earlier, None)

    def _heading(self, remove: bool = True) -> str | None:
        """The file named on the line above. A bare path there is removed from the prose."""
        above = self.prose[-1]
        while above and not above[-1].strip():
            above.pop()
        row = above[-1] if above else ""
        if (path := self.names.alone(row)) and remove:
            above.pop()
        return path or self.names.in_sentence(row)

    def _add(self, edits: list[Edit], next_row: int) -> None:
        self.edits += edits
        if len(self.edits) > _MOST_EDITS:
            raise Unusable(f"the reply has over {_MOST_EDITS:,} edits")
        self.prose.append([])
        self.at = next_row


def _label(fence: re.Match[str]) -> str:
    return fence["label"].strip().lower()


def _is_closing(fence: re.Match[str], opening: re.Match[str]) -> bool:
    """In a diff, a fence that is indented further is a context line."""
    is_bare = fence["mark"].startswith(opening["mark"]) and not _label(fence)
    return is_bare and len(fence["indent"]) <= len(opening["indent"])


def _first_marker(rows: Rows) -> int | None:
    """Where a block or a patch starts, if at most a path, a comment or `<<EOF` stands before it."""
    for at in [at for at, row in enumerate(rows) if row.strip()][:2]:
        if SEARCH.match(rows[at]) or notations.starts_patch(rows[at : at + 2]):
            return at
        if not re.match(r"\s*(#|//|[^\s+-]\S*$|.*<< ?\W?\w+\W?$)", rows[at][:300]):
            break
    return None
