import asyncio
import os
from contextlib import AsyncExitStack

import pytest

from sia_tui.core.errors import SiaError
from sia_tui.core.events import Decided, Notice, Phase, Working
from sia_tui.workspace import gpus, local
from sia_tui.workspace.copies_dir import copies_home
from sia_tui.workspace.replica import Replica
from tests.workshop import MEASURE, alive, level, tree, wait_for
from tests.workspace.copies import opened, run


@pytest.fixture(autouse=True)
def no_gpus(monkeypatch):
    for name in ("CUDA", "HIP", "ROCR"):
        monkeypatch.delenv(f"{name}_VISIBLE_DEVICES", raising=False)


@pytest.fixture
def nvidia_smi(tmp_path, monkeypatch):
    def install(script):
        program = tmp_path / "bin/nvidia-smi"
        program.parent.mkdir(exist_ok=True)
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
        monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")

    return install


def test_candidates_are_measured_in_copies_that_follow_the_users_edits(shop):
    shop.configure(workers=3, evaluate="sh measure.sh; touch litter")
    shop.commit()
    run = shop.run(level(3), level(0), level(2))
    assert (run.summary.best, shop.read()) == (3, "level = 3\n")
    assert sorted(experiment.n for experiment in run.experiments) == [0, 1, 2, 3]
    assert "timings suffer" in run.notices
    assert shop.git("status", "--short") == "M knob.txt"

    def edit_the_evaluation(event, session):
        if isinstance(event, Decided) and event.experiment.n == 0:
            shop.write("measure.sh", MEASURE.replace("score: ", "score: 1"))

    assert shop.run(level(4), react=edit_the_evaluation).summary.best == 14
    assert [path.name for path in copies_home().iterdir()] == ["CACHEDIR.TAG"]


def test_noise_does_not_hide_an_absolute_path(shop):
    count = shop.outside() / "count"
    noise = f"echo x >> {count}; noise=$(($(wc -l < {count}) * 7 % 5))"
    score = f"echo score: $(($(cut -c9- {shop.root}/knob.txt) * 100 + noise))"
    shop.write("measure.sh", f"{noise}; {score}\n")
    shop.configure(sandbox={"backend": "none"})
    with pytest.raises(SiaError, match="does not measure sia's copy") as stop:
        shop.run(level(2))
    assert "--workspace project" in stop.value.hint


async def test_each_worker_has_its_gpu_and_a_copy_that_is_set_back(shop, nvidia_smi):
    nvidia_smi("printf '0, H100\\n1, H100\\n'")
    shop.write("tests/cases", "fair\n")
    shop.configure(protect=["tests"], sandbox={"backend": "none"})
    before, events = tree(shop.root), []
    async with opened(shop.root, 3, events.append) as pool, AsyncExitStack() as stack:
        workers = [await stack.enter_async_context(pool.lease()) for _ in range(3)]
        given = [(await run(worker, "echo $CUDA_VISIBLE_DEVICES")).log for worker in workers]
        assert given == ["0\n", "1\n", "0\n"]
        assert any(isinstance(e, Notice) and "3 workers share 2 GPUs" in e.text for e in events)

        spoil = "echo x > knob.txt; echo x > tests/cases; touch tests/new; mkdir tests/__pycache__"
        spoilt = await run(workers[0], f"{spoil}; touch tests/__pycache__/a.pyc")
        assert "to tests/cases, tests/new, which" in spoilt.interference
        assert (await run(workers[0], "cat knob.txt tests/*")).log == "level = 2\nfair\n"

        marker = f"{shop.root}-sleeper"
        command = f"{spoil}; echo go; sleep 60; : {marker}"
        cut = asyncio.create_task(run(workers[0], command, lambda _: cut.cancel()))
        await asyncio.wait([cut])
        assert not alive(marker)
        assert (await run(workers[0], "cat knob.txt tests/*")).log == "level = 2\nfair\n"
    assert tree(shop.root) == before


async def test_a_long_copy_says_how_far_it_is(shop, monkeypatch):
    shop.write("data", bytes(2_000_000))
    events, make = [], Replica._make

    def how_far():
        return [e.detail for e in events if isinstance(e, Working) and e.phase == Phase.COPYING]

    def slowly(replica, path, *rest):
        if path == "measure.sh":
            wait_for(lambda: any("2.0 MB of 2." in text for text in how_far()))
        make(replica, path, *rest)

    monkeypatch.setattr(local, "_PROGRESS_SECONDS", 0.01)
    monkeypatch.setattr(Replica, "_make", slowly)
    async with opened(shop.root, emit=events.append):
        assert how_far()


def test_which_gpus_there_are(nvidia_smi, monkeypatch, tmp_path):
    nvidia_smi("echo 'NVIDIA-SMI has failed'; exit 9")
    for node, number in enumerate([0, 511, 512]):  # the first is the CPU
        (tmp_path / str(node)).mkdir()
        (tmp_path / f"{node}/gpu_id").write_text(f"{number}\n")
    monkeypatch.setattr(gpus, "_AMD", tmp_path)
    assert gpus.find_gpus().each == [{"ROCR_VISIBLE_DEVICES": "0"}, {"ROCR_VISIBLE_DEVICES": "1"}]

    nvidia_smi("printf '0, H100\\n1, T4\\n'")
    assert not gpus.find_gpus().alike
    for visible, ids in [("3, GPU-ab", ["3", "GPU-ab"]), ("1,-1,0", ["1"]), ("", [])]:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
        assert gpus.find_gpus().each == [{"CUDA_VISIBLE_DEVICES": gpu} for gpu in ids]


def test_a_baseline_of_zero_that_any_failure_gives_too_is_not_refused(shop):
    shop.write("measure.sh", "grep -qs 'level = 5' knob.txt && echo score: 1 || echo score: 0\n")
    shop.configure(sandbox={"backend": "none"})
    assert shop.run(level(5)).statuses == ["baseline", "kept"]


def test_a_score_that_ignores_the_target_is_named_after_some_fruitless_iterations(shop):
    shop.write("installed.txt", "level = 1\n")
    shop.write("measure.sh", "sed -n 's/^level = /score: /p' installed.txt\n")
    shop.configure(sandbox={"backend": "bubblewrap"})
    assert "may ignore a target" not in shop.run(level(2)).notices
    assert "may ignore a target" in shop.run(*map(level, range(2, 8))).notices
