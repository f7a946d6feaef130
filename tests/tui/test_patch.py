import random

from rich.cells import cell_len

from sia_tui.core.change import Change, diff
from sia_tui.tui.formatting import wrap_slices
from sia_tui.tui.patch import FILE, NOTE, changed_words, parse


def test_lines_are_numbered_in_their_own_file():
    rows = parse(Change("a b.txt", "one\ntwo\n", "zero\none\n2\n").diff)
    assert [(row.kind, row.number, row.text) for row in rows] == [
        (FILE, None, "a b.txt"),
        ("+", 1, "zero"),
        (" ", 2, "one"),
        ("-", 2, "two"),
        ("+", 3, "2"),
    ]


def test_a_line_cannot_pass_for_a_header():
    rows = parse(diff([Change("q.sql", "-- a/x\n", "++ b/y\n"), Change("gone", "x\n", None)]))
    assert [row.text for row in rows if row.kind == FILE] == ["q.sql", "gone"]


def test_what_is_no_diff_is_still_shown():
    assert [(row.kind, row.text) for row in parse("[cut]\n")] == [(NOTE, "[cut]")]


def test_only_the_words_that_differ_are_marked():
    assert changed_words("PAWN = 100.5  # a", "PAWN = 82  # a") == [(7, 12)]
    assert changed_words("import os", "x=[1,2,3]") == []


def test_wrapping_loses_nothing_and_fits():
    rng = random.Random(0)
    for _ in range(300):
        line, width = "".join(rng.choices("ab 漢", k=rng.randrange(90))), rng.randint(2, 30)
        rows = [line[row] for row in wrap_slices(line, width)]
        assert "".join(rows) == line
        assert max(map(cell_len, rows)) <= width
