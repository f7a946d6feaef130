"""Journals that released versions wrote. Add a file for each new format, and never edit one."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.workshop import level


@pytest.fixture
def old(shop):
    """A gate session that was rolled back, then one that was quit with a proposal waiting."""
    (shop.root / "sia.yaml").unlink()
    (shop.root / ".sia").mkdir()
    with closing(sqlite3.connect(shop.root / ".sia/journal.db")) as db:
        db.executescript(Path(__file__).with_name("format-1.sql").read_text())
    shop.write("knob.txt", "level = 4\n")
    return shop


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
    assert old.sia("rollback", "--session", gate, "--to", 1).code == 0
    assert (old.read(), old.read("best.json")) == ("level = 5\n", "5\n")


def test_format_1_is_resumed_with_its_proposal_notes_and_spend(old):
    old.server.script(level(10))
    done = old.sia("resume", "--json", "--max-iterations", 6, "--base-url", f"{old.server.url}/v1")
    _, waiting, new, summary = done.lines
    assert [(line["n"], line["metric"]) for line in (waiting, new)] == [(5, 8), (6, 10)]
    assert summary["tokens"]["input"] == 600
    assert "Prefer even numbers" in old.server.prompts[0]
