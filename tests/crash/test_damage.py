"""A journal that is not as sia left it, after a kill that left a candidate in the files."""

import shlex
import sqlite3
from contextlib import closing

import pytest

from tests.crash.victims import Fault
from tests.workshop import level, tree


def cut_to(size):
    return lambda file: file.write_bytes(file.read_bytes()[:size])


def sql(statement):
    def damage(file):
        with closing(sqlite3.connect(file)) as db, db:
            db.execute(statement)

    return damage


DAMAGE = {
    "emptied": cut_to(0),
    "truncated": cut_to(10_000),
    "garbage": lambda file: file.write_bytes(b"garbage\n" * 2000),
    "an older copy": sql("DELETE FROM events WHERE id > (SELECT max(id) - 2 FROM events)"),
    "a bad row": sql("UPDATE events SET data = '{' WHERE kind = 'Decided'"),
    "a lost row": sql("DELETE FROM events WHERE kind = 'Proposed'"),
    "a lost table": sql("DROP TABLE blobs"),
    "a bad version": sql("UPDATE blobs SET data = x'00'"),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_damage_is_named_nothing_is_touched_and_the_advice_works(shop, victims, name):
    shop.configure(sandbox={"backend": "none"}, workspace="project")
    if name != "garbage":  # which has its checkpoints in the state folder
        shop.commit()
    shop.server.script(level(2), level(3))
    assert victims.run(shop.root, "run", "--max-iterations", 1).code == 0
    fault = Fault(after="os.rename /.knob")
    assert victims.run(shop.root, "resume", "--max-iterations", 2, fault=fault).killed
    (journal,) = shop.root.glob(".*/**/journal.db")
    DAMAGE[name](journal)
    before, log = tree(shop.root), journal.with_name("journal.db-journal")
    events = journal.read_bytes(), log.read_bytes() if log.exists() else b""

    for command in ("resume", "rollback", "run"):
        done = shop.sia(command)
        assert (done.code, f"{journal} is damaged" in done.err) == (3, True), done.err
    assert shop.read() == "level = 3\n"
    assert (journal.read_bytes(), log.read_bytes() if log.exists() else b"") == events
    assert all(file in tree(shop.root) for file in before if not file.endswith(("shm", "reserve")))

    _, *git, _, _, pattern = shlex.split(done.err[done.err.rindex(": git") + 2 :])
    branch = shop.git(*git, "branch", "--list", pattern)
    assert shop.git(*git, "show", f"{branch}:knob.txt") == "level = 2"
    for file in journal.parent.glob("journal.db*"):
        file.rename(shop.root.parent / file.name)
    assert shop.run().summary.baseline == 3
