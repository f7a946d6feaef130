"""Build a task from a labelled table: a split that leaks nothing, an evaluator and an agent."""

import csv
import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from types import SimpleNamespace

from sia_tui.core.errors import ConfigError
from sia_tui.generations.columns import (
    MISSING,
    duplicate_rows,
    is_number,
    leak_reason,
    listed,
    missing_labels,
    read_columns,
    unify_labels,
)
from sia_tui.generations.scaffold import TABLE, describe, new_task, write_scoring
from sia_tui.generations.tables import Column, Table, plain, read_table

MAX_TEST_ROWS = 50_000  # each is an entry in results.json
LEAST_ROWS = 10
_MOST_CLASSES = 20  # with more distinct values, integer labels mean regression
_LABEL_NAMES = ("label", "target", "class", "y")
_OF_CLASSES = ("accuracy", "f1")
_TOTAL = re.compile(r"(grand )?(totals?|sum):?")


@dataclass(frozen=True)
class CsvOptions:
    label: str | None
    metric: str | None
    test_share: float
    seed: int
    drop: Sequence[str]
    keep: Sequence[str]
    decimal: str | None
    missing: Sequence[str]


def import_csv(file: Path, folder: Path, options: CsvOptions) -> list[str]:
    """Creates the task, and returns notes on the choices made, for the user to check."""
    table = read_table(file)
    names = _names(table)
    at, why = _label_column(table, options.label)
    table, skipped = _labelled(table, at, options.missing)
    columns, changed = read_columns(table, options.decimal)
    # Among numbers, a class such as NA was emptied like any other gap.
    labels = [read or typed for read, typed in zip(columns[at], table.columns[at], strict=True)]
    metric = _metric(table, at, labels, options.metric)
    labels, merged = unify_labels(labels) if metric in _OF_CLASSES else (labels, [])
    kept, dropped = _features(table, at, columns, labels, metric, options)
    features = {names[each]: columns[each] for each in kept}
    train, test, repeated = _split(list(features.values()), labels, metric, options)
    classes = sorted({labels[row] for row in train}) if metric in _OF_CLASSES else []

    with new_task(TABLE, folder):
        public, label = folder / "data" / "public", names[at]
        _write(public / "train.csv", {**features, label: labels}, train)
        places = {row: str(n) for n, row in enumerate(test, 1)}
        ids = {"id": [places.get(row, "") for row in range(len(labels))]}
        _write(public / "test.csv", {**ids, **features}, test)
        _write(folder / "data" / "private" / "answers.csv", {**ids, label: labels}, test)
        scoring = {"metric": metric, "answers": "answers.csv", "id": "id", "labels": [label]}
        write_scoring(folder, scoring | {"details": bool(classes)})
        facts = {"features": listed([*features], 100), "classes": listed(classes, 50)}
        facts |= {"label": listed([label]), "train": f"{len(train):,}", "test": f"{len(test):,}"}
        settings = {"items": len(test)}
        describe(folder, f"Predict {label} in {file.name}", metric, file, facts, settings)

    repeats = f"Rows that repeat another stay on its side of the split: {repeated:,}."
    kind = f"classification into {len(set(labels)):,} classes" if classes else "regression"
    return [
        *table.notes,
        f"The label is {listed([names[at]])}{why}.",
        *skipped,
        *changed,
        *merged,
        *dropped,
        *([repeats] if repeated else []),
        f"It is a {kind}, scored by {metric}.{'' if options.metric else ' --metric changes that.'}",
        f"Wrote {len(train):,} training and {len(test):,} test rows to {folder}.",
    ]


def _names(table: Table) -> list[str]:
    """The column names for the task. `id` is renamed, since the task adds its own."""
    line, names = table.header
    if len(names) < 2 or not table.lines:
        cause = "there must be a header, and under it rows with a label and one more column"
        raise table.error(line, cause, "Separate columns with commas, semicolons or tabs.")
    first = [next(iter(column)) for column in table.columns]
    numeric = [is_number(name.replace(",", ".")) for name in names]
    counting = [name for name in names if is_number(name)] == list(map(str, range(sum(numeric))))
    mostly_data = 2 * sum(numeric) >= len(names) and not (counting and all(numeric))
    if mostly_data and any(map(is_number, first)):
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


def _labelled(table: Table, at: int, named: Sequence[str]) -> tuple[Table, list[str]]:
    """Drops the rows that have no label, and a spreadsheet's totals row."""
    labels, notes = list(table.columns[at]), []
    has_totals = _TOTAL.fullmatch(plain(next(filter(None, (c.last for c in table.columns)))))
    if has_totals:
        labels.pop()
        notes.append(f"Line {table.lines[-1]} looks like totals, and was left out.")
    missing = {"", *named} if named else missing_labels(labels)
    if absent := Counter(label for label in labels if label in missing):
        notes.append(f"Rows left out for having no label: {absent.total()} ({listed([*absent])}).")
    marks = [label for label in dict.fromkeys(labels) if label.lower() in MISSING]
    if not named and (classes := [mark for mark in marks if mark not in missing]):
        notes.append(f"Taken for a class: {listed(classes)}. --missing names what means no label.")
    wanted = [label not in missing for label in labels]
    return table.only([*wanted, False] if has_totals else wanted), notes


def _metric(table: Table, at: int, labels: list[str], named: str | None) -> str:
    values, name = set(labels), listed([table.header[1][at]])
    if len(values) < 2:
        raise ConfigError(
            f"The label {name} has fewer than two values, so there is nothing to predict.",
            "Name another column with --label.",
        )
    words = {value for value in values if not is_number(value)}
    many = len(values) > _MOST_CLASSES
    if named not in _OF_CLASSES and words and (named or (many and 2 * len(words) < len(values))):
        odd = {word for word in words if not is_number(word.replace(",", "."))} or words
        line, cell = table.first(at, odd.__contains__)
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
    table: Table,
    label: int,
    columns: list[Column],
    labels: list[str],
    metric: str,
    options: CsvOptions,
) -> tuple[list[int], list[str]]:
    drop, keep = ({_find(table, name) for name in names} for names in (options.drop, options.keep))
    kept, notes = [], []
    for at, name in enumerate(table.header[1]):
        if at == label or at in drop:
            continue
        why = leak_reason(name, list(columns[at]), labels, classes=metric in _OF_CLASSES)
        if why and at not in keep:
            notes.append(f"Left out {listed([name])}, which looks like {why}; --keep keeps it.")
        else:
            kept.append(at)
    if not kept:
        raise ConfigError(f"{table.file} has no column left to learn from.", " ".join(notes))
    return kept, notes


def _split(
    features: list[Column], labels: list[str], metric: str, options: CsvOptions
) -> tuple[list[int], list[int], int]:
    """The shuffled training rows, the shuffled test rows, and the number of duplicates."""
    alike = {rows[0]: rows for rows in duplicate_rows(features, len(labels))}
    repeated = {row for rows in alike.values() for row in rows[1:]}
    if (different := len(labels) - len(repeated)) < LEAST_ROWS:
        raise ConfigError(
            f"The table has {different} different rows with a label.",
            f"A split needs {LEAST_ROWS} at least.",
        )
    rng = Random(str(options.seed))

    def shuffled(without: set[int]) -> list[int]:
        # Of Random's methods, only `random` is the same in every Python.
        rows = (row for row in range(len(labels)) if row not in without)
        return sorted(rows, key=lambda _: rng.random())

    share = min(options.test_share, MAX_TEST_ROWS / len(labels))
    test: set[int] = set()
    seen = 0
    for stratum in _strata(shuffled(repeated), labels, metric):
        seen += sum(len(alike.get(row, [row])) for row in stratum)
        room = round(seen * share)
        for row in stratum[1:]:  # keep one row of each class for training
            if len(test) + len(rows := alike.get(row, [row])) <= room:
                test.update(rows)
    if not test:
        raise ConfigError("No row is left for the test.", "Raise --test-share, or add rows.")
    order = shuffled(set())
    return [r for r in order if r not in test], [r for r in order if r in test], len(repeated)


def _strata(rows: list[int], labels: list[str], metric: str) -> Iterable[list[int]]:
    """Groups rows by class, or by decile for regression, keeping their order."""
    amounts = [] if metric in _OF_CLASSES else sorted(map(float, labels))
    tenths = [amounts[len(amounts) * k // 10] for k in range(1, 10) if amounts]
    strata: dict[object, list[int]] = defaultdict(list)
    for row in rows:
        strata[bisect_right(tenths, float(labels[row])) if amounts else labels[row]].append(row)
    return sorted(strata.values(), key=len)  # the largest comes last, to absorb rounding


def _write(file: Path, columns: Mapping[str, Iterable[str]], rows: list[int]) -> None:
    as_line = csv.writer(SimpleNamespace(write=str), lineterminator="\n").writerow
    lines = dict.fromkeys(rows, "")
    for row, cells in enumerate(zip(*columns.values(), strict=True)):
        if row in lines:
            lines[row] = as_line(cells)
    file.parent.mkdir(exist_ok=True)
    with file.open("w", encoding="utf-8", newline="") as stream:
        stream.writelines([as_line(columns), *lines.values()])
