"""`sia prune`, on sessions that really ran."""

import os
import sqlite3
import sys
import time
from contextlib import closing

import pytest

from sia_tui.store.journal import Journal
from sia_tui.store.project import Project
from sia_tui.workspace.copies_dir import CopiesDir, copies_home
from tests.store.test_formats import restore
from tests.workshop import Workshop, level, tree

STATE = ".git/sia"


def two_sessions(shop, *, in_git=True):
    """The first keeps 2 and drops 0. The second starts from there, keeps 3 and drops 1."""
    shop.write("measure.sh", shop.read("measure.sh") + "cp knob.txt out.txt\n")
    shop.configure(sandbox={"backend": "none"}, outputs=["out.txt"], judge={"repeats": 1})
    if in_git:
        shop.commit()
    first = shop.run(level(2), level(0, "A secret idea.")).summary.session
    return first, shop.run(level(3), level(-1)).summary.session


def sessions(shop):
    return [line["session"] for line in shop.history("--sessions")]


def refs(shop, *options):
    return shop.git(*options, "for-each-ref", "--format=%(refname) %(objectname)").splitlines()


def sql(shop, statement, *values):
    with closing(sqlite3.connect(shop.root / STATE / "journal.db")) as db, db:
        return db.execute(statement, values).fetchall()


@pytest.mark.parametrize("in_git", [True, False])
def test_a_named_session_goes_whole_and_the_other_still_works(shop, in_git):
    old, new = two_sessions(shop, in_git=in_git)
    state = shop.root / (STATE if in_git else ".sia")
    where = () if in_git else (f"--git-dir={state}/checkpoints.git",)
    shop.write(f"{state}/logs/{old}.log", "log")
    saved = shop.write(f"{state}/replaced/0-out.txt", "the user's own bytes")
    assert shop.sia("finish", "--session", old, "--yes").code == shop.sia("prune").code == 0
    dropped = shop.git(*where, "rev-parse", f"refs/sia/{old}/2")
    listed, others = shop.history(), [ref for ref in refs(shop, *where) if f"sia/{old}" not in ref]

    done = shop.sia("prune", old[:5], "--yes")

    assert done.code == 0 and "warning" not in done.err and old in done.out and "Freed" in done.out
    assert (sessions(shop), shop.history(), refs(shop, *where)) == ([new], listed, others)
    assert not [path for path in state.rglob("*") if old in path.name] and saved.exists()
    assert not any(b"A secret idea" in data for data in tree(state).values())
    with closing(Journal(Project.at(shop.root))) as journal:
        assert not journal.holds(b"level = 0\n") and journal.last_used().keys() == {new}
    if in_git:
        shop.git("gc", "--quiet")
    assert shop.git(*where, "cat-file", "--batch-check", stdin=dropped.encode()).endswith("missing")
    assert shop.git(*where, "fsck", "--strict", "--no-dangling") == ""
    assert shop.read() == "level = 3\n"
    assert shop.sia("rollback").code == 0
    assert shop.read() == shop.read("out.txt") == "level = 2\n"  # a version that both had
    assert shop.resume(level(4), iterations=3).statuses == ["kept"]


def test_nothing_of_the_users_is_touched_and_their_git_works(shop, tmp_path):
    old, new = two_sessions(shop)
    shop.git("stash", "-q")
    shop.git("checkout", "-q", f"sia/{old}")
    shop.git("commit", "-qm", "Mine", "--allow-empty")
    shop.git("checkout", "-q", "--detach", f"refs/sia/{new}/2")
    shop.git("checkout", "-q", "main")  # only the reflog has that commit now
    on_top = ("commit-tree", "-m", "Dangling", "-p", f"refs/sia/{old}/2", "HEAD^{tree}")
    unreachable = [shop.git(*on_top), shop.git("hash-object", "-w", "--stdin", stdin=b"lost")]
    hook = shop.write(".git/hooks/reference-transaction", "#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    mine = [ref for ref in refs(shop) if "refs/sia/" not in ref and f"sia/{new}" not in ref]
    logs, status = tree(shop.root / ".git/logs"), shop.git("status", "--short")

    done = shop.sia("prune", old, new, "--yes")

    assert done.code == 0 and "warning" not in done.err and f"sia/{old} stays" in done.out
    assert (refs(shop), tree(shop.root / ".git/logs")) == (mine, logs)
    assert shop.git("status", "--short") == status
    assert all((shop.root / ".git/objects" / name[:2] / name[2:]).exists() for name in unreachable)
    hook.unlink()
    shop.git("gc", "--quiet")
    shop.git("log", "-p", "--all", "--reflog", *unreachable)
    shop.git("fsck", "--strict")
    assert shop.run(level(5)).statuses == ["baseline", "kept"]


def test_with_nothing_named_it_only_packs_and_removes_leftover_copies(shop, tmp_path):
    both = two_sessions(shop)
    shop.git("config", "core.sharedRepository", "group")
    before, log = refs(shop), shop.git("log", "--all", "-p")
    with closing(CopiesDir()) as live:
        (leftover := copies_home() / "leftover").mkdir()
        (leftover / "file").write_bytes(bytes(2_000_000))
        umask = os.umask(0o077)
        try:
            done = shop.sia("prune")
        finally:
            os.umask(umask)
        assert live.path.exists() and not leftover.exists()

    assert (done.code, done.err) == (0, "") and "leftover copies held 2.0 MB" in done.out
    assert (sessions(shop), refs(shop), shop.git("log", "--all", "-p")) == ([*both], before, log)
    assert not tree(shop.root / ".git/refs/sia")
    loose = {path.replace("/", "") for path in tree(shop.root / ".git/objects") if path[2] == "/"}
    assert loose == set(shop.git("rev-list", "--objects", "--no-object-names", "main").split())
    packed = [shop.root / ".git/packed-refs", *(shop.root / ".git/objects/pack").iterdir()]
    assert all(file.stat().st_mode & 0o040 for file in packed)
    shop.git("init", "-q", "--bare", remote := str(tmp_path / "remote"))
    shop.git("push", "-q", remote, "main")
    assert refs(shop, f"--git-dir={remote}") == before[:1]
    assert shop.resume(level(4), iterations=3).statuses == ["kept"]


def test_it_asks_first_and_goes_by_the_last_use(shop, monkeypatch):
    old, new = two_sessions(shop)
    sql(shop, "UPDATE events SET at = ? WHERE session = ?", time.time() - 40 * 86_400, old)
    sql(shop, "UPDATE events SET at = 0 WHERE kind = 'Started'")
    refused = shop.sia("prune", "--older-than", "30d")
    assert refused.code == 2 and "--yes" in refused.err
    assert old in refused.out and new not in refused.out
    for arguments in (["--older-than", "30"], ["--older-than", "6m"], [""], [old, "zzz"]):
        assert shop.sia("prune", "--yes", *arguments).code == 2
    assert shop.sia("prune", "--older-than", "2 months").code == 0

    keyboard, terminal = os.openpty()
    with os.fdopen(keyboard, "wb", buffering=0) as keys, os.fdopen(terminal) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        for answer, code, left in ((b"\n", 1, [old, new]), (b"y\n", 0, [new])):
            keys.write(answer)
            assert (shop.sia("prune", "--older-than", "4w").code, sessions(shop)) == (code, left)


def test_a_live_session_stops_it_also_in_another_project_of_the_repository(shop):
    inner = Workshop(shop.root / "inner", shop.server)
    shop.commit()
    old, tried = shop.run().summary.session, []

    def prune(_):
        for project in (shop, inner):
            with project.spawn("prune", "--older-than", "0", "--yes") as process:
                tried.append((process.wait(), b"at work" in process.stderr.read()))

    live = inner.run(level(5), react=inner.meanwhile(prune))
    assert (tried, live.statuses) == ([(3, True)] * 2, ["baseline", "kept"])
    assert sessions(shop) == [old]
    assert shop.sia("prune", "--older-than", "0", "--yes").code == 0
    assert (sessions(shop), sessions(inner)) == ([], [live.summary.session])
    assert inner.sia("rollback").code == 0 and inner.read() == "level = 1\n"


def test_a_linked_worktrees_sessions_keep_their_refs(shop, tmp_path):
    shop.commit()
    shop.git("worktree", "add", "-q", linked := str(tmp_path / "linked"))
    shop.server.script(level(2))
    assert shop.sia("run", "--max-iterations", 1, cwd=linked).code == 0
    theirs = refs(shop)
    assert shop.sia("prune", "--yes", shop.run(level(3)).summary.session).code == 0
    assert refs(shop) == theirs


def test_refs_that_a_power_cut_broke_go_with_their_session(shop):
    old, new = two_sessions(shop)
    shop.write(f".git/refs/sia/{old}/1", "")
    shop.write(f".git/refs/sia/{old}/2", "1" * 40 + "\n")
    assert shop.sia("prune", old, "--yes").code == 0
    shop.git("gc", "--quiet")
    assert sessions(shop) == [new]


def test_a_journal_of_an_old_format_is_pruned(shop):
    gate, last = sessions(restore(shop, 1))
    assert shop.sia("prune", "--session", last, "--yes").code == 0
    assert shop.sia("rollback", "--to", 1).code == 0
    assert (sessions(shop), shop.read(), shop.read("best.json")) == ([gate], "level = 5\n", "5\n")


def test_work_of_the_users_that_only_the_session_holds_is_set_aside(shop):
    def saved():
        return sorted(tree(shop.root / STATE / "replaced").values())

    shop.configure(sandbox={"backend": "none"}, judge={"repeats": 1})
    shop.commit()
    shop.run(level(2))
    shop.git("commit", "-qam", "Take the keep")
    assert (shop.sia("prune", "--older-than", 0, "--yes").code, saved()) == (0, [])

    shop.write("knob.txt", uncommitted := b"level = 2\n# a day of work\n")
    shop.run(level(3))
    shop.write("knob.txt", edit := b"level = 3\n# saved by the rollback\n")
    shop.sia("rollback", "--to", 1)
    done = shop.sia("prune", "--older-than", 0, "--yes")
    assert saved() == [uncommitted, edit] and "replaced/" in done.out + done.err
