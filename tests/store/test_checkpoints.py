import os
import random
from contextlib import closing
from pathlib import Path

import pytest

from sia_tui.core.errors import SiaError
from sia_tui.store.checkpoints import Checkpoints, needs_private_repository
from sia_tui.store.files import File
from sia_tui.store.loose import Loose
from sia_tui.store.project import Project
from tests.workshop import MEASURE, level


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


def test_an_object_that_is_there_is_left_alone_unless_it_is_empty(shop):
    shop.commit()
    name = shop.git("rev-parse", "HEAD:knob.txt")
    file, loose = shop.root / ".git/objects" / name[:2] / name[2:], Loose(shop.root / ".git")
    theirs = file.stat().st_ino
    assert loose.store(b"blob", b"level = 1\n").hex() == name
    assert file.stat().st_ino == theirs
    file.unlink()
    file.touch()
    loose.store(b"blob", b"level = 1\n")
    assert shop.git("cat-file", "blob", name) == "level = 1"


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


@pytest.mark.parametrize(
    "arrange", [no_commit, detached, linked_worktree, subfolder, branch_named_sia]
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


def sha256(shop):
    shop.git("init", "-q", "--object-format=sha256")
    shop.commit()
    return shop.root / ".git/sia"


@pytest.mark.parametrize("arrange", [outside, ignored, sha256])
def test_a_private_repository_serves_where_the_users_cannot(shop, arrange):
    state = arrange(shop)
    kept = shop.run(level(2)).experiments[1]
    private = f"--git-dir={state}/checkpoints.git"
    assert shop.git(private, "show", f"{kept.commit}:knob.txt") == "level = 2"
    assert not (shop.root / ".git/refs/sia").exists()


def test_the_branch_stays_put_while_it_is_checked_out(shop):
    shop.commit()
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


def test_no_ref_is_written_through_a_link_that_leads_out(shop, tmp_path):
    shop.commit()
    refs, outside = shop.root / ".git/refs", tmp_path / "outside"
    outside.mkdir()
    (refs / "sia").symlink_to(outside)
    with pytest.raises(SiaError, match="A link leads refs/sia/s/0 out"):
        Loose(refs.parent).point("refs/sia/s/0", shop.git("rev-parse", "HEAD"))
    assert not list(outside.iterdir())

    assert not needs_private_repository(Project.at(shop.root), ["knob.txt"])
    refs.symlink_to(refs.rename(outside / "refs"))
    assert needs_private_repository(Project.at(shop.root), ["knob.txt"])


def test_a_ref_is_written_although_git_removes_its_new_folder(shop, monkeypatch):
    shop.commit()
    head, loose, makedirs = shop.git("rev-parse", "HEAD"), Loose(shop.root / ".git"), os.makedirs

    def pruned(folder, **options):
        monkeypatch.setattr(os, "makedirs", makedirs)
        makedirs(folder, **options)
        Path(folder).rmdir()

    monkeypatch.setattr(os, "makedirs", pruned)
    loose.point("refs/sia/s/0", head)
    assert shop.git("rev-parse", "refs/sia/s/0") == head
