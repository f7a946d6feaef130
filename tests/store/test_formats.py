"""Journals that released versions wrote. golden.py writes a new format's; never edit one."""

import json
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

import pytest

from sia_tui.store.journal import FORMAT
from tests.store import golden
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


@pytest.mark.parametrize("mode", golden.MODES)
@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_session_that_was_cut_off_is_read_resumed_and_rolled_back(shop, number, mode):
    golden.restore(shop, number, mode)
    read_resume_and_roll_back(shop, number, mode)


def read_resume_and_roll_back(shop, number, mode):
    def holds(value):
        name = "runs/run_1/agent/target_agent.py" if mode == "generations" else "knob.txt"
        names = [name, "best.txt"] if mode == "gate" else [name]
        return {shop.read(name) for name in names} == {golden.text_of(mode, value)}

    def measured():
        lines = (line for line in shop.history() if line["metric"] is not None)
        scale = 10 if mode == "generations" else 1
        return [(line["status"], round(line["metric"] * scale)) for line in lines]

    past, lines = [("baseline", 1), ("kept", 4), ("discarded", 2)], shop.history()
    assert measured() == past
    first, kept, _ = (line["n"] for line in lines)
    assert "+level = 4" in shop.sia("show", kept).out
    for command in (["status"], ["report", "--output", shop.root.with_name("report.html")]):
        done = shop.sia(*command)
        assert done.code in (0, 1), done.err
    assert format_of(shop) == number  # its own release can still open it

    # In a copy, level 7 still waits. In the user's files, it is taken out and void.
    waited = [("kept", 7)] if number == FORMAT or mode == "generations" else []
    shop.server.script(golden.reply(mode, 3), golden.reply(mode, 9))
    limit, url = 6 if mode == "generations" else 5, f"{shop.server.url}/v1"
    done = shop.sia("resume", "--json", "--max-iterations", limit, "--base-url", url)
    assert done.code == 0, done.err
    assert measured() == [*past, *waited, ("discarded", 3), ("kept", 9)]
    assert done.lines[-1]["tokens"]["input"] == limit * 100
    assert (shop.history()[:3], holds(9), format_of(shop)) == (lines, True, FORMAT)

    for n, value in ((kept, 4), (first, 1)):
        assert (shop.sia("rollback", "--to", n).code, holds(value)) == (0, True)


@pytest.mark.parametrize("number", [1, 2])
def test_a_rollback_takes_out_the_candidate_that_an_old_release_left(shop, number):
    golden.restore(shop, number, "artifact")
    assert shop.read() == "level = 7\n"
    assert (shop.sia("rollback", "--to", 1).code, shop.read()) == (0, "level = 4\n")
    assert [line["status"] for line in shop.history()] == ["baseline", "kept", "discarded", "void"]


def test_an_unknown_field_is_no_damage(shop):
    golden.restore(shop, FORMAT, "artifact")
    before = shop.history(), shop.sia("show", 1).out
    with closing(sqlite3.connect(shop.root / ".sia/journal.db")) as db, db:
        db.execute("UPDATE events SET data = json_set(data, '$.new', 1)")
        for part in ("candidate", "experiment", "experiment.usage", "score"):
            sql = "UPDATE events SET data = json_set(data, ?1 || '.new', 1) "
            sql += "WHERE json_type(data, ?1) IS NOT NULL"
            assert db.execute(sql, [f"$.{part}"]).rowcount
        for n, data in db.execute("SELECT n, data FROM records").fetchall():
            record = json.dumps(json.loads(zlib.decompress(data)) | {"new": [1]}).encode()
            db.execute("UPDATE records SET data = ? WHERE n = ?", (zlib.compress(record), n))
    assert (shop.history(), shop.sia("show", 1).out) == before


def test_a_newer_format_is_refused_and_left_as_it_is(shop):
    golden.restore(shop, FORMAT, "artifact")
    file = shop.root / ".sia/journal.db"
    with closing(sqlite3.connect(file)) as db:
        db.execute(f"PRAGMA user_version = {FORMAT + 1}")
    before = file.read_bytes()
    for command in ("history", "resume", "rollback"):
        done = shop.sia(command)
        assert (done.code, "Upgrade sia-tui" in done.err) == (3, True)
    assert file.read_bytes() == before
