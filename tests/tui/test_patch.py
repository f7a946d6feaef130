import random

from rich.cells import cell_len

from sia_tui.core.change import Change, diff
from sia_tui.core.display import clip
from sia_tui.report.patch import FILE, NOTE
from sia_tui.tui.diff_lines import changed_words, printable_lines
from sia_tui.tui.formatting import wrap_slices


def test_lines_are_numbered_in_their_own_file():
    rows = printable_lines(Change("a b.txt", "one\ntwo\n", "zero\none\n2\n").diff)
    assert [(row.kind, row.number, row.text) for row in rows] == [
        (FILE, None, "a b.txt"),
        ("+", 1, "zero"),
        (" ", 2, "one"),
        ("-", 2, "two"),
        ("+", 3, "2"),
    ]


def test_a_line_cannot_pass_for_a_header():
    rows = printable_lines(
        diff([Change("q.sql", "-- a/x\n", "++ b/y\n"), Change("gone", "x\n", None)])
    )
    assert [row.text for row in rows if row.kind == FILE] == ["q.sql", "gone"]


def test_what_is_no_diff_is_still_shown():
    assert [(row.kind, row.text) for row in printable_lines("[cut]\n")] == [(NOTE, "[cut]")]


def test_the_files_after_a_cut_are_still_told_apart():
    whole = diff([Change("long", "", "line\n" * 500), Change("short", "", "end\n")])
    rows = printable_lines(clip(whole, 400))
    assert [(row.kind, row.text) for row in rows[-2:]] == [(FILE, "short"), ("+", "end")]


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
