"""Build a task from a labelled table: a split that leaks nothing, an evaluator and an agent."""

import csv
import hashlib
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

from sia_tui.core.errors import ConfigError
from sia_tui.generations.columns import (
    MISSING,
    Column,
    give_away,
    is_number,
    listed,
    meanings,
    read_columns,
    unify,
)
from sia_tui.generations.scaffold import TABLE, describe, new_task, write_scoring
from sia_tui.generations.tables import Table, plain, read_table

MAX_TEST_ROWS = 50_000  # each is an entry in results.json
LEAST_ROWS = 10
_MOST_CLASSES = 20  # with more, whole numbers are taken for amounts
_LABEL_NAMES = ("label", "target", "class", "y")
_OF_CLASSES = ("accuracy", "f1")


@dataclass(frozen=True)
class Choices:
    label: str | None
    metric: str | None
    test_share: float
    seed: int
    drop: Sequence[str]
    keep: Sequence[str]
    decimal: str | None


def import_csv(file: Path, folder: Path, choices: Choices) -> list[str]:
    """Returns what was decided, for the user to check."""
    table = read_table(file)
    names = _names(table)
    columns, notes = read_columns(table, choices.decimal)
    at, why = _label_column(table, choices.label)
    notes = [*table.notes, f"The label is {listed([names[at]])}{why}.", *notes]
    if absent := Counter(row[at] for _, row in table.rows if row[at].lower() in MISSING):
        known = [cell.lower() not in MISSING for cell in columns[at]]
        columns = [list(compress(column, known)) for column in columns]
        notes.append(f"Rows left out for having no label: {absent.total()} ({listed([*absent])}).")
    metric = _metric(table, at, columns[at], choices.metric)
    labels, merged = unify(columns[at]) if metric in _OF_CLASSES else (columns[at], [])
    kept, dropped = _features(table, at, columns, labels, metric, choices)
    features = {names[each]: columns[each] for each in kept}
    train, test, repeats = _split(list(features.values()), labels, metric, choices)
    classes = sorted({labels[row] for row in train}) if metric in _OF_CLASSES else []

    with new_task(TABLE, folder):
        public, label = folder / "data" / "public", names[at]
        _write(public / "train.csv", features | {label: labels}, train)
        ids = {"id": {row: str(n) for n, row in enumerate(test, 1)}}
        _write(public / "test.csv", {**ids, **features}, test)
        _write(folder / "data" / "private" / "answers.csv", {**ids, label: labels}, test)
        scoring = {"metric": metric, "answers": "answers.csv", "id": "id", "labels": [label]}
        write_scoring(folder, scoring | {"details": bool(classes)})
        facts = {"features": listed([*features], 100), "classes": listed(classes, 50)}
        facts |= {"label": listed([label]), "train": f"{len(train):,}", "test": f"{len(test):,}"}
        settings = {"items": len(test)}
        describe(folder, f"Predict {label} in {file.name}", metric, file, facts, settings)

    kind = f"classification into {len(set(labels)):,} classes" if classes else "regression"
    return [
        *notes,
        *merged,
        *dropped,
        *[f"Rows that repeat another stay on its side of the split: {repeats:,}."] * bool(repeats),
        f"It is a {kind}, scored by {metric}." + " --metric changes that." * (not choices.metric),
        f"Wrote {len(train):,} training and {len(test):,} test rows to {folder}.",
    ]


def _names(table: Table) -> list[str]:
    """As the task has them, where `id` is taken."""
    line, names = table.header
    if len(names) < 2 or not table.rows:
        cause = "there must be a header, and under it rows with a label and one more column"
        raise table.error(line, cause, "Separate columns with commas, semicolons or tabs.")
    first = table.rows[0][1]
    numeric = [is_number(name.replace(",", ".")) for name in names]
    counting = [name for name in names if is_number(name)] == list(map(str, range(sum(numeric))))
    if 2 * sum(numeric) >= len(names) > sum(numeric) * counting and any(map(is_number, first)):
        raise table.error(line, "this looks like data", "Put a line of column names above it.")
    names = [" ".join(name.split()) or f"column {at}" for at, name in enumerate(names, 1)]
    names = ["original id" if plain(name) == "id" else name for name in names]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise table.error(line, f"the header repeats {listed(twice)}", "Rename one of them.")
    return names


def _find(table: Table, name: str) -> int:
    return table.column(name, f"Its columns are {listed(table.header[1], 30)}.")


def _label_column(table: Table, name: str | None) -> tuple[int, str]:
    names = [plain(name) for name in table.header[1]]
    if name is not None:
        return _find(table, name), ""
    usual = next((name for name in _LABEL_NAMES if name in names), None)
    if usual and (usual != "y" or "x" not in names):  # beside x, y is a coordinate
        return names.index(usual), ", by its name; --label names another"
    return len(names) - 1, ", the last column; --label names another"


def _metric(table: Table, at: int, labels: Column, named: str | None) -> str:
    values, name = set(labels), listed([table.header[1][at]])
    if len(values) < 2:
        raise ConfigError(
            f"The label {name} has fewer than two values, so there is nothing to predict.",
            "Name another column with --label.",
        )
    words = {value for value in values if not is_number(value)}
    many = len(values) > _MOST_CLASSES
    if named not in _OF_CLASSES and words and (named or (many and 2 * len(words) < len(values))):
        cells = ((line, row[at]) for line, row in table.rows if row[at] in words)
        odd = (pair for pair in cells if not is_number(pair[1].replace(",", ".")))
        line, cell = next(odd, (table.header[0], min(words)))
        cause = f"{listed([cell])} in {name} is not a number like the others"
        raise table.error(line, cause, "Mend it, or give --metric accuracy if these are classes.")
    if named:
        return named
    if not words and (many or any(re.search(r"\.\d*[1-9]", value) for value in values)):
        return "rmse"
    if 2 * len(values) > len(labels):
        raise ConfigError(
            f"{name} has {len(values):,} values in {len(labels):,} rows, such as"
            f" {listed(labels[:3])}. They seem to be neither classes nor amounts.",
            "Name the label with --label, take units off its numbers, or insist with --metric.",
        )
    return "accuracy"


def _features(
    table: Table, label: int, columns: list[Column], labels: Column, metric: str, choices: Choices
) -> tuple[list[int], list[str]]:
    drop, keep = ({_find(table, name) for name in names} for names in (choices.drop, choices.keep))
    kept, notes = [], []
    for at, name in enumerate(table.header[1]):
        if at == label or at in drop:
            continue
        why = give_away(name, columns[at], labels, classes=metric in _OF_CLASSES)
        if why and at not in keep:
            notes.append(f"Left out {listed([name])}, which looks like {why}; --keep keeps it.")
        else:
            kept.append(at)
    if not kept:
        raise ConfigError(f"{table.file} has no column left to learn from.", " ".join(notes))
    return kept, notes


def _split(
    features: list[Column], labels: Column, metric: str, choices: Choices
) -> tuple[list[int], list[int], int]:
    """The training rows and the test rows, each shuffled, and how many rows repeat another."""

    def chance(row: int, use: str = "order") -> bytes:
        return hashlib.sha256(f"{choices.seed} {use} {row}".encode()).digest()

    alike: dict[tuple[object, ...], list[int]] = defaultdict(list)
    for row, cells in enumerate(zip(*map(meanings, features), strict=True)):
        alike[cells].append(row)
    if len(alike) < LEAST_ROWS:
        raise ConfigError(
            f"The table has {len(alike)} different rows with a label.",
            f"A split needs {LEAST_ROWS} at least.",
        )
    groups = sorted(alike.values(), key=lambda rows: chance(rows[0], "side"))
    share = min(choices.test_share, MAX_TEST_ROWS / len(labels))
    test: list[int] = []
    seen = 0
    for stratum in _strata(groups, labels, metric):
        seen += sum(map(len, stratum))
        for rows in stratum[1:]:  # a rare class must be there to learn from
            if len(test) + len(rows) <= round(seen * share):
                test += rows
    if not test:
        raise ConfigError("No row is left for the test.", "Raise --test-share, or add rows.")
    train = set(range(len(labels))).difference(test)
    return sorted(train, key=chance), sorted(test, key=chance), len(labels) - len(alike)


def _strata(groups: list[list[int]], labels: Column, metric: str) -> Iterable[list[list[int]]]:
    """By class, or by tenth of the amounts. Within each, the order stays."""
    amounts = [] if metric in _OF_CLASSES else sorted(map(float, labels))
    strata: dict[object, list[list[int]]] = defaultdict(list)
    for rows in groups:
        label = labels[rows[0]]
        key = bisect_left(amounts, float(label)) * 10 // len(amounts) if amounts else label
        strata[key].append(rows)
    return sorted(strata.values(), key=len)  # the largest makes up for what the others lack


def _write(file: Path, columns: Mapping[str, Column | dict[int, str]], rows: list[int]) -> None:
    file.parent.mkdir(exist_ok=True)
    with file.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows([column[row] for column in columns.values()] for row in rows)
