"""The changes between a session's start and its best, and the version that any of them make."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress

from sia_tui.core.experiment import Experiment
from sia_tui.session.finish.undo import BuiltOn, undo
from sia_tui.store.files import Files, differing


class Lineage:
    """A change goes by its experiment's number."""

    def __init__(self, line: Sequence[Experiment], files: Callable[[str | None], Files]) -> None:
        """`line` runs from the start to the best."""
        self.start = self.best = files(line[0].version)
        self.changes: dict[int, Experiment] = {}
        self._sides: dict[int, tuple[Files, Files]] = {}
        for experiment in line[1:]:
            old, new = self.best, files(experiment.version)
            if paths := differing(old, new):
                before, after = ({p: side[p] for p in paths if p in side} for side in (old, new))
                self.changes[experiment.n] = experiment
                self._sides[experiment.n] = before, after
            self.best = new

    @property
    def paths(self) -> set[str]:
        """Every file that any of its versions has."""
        return set(self.start).union(*(after for _, after in self._sides.values()))

    def version(self, kept: Collection[int]) -> Files:
        """The best, without the other changes. May raise BuiltOn."""
        files = self.best
        for n in reversed(self.changes):
            if n not in kept:
                files = undo(*self._sides[n], files)
        return files

    def overwritten(self, n: int) -> bool:
        """Whether later changes have replaced all that this one wrote."""
        with suppress(BuiltOn):
            return undo(*self._sides[n], self.best) == self.best
        return False

    def steps(self, kept: Sequence[int]) -> Iterator[tuple[int, Files, Files]]:
        """The version before and after each. One that cannot stand alone comes with the next."""
        before = self.start
        for count, n in enumerate(kept, 1):
            with suppress(BuiltOn):
                after = self.version(set(kept[:count]))
                yield n, before, after
                before = after
