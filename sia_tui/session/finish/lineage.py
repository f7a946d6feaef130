"""The changes from a session's start to its best, and the version that any subset produces."""

from collections import defaultdict
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from sia_tui.core import jupyter
from sia_tui.core.display import one_line
from sia_tui.core.experiment import Author, Experiment, included
from sia_tui.core.text import shown, stored
from sia_tui.propose.tuner.constants import NUMBER, find_constants
from sia_tui.session.finish.undo import Edit, FileHistory, UndoConflict
from sia_tui.store.files import File, Files, differing
from sia_tui.store.merge import merge


class Lineage:
    """Changes are numbered from 1. Each is one proposal's own edits, or one tuned constant."""

    def __init__(
        self,
        line: Sequence[Experiment],
        files: Callable[[str | None], Files],
        mask: Callable[[str], str] = str,
        known: Mapping[int, Experiment] = {},
    ) -> None:
        """`line` runs from the start to the best. `known` has what those include."""
        self.start, self.best = files(line[0].version), files(line[-1].version)
        self.changes: dict[int, Experiment] = {}
        self.overwritten: set[int] = set()  # changes that later ones replaced entirely
        self._histories: dict[str, FileHistory] = {}
        self._change_of: dict[Edit, int] = {}
        self._paths_of: defaultdict[int, set[str]] = defaultdict(set)
        made = list(self._record(_one_by_one(line, files, known)))
        surviving = {edit for history in self._histories.values() for edit in history.surviving}
        for experiment, edits in made:
            left = [{edit: path} for edit, path in edits.items() if edit in surviving]
            for part in left if experiment.author == Author.TUNER and left else [edits]:
                self._add(experiment, part, overwritten=not left)
        self._retitle_tuned_numbers(mask)

    @property
    def paths(self) -> set[str]:
        """Every file that any of its versions has."""
        return {*self.start, *self._histories}

    def name(self, n: int) -> str:
        of = self.changes[n]
        detail = f" ({one_line(of.hypothesis, 60)})" if of.author == Author.TUNER else ""
        return f"#{of.n}{detail}"

    def version(self, kept: Collection[int]) -> Files:
        """The best version with only the `kept` changes. May raise UndoConflict."""
        return self._rebuilt(self.best, self._histories, set(kept))

    def without(self, n: int, kept: set[int], files: Files) -> Files:
        """`files`, the version of the `kept` changes, without change `n`. May raise as above."""
        return self._rebuilt(files, self._paths_of[n], kept - {n})

    def steps(self, kept: Sequence[int]) -> Iterator[tuple[int, Files, Files]]:
        """The versions before and after each change. One that conflicts is joined to the next."""
        before, files = self.start, self.version(())
        applied: set[int] = set()
        paths: set[str] = set()
        for n in kept:
            applied.add(n)
            paths |= self._paths_of[n]
            with suppress(UndoConflict):
                files = self._rebuilt(files, paths, applied)
                yield n, before, files
                before, paths = files, set()

    def _record(
        self, versions: Iterable[tuple[Experiment, Files]]
    ) -> Iterator[tuple[Experiment, dict[Edit, str]]]:
        """Fills the files' histories. Yields each experiment's edits, with their paths."""
        old = self.start
        for experiment, new in versions:
            edits: dict[Edit, str] = {}
            for path in differing(old, new):
                if path not in self._histories:
                    self._histories[path] = FileHistory(_as_cells(path, old.get(path)))
                made = self._histories[path].add(_as_cells(path, new.get(path)))
                edits |= dict.fromkeys(made, path)
            if edits:
                yield experiment, edits
            old = new

    def _add(self, experiment: Experiment, edits: Mapping[Edit, str], *, overwritten: bool) -> None:
        n = len(self.changes) + 1
        self.changes[n] = experiment
        self._change_of |= dict.fromkeys(edits, n)
        self._paths_of[n].update(edits.values())
        if overwritten:
            self.overwritten.add(n)

    def _retitle_tuned_numbers(self, mask: Callable[[str], str]) -> None:
        """A hypothesis has a number's last step. The patch takes it there from its first value."""
        surviving = self.changes.keys() - self.overwritten
        for n in surviving:
            if (change := self.changes[n]).author == Author.TUNER:
                (path,) = self._paths_of[n]
                with suppress(UndoConflict, KeyError):
                    old = self.without(n, surviving, self.best)[path]
                    if title := one_line(mask(_moved_numbers(path, old, self.best[path])), 500):
                        self.changes[n] = replace(change, hypothesis=title)

    def _rebuilt(self, files: Files, paths: Iterable[str], kept: Container[int]) -> Files:
        """`files`, in which these paths have only the `kept` changes."""
        rebuilt = dict(files)
        for path in paths:
            history = self._histories[path]
            if file := history.without(lambda edit: self._change_of.get(edit) not in kept):
                rebuilt[path] = self._as_stored(path, file)
            else:
                rebuilt.pop(path, None)
        return rebuilt

    def _as_stored(self, path: str, file: File) -> File:
        """A notebook's cell whose changes are all undone gets its outputs back."""
        if not jupyter.is_named(path):
            return file
        best, start = (files.get(path, File(b"")).data for files in (self.best, self.start))
        text = file.data.decode()
        for data in (best, start):
            if text == shown(path, data):
                return replace(file, data=data)
        try:
            return replace(file, data=stored(path, text, best, start))
        except jupyter.InvalidNotebook:
            raise UndoConflict from None


def _one_by_one(
    line: Sequence[Experiment],
    files: Callable[[str | None], Files],
    known: Mapping[int, Experiment],
) -> Iterator[tuple[Experiment, Files]]:
    """Each keep, after the experiments that it includes, with the version up to there."""

    def best_before(part: Experiment) -> Files:
        return {} if part.parent is None else files(known[part.parent].version)

    def written_on(part: Experiment) -> Files:
        """If a keep came in between, the part's version has that keep's edits too."""
        base = best_before(part)
        for other in map(known.__getitem__, part.parents):
            base = merge(best_before(other), base, files(other.version), force=True) or base
        return base

    version = files(line[0].version)
    for keep in line[1:]:
        for part in included(keep, known):
            if part.author != Author.SIA:
                added = merge(written_on(part), version, files(part.version), force=True)
                yield part, (version := added or version)
        yield keep, (version := files(keep.version))


def _as_cells(path: str, file: File | None) -> File | None:
    """Changes to a notebook are undone in its cells' text, where no undo can break its JSON."""
    if file and jupyter.is_named(path):
        return replace(file, data=shown(path, file.data).encode())
    return file


def _moved_numbers(path: str, old: File, new: File) -> str:
    """Such as "size 10 → 17". Empty if anything but numbers differs."""
    before, after = (NUMBER.split(shown(path, file.data)) for file in (old, new))
    if before[::2] != after[::2]:
        return ""
    pairs, names = enumerate(zip(before[1::2], after[1::2], strict=True)), _names(path, new)
    return ", ".join(f"{names.get(at, path)} {a} → {b}" for at, (a, b) in pairs if a != b)


@lru_cache(maxsize=16)
def _names(path: str, file: File) -> dict[int, str]:
    return {each.index: each.name for each in find_constants(path, shown(path, file.data))}
