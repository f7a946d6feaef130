"""A disk that fills, and a terminal or a pipe that closes."""

import os
import pty
import random
import subprocess
from functools import partial

import pytest

from tests.crash.sweeps import APPLYING, sweep
from tests.crash.victims import fill
from tests.crash.world import SETUPS
from tests.workshop import MEASURE, level, wait_for


@pytest.fixture
def disk(tmp_path):
    folder = tmp_path / "disk"
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=16m", "sia-test", folder]
    if os.geteuid() or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("no file system can be mounted here")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.parametrize("setup", SETUPS)
def test_a_full_disk_stops_the_run_by_name_on_the_best_version(new_world, disk, setup):
    def some(steps):
        """Just after a version's first file is in place, and in one set-up earlier too."""
        applying = APPLYING[setup.split(",")[0]]
        applied = next(n for n, step in enumerate(steps) if step.startswith(applying))
        if "workers" in setup:  # by then they have made every checkpoint, and may need no room
            return [applied // 3]
        return [applied + 1, *random.Random(0).sample(range(applied), 2 * (setup == "gate"))]

    worlds = partial(new_world, setup, within=disk)
    for _, ending in sweep(worlds, "run", some, fill=str(disk / "filler")):
        assert (ending.code, "is full" in ending.err) == (3, True), ending.err


def test_a_large_target_comes_back_when_the_evaluation_fills_the_disk(shop, disk):
    shop.root = disk
    large = "level = 1\n" + "".join(f"line {n}\n" for n in range(30_000))
    shop.write("knob.txt", large)
    shop.write("measure.sh", MEASURE + "grep -q 'level = 1' knob.txt || cat /dev/zero > filler\n")
    shop.configure(llm={"provider": "tuner"}, workspace="project")
    done = shop.sia("run", "--max-iterations", 1)
    assert (done.code, "is full" in done.err, shop.read() == large) == (3, True, True), done.err

    fill(disk / "filler")
    assert "is full" in shop.sia("resume").err
    (disk / "filler").unlink()
    assert shop.sia("resume").code == 1
    assert [line["n"] for line in shop.history()] == [0, 1]


@pytest.mark.parametrize(
    "flags",
    [(), ("--headless", "--workspace", "project")],
    ids=["the screen", "plain lines, in the project"],
)
def test_a_closed_terminal_ends_the_evaluation_and_takes_the_candidate_out(shop, victims, flags):
    hung = shop.outside() / "hung"
    shop.write("measure.sh", f"{MEASURE}if grep -q 5 knob.txt; then touch {hung}; sleep 600; fi\n")
    shop.server.script(level(2), level(5))
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)
    victims.start(shop.root, "run", "--review", "none", *flags, terminal=os.ttyname(theirs))
    with os.fdopen(ours, "rb", buffering=0) as terminal:
        wait_for(lambda: [terminal.read(1 << 20)] and hung.exists())
    os.close(theirs)
    ending = victims.wait()

    assert (ending.code, ending.survivors, shop.read()) == (130, [], "level = 2\n")
    shop.write("measure.sh", MEASURE)
    shop.resume(level(7), iterations=3)
    assert shop.read() == "level = 7\n"


def test_a_closed_pipe_loses_no_experiment(shop):
    shop.server.script(level(2))
    shop.server.default = level(0)
    with shop.spawn("run", "--json", "--max-iterations", 10_000) as process:
        while b'"kept"' not in process.stdout.readline():
            assert process.poll() is None
        process.stdout.close()
        process.stderr.close()
        assert process.wait(60) == 130
    assert shop.read() == "level = 2\n"
    assert [line["status"] for line in shop.history()][:2] == ["baseline", "kept"]
