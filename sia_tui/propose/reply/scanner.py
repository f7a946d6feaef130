"""Parses a model's reply into prose and edits."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import dropwhile

from sia_tui.core.text import lines
from sia_tui.propose.errors import Unusable
from sia_tui.propose.reply import notations
from sia_tui.propose.reply.notations import DIRECTIVE, HUNK, REPLACE, SEARCH, STRAY, Edit, Rows
from sia_tui.propose.reply.whole import PROSE_SUFFIXES

_FENCE = re.compile(r"(?P<indent> {0,3})(?P<mark>`{3,}+|~{3,}+)(?P<info>[^`]*)$")
# One spelling for the tags around reasoning: <seed:think>, [THINK], <|begin_of_thought|> and so on.
_THINKING = r"think(?:ing)?|thoughts?|reason(?:ing)?"
_TAG = re.compile(
    r"[<◁]\|?(?:(?P<end>/|end_(?:of_)?)|begin_of_|start_)?(?:\w{1,9}:)?"
    rf"(?P<name>{_THINKING}|reflection|analysis|scratch_?pad|(?:inner_)?monologue|draft)"
    r"(?: \w+=[^<>\n]{1,80})?\|?[>▷]|\[(?P<slash>/)?(?-i:THINK)\]"
    r"|<\|channel\|?>(?:analysis|thought)|(?P<final><\|channel\|>final<\|message\|>|<channel\|>)",
    re.I,
)
_UNCLOSED = "a code fence is never closed"
_TERMINAL_LABELS = ("bash", "sh", "shell", "zsh", "console", "output")
_DIFF_LABELS = ("diff", "patch", "udiff")
_DECORATION = re.compile(
    r"^(#+ |[-*] |\d+\. )?[*`\"' ]*((file(name)?|path):)?[*`\"' ]*|(?<![*`\"':])[*`\"':]++$", re.I
)
_PATH_TAG = re.compile(r"</?(file_?)?(path|name|file)>")
_PATH = re.compile(r"(?=.*[A-Za-z])\S*[./]\S*[^\s.)]|[A-Z]\w*file")
_MOST_EDITS = 1000  # or fences, or tags; each one costs a scan of the reply or of a file
_LONGEST_HEADING = 1200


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
    def __init__(self, rows: list[str], files: Mapping[str, str]) -> None:
        self.rows, self.files = rows, files
        self.names = _names(files)
        self.fences = {at: fence for at, row in enumerate(rows) if (fence := _FENCE.match(row))}
        self.named: dict[tuple[int, int], bool] = {}
        self.at = 0
        self.prose: list[list[str]] = [[]]  # the stretches between edits
        self.edits: list[Edit] = []
        self.wrapper: re.Match[str] | None = None  # the open fence around blocks or a patch
        self.patched = False
        self.has_script = any(re.search(r"sh$|^[^.]*$", path) for path in files)

    @cached_property
    def known(self) -> set[str]:
        return {row.strip() for text in self.files.values() for row in lines(text)} - {""}

    def scan(self) -> None:
        if len(self.fences) + sum(len(_TAG.findall(row)) for row in self.rows) > _MOST_EDITS:
            raise Unusable(f"the reply has over {_MOST_EDITS:,} fences and tags")
        try:
            self._scan()
        except Unusable:
            # What could not be read may be reasoning, of which only the end is marked.
            tags = ((at, tag) for at, row in enumerate(self.rows) if (tag := _TAG.search(row)))
            at, tag = next(tags, (0, None))
            if not tag or at < self.at or not self._ends_reasoning(tag):
                raise
            self.at = at
            self._scan()

    def _scan(self) -> None:
        while self.at < len(self.rows):
            row = self.rows[self.at]
            if (tag := _TAG.search(row)) and self._skip_reasoning(tag):
                continue
            if SEARCH.match(row):
                self._block()
            elif self._starts_patch(self.rows[self.at : self.at + 2]):
                self._patch()
            elif fence := _FENCE.match(row):
                self._fence(fence)
            elif STRAY.match(row):
                raise Unusable("a block's markers are not <<<<<<< SEARCH and >>>>>>> REPLACE")
            elif self.patched and (row[0] == "+" or self._is_removal(row)):
                raise Unusable("a diff is broken off by a line that is not in the file")
            else:
                self.prose[-1] += [] if re.fullmatch(r"\s*</?\w+>\s*", row) else [row]
                self.at += 1
        if self.wrapper:
            raise Unusable(_UNCLOSED)
        for stretch in self.prose:
            under_a_path = dropwhile(lambda row: not self._known(self._path(row) or ""), stretch)
            if sum(row.strip() in self.known for row in under_a_path) > 2:
                raise Unusable("a file's text stands outside any code fence")

    def _starts_patch(self, rows: Rows) -> bool:
        is_change = self._is_removal(rows[0]) and rows[-1][0] == "+"
        return is_change or notations.starts_patch(rows)

    def _is_removal(self, row: str) -> bool:
        return row[0] == "-" and row[1:].strip() in self.known

    def _ends_reasoning(self, tag: re.Match[str]) -> bool:
        """Whether it closes a tag that the chat template opened, and is not just spoken of."""
        if not (_closes(tag) and re.fullmatch(_THINKING, _name(tag))):
            return False
        alone = tag.string.strip() == tag[0]
        return alone or not any(tag[0] in text for text in self.files.values())

    def _skip_reasoning(self, tag: re.Match[str]) -> bool:
        before, after = tag.string[: tag.start()], tag.string[tag.end() :]
        is_in_a_sentence = re.search(r"\w,? $", before[-3:]) and re.match(r"[ ,.]+\w", after)
        if is_in_a_sentence or (before.endswith("`") and after.startswith("`")):
            return False
        if self._ends_reasoning(tag):
            self.prose, self.edits, self.wrapper, self.patched = [[]], [], None, False
        elif _closes(tag) or (before.strip()[-1:] not in ".!" and after.strip()):
            return False
        else:
            self.prose[-1].append(before)
        for at in range(self.at, len(self.rows)):
            for end in filter(_closes, _TAG.finditer(self.rows[at])):
                if _name(end) == _name(tag):
                    self.at, self.rows[at] = at, self.rows[at][end.end() :]
                    return True
        raise Unusable(f"the reply ends inside {tag[0]}")

    def _block(self) -> None:
        depth = 0  # a file may hold blocks of its own
        for end in range(self.at, len(self.rows)):
            depth += bool(SEARCH.match(self.rows[end])) - bool(REPLACE.match(self.rows[end]))
            if not depth:
                body = self._unindented(end)[1:]
                return self._add([notations.block(self._edited_path(), body)], end)
        raise Unusable("a block lacks >>>>>>> REPLACE")

    def _unindented(self, end: int) -> Rows:
        """The rows from here, without the indentation of a fence in a list."""
        rows, indent = self.rows[self.at : end], self.wrapper["indent"] if self.wrapper else ""
        is_indented = all(row.startswith(indent) or not row.strip() for row in rows)
        return [row.removeprefix(indent) for row in rows] if is_indented else rows

    def _edited_path(self) -> str | None:
        """The file that is named above, or else that of the last block or hunk."""
        earlier = (edit.path for edit in reversed(self.edits) if not edit.whole)
        labelled = self.wrapper and self._labelled(self.wrapper)
        return self._heading() or labelled or next(earlier, None)

    def _labelled(self, fence: re.Match[str]) -> str | None:
        return next(filter(None, map(self._known, re.split(r"[\s:=\"]+", fence["info"]))), None)

    def _patch(self) -> None:
        rows = self._unindented(end := self._end_of_patch())
        edits = notations.patch(rows, self._edited_path(), self._patched_path, self.known)
        self._add(list(edits), end - 1)
        self.patched = True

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

    def _patched_path(self, old: str, new: str) -> str | None:
        names = [name.partition("\t")[0].strip(' "`') for name in (new, old)]
        stripped = [re.sub(r"^[ab]/", "", name) for name in names]
        known = filter(None, map(self._known, [names[0], stripped[0], names[1], stripped[1]]))
        return next(known, None) or self._path(stripped[0])

    def _fence(self, fence: re.Match[str]) -> None:
        if self.wrapper:
            if fence["info"].strip():
                raise Unusable(_UNCLOSED)
            self.wrapper, self.at = None, self.at + 1
            return
        ahead = [row.removeprefix(fence["indent"]) for row in self.rows[self.at + 1 : self.at + 9]]
        path = self._heading(remove=False) or self._labelled(fence)
        target = path or (next(iter(self.files)) if len(self.files) == 1 else "")
        start = _first_marker(ahead)
        is_own = self._is_own_text(ahead, target)
        if start is not None and not is_own:
            self.wrapper = fence
            self.prose[-1] += [
                name + "\n" for row in ahead[:start] if (name := self._named_in(row))
            ]
            self.at += 1 + start
            if not SEARCH.match(ahead[start]):
                self._patch()
        elif not is_own and self._is_bare_diff(fence, target):
            self.wrapper, self.at = fence, self.at + 1
            if ahead[0].strip() not in self.known and (
                name := self._known(ahead[0].strip("#/ \n"))
            ):
                self.prose[-1].append(f"{name}\n")
                self.at += 1
            self._patch()
        else:
            self._file(fence, path)

    def _file(self, fence: re.Match[str], path: str | None) -> None:
        self._heading()
        end = self._closing(fence["mark"], path)
        body = [row.removeprefix(fence["indent"]) for row in self.rows[self.at + 1 : end]]
        if body and (first := self._known(body[0].strip())) and path in (None, first):
            path, body = first, body[1:]
        elif body and not path:
            path = self._known(body[0].lstrip("#/ ").strip())  # a comment, so it stays
        last = body[-1].strip() if body else ""
        if self._known(last) and last not in self.known:  # the fence under it opens the next file
            raise Unusable(_UNCLOSED)
        label = fence["info"].strip().lower()
        is_shown = not path and label in _TERMINAL_LABELS and not self.has_script
        self._add(
            [] if is_shown or re.fullmatch(_THINKING, label) else [Edit.of_file(path, body)], end
        )

    def _named_in(self, row: str) -> str | None:
        return self._path(row) or self._known(row.lstrip("#/ ").strip())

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
        rows = self.rows[self.at + 1 : next(ends, len(self.rows))]
        rows = [row.removeprefix(fence["indent"]) for row in rows]
        if fence["info"].strip().lower() in _DIFF_LABELS:
            return any(row[0] in "+-" for row in rows)
        is_old = (not target or target in self.files) and not any(map(notations.is_head, rows))
        return is_old and notations.is_bare_diff(rows, self.known)

    def _closing(self, mark: str, path: str | None) -> int:
        """The row that closes a fence, even if the file has fences of the same length."""
        fences = self._fences_ahead(mark)
        index = next((at for at, depth in fences if depth < 0), None)
        if index is None:
            raise Unusable(_UNCLOSED)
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
        """Whether another edit starts between two fences, or with the second."""
        if (fence, previous) not in self.named:
            between = "".join(self.rows[previous + 1 : fence])
            rows = self.rows[previous + 1 : fence + 4]
            is_marked = any(
                notations.is_marker(row) and row.strip() not in self.known for row in rows
            )
            path = self._path(between.strip().rpartition("\n")[2])
            self.named[fence, previous] = is_marked or bool(path)
        return self.named[fence, previous]

    def _add(self, edits: list[Edit], end: int) -> None:
        self.edits += edits
        if len(self.edits) > _MOST_EDITS:
            raise Unusable(f"the reply has over {_MOST_EDITS:,} edits")
        self.prose.append([])
        self.at = end + 1

    def _heading(self, remove: bool = True) -> str | None:
        """The file named on the line above. A bare path there is removed from the prose."""
        above = self.prose[-1]
        while above and not above[-1].strip():
            above.pop()
        if not above:
            return None
        if path := self._path(above[-1]):
            if remove:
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
        name = re.sub(r"^(\./)+", "", _DECORATION.sub("", _PATH_TAG.sub("", row).strip()))
        folder, _, base = name.rpartition("/")
        # A line with a space is prose, unless the space is in the name of a known folder.
        new = base if folder and any(path.startswith(f"{folder}/") for path in self.files) else name
        plain = len(name) < 256 and (_PATH.fullmatch(name) or _PATH.fullmatch(new))
        return self._known(name) or (name if plain else None)

    def _known(self, name: str) -> str | None:
        return name if name in self.files else self.names.get(unicodedata.normalize("NFC", name))


def _closes(tag: re.Match[str]) -> bool:
    return bool(tag["end"] or tag["slash"] or tag["final"])


def _name(tag: re.Match[str]) -> str:
    return (tag["name"] or "think").lower().removesuffix("ing")


def _is_closing(fence: re.Match[str], opening: re.Match[str]) -> bool:
    """In a diff, a fence that is indented further is a context line."""
    is_bare = fence["mark"].startswith(opening["mark"]) and not fence["info"].strip()
    return is_bare and len(fence["indent"]) <= len(opening["indent"])


def _first_marker(rows: Rows) -> int | None:
    """Where a block or a patch starts, if at most a path, a comment or `<<EOF` stands before it."""
    for at in [at for at, row in enumerate(rows) if row.strip()][:2]:
        if SEARCH.match(rows[at]) or notations.starts_patch(rows[at : at + 2]):
            return at
        if not re.match(r"\s*(#|//|[^\s+-]\S*$|.*<< ?\W?\w+\W?$)", rows[at][:300]):
            break
    return None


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
