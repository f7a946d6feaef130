"""A table's label: which column it is, which rows have one, and whether it is a class."""

import re
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal

from sia_tui.core.errors import ConfigError
from sia_tui.generations.scaffold.numerals import MISSING, NO_VALUE, is_number, is_numeral
from sia_tui.generations.scaffold.tables import Table, listed, plain

CLASS_METRICS = ("accuracy", "f1")
_USUAL_NAMES = ("label", "target", "class", "y")
_MOST_CLASSES = 20  # with more distinct values, integer labels mean regression
_LEAST_IN_CLASS = 3
_TOTAL = re.compile(r"(grand )?(totals?|sum):?")


def label_column(table: Table, name: str | None) -> int:
    names = list(map(plain, table.names))
    usual = next((each for each in _USUAL_NAMES if each in names), None)
    if name is not None:
        at, why = table.column(name), ""
    elif usual and (usual != "y" or "x" not in names):  # beside x, y is a coordinate
        at, why = names.index(usual), ", by its name; --label names another"
    else:
        at, why = len(names) - 1, ", the last column; --label names another"
    shown = listed([table.names[at] or f"column {at + 1}"])
    table.notes.append(f"The label is {shown}{why}.")
    return at


def drop_unlabelled(table: Table, at: int, named: Sequence[str]) -> None:
    """Drops a totals row, and the rows that have no label or one of the `named` ones."""
    labels, note = list(table.columns[at]), table.notes.append
    has_totals = _TOTAL.fullmatch(plain(next(filter(None, (c.last for c in table.columns)))))
    if has_totals:
        labels.pop()
        note(f"Line {table.lines[-1]} looks like totals, and was left out.")
    counts = Counter(labels)
    marks = [label for label in counts if label.lower() in MISSING]
    classes = [] if named else _classes_among(marks, counts)
    missing = {"", *named} if named else {*marks} - {*classes}
    if absent := [label for label in counts if label in missing]:
        rows = sum(counts[label] for label in absent)
        note(f"Rows left out for having no label: {rows} ({listed(absent)}).")
    if classes:
        note(f"Taken for a class: {listed(classes)}. --missing names what means no label.")
    wanted = [label not in missing for label in labels]
    table.keep_rows([*wanted, False] if has_totals else wanted)


def _classes_among(marks: list[str], counts: Counter[str]) -> list[str]:
    """Among words, a mark such as `NA` or `-` may be a class, and not a missing value.

    It is one if it is written like the others, as beside `EU` or `+`, or is about as common.
    """
    others = {label: count for label, count in counts.items() if label not in marks}
    if 2 * sum(map(is_numeral, others)) > len(others):
        return []
    styles = set(map(_style, others)) - {""}
    common = max(min(others.values(), default=0) / 2, _LEAST_IN_CLASS)
    possible = (mark for mark in marks if mark.lower() not in NO_VALUE)
    return [mark for mark in possible if _style(mark) in styles or counts[mark] >= common]


def _style(label: str) -> str:
    return "code" if re.fullmatch("[A-Z]{2}", label) else "sign" if label in ("+", "-") else ""


def choose_metric(table: Table, at: int, labels: list[str], named: str | None) -> str:
    """The `named` metric if it suits the labels, or else the usual one for them."""
    values, name = set(labels), listed([table.names[at]])
    if len(values) < 2:
        raise ConfigError(
            f"The label {name} has fewer than two values, so there is nothing to predict.",
            "Name another column with --label.",
        )
    words = {value for value in values if not is_number(value)}
    many = len(values) > _MOST_CLASSES
    are_amounts = named not in CLASS_METRICS if named else many and 2 * len(words) < len(values)
    if are_amounts and words:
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


def unify_spellings(table: Table, labels: list[str]) -> list[str]:
    """Replaces variants such as `yes` and `Yes`, or `1` and `1.0`, with the commonest one."""
    usual: dict[object, str] = {}
    by_frequency = (label for label, _ in Counter(labels).most_common())
    spellings = {label: usual.setdefault(meaning(label), label) for label in by_frequency}
    if merged := [label for label in spellings if spellings[label] != label]:
        table.notes.append(f"Taken for other spellings of a label: {listed(merged)}.")
    return [spellings[label] for label in labels]


def meaning(label: str) -> object:
    """The same for each spelling of one label."""
    if is_number(label) and not re.search(r"[^\d.eE+-]", label):
        return Decimal(label)
    return label if len(label) == 1 else plain(label)  # case matters in one-letter labels
