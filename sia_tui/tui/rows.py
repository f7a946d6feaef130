"""Every experiment as the history pane lists them, read only as they are shown."""

from collections.abc import Sequence

from sia_tui.core.experiment import Candidate, Experiment


class Rows:
    """The undecided, and then the decided, newest first. Later decisions do not change it."""

    def __init__(self, undecided: Sequence[Candidate], history: Sequence[Experiment]) -> None:
        self._undecided, self._history = undecided, history
        self._count = len(undecided) + len(history)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, y: int) -> Candidate:
        if y < len(self._undecided):
            return self._undecided[y]
        return self._history[self._count - 1 - y]

    def some(self, top: int, count: int) -> list[Candidate]:
        return [self[y] for y in range(self._count)[top : top + count]]

    def index(self, n: int) -> int:
        return next(y for y in range(self._count) if self[y].n == n)
