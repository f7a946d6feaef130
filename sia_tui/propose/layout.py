"""Which targets a prompt holds whole, and in what order, so that it is short and stays cached."""

import keyword
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from sia_tui.core.display import one_line
from sia_tui.propose.reply.whole import PROSE_SUFFIXES, outline

# In tokens, as `count_tokens` gives them.
_SMALL = 24_000  # targets up to this size in all are sent whole
_POINTED = 22_000  # of larger ones, for the files that the evidence points at

_FEW = 3  # so many files are sent whole whatever their size
_LATELY = 8  # prompts
_OUTLINE_LENGTH, _SCANNED = 40_000, 100  # characters in all; and of text, for each one of those
_WORD = re.compile(r"[\w./-]{2,300}")
_DISTINCTIVE = re.compile(r"[A-Za-z]_\w|[a-z][A-Z]")
_GROUPS = (1 / 2, 1 / 8)  # the shares of the files' text from the second group on, and in the last


@dataclass(frozen=True)
class Layout:
    groups: Sequence[Sequence[str]] = ((), (), ())  # the whole files; the last group changes most
    outline: Sequence[str] = ()  # a line for every target, unless all are whole

    @property
    def whole(self) -> list[str]:
        return [path for group in self.groups for path in group]


class FileOrder:
    """Lays out a proposer's prompts, each as much like the last as it can.

    A provider caches up to the end of each group. So a group stays exactly as it is, until a file
    changes in it or in one before it.
    """

    def __init__(self) -> None:
        self._count = 0  # of prompts
        self._groups: dict[str, int] = {}  # the last prompt's whole files, in its order
        self._hashes: dict[str, int] = {}
        self._changed: dict[str, int] = {}  # the count when each file last did
        self._touched: dict[str, int] = {}  # when the model last edited it or asked for it
        self._wanted: dict[str, int] = {}  # the same, unless that was the first time
        self._outlines: dict[str, tuple[int, list[str]]] = {}  # each with the hash of its text

    def want(self, paths: Iterable[str]) -> None:
        """Sending a file once when it is asked for costs less than adding it to the cached text."""
        for path in paths:
            if self._touched.get(path, self._count) < self._count or path in self._groups:
                self._wanted[path] = self._count
            self._touched[path] = self._count

    def arrange(
        self,
        files: Mapping[str, str],
        sizes: Mapping[str, int],
        evidence: Sequence[str],
        ideas: str,
        room: int,
    ) -> Layout:
        """`sizes` and `room` are in tokens. `evidence` are texts that may name some files.

        A file that the model has lately used stays for as long as its `ideas` name it.
        """
        self._count += 1
        before, self._hashes = self._hashes, {path: hash(text) for path, text in files.items()}
        changed = {p for p in before | self._hashes if before.get(p) != self._hashes.get(p)}
        self._changed |= dict.fromkeys(changed if before else (), self._count)
        few = len(files) <= _FEW
        if sum(sizes.values()) <= (room if few else min(_SMALL, room * 3 // 4)):
            pointed = [] if few else _pointed_at(evidence, dict.fromkeys(files, ()))
            return Layout(self._regroup({*files}, changed, {*pointed}, sizes, room))
        names = self._outline(files, files.keys() - self._outlines)
        self.want([p for p in _pointed_at([ideas], names) if self._is_recent(self._touched, p)])
        pointed = [path for path in _pointed_at(evidence, names) if changed or path in self._groups]
        needed = self._needed(sizes, pointed, room := room * 3 // 4)
        groups = self._regroup(needed, changed, {*pointed}, sizes, room)
        # The line of a file that is whole is not renewed, so that a keep leaves the outline cached.
        names = self._outline(files, files.keys() - self._groups)
        width = _OUTLINE_LENGTH // len(files)
        rows = (f"{path}: {one_line(', '.join(names[path]), width)}" for path in files)
        return Layout(groups, [row.removesuffix(": ") for row in rows])

    def _needed(self, sizes: Mapping[str, int], pointed: list[str], room: int) -> set[str]:
        """What the model has lately worked on, and what the evidence points at."""
        latest = {p: max(self._wanted.get(p, 0), self._changed.get(p, 0)) for p in sizes}
        recent = (path for path in sizes if latest[path] and self._is_recent(latest, path))
        worked_on = sorted(recent, key=lambda path: -latest[path])
        return {*fitting([*worked_on, *fitting(pointed, sizes, _POINTED)], sizes, room)}

    def _regroup(
        self,
        needed: set[str],
        changed: set[str],
        pointed: set[str],
        sizes: Mapping[str, int],
        room: int,
    ) -> list[list[str]]:
        """What is likeliest to change goes last, the more so if it is small."""

        def chance(path: str) -> float:
            is_known = path in pointed or path in self._changed
            recent = 4 * self._is_recent(self._changed, path) + self._is_recent(self._touched, path)
            return recent + is_known + 0.1

        last = len(_GROUPS)
        unspoilt = 0 if not self._groups else last if needed - self._groups.keys() else last + 1
        unspoilt = min([unspoilt, *(self._groups[p] for p in self._groups.keys() & changed)])
        groups = {path: group for path, group in self._groups.items() if group < unspoilt}
        if sum(sizes[path] for path in needed | groups.keys()) > room:
            groups, unspoilt = {}, 0
        moving = sorted(needed - groups.keys(), key=lambda path: (chance(path) / sizes[path], path))
        after = sum(sizes[path] for path in moving)
        total = after + sum(sizes[path] for path in groups)
        for path in moving:
            after -= sizes[path]
            groups[path] = max(unspoilt, sum(after < share * total for share in _GROUPS))
        self._groups = groups
        return [[path for path in groups if groups[path] == group] for group in range(last + 1)]

    def _is_recent(self, counts: Mapping[str, int], path: str) -> bool:
        return path in counts and self._count - counts[path] <= _LATELY

    def _outline(self, files: Mapping[str, str], renewed: Iterable[str]) -> dict[str, list[str]]:
        for path in renewed:
            if path not in self._outlines or self._outlines[path][0] != self._hashes[path]:
                text = files[path][: _SCANNED * _OUTLINE_LENGTH // len(files)]
                self._outlines[path] = self._hashes[path], _names_in(path, text)
        return {path: self._outlines[path][1] for path in files}


def fitting(paths: Iterable[str], sizes: Mapping[str, int], room: int) -> list[str]:
    """Each in turn that still fits."""
    found = []
    for path in dict.fromkeys(paths):
        if sizes[path] <= room:
            found.append(path)
            room -= sizes[path]
    return found


def _names_in(path: str, text: str) -> list[str]:
    """A text's headings, definitions or keys."""
    is_prose = path.endswith(PROSE_SUFFIXES)
    names = re.findall(r"^#+ (.+)", text, re.M) if is_prose else outline(path, text)
    return [name for name in dict.fromkeys(names) if not keyword.iskeyword(name)]


def _pointed_at(evidence: Sequence[str], defined: Mapping[str, Sequence[str]]) -> list[str]:
    """The files that the texts name by path, module or definition. An early mention counts most."""
    owners: dict[str, str | None] = {}
    for path, names in defined.items():
        parts = path.split("/")
        ends = ["/".join(parts[at:]) for at in range(len(parts))]
        modules = (re.sub(r"(/__init__)?\.\w+$", "", end).replace("/", ".") for end in ends)
        for name in {*ends, *modules, *filter(_DISTINCTIVE.search, names)}:
            owners[name] = None if name in owners else path
    owners |= {path: path for path in defined}

    def owner(word: str) -> str | None:
        parts = word.rstrip(".").split("/")
        if len(parts) == 1:  # a module, perhaps with an attribute after it
            parts = parts[0].split(".")
            names = [".".join(parts[:end]) for end in range(len(parts), 0, -1)] + parts[-1:]
        else:  # a bare name at the end of another folder's path is not ours
            names = ["/".join(parts[at:]) for at in range(len(parts) - 1)]
            names += parts[-1:] if parts[-1] in defined else []
        return next(filter(None, map(owners.get, names)), None)

    scores = Counter[str]()
    for text in evidence:
        for at, path in enumerate(filter(None, map(owner, _WORD.findall(text)))):
            scores[path] += 1_000_000 // (at + 3)
    return [path for path, _ in scores.most_common()]
