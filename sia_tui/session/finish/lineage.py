"""The changes from a session's start to its best, and the version that any subset produces."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from sia_tui.core.display import one_line
from sia_tui.core.experiment import Author, Experiment
from sia_tui.session.finish.moves import moves
from sia_tui.session.finish.undo import Rewrite, UndoConflict, rewrites, undo
from sia_tui.store.files import Files


class Lineage:
    """Changes are numbered from 1. Each is a keep, or one constant of a tuner's keep."""

    def __init__(
        self,
        line: Sequence[Experiment],
        files: Callable[[str | None], Files],
        mask: Callable[[str], str] = str,
    ) -> None:
        """`line` runs from the start to the best."""
        self.start, self.best = files(line[0].version), files(line[-1].version)
        self.paths = set(self.start)  # every file that any of its versions has
        self.changes: dict[int, Experiment] = {}
        self.overwritten: set[int] = set()  # changes that later ones replaced entirely
        self._rewrites: dict[int, list[Rewrite]] = {}
        old = self.start
        for experiment in line[1:]:
            new = files(experiment.version)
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
        return undo((rewrite for n in others for rewrite in self._rewrites[n]), self.best)

    def steps(self, kept: Sequence[int]) -> Iterator[tuple[int, Files, Files]]:
        """The versions before and after each change. One that conflicts is joined to the next."""
        before = self.start
        for count, n in enumerate(kept, 1):
            with suppress(UndoConflict):
                after = self.version(set(kept[:count]))
                yield n, before, after
                before = after

    def _add(self, experiment: Experiment, made: list[Rewrite]) -> None:
        if made:
            n = len(self.changes) + 1
            self.changes[n], self._rewrites[n] = experiment, made
            if not self._survives(made):
                self.overwritten.add(n)

    def _survives(self, made: list[Rewrite]) -> bool:
        """Whether any of these rewrites survives in the best version."""
        with suppress(UndoConflict):
            return undo(made, self.best) != self.best
        return True
