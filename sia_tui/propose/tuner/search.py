"""Chooses the next values to try for the constants of one program."""

import math
import random
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sia_tui.core.display import number
from sia_tui.propose.tuner.parameter import MoveResult, Parameter
from sia_tui.propose.tuner.surrogate import Array, Surrogate

_REMEMBERED = 300  # results kept for the surrogate, capped for speed
_DRAWS = 400  # random moves that must all be repeats before the search gives up


@dataclass(frozen=True)
class TunerMove:
    values: dict[int, float]  # the new values, by parameter index
    why: str


class ParameterSearch:
    def __init__(self, params: Sequence[Parameter]) -> None:
        self.params = params
        self._results: deque[tuple[Array, float]] = deque(maxlen=_REMEMBERED)
        self._radius = 1.0  # the surrogate's trust radius
        self._wait = min(len(params), 12)  # single moves until the surrogate's next turn
        self._misses = 0  # failed surrogate moves in a row

    def record(self, values: Array, loss: float) -> None:
        self._results.append((self._position(values), loss))
        for param, value in zip(self.params, values.tolist(), strict=True):
            param.learn_bounds(value, worked=True)

    def learn(self, before: Array, after: Array, outcome: MoveResult, n: int) -> None:
        """Updates the step sizes after one of the tuner's own moves."""
        step = self._position(after) - self._position(before)
        moved = np.flatnonzero(step).tolist()
        for i in moved if outcome is MoveResult.FAILED else ():
            # Of several constants, blame only those that have failed alone in that direction.
            param = self.params[i]
            if len(moved) == 1 or (param.upper if step[i] > 0 else param.lower).failures:
                param.learn_bounds(float(after[i]), worked=False)
        if len(moved) == 1:
            self.params[moved[0]].learn(float(step[moved[0]]), outcome, n)
            self._wait -= 1
        elif len(moved):
            length = float(np.linalg.norm(step / self._scales()))
            kept = outcome is MoveResult.KEPT
            self._misses = 0 if kept else self._misses + 1
            self._wait = min(self._misses, 8)
            if kept:
                self._radius = max(self._radius, 2 * length)
            elif outcome in (MoveResult.WORSE, MoveResult.FAILED):
                self._radius = max(0.5, min(self._radius, length) / 2)

    def moves(
        self, values: Array, loss: float | None, n: int, rng: random.Random
    ) -> Iterator[TunerMove]:
        """Moves from `values`, the most promising first."""
        if self._wait <= 0 and loss is not None and len(self._results) > 3:
            yield from self._modelled(values, loss)
        for i in self._queue(n):
            param = self.params[i]
            if param.misses >= 3 and rng.random() < 0.4:
                why = f"{param.misses} moves of it in a row gained nothing, so this is a long shot."
                yield self._move(values, {i: self._random_step(param, values[i], rng)}, why)
            step = math.copysign(max(abs(param.step), param.integer / param.unit), param.step)
            yield self._move(values, {i: step}, _reason(param))
            yield self._move(values, {i: -step}, "The step the other way has been tried.")
        for _ in range(_DRAWS):
            some = rng.sample(range(len(values)), rng.randint(1, min(3, len(values))))
            steps = {i: self._random_step(self.params[i], values[i], rng) for i in some}
            yield self._move(values, steps, "The nearby steps have been tried, so this is random.")

    def _queue(self, n: int) -> list[int]:
        """Parameter indexes, by time since the last move times priority. Untried ones lead."""
        urgency = [
            (n - param.turn) * param.priority * (1 if param.last else 2) for param in self.params
        ]
        return sorted(range(len(urgency)), key=lambda i: -urgency[i])

    def _modelled(self, values: Array, loss: float) -> Iterator[TunerMove]:
        """Only this move heeds the bounds. A wrong one is lifted when a single move passes it."""
        scales = self._scales()
        positions, losses = (np.array(column) for column in zip(*self._results, strict=True))
        surrogate = Surrogate.fit((positions - self._position(values)) / scales, losses - loss)
        step = surrogate.best_step(self._radius)
        gain = float(surrogate.gains(step[None])[0])
        if gain > 0:
            why = (
                f"A model fitted to the {len(surrogate.points)} nearest results"
                f" expects this to gain {number(float(f'{gain:.2g}'))}."
            )
            worthwhile = np.flatnonzero(np.abs(step) > np.abs(step).max() / 100).tolist()
            steps = {i: self.params[i].bounded(values[i], step[i] * scales[i]) for i in worthwhile}
            move = self._move(values, steps, why)
            if len(move.values) > 1:
                yield move

    def _scales(self) -> Array:
        """The surrogate's units: the geometric mean of each parameter's step and the median."""
        steps = np.array(
            [max(abs(param.step), param.integer / param.unit) for param in self.params]
        )
        return np.asarray(np.sqrt(steps * np.median(steps)))

    def _random_step(self, param: Parameter, value: float, rng: random.Random) -> float:
        reach = 2 if param.logarithmic else 2 * max(1, abs(value) / param.unit)
        return rng.choice((-1, 1)) * reach * math.pow(30, -rng.random())

    def _move(self, values: Array, steps: dict[int, float], why: str) -> TunerMove:
        new = {i: self.params[i].moved(float(values[i]), float(steps[i])) for i in sorted(steps)}
        return TunerMove({i: value for i, value in new.items() if value != values[i]}, why)

    def _position(self, values: Array) -> Array:
        return np.array([k.position(v) for k, v in zip(self.params, values.tolist(), strict=True)])


def _reason(param: Parameter) -> str:
    if param.last is None:
        return "Nothing is known about this constant yet, so the step is bold."
    plan = {
        MoveResult.KEPT: "further the same way",
        MoveResult.PROMISING: "further the same way",
        MoveResult.UNCLEAR: "the other way, with a longer step",
    }.get(param.last, "the other way, with a shorter step")
    return f"Its last move (#{param.turn}) {param.last.value}, so this goes {plan}."
