"""Reads a table's numbers, whichever marks they have before decimals and between thousands."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice

from sia_tui.generations.scaffold.tables import Column, Table, listed

NO_VALUE = frozenset(("", "#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"))
MISSING = NO_VALUE | {"?", "-", "na", "n/a", "nan", "null"}  # the others may also be a class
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


def is_number(text: str) -> bool:
    return bool(_NUMBER["point"].fullmatch(text))


def is_numeral(text: str) -> bool:
    """Whether it is a number with either decimal mark."""
    return any(pattern.fullmatch(text) for pattern in _NUMBER.values())


def with_plain_numbers(table: Table, decimal: str | None) -> list[Column]:
    """The table's columns, those of numbers in Python's format and with their gaps emptied."""
    _refuse_second_header(table)
    columns, names = list(table.columns), table.names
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
    if commas:
        table.notes.append(f"Decimal commas became points in {listed(commas)}.")
    mixed = [at for at, fits in enumerate(styles) if not fits and _many_numbers(shapes[at])]
    if mixed:
        number = _NUMBER[decimal or "point"].fullmatch
        line, cell = table.first(mixed[0], lambda c: not (number(c) or c in gaps[mixed[0]]))
        table.notes.append(
            f"Numbers are mixed with text, and left as they are, in"
            f" {listed([names[at] for at in mixed])}: line {line} has {listed([cell])}."
        )
    return columns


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
    return 4 * sum(shapes[shape] for shape in filter(is_numeral, shapes)) > shapes.total()


def _refuse_second_header(table: Table) -> None:
    """Such as a line of units: words above each column of numbers."""
    starts = (list(islice(column, 1000)) for column in table.columns)
    words = [
        top
        for top, *below in filter(None, starts)
        if top.lower() not in MISSING
        and len(set(below)) > 5
        and all(map(is_numeral, _shapes(Column.of(below))[0]))
    ]
    if words and not any(map(is_numeral, words)):
        cause = f"it has {listed(words)} above numbers, like a second header"
        raise table.error(table.lines[0], cause, "Leave one line of column names.")


def _default_decimal(table: Table, at: int, shapes: Iterable[str]) -> str:
    """Returns "point", or raises if the decimal mark is ambiguous, as in 1,234."""
    ambiguous = re.compile("[.,]" if table.delimiter == ";" else ",")
    if not any(map(ambiguous.search, shapes)):
        return "point"
    line, cell = table.first(at, ambiguous.search)
    cause = f"{cell!r} in {listed([table.names[at]])} may or may not have decimals"
    raise table.error(line, cause, "Say which mark comes before them: --decimal point, or comma.")
