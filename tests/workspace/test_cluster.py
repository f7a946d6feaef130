"""The pool and the nodes' own code, with plain calls where Ray would carry them."""

import asyncio
import os
import pickle
from contextlib import aclosing
from functools import partial
from itertools import count

import pytest

from sia_tui.core.commands import Choice
from sia_tui.core.errors import ConfigError, SiaError
from sia_tui.core.events import Decided, Notice, Proposed, Said, Working
from sia_tui.workspace.cluster import link, upload
from sia_tui.workspace.cluster import pool as ray_pool
from sia_tui.workspace.cluster.node import NodeWorker
from sia_tui.workspace.cluster.wire import build
from sia_tui.workspace.copies_dir import copies_home
from sia_tui.workspace.interface import WorkerLost
from tests.generations.test_evolution import ASK
from tests.workshop import MEASURE, level, tree, wait_for
from tests.workspace.cluster import ray_pool_of, request_of

KEY, PASSED = "made-up-key-1234567890", "made-up-token-0987654321"
PASSWORD = "made-up-pw-24680"


class Wires:
    def __init__(self):
        self.cpus = {"first": 2}
        self.builds = {}
        self.actors = {}
        self.sent = []
        self.connected = False
        self.holder = None  # the link whose actors have the cluster

    async def call(self, link, method, key=None, *arguments):
        if not self.connected:
            raise WorkerLost("the head has gone")
        if method == "nodes":
            return [(name, "here", cpus, 0) for name, cpus in self.cpus.items()]
        if method == "start_actor":
            assert self.holder in (None, link), "it would wait for ever for the other's CPUs"
            self.holder, self.actors[key] = link, NodeWorker()
            return self.builds.get(arguments[0], build())
        if method == "call":
            self.sent += arguments
            return await self.actors[key].answer(*arguments)
        return None

    def shipped(self):
        calls, self.sent = [pickle.loads(request) for request in self.sent], []
        loads = (arguments[1] for method, arguments in calls if method == "receive")
        return [piece.path for load in loads for piece in load if not piece.offset]


class Link:
    def __init__(self, wires):
        self.wires, self.call = wires, partial(wires.call, self)

    async def connect(self, address):
        self.wires.connected = True

    async def close(self):
        if self.wires.holder is self:
            self.wires.holder = None
            for node in self.wires.actors.values():
                await node.close()


@pytest.fixture
def wires(monkeypatch, shop):
    wires = Wires()
    monkeypatch.setattr(ray_pool, "Link", lambda _: Link(wires))
    monkeypatch.setattr(ray_pool, "_LOOK_SECONDS", 0.01)
    shop.configure(workers="ray")
    return wires


class Trying:
    def __init__(self, shop):
        self.pool, self.events = ray_pool_of(shop), []

    async def aclose(self):
        await self.pool.close()

    async def measure(self, *what):
        async with self.pool.lease() as worker:
            return await worker.run(request_of(*what), len)

    async def until(self, condition):
        async with asyncio.timeout(60):
            while not condition():
                await asyncio.sleep(0.01)

    def said(self, kind):
        return str([event for event in self.events if isinstance(event, kind)])


async def test_the_project_is_shipped_once_and_without_secrets(shop, wires, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("HF_TOKEN", PASSED)
    monkeypatch.setattr(upload, "_BATCH_BYTES", 16)  # a key then lies across two pieces
    files = {"notes.txt": f"key {KEY}", "private/a": "", "data/b": "x" * 40, "c": ""}
    files |= {".env": f"A=1\nDB_PASSWORD={PASSWORD}\n", "db.txt": PASSWORD, "id.pem": ""}
    for path, text in files.items():
        shop.write(path, text)
    shop.configure(sandbox={"backend": "none", "env": ["HF_TOKEN"], "hidden": ["private"]})
    shop.commit()
    async with aclosing(Trying(shop)) as trying:
        await trying.pool.start(trying.events.append)
        await trying.until(lambda: trying.pool.size == 2)
        listing = await trying.measure("ls; cat .env; wc -c < data/b; echo $HF_TOKEN")
        *names, token = listing.log.split()
        assert names == ["c", "data", "knob.txt", "measure.sh", "sia.yaml", "A=1", "40"]
        assert token.startswith("[secret:")
        with pytest.raises(ConfigError, match=r"knob\.txt holds the value of \$OPENAI_API_KEY"):
            await trying.measure("true", KEY)
        everything = b"".join(wires.sent)
        assert (KEY[:12].encode() in everything, PASSED.encode() in everything) == (False, True)
        assert PASSWORD.encode() not in everything
        assert wires.shipped() == [".env", "c", "data/b", "measure.sh", "sia.yaml"]
        assert "db.txt, id.pem, notes.txt" in trying.said(Notice)

        shop.write("measure.sh", "echo score: 9; ls data")
        (shop.root / "data/b").unlink()
        await trying.pool.renew()
        assert (await trying.measure()).log == "score: 9\n"
        assert wires.shipped() == ["measure.sh"]
        assert "protected" in (await trying.measure("echo x > measure.sh")).interference
        assert PASSWORD not in (await trying.measure(f"cat {shop.root}/.env")).log
    assert [path.name for path in copies_home().iterdir()] == ["CACHEDIR.TAG"]


async def test_the_pool_follows_the_cluster_and_waits_when_it_is_empty(shop, wires):
    shop.configure(sandbox={"backend": "none"})
    os.utime(shop.write("old.txt", ""), (1, 1))
    async with aclosing(Trying(shop)) as trying:
        pool = trying.pool
        await pool.start(trying.events.append)
        pool.vetted = frozenset(["first"])
        async with pool.lease() as worker:
            with pytest.raises(WorkerLost):
                await worker.run(request_of("echo go; sleep 60"), lambda _: wires.cpus.clear())

        trying.events.clear()
        waiting = asyncio.create_task(trying.measure())
        await trying.until(lambda: "Waiting for a Ray node" in trying.said(Working))
        wires.builds["older"] = "build 00000000"
        wires.cpus["older"] = 8
        await trying.until(lambda: "has build 00000000" in trying.said(Notice))
        assert (waiting.done(), pool.size) == (False, 1)
        wires.cpus["newer"] = 3
        assert (await waiting).log == "score: 7\n"
        await trying.until(lambda: pool.size == 3)
        # Build tools go by the time of a file.
        assert {file.stat().st_mtime for file in copies_home().glob("*-newer/**/old.txt")} == {1}


async def test_a_node_whose_last_worker_died_gets_the_project_again(shop, wires, monkeypatch):
    monkeypatch.setattr(ray_pool, "_REST_SECONDS", 0)
    shop.configure(sandbox={"backend": "none"}, ray={"cpus": 2})
    async with aclosing(Trying(shop)) as trying:
        await trying.pool.start(trying.events.append)
        async with trying.pool.lease() as worker:
            await wires.actors[worker.key].close()  # as any other run would sweep its files
            worker.lose("killed")
        assert (await trying.measure()).log == "score: 7\n"


async def test_the_pool_connects_again_when_the_head_is_back(shop, wires, monkeypatch):
    monkeypatch.setattr(ray_pool, "_REST_SECONDS", 0)
    shop.configure(sandbox={"backend": "none"}, ray={"cpus": 2})
    async with aclosing(Trying(shop)) as trying:
        measuring = []

        def measure_at_once(event):
            if "The Ray cluster has gone" in str(event):
                measuring.append(asyncio.create_task(trying.measure()))

        await trying.pool.start(measure_at_once)
        wires.connected = False
        await trying.until(lambda: measuring)
        assert (await measuring[0]).log == "score: 7\n"


async def test_late_calls_about_a_cancelled_job_leave_the_next_one_alone():
    async def say(text, job):
        job.show(text)
        await asyncio.sleep(60)

    node = NodeWorker()
    node.say = say
    await node.begin(0, "say", "old")
    await node.begin(1, "say", "new")
    await node.cancel(0)
    assert await node.news(0) == ("", [], None)
    assert await node.news(1) == ("new", [], None)
    await node.close()


def test_a_cluster_that_cannot_serve_is_refused_before_any_model_call(shop, wires):
    shop.configure(sandbox={"backend": "none"}, ray={"gpus": 1})
    with pytest.raises(ConfigError, match="Its nodes have 2 CPUs and 0 GPUs"):
        shop.run(level(2))
    absolute = f"sed -n 's/^level = /score: /p' {shop.root}/knob.txt"
    shop.configure(ray={"gpus": 0, "cpus": 2}, evaluate=absolute)
    with pytest.raises(SiaError, match="does not measure sia's copy"):
        shop.run(level(2))
    wires.builds["first"] = "none that works"
    with pytest.raises(SiaError, match="it has none that works") as refusal:
        shop.run(level(2))
    assert ("sia-tui[ray]" in refusal.value.hint, shop.server.requests) == (True, [])


def test_a_build_serves_the_measurement_and_a_keeps_outputs_come_back(shop, wires, monkeypatch):
    monkeypatch.setattr(upload, "_BATCH_BYTES", 4)
    shop.write("measure.sh", MEASURE.replace("knob.txt", "built") + "mkdir out; cp built out/m\n")
    shop.configure(build="cp knob.txt built", outputs=["out"])
    assert shop.run(level(5)).statuses == ["baseline", "kept"]
    assert shop.resume(level(2), iterations=2).statuses == ["discarded"]
    assert tree(shop.root / "out") == {"m": b"level = 5\n"}
    assert not (shop.root / "built").exists()


@pytest.mark.parametrize("backend", ["bubblewrap", "landlock"])
@pytest.mark.parametrize("place", ["in the project", "on a shared disk"])
def test_only_the_holdout_reads_its_data(shop, wires, sandbox, backend, place):
    sandbox(backend)
    data = "data/test.txt" if place == "in the project" else str(shop.outside() / "held/test.txt")
    shop.write(data, "score: 4242\n")
    shop.write("measure.sh", f"{MEASURE}cat {data.replace('test.txt', '*')} | tr -d :; true\n")
    shop.configure(holdout=f"cat {data}", holdout_data=[data], sandbox={"writable": []})
    run = shop.run(level(5))
    assert [(e.metric, e.holdout) for e in run.experiments] == [(1, 4242), (5, 4242)]
    assert "score 4242" not in shop.server.prompts[0] + shop.sia("show", 1).out


def test_a_winner_is_confirmed_on_the_project_as_it_now_is(shop, wires):
    shop.write("measure.sh", "echo score: $(($(tr -dc 0-9 < knob.txt) * $(cat sign.txt)))\n")
    shop.write("sign.txt", "1")

    def react(event, _):
        if isinstance(event, Proposed) and event.candidate.n == 1:
            shop.write("sign.txt", "-1")

    assert shop.run(level(5), react=react).experiments[-1].metric == -5
    assert shop.read() == "level = 1\n"


def test_a_node_that_gives_no_metric_gets_no_candidate(shop, wires):
    shop.configure(sandbox={"backend": "none"}, ray={"cpus": 2})
    shop.write("measure.sh", f'case "$PWD" in *-lacking/*) exit 1;; esac\n{MEASURE}')

    def react(event, _):
        if isinstance(event, Decided) and event.experiment.n == 1:
            wires.cpus = {"lacking": 2}
        if isinstance(event, Notice) and "That node is not used" in event.text:
            wires.cpus["sound"] = 2

    def late(_):
        wait_for(lambda: "Ray's node here (first) has gone" in shop.last.notices)
        return level(3)

    shop.configure(propose_ahead=False)
    run = shop.run(level(2), late, react=react)
    assert (run.statuses, "gives no metric" in run.notices) == (["baseline", "kept", "kept"], True)


def test_a_candidate_that_takes_every_worker_down_has_crashed(shop, wires, monkeypatch):
    monkeypatch.setattr(ray_pool, "_REST_SECONDS", 0)
    shop.configure(sandbox={"backend": "none"}, ray={"cpus": 2})
    shop.write("measure.sh", f"if grep -q 5 knob.txt; then echo fatal; sleep 600; fi\n{MEASURE}")
    names = map(str, count())

    def react(event, _):
        if isinstance(event, Said) and "fatal" in event.text:
            wires.cpus = {next(names): 2}

    run = shop.run(level(5), react=react)
    assert (run.statuses, len(shop.server.requests)) == (["baseline", "crashed"], 1)
    assert "workers were lost" in run.experiments[1].reason


@pytest.mark.parametrize("backend", ["auto", "none"])
def test_an_evaluation_on_a_node_reaches_the_gateway(shop, wires, backend):
    shop.write("ask.py", f"import json\n{ASK}")
    shop.write("measure.sh", f"$SIA_PYTHON ask.py && {MEASURE}")
    shop.configure(target_agent_profile="llm", sandbox={"backend": backend}, judge={"repeats": 1})
    shop.server.default = lambda request: level(5)
    run = shop.run(iterations=1)
    kept = run.experiments[1]
    assert (kept.status, kept.usage.input) == ("kept", 100 * (1 + kept.measurements))


def test_new_settings_get_the_cluster_and_the_old_get_it_back_if_those_fail(shop, wires):
    changes = [{"ray": {"cpus": 9}}, {"ray": {"cpus": 2}}]

    def react(event, _):
        if isinstance(event, Decided) and event.experiment.n and changes:
            shop.configure(**changes.pop(0))

    shop.configure(review="none", propose_ahead=False, ray={"max_workers": 1})
    run = shop.run(level(2), level(3), level(4), react=react, answers=[Choice.APPROVE] * 2)
    assert run.statuses == ["baseline", "kept", "kept", "kept"]
    assert ("old settings stay" in run.notices, "new ray.cpus" in run.notices) == (True, True)


def test_without_ray_the_extra_is_named(shop, monkeypatch):
    monkeypatch.setattr(link, "find_spec", lambda name: None)
    done = shop.sia("run", "--headless", "--workers", "ray")
    assert (done.code, "pip install 'sia-tui[ray]'" in done.err) == (3, True)
