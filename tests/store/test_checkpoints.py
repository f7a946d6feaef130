import os
import random
import subprocess
from contextlib import closing, suppress

import pytest

from sia_tui.core.errors import SiaError
from sia_tui.store.checkpoints import Checkpoints, needs_private_repository
from sia_tui.store.files import File
from sia_tui.store.project import Project
from tests.workshop import MEASURE, Workshop, level


def test_the_kept_line_is_a_branch_on_top_of_the_users_commit(shop):
    shop.write("a/deep/other.txt", "other\n")
    shop.write("a.txt", "sorts before the folder\n")
    shop.commit()
    hook = shop.write(".git/hooks/reference-transaction", "#!/bin/sh\ntouch hooked\n")
    hook.chmod(0o755)
    branch = f"sia/{shop.run(level(2), level(0), level(3)).summary.session}"

    assert shop.git("log", "--format=%s", branch).split("\n") == [
        "Try level 3.",
        "Try level 2.",
        "Start",
    ]
    assert shop.git("diff", "--name-only", "main", branch) == "knob.txt"
    assert len(shop.git("for-each-ref", "refs/sia").split("\n")) == 4
    assert not (shop.root / "hooked").exists()


def test_files_and_folders_come_go_and_change_places_as_git_would_store_them(shop):
    shop.commit()
    rng, parent, old = random.Random(0), shop.git("rev-parse", "HEAD"), {}
    names = ["a", "a/b", "a/b/c", "a.txt", "a-", "a0", "a/b c", "é\nx"]
    with closing(Checkpoints(Project.at(shop.root), "s", private=False)) as checkpoints:
        for n in range(12):
            some = rng.sample(names, 4)
            plain = {name for name in some if not any(o.startswith(f"{name}/") for o in some)}
            new = {name: File(rng.randbytes(4)) for name in plain}
            parent, old = checkpoints.commit(n, parent, old, new, "Step"), new
            listed = shop.git("ls-tree", "-rz", "--name-only", parent).split("\0")[:-1]
            assert set(listed) == plain | {"knob.txt", "measure.sh", "sia.yaml"}
    shop.git("fsck", "--strict")


def no_commit(shop):
    shop.git("init", "-q")


def detached(shop):
    shop.commit()
    shop.git("checkout", "-q", "--detach")


def linked_worktree(shop):
    shop.commit()
    shop.git("worktree", "add", "-q", "../linked")
    shop.root = shop.root.with_name("linked")


def subfolder(shop):
    shop.write("sub dir/knob.txt", "level = 1\n")
    shop.write("sub dir/measure.sh", MEASURE)
    shop.write("sub dir/sia.yaml", shop.read("sia.yaml"))
    shop.commit()
    shop.root /= "sub dir"


def branch_named_sia(shop):
    shop.commit()
    shop.git("branch", "sia")


def sha256(shop):
    shop.git("init", "-q", "--object-format=sha256")
    shop.commit()


def reftable(shop):
    if subprocess.run(["git", "init", "-q", "--ref-format=reftable"], cwd=shop.root).returncode:
        pytest.skip("reftable needs git 2.45")
    shop.git("add", "-A")
    shop.git("commit", "-qm", "Start")


@pytest.mark.parametrize(
    "arrange", [no_commit, detached, linked_worktree, subfolder, branch_named_sia, sha256, reftable]
)
def test_every_kind_of_repository_gets_its_checkpoints(shop, arrange):
    arrange(shop)
    kept = shop.run(level(2)).experiments[1]
    assert shop.git("show", f"{kept.commit}:./knob.txt") == "level = 2"
    shop.git("fsck", "--strict")
    shop.sia("rollback")
    assert shop.read() == "level = 1\n"


def outside(shop):
    return shop.root / ".sia"


def ignored(shop):
    shop.write(".gitignore", "knob.txt\n")
    shop.commit()
    return shop.root / ".git/sia"


@pytest.mark.parametrize("arrange", [outside, ignored])
def test_a_private_repository_serves_where_the_users_cannot(shop, arrange):
    state = arrange(shop)
    kept = shop.run(level(2)).experiments[1]
    private = f"--git-dir={state}/checkpoints.git"
    assert shop.git(private, "show", f"{kept.commit}:knob.txt") == "level = 2"
    assert not (shop.root / ".git/refs/sia").exists()


@pytest.mark.parametrize("arrange", [detached, linked_worktree, reftable])
def test_the_branch_stays_put_while_it_is_checked_out(shop, arrange):
    arrange(shop)
    first = shop.run(level(2))
    shop.git("symbolic-ref", "HEAD", f"refs/heads/sia/{first.summary.session}")
    assert "it is checked out" in shop.resume(level(3), iterations=2).notices
    assert shop.git("rev-parse", "HEAD") == first.experiments[1].commit


def test_a_session_goes_on_when_gits_objects_are_lost(shop):
    shop.commit()
    lost = shop.run(level(2)).experiments[1].commit
    (shop.root / ".git/objects" / lost[:2] / lost[2:]).unlink()
    assert shop.resume(level(3), iterations=2).statuses == ["kept"]
    shop.sia("rollback", "--to", 1)
    assert shop.read() == "level = 2\n"


def test_projects_in_one_repository_keep_their_sessions_apart(shop):
    top = shop.root
    subfolder(shop)
    shop.run(level(2))
    assert shop.sia("rollback", cwd=top).code == 2
    assert (top / "knob.txt").read_text() == "level = 1\n"


def test_the_branch_stays_put_once_the_user_has_committed_to_it(shop):
    shop.commit()
    branch = f"sia/{shop.run(level(2)).summary.session}"
    mine = shop.git("commit-tree", "-p", branch, "-m", "Mine", f"{branch}^{{tree}}")
    shop.git("branch", "-f", branch, mine)
    assert "commits of yours" in shop.resume(level(3), iterations=2).notices
    assert shop.git("rev-parse", branch) == mine


def test_no_ref_is_written_through_a_link_that_leads_out(shop, checkpoints, tmp_path):
    refs, outside = shop.root / ".git/refs", tmp_path / "outside"
    outside.mkdir()
    (refs / "sia").symlink_to(outside)
    with pytest.raises(SiaError, match="A link leads refs/sia/s/0 out"):
        checkpoints.pin("0", shop.git("rev-parse", "HEAD"))
    assert not list(outside.iterdir())

    assert not needs_private_repository(Project.at(shop.root), ["knob.txt"])
    refs.symlink_to(refs.rename(outside / "refs"))
    assert needs_private_repository(Project.at(shop.root), ["knob.txt"])


def test_a_clean_start_adds_no_commit(shop):
    shop.commit()
    assert shop.run(level(2)).experiments[0].commit == shop.git("rev-parse", "HEAD")
    assert shop.git("fsck", "--strict") == ""


def test_what_is_written_to_a_shared_repository_is_group_writable(shop):
    shop.commit()
    shop.git("config", "core.sharedRepository", "group")
    folders = [shop.root / ".git/objects", shop.root / ".git/refs"]
    before = {path for folder in folders for path in folder.rglob("*")}
    umask = os.umask(0o077)
    try:
        shop.run(level(2))
    finally:
        os.umask(umask)
    new = {path for folder in folders for path in folder.rglob("*")} - before
    assert len(new) > 7
    for path in new:
        wanted = 0o070 if path.is_dir() else 0o060 if "refs" in path.parts else 0o040
        assert path.stat().st_mode & 0o070 == wanted, path  # no object is ever writable


def add_submodule(shop):
    shop.write("lib/knob.txt", "level = 1\n")
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Library"]):
        shop.git("-C", "lib", *command)
    shop.commit()
    return shop.git("ls-tree", "HEAD", "lib")


def test_a_submodule_stays_in_checkpoints_even_if_a_file_is_added_inside_it(shop):
    gitlink = add_submodule(shop)
    kept = shop.run(level(2)).experiments[1].commit
    with closing(Checkpoints(Project.at(shop.root), "s", private=False)) as checkpoints:
        files = {"lib/new.txt": File(b"new"), "lib.txt": File(b"new")}
        commit = checkpoints.commit(0, kept, {}, files, "Step")
    assert gitlink.startswith("160000")
    assert shop.git("ls-tree", commit, "lib") == gitlink
    assert shop.git("diff", "--name-only", "HEAD", commit).split() == ["knob.txt", "lib.txt"]


def test_a_target_inside_a_submodule_gets_the_private_repository_and_a_patch(shop):
    shop.write("measure.sh", MEASURE.replace("knob.txt", "lib/knob.txt"))
    shop.configure(target="lib/knob.txt")
    add_submodule(shop)
    kept = shop.run(level(2).replace("knob.txt", "lib/knob.txt")).experiments[1]
    private = "--git-dir=.git/sia/checkpoints.git"
    assert shop.git(private, "show", f"{kept.commit}:lib/knob.txt") == "level = 2"

    assert "lib/knob.txt is in a submodule" in shop.sia("finish", "--branch", "done").err
    done = shop.sia("finish", "--yes")
    assert done.code == 0, done.err
    (patch,) = shop.root.glob("sia-finish-*.patch")
    assert "+level = 2" in patch.read_text()
    assert shop.git("for-each-ref", "--format=%(refname)") == "refs/heads/main"


def test_a_project_inside_a_submodule_commits_there_and_not_above(shop):
    inner = Workshop(shop.root / "lib", shop.server)
    inner.commit()
    shop.git("init", "-q", "-b", "main")
    shop.git("submodule", "-q", "add", "./lib")
    shop.git("submodule", "-q", "absorbgitdirs")
    shop.commit()
    kept = inner.run(level(2)).experiments[1]
    assert inner.git("show", f"{kept.commit}:knob.txt") == "level = 2"
    assert shop.git("for-each-ref", "--format=%(refname)") == "refs/heads/main"


@pytest.fixture
def checkpoints(shop):
    shop.commit()
    with closing(Checkpoints(Project.at(shop.root), "s", private=False)) as opened:
        yield opened


def step(checkpoints, n, parent=None):
    files = {"a/file": File(b"%d" % n)}
    return checkpoints.commit(n, parent, {"a/file": File(b"before")}, files, "Step")


def test_commits_are_visible_at_once_and_survive_collections_in_between(shop, checkpoints):
    commit = shop.git("rev-parse", "HEAD")
    for n in range(3):
        commit = step(checkpoints, n, commit)
        assert checkpoints.move_branch(commit, lambda _: True) == ""
        assert shop.git("rev-parse", f"refs/sia/s/{n}", "sia/s").split() == [commit] * 2
        shop.git("gc", "-q", "--prune=now")
    assert shop.git("rev-list", "--count", "sia/s") == "4"
    assert shop.git("fsck", "--strict") == ""


def test_a_later_commit_does_not_move_the_branch_back(shop, checkpoints):
    checkpoints.move_branch(step(checkpoints, 0), lambda _: True)
    shop.git("branch", "-f", "sia/s", "main")
    step(checkpoints, 1)
    checkpoints.close()
    assert shop.git("rev-parse", "sia/s") == shop.git("rev-parse", "main")


@pytest.mark.parametrize("name", ["sia/s/0.lock", "sia/s/0", "heads/sia/s.lock", "heads/sia/s"])
def test_a_stale_lock_or_an_empty_ref_is_replaced(shop, checkpoints, name):
    shop.write(f".git/refs/{name}", "")
    commit = step(checkpoints, 0)
    assert checkpoints.move_branch(commit, lambda _: True) == ""
    assert shop.git("rev-parse", "refs/sia/s/0", "sia/s").split() == [commit] * 2


def test_a_ref_that_git_cannot_write_is_an_error(shop, checkpoints):
    shop.git("update-ref", "refs/sia/s", "HEAD")
    with pytest.raises(SiaError, match="could not write refs/sia/s/0"):
        step(checkpoints, 0)


@pytest.mark.parametrize("lost", ["", "^{tree}", ":a"])
def test_a_lost_parent_starts_a_new_history_and_leaves_no_crash_report(shop, checkpoints, lost):
    parent = step(checkpoints, 0)
    checkpoints.close()
    name = shop.git("rev-parse", parent + lost)
    (shop.root / ".git/objects" / name[:2] / name[2:]).unlink()
    assert shop.git("rev-list", "--count", step(checkpoints, 1, parent)) == "1"
    assert not list(shop.root.glob(".git/fast_import_crash*"))


def test_a_git_process_that_was_killed_is_replaced(shop, checkpoints):
    parent = step(checkpoints, 0)
    checkpoints._git._process.kill()
    assert shop.git("rev-list", "--count", step(checkpoints, 1, parent)) == "2"


def test_a_command_that_a_kill_cuts_short_leaves_no_crash_report(shop, checkpoints):
    step(checkpoints, 0)
    checkpoints._git._socket.sendall(b"blob\ndata 100\ncut short")
    checkpoints._git._socket.close()  # as the kernel does when sia dies
    checkpoints._git._process.wait(30)
    assert not list(shop.root.glob(".git/fast_import_crash*"))
    assert shop.git("fsck", "--strict") == ""


def test_nothing_is_written_to_the_old_path_of_a_renamed_project(shop, checkpoints):
    parent, old = step(checkpoints, 0), shop.root
    shop.root = old.rename(old.with_name("renamed"))
    with suppress(OSError):
        checkpoints.move_branch(step(checkpoints, 1, parent), lambda _: True)
    assert not old.exists()
    assert shop.git("fsck", "--strict") == ""
