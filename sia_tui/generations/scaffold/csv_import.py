"""Builds a task from a labelled table: a split that leaks nothing, an evaluator and an agent."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

from sia_tui.core.errors import ConfigError
from sia_tui.generations.scaffold import TABLE, describe, new_task, write_scoring
from sia_tui.generations.scaffold.labels import (
    CLASS_METRICS,
    choose_metric,
    drop_unlabelled,
    label_column,
    meaning,
    unify_spellings,
)
from sia_tui.generations.scaffold.numerals import is_number, with_plain_numbers
from sia_tui.generations.scaffold.split import deciles, split
from sia_tui.generations.scaffold.tables import Column, Table, listed, plain, read_table

_ROW_NAME = re.compile(r"id|index|idx|row|row.?(id|num(ber)?|no)|[ug]uid|#|unnamed: \d+|")
_ID_NAME = re.compile(r".*([\W_](?i:id|uuid|key)|[a-z]I[dD])|(?i:id)[\W_].*")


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
    names, at = _names(table), label_column(table, options.label)
    drop_unlabelled(table, at, options.missing)
    columns = with_plain_numbers(table, options.decimal)
    # Among numbers, a class such as NA was emptied like any other gap.
    labels = [read or typed for read, typed in zip(columns[at], table.columns[at], strict=True)]
    metric = choose_metric(table, at, labels, options.metric)
    if are_classes := metric in CLASS_METRICS:
        labels = unify_spellings(table, labels)
    kept = _features(table, columns, at, labels, options, are_classes=are_classes)
    label, features = names[at], {names[each]: columns[each] for each in kept}
    strata = labels if are_classes else deciles(labels)
    train, test, repeated = split(features.values(), strata, options.test_share, options.seed)
    classes = sorted({labels[row] for row in train}) if are_classes else []

    with new_task(TABLE, folder):
        test_ids = {row: str(n) for n, row in enumerate(test, 1)}
        ids = [test_ids.get(row, "") for row in range(len(labels))]
        _write(folder / "data/public/train.csv", {**features, label: labels}, train)
        _write(folder / "data/public/test.csv", {"id": ids, **features}, test)
        _write(folder / "data/private/answers.csv", {"id": ids, label: labels}, test)
        scoring = {"metric": metric, "answers": "answers.csv", "id": "id", "labels": [label]}
        write_scoring(folder, scoring | {"details": are_classes})
        facts = {"features": listed([*features], 100), "classes": listed(classes, 50)}
        facts |= {"label": listed([label]), "train": f"{len(train):,}", "test": f"{len(test):,}"}
        describe(
            folder, f"Predict {label} in {file.name}", metric, file, facts, {"items": len(test)}
        )

    if repeated:
        table.notes.append(f"Rows that repeat another stay on its side of the split: {repeated:,}.")
    kind = f"classification into {len(set(labels)):,} classes" if are_classes else "regression"
    return [
        *table.notes,
        f"It is a {kind}, scored by {metric}.{'' if options.metric else ' --metric changes that.'}",
        f"Wrote {len(train):,} training and {len(test):,} test rows to {folder}.",
    ]


def _names(table: Table) -> list[str]:
    """The column names for the task. `id` is renamed, since the task adds its own."""
    line, names = table.header_line, table.names
    if len(names) < 2 or not table.lines:
        cause = "there must be a header, and under it rows with a label and one more column"
        raise table.error(line, cause, "Separate columns with commas, semicolons or tabs.")
    numbers = [name for name in names if is_number(name.replace(",", "."))]
    is_numbered = names == list(map(str, range(len(names))))  # as pandas names columns
    first_row = (next(iter(column)) for column in table.columns)
    if 2 * len(numbers) >= len(names) and not is_numbered and any(map(is_number, first_row)):
        raise table.error(line, "this looks like data", "Put a line of column names above it.")
    names = [" ".join(name.split()) or f"column {at}" for at, name in enumerate(names, 1)]
    names = ["original id" if plain(name) == "id" else name for name in names]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise table.error(line, f"the header repeats {listed(twice)}", "Rename one of them.")
    return names


def _features(
    table: Table,
    columns: list[Column],
    label: int,
    labels: list[str],
    options: CsvOptions,
    *,
    are_classes: bool,
) -> list[int]:
    """The columns to learn from."""
    drop, keep = {label, *map(table.column, options.drop)}, {*map(table.column, options.keep)}
    kept, notes = [], []
    for at, name in enumerate(table.names):
        if at in drop:
            continue
        if at not in keep and (why := _leak(name, list(columns[at]), labels, are_classes)):
            notes.append(f"Left out {listed([name])}, which looks like {why}; --keep keeps it.")
        else:
            kept.append(at)
    if not kept:
        raise ConfigError(f"{table.file} has no column left to learn from.", " ".join(notes))
    table.notes += notes
    return kept


def _leak(name: str, column: list[str], labels: list[str], are_classes: bool) -> str:
    """How a column may give the label away, or "". Ids do in a file that is sorted by label."""
    values, pairs = set(column), zip(column, labels, strict=True)
    if _is_id(name, values, len(column)):
        return "an id"
    if len(values) == len(column) and _is_row_number(column):
        return "a row number"
    if are_classes:
        is_copy = len(values) == len(set(labels)) == len(set(pairs))
    else:
        is_copy = all(meaning(cell) == meaning(label) for cell, label in pairs)
    return "a copy of the label" if is_copy else ""


def _is_id(name: str, values: set[str], rows: int) -> bool:
    """Whether a column identifies rows. An id that often repeats, such as a shop's, does not."""
    if _ID_NAME.fullmatch(name):
        return 2 * len(values) > rows
    # CUSTOMERID is an id, but `paid` or `humid` may not be.
    unique = len(values) == rows and not any("." in value for value in values)
    return bool(_ROW_NAME.fullmatch(plain(name))) or (name.lower().endswith("id") and unique)


def _is_row_number(column: list[str]) -> bool:
    """Gaps are allowed, since unlabelled rows were dropped."""
    if not all(re.fullmatch(r"[0-9]{1,9}", cell) for cell in column):
        return False
    numbers = list(map(int, column))
    return numbers == sorted(numbers) and numbers[-1] - numbers[0] < 1.2 * len(numbers)


def _write(file: Path, columns: Mapping[str, Iterable[str]], rows: list[int]) -> None:
    """Writes these rows in this order. Columns can only be read in theirs, so lines are held."""
    as_line = csv.writer(SimpleNamespace(write=str), lineterminator="\n").writerow
    lines = dict.fromkeys(rows, "")
    for row, cells in enumerate(zip(*columns.values(), strict=True)):
        if row in lines:
            lines[row] = as_line(cells)
    file.parent.mkdir(exist_ok=True)
    with file.open("w", encoding="utf-8", newline="") as stream:
        stream.writelines([as_line(columns), *lines.values()])
