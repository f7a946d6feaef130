import asyncio
import os
import sysconfig
import venv
from contextlib import AsyncExitStack

import pytest
from sia_tui.workspace.pool import Order, Spoilt
from sia_tui.workspace.yard import yards

from sia_tui.config.load import load_config
from sia_tui.core.errors import SiaError
from sia_tui.core.events import Decided, Notice
from sia_tui.core.secrets import Secrets
from sia_tui.sandbox import SandboxView
from sia_tui.store.files import File
from sia_tui.workspace import gpus, pool_of
from tests.workshop import MEASURE, alive, level, tree, whole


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


@pytest.fixture
def editable(shop):
    """A package that a virtual environment finds by its full path, as `pip install -e` has it."""
    venv.create(shop.root / ".venv", symlinks=True)
    packages = sysconfig.get_path("purelib", "venv", {"base": ".venv"})
    shop.write(f"{packages}/__editable__.knob-1.0.pth", f"{shop.root}/src\n")
    shop.write("src/knob.py", "LEVEL = 1\n")
    shop.write("measure.py", "import knob\nprint('score:', knob.LEVEL)\n")
    shop.configure(target="src/knob.py", evaluate=".venv/bin/python measure.py", workers=2)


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
    assert [path.name for path in yards().iterdir()] == ["CACHEDIR.TAG"]


def test_an_editable_install_works_where_the_copy_has_the_projects_path(shop, editable, sandbox):
    sandbox("bubblewrap")
    run = shop.run(whole("src/knob.py", "LEVEL = 5\n"))
    assert (run.statuses, run.summary.best) == (["baseline", "kept"], 5)


@pytest.mark.parametrize("backend", ["landlock", "none"])
def test_elsewhere_it_is_refused_before_any_model_call(shop, editable, sandbox, backend):
    sandbox(backend)
    with pytest.raises(SiaError, match=r"The editable install .*knob-1\.0\.pth points") as refusal:
        shop.run(whole("src/knob.py", "LEVEL = 5\n"))
    done = shop.sia("check")
    assert (done.code, f"PROBLEM  workers   {refusal.value.message}" in done.out) == (1, True)
    assert (shop.server.requests, shop.read("src/knob.py")) == ([], "LEVEL = 1\n")

    assert "PYTHONPATH=src" in refusal.value.hint
    mended = "PYTHONPATH=src .venv/bin/python measure.py"
    shop.server.script("OK")
    done = shop.sia("check", "--evaluate", mended)
    assert (done.code, "OK       workers" in done.out) == (0, True)


def test_noise_does_not_hide_an_absolute_path(shop):
    noise = "echo x >> count; noise=$(($(wc -l < count) * 7 % 5))"
    score = f"echo score: $(($(cut -c9- {shop.root}/knob.txt) * 100 + noise))"
    shop.write("measure.sh", f"{noise}; {score}\n")
    shop.configure(workers=2, sandbox={"backend": "none"})
    with pytest.raises(SiaError, match=r"measure\.sh names the project by its full path"):
        shop.run(level(2))


async def test_each_worker_has_its_gpu_and_a_copy_that_is_mended(shop, nvidia_smi):
    nvidia_smi("printf '0, H100\\n1, H100\\n'")
    shop.write("tests/cases", "fair\n")
    shop.configure(workers=3, sandbox={"backend": "none"})
    pool, events = pool_of(load_config(shop.root, {}), Secrets({})), []
    before, view = tree(shop.root), SandboxView(shop.root, (shop.root / "tests",))

    async def measure(worker, command, on_output=len):
        order = Order(command, {"knob.txt": File(b"level = 7\n")}, view, None, 60, None)
        return (await worker.measure(order, on_output)).log

    async with AsyncExitStack() as stack:
        stack.push_async_callback(pool.close)
        await pool.start(events.append)
        workers = [await stack.enter_async_context(pool.lease()) for _ in range(3)]
        given = [await measure(worker, "echo $CUDA_VISIBLE_DEVICES") for worker in workers]
        assert given == ["0\n", "1\n", "0\n"]
        assert any(isinstance(e, Notice) and "3 workers share 2 GPUs" in e.text for e in events)

        spoil = "echo x > knob.txt; echo x > tests/cases; touch tests/new; mkdir tests/__pycache__"
        with pytest.raises(Spoilt) as spoilt:
            await measure(workers[0], f"{spoil}; touch tests/__pycache__/a.pyc")
        assert spoilt.value.paths == ["knob.txt", "tests/cases", "tests/new"]
        assert await measure(workers[0], "cat knob.txt tests/*") == "level = 7\nfair\n"

        marker = f"{shop.root}-sleeper"
        command = f"{spoil}; echo go; sleep 60; : {marker}"
        cut = asyncio.create_task(measure(workers[0], command, lambda _: cut.cancel()))
        await asyncio.wait([cut])
        assert not alive(marker)
        assert await measure(workers[0], "cat knob.txt tests/*") == "level = 7\nfair\n"
    assert tree(shop.root) == before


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
