"""Held changes and combinations, as the commands and the report show them."""

from dataclasses import replace

import pytest

from sia_tui.core.experiment import Author, Record, Status
from tests.report.journals import writing
from tests.workshop import level


@pytest.fixture
def combined(shop):
    """#1 and #2 are kept together as #3, and #4 is still held."""
    with writing(shop.root) as writer:
        writer.add(Status.BASELINE, 100, noise=1)
        writer.add(Status.HELD, 98, gain=1.5, noise=1)
        writer.add(Status.HELD, 98.5, gain=1, noise=1)
        both = replace(writer.propose("Combine #1, #2"), author=Author.SIA, parents=(1, 2))
        writer.journal.put_record(writer.name, 3, Record(notes="#1: One.\n#2: Two."))
        writer.decide(both, Status.KEPT, 96, noise=1)
        writer.add(Status.HELD, 95, gain=1, noise=1)
        writer.end()
    return shop


def test_json_names_the_parents_and_what_is_still_held(combined):
    lines = combined.history()
    assert [line["parents"] for line in lines] == [[], [0], [0], [1, 2], [3]]
    assert (lines[3]["parent"], lines[3]["author"], lines[4]["status"]) == (0, "sia", "held")
    assert combined.sia("status", "--json").lines[0]["near_misses"] == [4]


def test_the_commands_say_what_became_of_a_held_change(combined):
    rows = combined.sia("history").out.splitlines()
    assert "kept with #3" in rows[1] and "waits to be combined" in rows[4]
    assert "kept with #3" in combined.sia("show", 2).out
    shown = combined.sia("show", 3).out
    assert "with the edits of #1, #2" in shown and "#2: Two." in shown
    assert "Held:     #4 looked better" in combined.sia("status").out


@pytest.mark.parametrize(("name", "mark"), [("r.html", 'class="held"'), ("r.md", "◐ held")])
def test_the_report_marks_held_changes_and_names_those_that_rode_along(combined, name, mark):
    assert combined.sia("report", "--output", name).code == 0
    report = combined.read(name).replace("\\", "")
    for text in (mark, "with other changes: #1, #2", "#4 looked better", "kept with #3"):
        assert text in report
    assert "resume" in report


def test_the_resume_that_is_offered_raises_the_limit_on_measurements(shop):
    shop.server.script(*map(level, range(2, 9)))
    done = shop.sia("run", "--repeats", 1, "--max-measurements", 4)
    assert "Stopped (max_measurements)" in done.out and "--max-measurements 20" in done.out
    assert shop.sia("resume", "--max-measurements", 20, "--max-iterations", 5).code == 0
