"""What was built on what, as lines beside the rows of the screen, a page or a report."""

from collections.abc import Iterator, Mapping, Sequence

from sia_tui.core.experiment import Author, Candidate, Experiment

NODE = "*"  # stands for the mark of a row that others were built on
UNLINKED = "┄"  # no column was free for the line to this row's base, or that base is above
MAX_COLUMNS = 4


def base_of(row: Candidate, experiments: Mapping[int, Experiment]) -> int | None:
    """What it was written on top of. A combination is put on top of the best version."""
    if row.parents and row.author is not Author.SIA:
        unkept = experiments[row.parents[0]]
        if unkept.parent == row.parent:  # or it has been merged onto a newer best since
            return unkept.n
    return row.parent


class Tree:
    """Rows are newest first, so a line runs down from the children to their base.

    Rows are worked out from the top, and only as far as they are asked for.
    """

    def __init__(self, rows: Sequence[Candidate], experiments: Mapping[int, Experiment]) -> None:
        self.width = 1  # of the rows so far
        self.combined_in: dict[int, int] = {}  # each part's latest combination, in the rows so far
        self._rows, self._experiments = rows, experiments
        self._drawn: list[str] = []
        self._passed: set[int | None] = set()
        self._below: list[set[int]] = [set()]  # the columns with a line, between rows
        self._columns: dict[int, int] = {}  # of the open lines, by the base that they lead to

    def extend_to(self, count: int) -> None:
        for row in self._rows[len(self._drawn) : count]:
            self._drawn.append(self._draw(row))
            self._passed.add(row.n)
            self._below.append({*self._columns.values()})
            for n in row.parents if row.author is Author.SIA else ():
                self.combined_in.setdefault(n, row.n)

    def line(self, y: int) -> str:
        """`width` characters, which lead from the row's place in the tree to its text."""
        self.extend_to(y + 1)
        cells = self._drawn[y].ljust(self.width)
        start = len(cells) - len(cells.lstrip(" │"))
        return cells[:start] + cells[start:].replace(" ", "─")

    def strokes(self, first: int, end: int) -> dict[int, list[str]]:
        """For a page, by experiment: the CSS classes of each column."""
        self.extend_to(end)
        return {row.n: [*self._strokes(y)] for y, row in enumerate(self._rows[first:end], first)}

    def _strokes(self, y: int) -> Iterator[str]:
        line = self.line(y)
        start = len(line) - len(line.lstrip(" │"))
        for x, sign in enumerate(line):
            has = {"up": x in self._below[y], "down": x in self._below[y + 1], "left": x > start}
            has |= {"right": x >= start, "node": sign == NODE, "unlinked": sign == UNLINKED}
            yield " ".join(filter(has.get, has))

    def _draw(self, row: Candidate) -> str:
        columns, base = self._columns, base_of(row, self._experiments)
        cells = [" "] * MAX_COLUMNS
        for column in columns.values():
            cells[column] = "│"
        if (own := columns.pop(row.n, None)) is not None:
            cells[own] = NODE
        if base in self._passed:  # rows in the order of their numbers, after a merge
            cells.append(UNLINKED)
        elif base in columns:
            cells[columns[base]] = "├" if own is None or columns[base] < own else "┤"
        elif own is not None:
            if base is not None:
                columns[base] = own
        elif " " not in cells:
            cells.append(NODE if base is None else UNLINKED)
        elif base is None:
            cells[cells.index(" ")] = NODE
        else:
            columns[base] = cells.index(" ")
            cells[columns[base]] = "┌"
        drawn = "".join(cells).rstrip()
        self.width = max(self.width, len(drawn))
        return drawn
