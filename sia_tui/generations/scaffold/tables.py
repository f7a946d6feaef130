"""Reads CSV files in the encodings and dialects that spreadsheets produce."""

import csv
import re
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, compress, dropwhile, islice
from pathlib import Path
from typing import TypeVar

from sia_tui.core.display import first_few, one_line
from sia_tui.core.errors import ConfigError
from sia_tui.core.text import decode, encoding_notes

MAX_BYTES = 100_000_000
_DELIMITERS = ",;\t|"
_HINT = "Give a CSV file with a header, such as a spreadsheet saves."

Row = tuple[int, list[str]]  # the line that it starts on, and its cells
T = TypeVar("T")


@dataclass(frozen=True)
class Column:
    """A column's cells, in blocks joined by NULs. Separate strings take ten times the memory."""

    blocks: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, cells: Iterable[str]) -> "Column":
        return cls(list(map("\0".join, _blocks(cells))))

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(block.split("\0") for block in self.blocks)

    @property
    def last(self) -> str:
        return self.blocks[-1].rpartition("\0")[2]

    def translated(self, table: Mapping[int, int | None]) -> "Column":
        return Column([block.translate(table) for block in self.blocks])


@dataclass
class Table:
    file: Path
    delimiter: str
    header_line: int
    names: list[str]
    columns: list[Column]
    lines: "array[int]"  # the line number of each row
    notes: list[str]  # what was assumed or left out so far, for the user to check

    def keep_rows(self, wanted: Sequence[bool]) -> None:
        if not all(wanted):
            self.lines = array("L", compress(self.lines, wanted))
            self.columns = [Column.of(compress(column, wanted)) for column in self.columns]

    def first(self, at: int, test: Callable[[str], object]) -> tuple[int, str]:
        """The line and text of the first cell that passes `test`. One must exist."""
        return next(
            pair for pair in zip(self.lines, self.columns[at], strict=True) if test(pair[1])
        )

    def error(self, line: int, cause: str, hint: str) -> ConfigError:
        return ConfigError(f"{self.file}, line {line}: {cause}.", hint)

    def column(self, name: str, hint: str = "") -> int:
        """The index of a column, ignoring letter case and spacing in its name."""
        found = [at for at, each in enumerate(self.names) if each == name]
        found = found or [at for at, each in enumerate(self.names) if plain(each) == plain(name)]
        if len(found) != 1:
            cause = f"the header has {len(found) or 'no'} columns named {name!r}"
            hint = hint or f"Its columns are {listed(self.names, 30)}."
            raise self.error(self.header_line, cause, hint)
        return found[0]


def listed(names: Sequence[str], most: int = 12) -> str:
    return first_few([repr(one_line(name, 60)) for name in names], most)


def plain(text: str) -> str:
    return " ".join(text.casefold().split())


def read_table(file: Path) -> Table:
    text, notes = _text(file)
    csv.field_size_limit(MAX_BYTES)
    start = list(islice(text, 1000)) or [""]
    if named := re.fullmatch(r'"?sep=(.)"?\n', start[0], re.IGNORECASE):  # Excel's own first line
        start[0] = ""
    delimiter = named[1] if named else max(_DELIMITERS, key=lambda each: _fit(start, each))
    rows = _rows(file, chain(start, text), delimiter)
    top = list(islice(rows, 1000))
    (line, names), *below = list(dropwhile(_is_title, top)) or top or [(1, [])]
    if len(below) + 1 < len(top):
        notes.append(f"The header is on line {line}, and the lines above it were skipped.")
    table = Table(file, delimiter, line, names, [Column() for _ in names], array("L"), notes)
    for block in _blocks(_body(table, chain(below, rows))):
        numbers, cells = zip(*block, strict=True)
        table.lines.extend(numbers)
        for column, part in zip(table.columns, zip(*cells, strict=True), strict=True):
            column.blocks.append("\0".join(part))
    while names and not names[-1] and not any(table.columns[-1]):
        del names[-1], table.columns[-1]
    return table


def _body(table: Table, rows: Iterable[Row]) -> Iterator[Row]:
    """Pads or trims each row to the header's width. Trailing separators are ignored."""
    names = table.names
    width, named = len(names), max((at for at, name in enumerate(names, 1) if name), default=0)
    for line, cells in rows:
        if len(cells) != width:
            if len(cells) < named or any(cells[width:]):
                cause = f"it has {len(cells)} fields, and the header has {named}"
                raise table.error(line, cause, "Mend or remove the row.")
            cells[:] = (cells + [""] * width)[:width]
        if cells != names:  # skip the repeated headers of concatenated files
            yield line, cells


def _blocks(items: Iterable[T]) -> Iterator[list[T]]:
    rest = iter(items)
    while block := list(islice(rest, 200)):
        yield block


def _is_title(row: Row) -> bool:
    """Whether only the first cell is filled, as in a title above the header."""
    cells = row[1]
    return bool(cells[0]) and not any(cells[1:])


def _fit(lines: list[str], delimiter: str) -> tuple[int, int]:
    """Scores a delimiter: how many of the first rows share a width, and that width."""
    reader = csv.reader(lines, delimiter=delimiter)
    widths = Counter(len(row) for row in islice(reader, 100) if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _rows(file: Path, lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for row in reader:
            if any(cells := list(map(str.strip, row))):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise ConfigError(f"{file}, line {line}: it is not valid CSV ({error}).", _HINT) from None


def _text(file: Path) -> tuple[Iterator[str], list[str]]:
    with file.open("rb") as stream:
        data = stream.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ConfigError(
            f"{file} is too large: the limit is {MAX_BYTES // 10**6} MB.",
            "Import a sample of its rows, or write the task by hand: `sia tasks new`.",
        )
    if "\0" in (text := decode(data)):
        raise ConfigError(f"{file} is not a text file.", _HINT)
    return (line[0] for line in re.finditer(r".*\n|.+", text)), encoding_notes({str(file): data})
