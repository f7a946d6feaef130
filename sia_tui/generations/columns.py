"""What a table's columns hold: numbers however they are written, a label, or a give-away of it."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from decimal import Decimal

from sia_tui.core.display import one_line
from sia_tui.generations.tables import Table, plain

Column = list[str]  # with "" for a missing value

MISSING = frozenset(("", "?", "-", "na", "n/a", "#n/a", "nan", "null"))
_MARKS = {"point": (".", ","), "comma": (",", ".")}  # before the decimals, and between thousands
_NUMBER = {
    style: re.compile(
        rf"[-+−]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group} '\xa0\u202f]\d{{3}})+)(?:[{mark}]\d*)?"  # noqa: RUF001
        rf"|[{mark}]\d+)(?:[eE][-+]?\d{{1,2}})?",
        re.ASCII,
    )
    for style, (mark, group) in _MARKS.items()
}
_ROW_NAME = re.compile(r"id|index|idx|row|row.?(id|num(ber)?|no)|[ug]uid|#|unnamed: \d+|")
_ID_NAME = re.compile(r".*([\W_](?i:id|uuid|key)|[a-z]I[dD])|(?i:id)[\W_].*")


def is_number(text: str) -> bool:
    return bool(_NUMBER["point"].fullmatch(text))


def read_columns(table: Table, decimal: str | None) -> tuple[list[Column], list[str]]:
    """Each column with its numbers as Python writes them, and notes on what that changed."""
    columns = [[cells[at] for _, cells in table.rows] for at in range(len(table.header[1]))]
    shapes = list(map(_shapes, columns))
    _refuse_second_header(table, columns)
    styles = [[s for s in _MARKS if all(map(_NUMBER[s].fullmatch, each))] for each in shapes]
    evident = {fits[0] for fits in styles if len(fits) == 1}
    decimal = decimal or (evident.pop() if len(evident) == 1 else None)
    commas = []
    for at, fits in enumerate(styles):
        if not (fits and shapes[at]):
            continue
        style = fits[0] if len(fits) == 1 else decimal or _undoubted(table, at, shapes[at])
        mark, group = _MARKS[style]
        spelling = str.maketrans(mark + "\u2212", ".-", f"{group} '\xa0\u202f")
        cells = _translated(columns[at], spelling)
        columns[at] = ["" if cell.lower() in MISSING else cell for cell in cells]
        commas += [table.header[1][at]] * (mark == "," and any("," in v for v in shapes[at]))
    return columns, [f"Decimal commas became points in {listed(commas)}."] * bool(commas)


def _shapes(column: Column) -> set[str]:
    """The values with 1 for each digit but 0. A million numbers have only some hundred shapes."""
    shapes = set(_translated(column, str.maketrans("23456789", "1" * 8)))
    return {shape for shape in shapes if shape.lower() not in MISSING}


def _translated(column: Column, table: Mapping[int, int | None]) -> Column:
    return "\0".join(column).translate(table).split("\0")  # a table with a NUL is refused


def _refuse_second_header(table: Table, columns: list[Column]) -> None:
    def numeric(cell: str) -> bool:
        return any(pattern.fullmatch(cell) for pattern in _NUMBER.values())

    tops = [
        column[0]
        for column in columns
        if len(set(below := column[1:1000])) > 5 and all(map(numeric, _shapes(below)))
    ]
    words = [top for top in tops if top.lower() not in MISSING]
    if words and not any(map(numeric, words)):
        cause = f"it has {listed(words)} above numbers, like a second header"
        raise table.error(table.rows[0][0], cause, "Leave one line of column names.")


def _undoubted(table: Table, at: int, shapes: set[str]) -> str:
    """1,234 may be a thousand or about one. So may 1.234, where `;` hints at decimal commas."""
    doubtful = re.compile("[.,]" if table.delimiter == ";" else ",")
    if not any(map(doubtful.search, shapes)):
        return "point"
    line, cell = next((line, row[at]) for line, row in table.rows if doubtful.search(row[at]))
    cause = f"{cell!r} in {listed([table.header[1][at]])} may or may not have decimals"
    raise table.error(line, cause, "Say which mark comes before them: --decimal point, or comma.")


def unify(labels: Column) -> tuple[Column, list[str]]:
    """Give `yes` and `Yes`, or `1` and `1.0`, their commonest spelling."""
    usual: dict[object, str] = {}
    spellings = {
        label: usual.setdefault(_meaning(label), label)
        for label, _ in Counter(labels).most_common()
    }
    merged = [label for label in spellings if spellings[label] != label]
    notes = [f"Taken for other spellings of a label: {listed(merged)}."] * bool(merged)
    return [spellings[label] for label in labels], notes


def _meaning(cell: str) -> object:
    if is_number(cell) and not re.search(r"[^\d.eE+-]", cell):
        return Decimal(cell)
    return cell if len(cell) == 1 else plain(cell)  # a single letter's case may be the point


def meanings(column: Column) -> Sequence[object]:
    """Equal for cells that differ only in their spelling."""
    if all(map(is_number, _shapes(column))):
        with suppress(ValueError):
            return [cell and float(cell) for cell in column]
    return list(map(plain, column))


def give_away(name: str, column: Column, labels: Column, *, classes: bool) -> str:
    """Why a column would tell the label without anything being learnt, or ""."""
    values = set(column)
    if _is_id(name, values, len(column)):
        return "an id"  # in a file that is sorted by label, it is as good as the label
    if len(values) == len(column) and _counts_up(column):
        return "a row number"
    if classes:
        same = len(values) == len(set(labels)) == len(set(zip(column, labels, strict=True)))
    else:
        same = all(_meaning(a) == _meaning(b) for a, b in zip(column, labels, strict=True))
    return "a copy of the label" if same else ""


def _is_id(name: str, values: set[str], rows: int) -> bool:
    """One that often repeats, such as a shop's, is a feature like any other."""
    if _ID_NAME.fullmatch(name):
        return 2 * len(values) > rows
    # CUSTOMERID is one, and `paid` or `humid` may not be.
    unique = len(values) == rows and not any("." in value for value in values)
    return bool(_ROW_NAME.fullmatch(plain(name))) or (name.lower().endswith("id") and unique)


def _counts_up(column: Column) -> bool:
    """Rows with no label have gone, so there may be gaps."""
    if not all(re.fullmatch(r"[0-9]{1,9}", cell) for cell in column):
        return False
    numbers = list(map(int, column))
    return numbers == sorted(numbers) and numbers[-1] - numbers[0] < 1.2 * len(numbers)


def listed(names: Sequence[str], most: int = 12) -> str:
    shown = ", ".join(repr(one_line(name, 60)) for name in names[:most])
    return shown + f" and {len(names) - most:,} more" * (len(names) > most)
