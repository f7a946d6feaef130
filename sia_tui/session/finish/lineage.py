"""The changes from a session's start to its best, and the version that any subset produces."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from sia_tui.core import jupyter
from sia_tui.core.display import one_line
from sia_tui.core.experiment import Author, Experiment, included
from sia_tui.core.text import shown, stored
from sia_tui.session.finish.moves import moves
from sia_tui.session.finish.undo import Rewrite, UndoConflict, rewrites, undo
from sia_tui.store.files import File, Files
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
        self.paths = set(self.start)  # every file that any of its versions has
        self.changes: dict[int, Experiment] = {}
        self.overwritten: set[int] = set()  # changes that later ones replaced entirely
        self._rewrites: dict[int, list[Rewrite]] = {}
        old, self._best = _as_cells(self.start), _as_cells(self.best)
        for experiment, version in _one_by_one(line, files, known):
            new = _as_cells(version)
            self.paths.update(new)
            made = rewrites(old, new)
            several = sum(len(rewrite.moves) for rewrite in made) > 1
            if experiment.author == Author.TUNER and several and self._survives(made):
                for title, after in moves(old, new):
                    self._add(replace(experiment, hypothesis=mask(title)), rewrites(old, after))
                    old, made = after, []
            self._add(experiment, made)
            old = new

    def name(self, n: int) -> str:
        of = self.changes[n]
        detail = f" ({one_line(of.hypothesis, 60)})" if of.author == Author.TUNER else ""
        return f"#{of.n}{detail}"

    def version(self, kept: Collection[int]) -> Files:
        """The best version with only the `kept` changes. May raise UndoConflict."""
        others = (n for n in reversed(self.changes) if n not in kept)
        files = undo((rewrite for n in others for rewrite in self._rewrites[n]), self._best)
        return {path: self._as_stored(path, file) for path, file in files.items()}

    def steps(self, kept: Sequence[int]) -> Iterator[tuple[int, Files, Files]]:
        """The versions before and after each change. One that conflicts is joined to the next."""
        before = self.start
        for count, n in enumerate(kept, 1):
            with suppress(UndoConflict):
                after = self.version(set(kept[:count]))
                yield n, before, after
                before = after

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

    def _add(self, experiment: Experiment, made: list[Rewrite]) -> None:
        if made:
            n = len(self.changes) + 1
            self.changes[n], self._rewrites[n] = experiment, made
            if not self._survives(made):
                self.overwritten.add(n)

    def _survives(self, made: list[Rewrite]) -> bool:
        """Whether any of these rewrites survives in the best version."""
        with suppress(UndoConflict):
            return undo(made, self._best) != self._best
        return True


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


def _as_cells(files: Files) -> Files:
    """Changes to a notebook are undone in its cells' text, where no undo can break its JSON."""
    return {
        path: replace(file, data=shown(path, file.data).encode())
        if jupyter.is_named(path)
        else file
        for path, file in files.items()
    }
