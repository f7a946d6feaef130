"""Analyses table columns: number formats, label spellings, and columns that leak the label."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import cache
from itertools import islice

from sia_tui.core.display import first_few, one_line
from sia_tui.generations.tables import Column, Table, plain

_NO_VALUE = frozenset(("", "#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"))
MISSING = _NO_VALUE | {"?", "-", "na", "n/a", "nan", "null"}
_ONES = str.maketrans("23456789", "1" * 8)
_MARKS = {"point": (".", ","), "comma": (",", ".")}  # before the decimals, and between thousands
_NUMBER = {
    style: re.compile(
        rf"[-+−]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group} '\xa0\u202f]\d{{3}})+)(?:[{mark}]\d*)?"  # noqa: RUF001
        rf"|[{mark}]\d+)(?:[eE](?:-\d|[-+]?)\d{{1,2}})?",
        re.ASCII,
    )
    for style, (mark, group) in _MARKS.items()
}
_LEAST_IN_CLASS = 3
_ROW_NAME = re.compile(r"id|index|idx|row|row.?(id|num(ber)?|no)|[ug]uid|#|unnamed: \d+|")
_ID_NAME = re.compile(r".*([\W_](?i:id|uuid|key)|[a-z]I[dD])|(?i:id)[\W_].*")


def is_number(text: str) -> bool:
    return bool(_NUMBER["point"].fullmatch(text))


def _numeric(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in _NUMBER.values())


def read_columns(table: Table, decimal: str | None) -> tuple[list[Column], list[str]]:
    """Normalises each column's numbers to Python's format. Also returns notes on the changes."""
    _refuse_second_header(table)
    columns, names = list(table.columns), table.header[1]
    shapes, gaps = zip(*map(_shapes, columns), strict=True)
    styles = [[s for s in _MARKS if all(map(_NUMBER[s].fullmatch, each))] for each in shapes]
    evident = {fits[0] for fits in styles if len(fits) == 1}
    decimal = decimal or (evident.pop() if len(evident) == 1 else None)
    commas = []
    for at, fits in enumerate(styles):
        if not (fits and shapes[at]):
            continue
        style = fits[0] if len(fits) == 1 else decimal or _default_decimal(table, at, shapes[at])
        mark, group = _MARKS[style]
        if gaps[at] - {""}:
            columns[at] = Column.of("" if cell in gaps[at] else cell for cell in columns[at])
        spelling = str.maketrans(mark + "\u2212", ".-", f"{group} '\xa0\u202f")
        columns[at] = columns[at].translated(spelling)
        if mark == "," and any("," in shape for shape in shapes[at]):
            commas.append(names[at])
    notes = [f"Decimal commas became points in {listed(commas)}."] if commas else []
    mixed = [at for at, fits in enumerate(styles) if not fits and _many_numbers(shapes[at])]
    if mixed:
        number = _NUMBER[decimal or "point"].fullmatch
        line, cell = table.first(mixed[0], lambda c: not (number(c) or c in gaps[mixed[0]]))
        notes.append(
            f"Numbers are mixed with text, and left as they are, in"
            f" {listed([names[at] for at in mixed])}: line {line} has {listed([cell])}."
        )
    return columns, notes


def _shapes(column: Column) -> tuple[Counter[str], set[str]]:
    """Counts the column's digit patterns (2-9 become 1), and collects its missing-value markers.

    A million numbers have only some hundred shapes.
    """
    shapes = Counter(column.translated(_ONES))
    gaps = {shape for shape in shapes if shape.lower() in MISSING}
    for gap in gaps:
        del shapes[gap]
    return shapes, gaps


def _many_numbers(shapes: Counter[str]) -> bool:
    return 4 * sum(shapes[shape] for shape in filter(_numeric, shapes)) > shapes.total()


def _refuse_second_header(table: Table) -> None:
    starts = (list(islice(column, 1000)) for column in table.columns)
    words = [
        top
        for top, *below in filter(None, starts)
        if top.lower() not in MISSING
        and len(set(below)) > 5
        and all(map(_numeric, _shapes(Column.of(below))[0]))
    ]
    if words and not any(map(_numeric, words)):
        cause = f"it has {listed(words)} above numbers, like a second header"
        raise table.error(table.lines[0], cause, "Leave one line of column names.")


def _default_decimal(table: Table, at: int, shapes: Iterable[str]) -> str:
    """Returns "point", or raises if the decimal mark is ambiguous, as in 1,234."""
    ambiguous = re.compile("[.,]" if table.delimiter == ";" else ",")
    if not any(map(ambiguous.search, shapes)):
        return "point"
    line, cell = table.first(at, ambiguous.search)
    cause = f"{cell!r} in {listed([table.header[1][at]])} may or may not have decimals"
    raise table.error(line, cause, "Say which mark comes before them: --decimal point, or comma.")


def missing_labels(labels: Iterable[str]) -> set[str]:
    """The labels that stand for no label. Among words, one such as `NA` or `-` may be a class.

    It is one if it is written like the others, as beside `EU` or `+`, or is about as common.
    """
    counts = Counter(labels)
    marks = {label for label in counts if label.lower() in MISSING}
    others = {label: count for label, count in counts.items() if label not in marks}
    if 2 * sum(map(_numeric, others)) > len(others):
        return marks
    styles, rarest = set(map(_style, others)), min(others.values(), default=0)
    return {
        mark
        for mark in marks
        if mark.lower() in _NO_VALUE
        or not (_style(mark) in styles - {""} or counts[mark] >= max(rarest / 2, _LEAST_IN_CLASS))
    }


def _style(label: str) -> str:
    return "code" if re.fullmatch("[A-Z]{2}", label) else "sign" if label in ("+", "-") else ""


def unify_labels(labels: list[str]) -> tuple[list[str], list[str]]:
    """Replaces variants such as `yes` and `Yes`, or `1` and `1.0`, with the commonest one."""
    usual: dict[object, str] = {}
    spellings = {
        label: usual.setdefault(_canonical(label), label)
        for label, _ in Counter(labels).most_common()
    }
    merged = [label for label in spellings if spellings[label] != label]
    notes = [f"Taken for other spellings of a label: {listed(merged)}."] if merged else []
    return [spellings[label] for label in labels], notes


def _canonical(cell: str) -> object:
    if is_number(cell) and not re.search(r"[^\d.eE+-]", cell):
        return Decimal(cell)
    return cell if len(cell) == 1 else plain(cell)  # case matters in one-letter labels


def duplicate_rows(columns: Iterable[Column], count: int) -> list[Sequence[int]]:
    """Groups of rows that are duplicates apart from spelling."""
    groups: list[Sequence[int]] = [range(count)]
    for column in columns:
        cells, canonical = list(column), cache(_loose_canonical)
        parts: dict[tuple[int, object], list[int]] = defaultdict(list)
        for group, rows in enumerate(groups):
            for row in rows:
                parts[group, canonical(cells[row])].append(row)
        if not (groups := [rows for rows in parts.values() if len(rows) > 1]):
            break
    return groups


def _loose_canonical(cell: str) -> object:
    try:
        return float(cell)
    except ValueError:
        return plain(cell)


def leak_reason(name: str, column: list[str], labels: list[str], *, classes: bool) -> str:
    """Why a column would leak the label, or ""."""
    values = set(column)
    if _is_id(name, values, len(column)):
        return "an id"  # an id leaks the label if the file is sorted by label
    if len(values) == len(column) and _is_row_number(column):
        return "a row number"
    if classes:
        same = len(values) == len(set(labels)) == len(set(zip(column, labels, strict=True)))
    else:
        same = all(_canonical(a) == _canonical(b) for a, b in zip(column, labels, strict=True))
    return "a copy of the label" if same else ""


def _is_id(name: str, values: set[str], rows: int) -> bool:
    """Whether a column identifies rows. An id that often repeats, such as a shop's, does not."""
    if _ID_NAME.fullmatch(name):
        return 2 * len(values) > rows
    # CUSTOMERID is an id, but `paid` or `humid` may not be.
    unique = len(values) == rows and not any("." in value for value in values)
    return bool(_ROW_NAME.fullmatch(plain(name))) or (name.lower().endswith("id") and unique)


def _is_row_number(column: list[str]) -> bool:
    """Whether a column is a row number. Gaps are allowed, since unlabelled rows were dropped."""
    if not all(re.fullmatch(r"[0-9]{1,9}", cell) for cell in column):
        return False
    numbers = list(map(int, column))
    return numbers == sorted(numbers) and numbers[-1] - numbers[0] < 1.2 * len(numbers)


def listed(names: Sequence[str], most: int = 12) -> str:
    return first_few([repr(one_line(name, 60)) for name in names], most)
