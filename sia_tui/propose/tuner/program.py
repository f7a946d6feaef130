"""Groups versions that differ only in their constants into a program, with one search each."""

import statistics
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from sia_tui.propose.tuner.constants import NUMBER, Constant, find_constants, is_integer
from sia_tui.propose.tuner.parameter import Parameter
from sia_tui.propose.tuner.search import ParameterSearch
from sia_tui.propose.tuner.surrogate import Array


@dataclass(frozen=True, eq=False)
class Program:
    places: list[tuple[str, Constant]]  # (path, constant), in the order of the parameters
    search: ParameterSearch
    tried: set[int]  # hashes of values

    def edit(self, files: Mapping[str, str], values: Mapping[int, float]) -> dict[str, str]:
        """The files that these new values change. Other numbers keep their spelling."""
        pieces = {path: NUMBER.split(files[path]) for path in {self.places[i][0] for i in values}}
        for i, value in values.items():
            path, constant = self.places[i]
            pieces[path][2 * constant.index + 1] = self.search.params[i].spell(value)
        return {path: "".join(pieces[path]) for path in sorted(pieces)}


@dataclass(frozen=True, eq=False)
class Point:
    program: Program
    values: Array

    def moved(self, changed: Mapping[int, float]) -> "Point":
        return Point(self.program, np.array([changed.get(i, v) for i, v in enumerate(self.values)]))

    @property
    def key(self) -> int:
        return hash((self.values + 0.0).tobytes())  # the sum turns -0.0 into 0.0


class Programs:
    """Finds the program that a version belongs to."""

    def __init__(self) -> None:
        # The first version with some wording decides which of its numbers are constants. So one
        # that is tuned to 1, or to what looks like a year, stays a constant.
        self._constants: dict[int, list[Constant]] = {}
        self._programs: dict[int, Program] = {}

    def locate(self, files: Mapping[str, str], parent: Point | None) -> Point:
        places, literals, shape = [], [], []
        for path, text in sorted(files.items()):
            pieces = NUMBER.split(text)
            wording, numbers = hash((path, *pieces[::2])), pieces[1::2]
            if wording not in self._constants:
                self._constants[wording] = find_constants(path, text)
            for constant in self._constants[wording]:
                places.append((path, constant))
                literals.append(literal := numbers[constant.index])
                numbers[constant.index] = "int" if is_integer(literal) else "float"
            shape.append((wording, *numbers))
        key = hash(tuple(shape))
        if key not in self._programs:
            self._programs[key] = Program(
                places, ParameterSearch(_params(places, literals, parent)), set()
            )
        return Point(self._programs[key], np.array([float(literal) for literal in literals]))


def _params(
    places: list[tuple[str, Constant]], literals: list[str], parent: Point | None
) -> list[Parameter]:
    """A constant that a rewrite did not change keeps its learnt step and priority."""
    known = {}
    if parent:
        old = zip(parent.program.places, parent.program.search.params, parent.values, strict=True)
        known = {(path, c.name, c.signed, k.integer, value): k for (path, c), k, value in old}
    typical = statistics.median([abs(float(text)) for text in literals if float(text)] or [4])
    return [
        known.get((path, constant.name, constant.signed, is_integer(literal), float(literal)))
        or Parameter.of(constant, literal, typical)
        for (path, constant), literal in zip(places, literals, strict=True)
    ]
