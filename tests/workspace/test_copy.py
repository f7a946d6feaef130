"""What a command finds in a copy, and what it cannot change from there."""

import signal
import subprocess
import sys
import venv
from contextlib import closing
from pathlib import Path

import pytest

from sia_tui.workspace import sharing
from sia_tui.workspace.copies_dir import CopiesDir, copies_home
from tests.workshop import MEASURE, level, tree, whole
from tests.workspace.copies import opened, outputs, run

GIT = "git -c user.name=t -c user.email=t@example.invalid"
LARGE = "x" * 20_000 + "\n"


@pytest.fixture(params=["bubblewrap", "landlock", "none"])
def backend(request, sandbox):
    sandbox(request.param)
    return request.param


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(sharing, "SHARED_BYTES", len(LARGE))
    monkeypatch.setattr(sharing, "UNGUARDED_BYTES", len(LARGE))


async def test_a_command_sees_the_candidate_and_nothing_hidden(shop, backend, monkeypatch):
    shop.write("private", "private\n")
    shop.write("../data/cases", "cases\n")
    shop.configure(sandbox={"hidden": ["private"]})
    monkeypatch.setenv("PYTHONPATH", str(shop.root / "src"))
    shop.write("src/mine.py", "print(open(__file__.replace('src/mine.py', 'knob.txt')).read())")
    before = tree(shop.root)
    seen, beside, hidden, _ = await outputs(
        shop.root,
        "pwd; $SIA_PYTHON -c 'import mine'",
        f": {shop.root.parent}/data; cat ../data/cases",  # bubblewrap shows /tmp only where named
        "cat private" + ("" if backend == "none" else f" {shop.root}/private"),
        "rm -r src; echo x > measure.sh",
    )
    assert (seen[:2], beside) == ([str(shop.root), "level = 2"], ["cases"])
    assert "private" not in hidden
    assert tree(shop.root) == before


async def test_large_data_and_environments_are_shared(shop, backend, small_limits):
    shop.write("data/large", LARGE)
    shop.write("data/answers", "answers\n")
    shop.write("parts/a", LARGE[:15_000])
    shop.write("parts/b", LARGE[:15_000])
    shop.write("parts/key", "key\n")
    venv.create(shop.root / ".venv", symlinks=True)
    shop.configure(sandbox={"hidden": ["parts/key"]})
    before, events = tree(shop.root), []
    async with opened(shop.root, emit=events.append) as pool, pool.lease() as worker:
        read = await run(
            worker, "cat data/large parts/[ab] | wc -c; .venv/bin/python -c 'print(1)'"
        )
        assert read.log.split() == ["50001", "1"]
        assert (await run(worker, "touch data/new")).exit_code == 0
        assert sum(entry.size for entry in worker.copy.snapshot.layer.tree.values()) < 15_000
        if backend == "none":
            assert "data/large, parts" in events[-1].text
        else:
            tries = "echo > data/large; touch parts/new .venv/new; rm -rf parts/a; cat parts/key"
            assert "key" not in (await run(worker, tries)).log.splitlines()
    assert tree(shop.root) == before


async def test_with_no_sandbox_more_is_copied_as_nothing_guards_a_link(shop, monkeypatch):
    monkeypatch.setattr(sharing, "SHARED_BYTES", len(LARGE))
    shop.write("data/large", LARGE)
    shop.configure(sandbox={"backend": "none"})
    await outputs(shop.root, "echo > data/large")
    assert shop.read("data/large") == LARGE


@pytest.mark.parametrize("backend", ["bubblewrap", "landlock"], indirect=True)
@pytest.mark.parametrize(
    "write",
    [
        "(cd data && echo more >> large.db)",
        "$SIA_PYTHON -c \"import sqlite3; sqlite3.connect('data/large.db').execute('vacuum')\"",
    ],
)
def test_a_shared_path_that_the_evaluation_writes_is_copied(shop, backend, small_limits, write):
    file = shop.write("data/large.db", "")
    fill = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).execute(sys.argv[2])"
    query = "create table t as select zeroblob(30000)"
    subprocess.run([sys.executable, "-c", fill, file, query], check=True)
    before = file.read_bytes()
    shop.configure(evaluate=f"{write} && sh measure.sh")
    session = shop.run(level(2))
    assert session.statuses == ["baseline", "kept"]
    assert "data/large.db: it is copied" in session.notices
    assert file.read_bytes() == before


async def test_the_cache_folder_is_private_but_for_named_tools(shop, backend):
    cache = Path.home() / ".cache"
    (cache / "models").mkdir(parents=True)
    (cache / "models/weights").write_text("weights\n")
    direct = "" if backend == "none" else "; touch ~/.cache/memo models/memo"
    _, later = await outputs(
        shop.root,
        f"cd $XDG_CACHE_HOME; touch memo pip/wheel{direct}",
        "cd $XDG_CACHE_HOME; cat models/weights; ls pip; test -e memo && echo memo",
    )
    assert later == ["weights", "wheel"]
    assert sorted(tree(cache)) == ["models/weights", "pip/wheel"]


async def test_gradle_has_its_own_home_and_reads_the_users_downloads(shop, backend, monkeypatch):
    monkeypatch.delenv("GRADLE_USER_HOME", raising=False)
    home, release = Path.home() / ".gradle", "wrapper/dists/gradle-9-bin/hash"
    for name in ("caches/modules-2", "daemon/registry", f"{release}/lib", f"{release}/zip.lck"):
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(f"{Path(name).name}\n")
    before = tree(home)
    [seen] = await outputs(
        shop.root,
        f"cd $GRADLE_USER_HOME && mkdir caches daemon && echo locked > {release}/zip.lck"
        f" && cat {release}/lib $GRADLE_RO_DEP_CACHE/modules-2",
    )
    assert seen == ["lib", "modules-2"]
    assert tree(home) == before


@pytest.mark.parametrize("layout", ["plain", "worktree", "subfolder", "submodule"])
async def test_git_works_in_a_copy_and_leaves_the_users_alone(shop, tmp_path, backend, layout):
    root = shop.root
    if layout == "subfolder":
        root = shop.write("sub/sia.yaml", shop.read("sia.yaml")).parent
        shop.write("sub/knob.txt", shop.read())
    shop.commit()
    if layout == "worktree":
        shop.git("worktree", "add", root := tmp_path / "linked")
    if layout == "submodule":
        shop.git("clone", "-q", ".", tmp_path / "lib")
        shop.git("-c", "protocol.file.allow=always", "submodule", "add", tmp_path / "lib", "lib")
        shop.git("commit", "-q", "--amend", "--no-edit")
    before = tree(tmp_path)
    look = "git log --format=%s; git status -s .; git tag"
    change = f"echo x >> knob.txt; {GIT} commit -qam Mine; git tag mine"
    first, changed, inner, last = await outputs(
        root, look, f"{change}; git tag", f"cd lib && {{ {change}; git tag; }}", look
    )
    assert first == last == ["Start", " M knob.txt"]
    assert changed == ["mine"] or layout == "subfolder"
    assert inner == ["mine"] or layout != "submodule"
    assert tree(tmp_path) == before


def test_a_link_that_the_warm_up_leaves_is_not_written_through(shop, tmp_path):
    shop.commit()
    (users := tmp_path / "users").mkdir()
    shop.configure(evaluate=f"rm -rf .git; ln -s {users} .git; sh measure.sh")
    assert shop.run(level(2)).statuses == ["baseline", "kept"]
    assert list(users.iterdir()) == []


def test_a_target_stays_executable(shop):
    script = shop.write("run.sh", "#!/bin/sh\necho score: 1\n")
    script.chmod(0o750)
    shop.configure(target="run.sh", evaluate="./run.sh")
    assert shop.run(whole("run.sh", "#!/bin/sh\necho score: 2\n")).summary.best == 2
    assert script.stat().st_mode & 0o777 == 0o750


def test_the_home_folder_as_a_project_holds_its_copies(shop, backend, small_limits, monkeypatch):
    monkeypatch.setenv("HOME", str(shop.root))
    shop.write(".ssh/id_rsa", "score: 99\n")
    shop.write(".local/a", LARGE[:15_000])
    shop.write(".local/b", LARGE[:15_000])
    shop.write("measure.sh", f"set -e; ! cat .ssh/id_rsa; touch $XDG_CACHE_HOME/a\n{MEASURE}")
    shop.write("lib/mine.py", "")
    monkeypatch.setenv("PYTHONPATH", str(shop.root / "lib"))
    shop.configure(evaluate="$SIA_PYTHON -c 'import mine' && sh measure.sh")
    assert copies_home().is_relative_to(shop.root)
    assert [experiment.metric for experiment in shop.run(level(2)).experiments] == [1, 2]


def test_what_a_kill_left_is_removed_and_what_is_in_use_is_not():
    script = "import os; from sia_tui.workspace.copies_dir import *; c = CopiesDir('left')"
    with closing(CopiesDir()) as used:
        killed = subprocess.run([sys.executable, "-c", f"{script}; os.kill(os.getpid(), 9)"])
        assert killed.returncode == -signal.SIGKILL
        assert (copies_home() / "left").exists()
        with closing(CopiesDir()):
            assert (used.path.exists(), (copies_home() / "left").exists()) == (True, False)
    assert [path.name for path in copies_home().iterdir()] == ["CACHEDIR.TAG"]
