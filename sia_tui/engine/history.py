"""A session's experiments, of which a long run keeps only the latest in memory."""

import struct
from array import array
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import overload
from weakref import WeakValueDictionary

from sia_tui.core.experiment import Experiment

Recall = Callable[[int], Experiment]  # reads one from the journal, by its number

HELD = 200  # more than a screen shows
_MARK = struct.Struct("q")


class Experiments(Mapping[int, Experiment]):
    """By number. While anybody holds one, that very object is given out."""

    def __init__(self, recall: Recall | None) -> None:
        """With no `recall`, all of them are held."""
        self._recall = recall
        self._held: deque[Experiment] = deque(maxlen=HELD if recall else None)
        self._alive: WeakValueDictionary[int, Experiment] = WeakValueDictionary()
        self._places = array("i")  # in the order, of each number; -1 if it is not decided
        self.order = array("i")  # the numbers, as they were decided

    def add(self, experiment: Experiment) -> None:
        self._places.extend([-1] * (experiment.n + 1 - len(self._places)))
        self._places[experiment.n] = len(self.order)
        self.order.append(experiment.n)
        self._hold(experiment)

    def place(self, n: int) -> int:
        return self._places[n]

    def __contains__(self, n: object) -> bool:
        return isinstance(n, int) and 0 <= n < len(self._places) and self._places[n] >= 0

    def __getitem__(self, n: int) -> Experiment:
        if experiment := self._alive.get(n):
            return experiment
        if n not in self or not self._recall:
            raise KeyError(n)
        return self._hold(self._recall(n))

    def __iter__(self) -> Iterator[int]:
        return iter(self.order)

    def __len__(self) -> int:
        return len(self.order)

    def _hold(self, experiment: Experiment) -> Experiment:
        self._held.append(experiment)
        self._alive[experiment.n] = experiment
        return experiment


class History(Sequence[Experiment]):
    """In the order of their decisions."""

    def __init__(self, recall: Recall | None) -> None:
        self.experiments = Experiments(recall)
        self._marks = bytearray()  # for each, a hash of its version and whether it was measured

    def append(self, experiment: Experiment) -> None:
        self.experiments.add(experiment)
        self._marks += _mark(experiment.version, measured=bool(experiment.evaluator))

    def holding(self, version: str) -> Experiment | None:
        """Of those with this version, the last that was measured, or else the first.

        It reads no other: every frame asks, and a model may repeat a version all night.
        """
        at = self._marks.rfind(_mark(version, measured=True))
        if at < 0:
            at = self._marks.find(_mark(version, measured=False))
        found = None if at < 0 else self[at // _MARK.size]
        return found if found and found.version == version else None

    @overload
    def __getitem__(self, place: int) -> Experiment: ...
    @overload
    def __getitem__(self, place: slice) -> list[Experiment]: ...
    def __getitem__(self, place: int | slice) -> Experiment | list[Experiment]:
        experiments = self.experiments
        if isinstance(place, slice):
            return [experiments[n] for n in experiments.order[place]]
        return experiments[experiments.order[place]]

    def __iter__(self) -> Iterator[Experiment]:
        return map(self.experiments.__getitem__, self.experiments.order)

    def __len__(self) -> int:
        return len(self.experiments)


def _mark(version: str | None, *, measured: bool) -> bytes:
    return _MARK.pack(hash((version, measured)))
