import os
import random
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir, suppress
from pathlib import Path

import pytest

from sia_tui.core.errors import SiaError
from sia_tui.store.files import File
from sia_tui.workspace.replica import Layer, Replica
from sia_tui.workspace.tree import erase, portable, scan

NOBODY = 65534
PATHS = [".", *"ab", *(f"{a}/{b}" for a in "ab" for b in "abt"), "a/a/a", "a/a/b", "a/b/a"]


def contents(top):
    def one(path):
        if path.is_symlink():
            return str(path.readlink())
        if path.is_dir():
            return path.stat().st_mode, contents(path)
        return path.stat().st_mode, path.stat().st_mtime_ns, path.read_bytes()

    return {path.name: one(path) for path in top.iterdir()}


def rewrite_in_secret(path):
    before = path.stat()
    path.write_bytes(b"?" * before.st_size)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def disturb(top, users, chance, steps):
    """What a command might do. Like a sandboxed one, it writes through no link."""
    actions = [
        lambda path: path.write_text(str(chance.random())),
        lambda path: path.mkdir(parents=True),
        lambda path: path.chmod(chance.choice([0, 0o300, 0o500, 0o600, 0o755])),
        lambda path: (shutil.rmtree(path), path.symlink_to(users / chance.choice(PATHS))),
        lambda path: (shutil.rmtree(path), path.touch()),
        lambda path: (path.unlink(), path.mkdir()),
        lambda path: path.symlink_to(users),
        lambda path: path.rename(top / chance.choice("ab")),
        rewrite_in_secret,
        shutil.rmtree,
        Path.unlink,
    ]
    for _ in range(steps):
        path = top / chance.choice(PATHS)
        with suppress(OSError):
            if path.resolve() == path:
                chance.choice(actions)(path)


def check_resets(seed):
    chance, here = random.Random(seed), Path.cwd()
    users, copy, fresh = here / "users", Replica(here / "copy"), here / "fresh"
    for path in ("a/a/a", "a/b", "b/a", "b/b/a"):
        (users / path).parent.mkdir(parents=True, exist_ok=True)
        (users / path).write_text(path)
    before = contents(users)
    layers = [Layer(users, scan(users))]
    copy.sync(*layers)
    for step in range(6):
        disturb(copy.top, users, chance, 10)
        written = copy.look()
        if step == 2:  # as after a warm-up, of whose changes only some are kept
            kept = [path for path in written if chance.random() < 0.7]
            layers.append(copy.save(kept, here / "saved"))
        targets = Layer.of_files({chance.choice(["a/t", "b/t"]): File(b"%d" % step)}, step)
        copy.sync(*layers, targets)
        Replica(fresh).sync(*layers, targets)
        assert contents(copy.top) == contents(fresh), (seed, step)
        assert contents(users) == before, (seed, step)
        erase(fresh)


def check_all_seeds():
    for seed in range(150):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            check_resets(seed)


def test_a_reset_copy_equals_its_layers_whatever_a_command_did():
    """Locked folders stop only a user who is not root."""
    script = (
        "import os; from tests.workspace.test_replica import *;"
        f" os.geteuid() or os.setuid({NOBODY}); check_all_seeds()"
    )
    repository = Path(__file__).parents[2]
    done = subprocess.run([sys.executable, "-c", script], cwd=repository, stderr=subprocess.PIPE)
    assert done.returncode == 0, done.stderr.decode()


def test_a_copy_keeps_modes_times_and_the_meaning_of_links(shop, tmp_path):
    built = shop.write("build/cache.o", "built")
    built.chmod(0o751)
    shop.write("../outside.txt", "outside")
    (shop.root / "far").symlink_to("../outside.txt")
    (shop.root / "near").symlink_to(shop.root / "knob.txt")
    (tmp_path / "alias").symlink_to(shop.root)
    (shop.root / "aliased").symlink_to(tmp_path / "alias/knob.txt")
    (shop.root / "round").symlink_to(f"../{shop.root.name}/knob.txt")
    os.mkfifo(shop.root / "pipe")
    copy = Replica(top := tmp_path / "elsewhere/copy")
    copy.sync(layer := Layer(shop.root, portable(shop.root, scan(shop.root))))

    assert contents(top / "build") == contents(built.parent)
    assert (top / "far").read_text() == "outside"
    assert {(top / name).resolve() for name in ("near", "aliased", "round")} == {top / "knob.txt"}

    untouched = (top / "build/cache.o").stat()
    (top / "far").unlink()
    (top / "build/more.o").touch()
    assert copy.look() == ["build/more.o", "far"]
    copy.sync(layer)
    assert (top / "build/cache.o").stat().st_ctime_ns == untouched.st_ctime_ns


def test_too_little_room_is_refused_before_anything_is_copied(shop, tmp_path):
    with (shop.root / "data").open("wb") as sparse:
        sparse.truncate(shutil.disk_usage(tmp_path).free * 2)
    with pytest.raises(SiaError, match="no room") as refusal:
        Replica(tmp_path / "copy").sync(Layer(shop.root, scan(shop.root)))
    assert "--workspace project" in refusal.value.hint
    assert contents(tmp_path / "copy") == {}
