"""The changes between a session's start and its best, and the version that any of them make."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress

from sia_tui.core.experiment import Experiment
from sia_tui.session.finish.undo import BuiltOn, Rewrite, rewrites, undo
from sia_tui.store.files import Files


class Lineage:
    """A change goes by its experiment's number."""

    def __init__(self, line: Sequence[Experiment], files: Callable[[str | None], Files]) -> None:
        """`line` runs from the start to the best."""
        self.start = self.best = files(line[0].version)
        self.paths = set(self.start)  # every file that any of its versions has
        self.changes: dict[int, Experiment] = {}
        self._rewrites: dict[int, list[Rewrite]] = {}
        for experiment in line[1:]:
            old, self.best = self.best, files(experiment.version)
            self.paths.update(self.best)
            if made := rewrites(old, self.best):
                self.changes[experiment.n], self._rewrites[experiment.n] = experiment, made
        self.overwritten = set(filter(self._is_overwritten, self.changes))

    def version(self, kept: Collection[int]) -> Files:
        """The best, without the other changes. May raise BuiltOn."""
        others = (n for n in reversed(self.changes) if n not in kept)
        return undo((rewrite for n in others for rewrite in self._rewrites[n]), self.best)

    def steps(self, kept: Sequence[int]) -> Iterator[tuple[int, Files, Files]]:
        """The version before and after each. One that cannot stand alone comes with the next."""
        before = self.start
        for count, n in enumerate(kept, 1):
            with suppress(BuiltOn):
                after = self.version(set(kept[:count]))
                yield n, before, after
                before = after

    def _is_overwritten(self, n: int) -> bool:
        """Whether later changes have replaced all that this one wrote."""
        with suppress(BuiltOn):
            return undo(self._rewrites[n], self.best) == self.best
        return False
