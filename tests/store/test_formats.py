"""Journals that released versions wrote. Add a file for each new format, and never edit one."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from sia_tui.store import codec
from sia_tui.store.archive import Archive
from sia_tui.store.journal import FORMAT, read
from sia_tui.store.project import Project
from tests.workshop import level


def restore(shop, number):
    (shop.root / "sia.yaml").unlink()
    (shop.root / ".sia").mkdir()
    with closing(sqlite3.connect(shop.root / ".sia/journal.db")) as db:
        db.executescript(Path(__file__).with_name(f"format-{number}.sql").read_text())
    shop.write("knob.txt", "level = 4\n")
    return shop


def format_of(shop):
    with closing(sqlite3.connect(shop.root / ".sia/journal.db")) as db:
        return db.execute("PRAGMA user_version").fetchone()[0]


@pytest.fixture
def old(shop):
    """A gate session that was rolled back, then one that was quit with a proposal waiting."""
    return restore(shop, 1)


def test_format_1_is_listed_shown_and_rolled_back(old):
    gate, _ = (line["session"] for line in old.history("--sessions"))
    assert [(line["status"], line["metric"]) for line in old.history()] == [
        ("baseline", 1),
        ("kept", 4),
        ("discarded", 2),
        ("blocked", None),
        ("rejected", None),
    ]
    assert "+level = 9" in old.sia("show", 4).out
    assert format_of(old) == 1  # its own release can still open it
    assert old.sia("rollback", "--session", gate, "--to", 1).code == 0
    assert (old.read(), old.read("best.json")) == ("level = 5\n", "5\n")
    assert format_of(old) == FORMAT


def test_format_1_is_resumed_with_its_proposal_notes_and_spend(old):
    old.server.script(level(10))
    done = old.sia("resume", "--json", "--max-iterations", 6, "--base-url", f"{old.server.url}/v1")
    _, waiting, new, summary = done.lines
    assert [(line["n"], line["metric"]) for line in (waiting, new)] == [(5, 8), (6, 10)]
    assert summary["tokens"]["input"] == 600
    assert "Prefer even numbers" in old.server.prompts[0]


def test_format_2_is_resumed_and_fills_the_number_that_it_skipped(shop):
    """It holds a session that an edit disturbed, then one stopped while #1 was being written."""
    disturbed, _ = (line["session"] for line in restore(shop, 2).history("--sessions"))
    assert shop.history("--session", disturbed)[1]["status"] == "void"
    shop.server.script(level(9))
    done = shop.sia("resume", "--json", "--base-url", f"{shop.server.url}/v1")
    assert done.code == 0
    assert [(line["n"], line["metric"]) for line in shop.history()] == [(0, 1), (1, 9), (2, 4)]


def facts(state):
    return vars(state) | {"history": list(state.history)}


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_each_experiment_of_a_released_journal_is_found_by_its_number(shop, number):
    with read(Project.at(restore(shop, number).root)) as journal:
        for session in journal.sessions():
            history = list(Archive(journal.events(session)).history)
            assert [journal.experiment(session, e.n) for e in history] == history != []


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_digest_folds_to_the_same_state_wherever_the_journal_ends(shop, number):
    with closing(sqlite3.connect(restore(shop, number).root / ".sia/journal.db")) as db:
        for (session,) in db.execute("SELECT DISTINCT session FROM events").fetchall():
            sql = "SELECT id, kind, data FROM events WHERE session = ? ORDER BY id"
            rows = db.execute(sql, [session]).fetchall()
            for end in range(len(rows) + 1):
                digest = [*codec.needed(reversed(rows[:end]))][::-1]
                assert facts(Archive(digest)) == facts(
                    Archive(codec.decode(*r) for r in rows[:end])
                )
            assert len(digest) < len(rows)
