"""A real cluster of two nodes. The test runs itself again where there is only a loopback."""

import asyncio
import json
import os
import re
import shlex
import socket
import subprocess
import sys
import tempfile
from contextlib import closing
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

import pytest

from tests.generations import test_training as training
from tests.generations.quiz import put
from tests.generations.test_evolution import ASK
from tests.workshop import Workshop, alive, level, wait_for, whole
from tests.workspace.cluster import CLIENT, Cluster, ray_pool_of, request_of

# With process ids of its own, Ray finds no other cluster, and nothing of it outlives the test.
UNSHARE = "unshare --net --pid --fork --mount-proc --kill-child" + " -r" * bool(os.geteuid())
LOOPBACK_UP = (
    "import fcntl, socket, struct;"
    " fcntl.ioctl(socket.socket(), 0x8914, struct.pack('16sH22x', b'lo', 1))"
)
# The baseline waits for both nodes, and a candidate for the kill, which finds both measuring.
MEASURE = """\
level=$(sed -n 's/^level = //p' built); bonus=$(sed -n 's/^bonus = //p' bonus.txt)
until [ -e {board}/staffed ]; do sleep 0.05; done
if [ "$level" -lt 50 ]; then
    echo "$level" >> {board}/$NODE
    until [ -e {board}/killed ]; do sleep 0.05; done
fi
cp bonus.txt result.txt
[ "$level" -ge 0 ] && [ "$bonus" -ge 0 ] && echo "score: $((level + bonus))"
"""
DIAGNOSE = 'echo "$(cat built) on $NODE"'
WAIT = """import os, time
board = pathlib.Path({board!r})
if {name!r} == "killed": (board / os.environ["NODE"]).touch()
while not (board / {name!r}).exists(): time.sleep(0.05)
"""


def test_a_run_outlives_a_node(request):
    if not find_spec("ray"):
        pytest.skip("needs sia-tui[ray]")
    if os.environ.get("IN_A_NAMESPACE") and len(socket.if_nameindex()) == 1:
        # Ray's sockets need a short path.
        with tempfile.TemporaryDirectory() as temp, closing(Cluster(Path(temp))) as cluster:
            shop = request.getfixturevalue("shop")
            lose_a_node(shop, cluster)
            asyncio.run(measure_as_a_client(shop))
            train_and_lose_a_node(Workshop(Path(temp).resolve() / "task", shop.server), cluster)
        return
    up = shlex.join([sys.executable, "-c", LOOPBACK_UP])
    if subprocess.run(f"{UNSHARE} {up}", shell=True, capture_output=True).returncode:
        pytest.skip("needs unshare, and the right to use it")
    again = shlex.join([sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__])
    done = subprocess.run(
        [*UNSHARE.split(), "sh", "-c", f"{up} && {again}; exit $?"],
        env=os.environ | {"IN_A_NAMESPACE": "1"},
        cwd=request.config.rootpath,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert (done.returncode, "1 passed" in done.stdout) == (0, True), done.stdout + done.stderr


def lose_a_node(shop, cluster):
    board = shop.root.parent / "board"
    shop.write("knob.txt", "level = 50\n")
    shop.write("bonus.txt", "bonus = 0\n")
    shop.write("measure.sh", MEASURE.format(board=board))
    shop.configure(target=["knob.txt", "bonus.txt"], sandbox={"writable": [str(board)]})
    shop.configure(limits={"max_eval_seconds": 400})
    shop.configure(build="cp knob.txt built", outputs=["result.txt"], diagnose=DIAGNOSE)
    shop.write(".env", "MODE=fast\nDB_PASSWORD=made-up-pw-24680\n")
    shop.commit()
    shop.server.script(*map(level, range(1, 6)), whole("bonus.txt", "bonus = 7\n"))
    cluster.start("head", "--num-cpus=1")
    cluster.start("second", "--num-cpus=1")

    out = kill_in_mid_run(shop, cluster, board, "second", "--max-iterations", 6)

    told = [line for line in out if line["event"] == "experiment"]
    assert sorted(line["n"] for line in told) == list(range(7))
    assert sorted(line["status"] for line in told) == ["baseline", *["discarded"] * 5, "kept"]
    assert sorted(shop.history(), key=str) == sorted(told, key=str)
    assert len(shop.server.requests) == 6
    assert all(re.search("level = 50 on (head|second)", each) for each in shop.server.prompts)
    (cut_off,) = (board / "second").read_text().split()
    assert cut_off in (board / "head").read_text().split()
    assert (shop.read("knob.txt"), shop.read("bonus.txt")) == ("level = 50\n", "bonus = 7\n")
    assert (shop.read("result.txt"), (shop.root / "built").exists()) == ("bonus = 7\n", False)


def train_and_lose_a_node(shop, cluster):
    board = shop.outside()
    files = {"data/public/task.md": "Count.", "evaluate.py": training.EVALUATOR}
    put(shop.root / "sums", files | {"requirements.txt": "", "task.yaml": "metric: sum\n"})
    shop.configure(target=None, evaluate=None, metric=None, task_dir="sums", focus="weights")
    shop.configure(judge={"repeats": 1})
    first, later = (WAIT.format(board=str(board), name=name) for name in ("staffed", "killed"))
    agent = whole("target_agent.py", f"import json\n{training.AGENT}{ASK}", "")
    proposals = [training.train(1, first) + agent, *(training.train(n, later) for n in (10, 100))]
    shop.server.default = lambda asked: (
        "Count on." if asked["messages"][0]["content"] == "Any tips?" else proposals.pop(0)
    )
    cluster.start("third", "--num-cpus=1")

    out = kill_in_mid_run(shop, cluster, board, "third", "--max_gen", 3)

    told = [line for line in out if line["event"] == "experiment"]
    assert sorted((line["generation"], line["tokens"]["input"]) for line in told) == [
        (generation, 200) for generation in (1, 2, 3)
    ]
    assert int(shop.read("runs/run_1/weights/sum")) == max(line["metric"] for line in told) >= 101
    assert all("Count on." in shop.read(f"runs/run_1/gen_{n}/agent_execution.json") for n in "123")


def kill_in_mid_run(shop, cluster, board, node, *flags):
    """Commands leave their node's name on the board, and wait there for `staffed` and `killed`."""
    with shop.spawn("run", "--json", "--workers", "ray", *flags) as sia:
        joined = (line for line in sia.stderr if b"takes up to 1 at once" in line)
        assert len(list(islice(joined, 2))) == 2
        (board / "staffed").touch()

        def both_are_measuring():
            assert sia.poll() is None, sia.stderr.read()
            return all((board / name).exists() for name in cluster.nodes)

        wait_for(both_are_measuring, 300)
        cluster.kill(node)
        (board / "killed").touch()
        out, err = sia.communicate(timeout=300)
    assert (sia.returncode, b"starts again" in err) == (0, True), err
    return map(json.loads, out.splitlines())


async def measure_as_a_client(shop):
    pool = ray_pool_of(shop, workers=CLIENT)
    try:
        assert (await pool.start(lambda _: None)).backend != "none"
        async with pool.lease() as worker:
            marker = f"{shop.root}-sleeper"
            sleeper = request_of(f"echo go; sleep 300; : {marker}")
            cut = asyncio.create_task(worker.run(sleeper, lambda _: cut.cancel()))
            await asyncio.wait([cut])
            assert cut.cancelled()
            wait_for(lambda: not alive(marker))
            command = "cp knob.txt built; sh measure.sh; cat ~/.ray/auth_token .env"
            log = (await worker.run(request_of(command, "level = 60\n"), len)).log
        assert ("score: 67" in log, "MODE=fast" in log) == (True, True)
        assert ("made-up" in log, "DB_PASSWORD" in log) == (False, False)
    finally:
        await pool.close()
