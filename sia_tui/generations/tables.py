"""Reading a table as people and spreadsheets save it."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import dropwhile, islice
from pathlib import Path

from sia_tui.core.errors import ConfigError

MAX_BYTES = 100_000_000
_DELIMITERS = ",;\t|"
_HINT = "Give a CSV file with a header, such as a spreadsheet saves."

Row = tuple[int, list[str]]  # the line that it starts on, and its cells


@dataclass(frozen=True)
class Table:
    file: Path
    header: Row
    rows: list[Row]  # none is blank, and each is as wide as the header
    delimiter: str
    notes: tuple[str, ...]  # on what had to be assumed

    def error(self, line: int, cause: str, hint: str) -> ConfigError:
        return ConfigError(f"{self.file}, line {line}: {cause}.", hint)

    def column(self, name: str, hint: str) -> int:
        """Where a name is in the header, whatever its letter case and spaces."""
        line, names = self.header
        found = [at for at, each in enumerate(names) if each == name]
        found = found or [at for at, each in enumerate(names) if plain(each) == plain(name)]
        if len(found) != 1:
            cause = f"the header has {len(found) or 'no'} columns named {name!r}"
            raise self.error(line, cause, hint)
        return found[0]


def plain(text: str) -> str:
    return " ".join(text.casefold().split())


def read_table(file: Path) -> Table:
    text, notes = _text(file)
    csv.field_size_limit(MAX_BYTES)
    if named := re.match(r'"?sep=(.)"?(?=[\r\n])', text, re.IGNORECASE):  # Excel's own first line
        text = text[named.end() :]
    delimiter = named[1] if named else max(_DELIMITERS, key=lambda each: _fit(text, each))
    rows = list(_rows(file, text, delimiter))
    if rows and (kept := list(dropwhile(_is_title, rows))) and len(kept) < len(rows):
        rows = kept
        notes.append(f"The header is on line {kept[0][0]}, and the lines above it were skipped.")
    (line, names), *rows = rows or [(1, [])]
    width = len(names)
    while width and not any(any(cells[width - 1 :]) for _, cells in [(line, names), *rows]):
        width -= 1
    rows = [row for row in rows if row[1][:width] != names[:width]]  # from files that were joined
    table = Table(file, (line, names[:width]), rows, delimiter, tuple(notes))
    for line, cells in rows:
        if len(cells) < width or any(cells[width:]):
            cause = f"it has {len(cells)} fields, and the header has {width}"
            raise table.error(line, cause, "Mend or remove the row.")
        del cells[width:]
    return table


def _is_title(row: Row) -> bool:
    """A header may leave one name out, above the numbers of the rows."""
    cells = row[1]
    return bool(cells[0]) and not any(cells[1:])


def _fit(text: str, delimiter: str) -> tuple[int, int]:
    """How many of the first rows it cuts to one width, and that width."""
    reader = csv.reader(io.StringIO(text[:1_000_000], newline=None), delimiter=delimiter)
    widths = Counter(len(row) for row in islice(reader, 100) if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _rows(file: Path, text: str, delimiter: str) -> Iterator[Row]:
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise ConfigError(f"{file}, line {line}: it is not valid CSV ({error}).", _HINT) from None


def _text(file: Path) -> tuple[str, list[str]]:
    with file.open("rb") as stream:
        data = stream.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ConfigError(
            f"{file} is too large: the limit is {MAX_BYTES // 10**6} MB.",
            "Import a sample of its rows, or write the task by hand: `sia tasks new`.",
        )
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text, notes = data.decode("utf-16" if wide else "utf-8-sig"), []
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")
        notes = [f"{file} is not UTF-8, so it was read as Latin-1 (Windows-1252)."]
    if "\0" in text:
        raise ConfigError(f"{file} is not a text file.", _HINT)
    return text, notes
