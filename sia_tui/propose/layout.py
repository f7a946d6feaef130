"""Which targets a prompt holds whole, and in what order, so that it is short and stays cached."""

import keyword
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from sia_tui.core.display import one_line
from sia_tui.propose.whole import PROSE_SUFFIXES, outline

# In tokens, as `count_tokens` gives them.
_SMALL = 24_000  # targets up to this size in all are sent whole
_POINTED = 16_000  # of larger ones, for the files that the evidence points at
_SPARE = 6_000  # for files that are no longer needed, as taking one out spoils the cache

_FEW = 3  # so many files are sent whole whatever their size
_LATELY = 8  # prompts
_OUTLINE_LENGTH, _SCANNED = 40_000, 100  # characters in all; and of text, for each one of those
_WORD = re.compile(r"[\w./-]{2,300}")
_DISTINCTIVE = re.compile(r"[a-z](_[a-z]|[A-Z])")
_COLD, _WARM, _HOT = range(3)


@dataclass(frozen=True)
class Layout:
    groups: Sequence[Sequence[str]] = ((), (), ())  # the whole files; the last group changes most
    outline: Sequence[str] = ()  # a line for every target, unless all are whole

    @property
    def whole(self) -> list[str]:
        return [path for group in self.groups for path in group]


class FileOrder:
    """Lays out a proposer's prompts, each as much like the last as it can."""

    def __init__(self) -> None:
        self._count = 0  # of prompts
        self._groups: dict[str, int] = {}  # the last prompt's whole files, in its order
        self._hashes: dict[str, int] = {}
        self._changed: dict[str, int] = {}  # the count when each file last did
        self._wanted: dict[str, int] = {}  # and when the model last edited it or asked for it
        self._outlines: dict[str, tuple[int, list[str]]] = {}  # each with the hash of its text

    def want(self, paths: Iterable[str]) -> None:
        self._wanted |= dict.fromkeys(paths, self._count)

    def arrange(
        self, files: Mapping[str, str], sizes: Mapping[str, int], evidence: Sequence[str], room: int
    ) -> Layout:
        """`sizes` and `room` are in tokens. `evidence` are texts that may name some files."""
        self._count += 1
        before, self._hashes = self._hashes, {path: hash(text) for path, text in files.items()}
        changed = {path for path in files if before and before.get(path) != self._hashes[path]}
        self._changed |= dict.fromkeys(changed, self._count)
        few = len(files) <= _FEW
        if sum(sizes.values()) <= (room if few else min(_SMALL, room * 3 // 4)):
            pointed = [] if few else _pointed_at(evidence, dict.fromkeys(files, ()))
            return Layout(self._regroup([*files], pointed, changed))
        names = {path: self._names(path, files, path in self._groups) for path in files}
        pointed = _pointed_at(evidence, names)
        groups = self._regroup(self._choose(sizes, pointed, room * 3 // 4), pointed, changed)
        names |= {path: self._names(path, files, False) for path in files.keys() - self._groups}
        width = _OUTLINE_LENGTH // len(files)
        rows = (f"{path}: {one_line(', '.join(names[path]), width)}" for path in files)
        return Layout(groups, [row.removesuffix(": ") for row in rows])

    def _choose(self, sizes: Mapping[str, int], pointed: list[str], room: int) -> list[str]:
        """What the model has lately worked on, then what the evidence points at."""
        wanted = [path for path in sizes if self._is_recent(self._wanted, path)]
        chosen: dict[str, int] = {}
        used = 0
        for paths, most in (
            (sorted(wanted, key=lambda path: -self._wanted[path]), room),
            (pointed, min(_POINTED, room)),
        ):
            for path in paths:
                if path not in chosen and used + sizes[path] <= most:
                    chosen[path] = sizes[path]
                    used += sizes[path]
        spare = {path: sizes[path] for path in self._groups if path in sizes and path not in chosen}
        return [*chosen, *spare] if sum(spare.values()) <= min(_SPARE, room - used) else [*chosen]

    def _regroup(self, chosen: list[str], pointed: list[str], changed: set[str]) -> list[list[str]]:
        """Files move only from the first group that is spoilt in any case."""
        old, ranks = self._groups, {path: rank for rank, path in enumerate(pointed)}
        new = sorted({*chosen} - old.keys(), key=lambda path: (-ranks.get(path, len(ranks)), path))
        gone = old.keys() - chosen
        spoilt = min((old[path] for path in old.keys() & (changed | gone)), default=_HOT)

        def group(path: str) -> int:
            if old.get(path, _HOT) < spoilt:
                return old[path]
            if self._is_recent(self._changed, path) or ranks.get(path) == 0:
                return _HOT
            is_warm = path in ranks or path in self._wanted or path in self._changed
            return max(spoilt if old else _COLD, _WARM if is_warm else _COLD)

        paths = [path for path in (*old, *new) if path not in gone]
        paths.sort(key=lambda path: (group(path), self._changed.get(path, 0)))
        self._groups = {path: group(path) for path in paths}
        return [[path for path in paths if self._groups[path] == g] for g in (_COLD, _WARM, _HOT)]

    def _is_recent(self, counts: Mapping[str, int], path: str) -> bool:
        return path in counts and self._count - counts[path] <= _LATELY

    def _names(self, path: str, files: Mapping[str, str], is_whole: bool) -> list[str]:
        """The outline of a file that is whole is not renewed, so that a keep does not change it."""
        known = self._outlines.get(path)
        if not known or not (is_whole or known[0] == self._hashes[path]):
            text = files[path][: _SCANNED * _OUTLINE_LENGTH // len(files)]
            known = self._outlines[path] = self._hashes[path], _names_in(path, text)
        return known[1]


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
