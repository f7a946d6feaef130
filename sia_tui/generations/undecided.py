"""What the generations that are under way share: their numbers and first scores."""

from itertools import count

from sia_tui.core.score import Score
from sia_tui.evaluate.context import EvaluationContext


class UndecidedGenerations:
    def __init__(self, context: EvaluationContext) -> None:
        self._context, self._archive = context, context.store.archive
        self._numbers: dict[int, int] = {}  # by experiment
        self._scores: dict[tuple[int, str | None, str], Score] = {}

    def number(self, n: int) -> int:
        """Experiment `n`'s generation: the lowest free number, so a void run leaves no gap."""
        archive = self._archive
        self._numbers = {m: number for m, number in self._numbers.items() if m in archive.open}
        if n not in self._numbers:
            taken = {*self._numbers.values(), *(each.generation for each in archive.history)}
            self._numbers[n] = next(number for number in count(1) if number not in taken)
        return self._numbers[n]

    def first_score(self, n: int) -> Score | None:
        """Of a candidate that has run, and is compared again because the best has changed."""
        return self._scores.get(self._key(n))

    def remember(self, n: int, score: Score) -> None:
        others = self._archive.open.keys() - {n}
        self._scores = {key: old for key, old in self._scores.items() if key[0] in others}
        if not score.failure:
            self._scores[self._key(n)] = score

    def _key(self, n: int) -> tuple[int, str | None, str]:
        return n, self._archive.open[n].version, self._context.series
