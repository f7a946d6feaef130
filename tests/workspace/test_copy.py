import os
import shutil
import signal
import subprocess
import sys
from contextlib import closing

import pytest
from sia_tui.workspace.yard import Yard, yards

from sia_tui.config.schema import SandboxSettings
from sia_tui.core.errors import SiaError
from sia_tui.core.secrets import Secrets
from sia_tui.sandbox import Runner, SandboxView
from sia_tui.store.files import File
from sia_tui.workspace import copy as copying
from sia_tui.workspace.copy import Copy
from tests.workshop import tree


def test_a_copy_follows_the_original_and_knows_what_was_done_to_it(shop, tmp_path):
    shop.write("build/cache.o", "built").chmod(0o751)
    shop.write(".sia/journal.db", "state")
    shop.write("../outside.txt", "outside")
    (shop.root / "far").symlink_to("../outside.txt")
    (shop.root / "near").symlink_to(shop.root / "knob.txt")
    (tmp_path / "alias").symlink_to(shop.root)
    (shop.root / "aliased").symlink_to(tmp_path / "alias/knob.txt")
    (shop.root / "round").symlink_to(f"../{shop.root.name}/knob.txt")
    shop.write("../store/cases", "cases")
    (shop.root / "data").symlink_to("../store")
    os.mkfifo(shop.root / "pipe")
    copy = Copy(shop.root, tmp_path / "copy")
    copy.refresh()

    root, built = copy.root, (copy.root / "build/cache.o").stat()
    assert built.st_mode & 0o777 == 0o751
    assert built.st_mtime_ns == (shop.root / "build/cache.o").stat().st_mtime_ns
    assert (root / "far").read_text() == "outside"
    assert {(root / name).resolve() for name in ("near", "aliased", "round")} == {root / "knob.txt"}
    assert copy.changed(["data/cases"]) == []
    assert not (root / ".sia").exists()

    copy.show({"knob.txt": File(b"level = 2\n"), "new/a.py": File(b"")})
    copy.show({"knob.txt": File(b"level = 3\n")}, targets=["measure.sh"])
    assert [(root / name).exists() for name in ("new", "measure.sh")] == [False, False]
    assert copy.changed() == []

    (root / "knob.txt").write_text("level = 4\n")
    (root / "build/more.o").touch()
    (root / "far").unlink()
    assert copy.changed() == ["build/more.o", "far", "knob.txt"]
    assert copy.changed(["build", "sia.yaml"]) == ["build/more.o"]

    shop.write("sia.yaml", "edited")
    copy.refresh()
    (shop.root / "pipe").unlink()
    shutil.rmtree(shop.root / ".sia")
    assert tree(root) == tree(shop.root)
    assert (root / "build/cache.o").stat().st_ctime_ns == built.st_ctime_ns
    copy.remove()
    assert not (tmp_path / "copy").exists()


def test_a_link_that_a_command_left_is_not_written_through(shop, tmp_path):
    shop.write("src/a.py", "mine")
    shop.commit()
    settings = shop.root / ".git/config"
    settings.symlink_to(settings.rename(tmp_path / "settings"))
    before = tree(shop.root)
    copy = Copy(shop.root, tmp_path / "copy")
    copy.refresh()
    shutil.rmtree(copy.root / ".git")
    (copy.root / ".git").symlink_to(shop.root / ".git")
    for step in (lambda: copy.show({"src/a.py": File(b"candidate")}), copy.refresh):
        shutil.rmtree(copy.root / "src")
        (copy.root / "src").symlink_to(shop.root / "src")
        step()
        assert not (copy.root / "src").is_symlink()
    assert tree(shop.root) == before


@pytest.mark.parametrize("backend", ["bubblewrap", "landlock", "none"])
@pytest.mark.parametrize("prefix", ["", "sub/"])
async def test_what_a_command_sees_in_a_copy(shop, tmp_path, monkeypatch, backend, prefix):
    project = shop.write(f"{prefix}knob.txt", "level = 1\n").parent
    for name in ("data/big", "data/answers", "data/key", "private"):
        shop.write(prefix + name, f"{name}\n")
    shop.commit()
    monkeypatch.setattr(copying, "SHARED_BYTES", 1000)
    monkeypatch.setenv("PYTHONPATH", str(project / "src"))
    monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(project / "bytecode"))
    hidden = ["private", "data/answers"]
    settings = SandboxSettings(backend=backend, hidden=hidden, writable=["results"])
    runner = Runner(settings, Secrets({}))
    try:
        await runner.start(project)
    except SiaError as error:
        pytest.skip(error.message)
    copy = Copy(
        project,
        tmp_path / "copy",
        backend=backend,
        protected=[project / "data"],
        leave_out=lambda path: path == "data/key",
    )
    copy.refresh()
    copy.show({"knob.txt": File(b"level = 2\n")})
    before = tree(shop.root)
    tries = f"cat {project}/knob.txt private data/answers data/key; echo x > {project}/results/out"
    result = await runner.measure(
        "pwd; echo $PYTHONPATH; cat data/big; git log --format=%s; git status -s .; git tag mine;"
        " echo bytecode:$PYTHONPYCACHEPREFIX; echo $TORCH_EXTENSIONS_DIR;"
        f" echo x > data/big; {'' if backend == 'none' else tries}",
        copy.workspace(SandboxView(project, hidden=(project,))),
        metric=None,
        timeout=60,
        on_output=len,
    )
    await runner.close()

    seen = project if runner.relocates else copy.root
    assert result.log.splitlines()[:4] == [str(seen), f"{seen}/src", "data/big", "Start"]
    assert " M knob.txt" in result.log
    assert f"bytecode:\n{seen}/" in result.log
    assert copy.changed(["data/big"]) == ["data/big"] * (backend == "none")
    assert not {"level = 1", "data/key", *hidden} & set(result.log.splitlines())
    assert ("level = 2" in result.log) == (backend == "bubblewrap") == runner.relocates
    assert ("data/big" in tree(copy.root)) == (backend == "none")
    assert tree(shop.root) == before


def test_too_little_room_is_refused_before_anything_is_copied(shop, tmp_path, monkeypatch):
    monkeypatch.setattr(copying, "clone", lambda *_: False)
    with (shop.root / "data").open("wb") as sparse:
        sparse.truncate(shutil.disk_usage(tmp_path).free // 2)
    copy = Copy(shop.root, tmp_path / "copy")
    with pytest.raises(SiaError, match="no room for 3 copies") as refusal:
        copy.require_room(3)
    assert "protect:" in refusal.value.hint
    assert tree(tmp_path / "copy") == {}


def test_what_a_kill_left_is_removed_and_what_is_in_use_is_not():
    hold = "import os; from sia_tui.workspace.yard import *; Yard('left'); os.kill(os.getpid(), 9)"
    with closing(Yard()) as used:
        assert subprocess.run([sys.executable, "-c", hold]).returncode == -signal.SIGKILL
        assert (yards() / "left").exists()
        with closing(Yard()):
            assert (used.path.exists(), (yards() / "left").exists()) == (True, False)
    assert [path.name for path in yards().iterdir()] == ["CACHEDIR.TAG"]
