"""Splits a table's rows into a training and a test set, so that neither gives the other away."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from random import Random

from sia_tui.core.errors import ConfigError
from sia_tui.generations.scaffold.tables import Column, plain

MAX_TEST_ROWS = 50_000  # each is an entry in results.json
LEAST_ROWS = 10


def split(
    features: Iterable[Column], strata: Sequence[object], share: float, seed: int
) -> tuple[list[int], list[int], int]:
    """The shuffled training rows, the shuffled test rows, and the number of repeated rows.

    `strata` has each row's class or decile, of which the test set gets an equal `share`.
    """
    count = len(strata)
    alike = {rows[0]: rows for rows in _duplicates(features, count)}
    repeated = {row for rows in alike.values() for row in rows[1:]}
    if count - len(repeated) < LEAST_ROWS:
        raise ConfigError(
            f"The table has {count - len(repeated)} different rows with a label.",
            f"A split needs {LEAST_ROWS} at least.",
        )
    rng = Random(str(seed))

    def shuffled(rows: Iterable[int]) -> list[int]:
        # Of Random's methods, only `random` is the same in every Python.
        return sorted(rows, key=lambda _: rng.random())

    groups: dict[object, list[int]] = defaultdict(list)
    for row in shuffled(row for row in range(count) if row not in repeated):
        groups[strata[row]].append(row)
    share, seen = min(share, MAX_TEST_ROWS / count), 0
    test: set[int] = set()
    for group in sorted(groups.values(), key=len):  # the largest comes last, to absorb rounding
        seen += sum(len(alike.get(row, [row])) for row in group)
        for row in group[1:]:  # keep one row of each class for training
            if len(test) + len(rows := alike.get(row, [row])) <= round(seen * share):
                test.update(rows)
    if not test:
        raise ConfigError("No row is left for the test.", "Raise --test-share, or add rows.")
    order = shuffled(range(count))
    return [r for r in order if r not in test], [r for r in order if r in test], len(repeated)


def deciles(labels: list[str]) -> list[int]:
    amounts = sorted(map(float, labels))
    bounds = [amounts[len(amounts) * k // 10] for k in range(1, 10)]
    return [bisect_right(bounds, float(label)) for label in labels]


def _duplicates(columns: Iterable[Column], count: int) -> list[Sequence[int]]:
    """Groups of rows that are the same apart from spelling. Each column divides the groups."""
    groups: list[Sequence[int]] = [range(count)]
    for column in columns:
        cells, value = list(column), cache(_value)
        parts: dict[tuple[int, object], list[int]] = defaultdict(list)
        for group, rows in enumerate(groups):
            for row in rows:
                parts[group, value(cells[row])].append(row)
        if not (groups := [rows for rows in parts.values() if len(rows) > 1]):
            break
    return groups


def _value(cell: str) -> object:
    try:
        return float(cell)
    except ValueError:
        return plain(cell)
