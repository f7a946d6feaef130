"""The pool and the nodes' own code, with plain calls where Ray would carry them."""

import asyncio
import os
import pickle
from contextlib import aclosing

import pytest
from sia_tui.workspace.pool import Lost, Order, Spoilt
from sia_tui.workspace.yard import yards

from sia_tui.config.load import load_config
from sia_tui.core.errors import ConfigError, SiaError
from sia_tui.core.events import Notice, Working
from sia_tui.core.secrets import Secrets
from sia_tui.evaluate.metric import Metric
from sia_tui.sandbox import SandboxView
from sia_tui.store.files import File
from sia_tui.workspace import pool_of
from sia_tui.workspace.cluster import cargo, link
from sia_tui.workspace.cluster import pool as ray_pool
from sia_tui.workspace.cluster.node import Node
from sia_tui.workspace.cluster.wire import build
from tests.workshop import level

KEY, PASSED = "made-up-key-1234567890", "made-up-token-0987654321"


class Wires:
    def __init__(self):
        self.cpus = {"first": 2}
        self.builds = {}
        self.actors = {}
        self.sent = []

    async def connect(self, address):
        pass

    async def close(self):
        for node in self.actors.values():
            await node.close()

    async def call(self, method, key=None, *arguments):
        if method == "nodes":
            return [(name, "here", cpus, 0) for name, cpus in self.cpus.items()]
        if method == "hire":
            self.actors[key] = Node()
            return self.builds.get(arguments[0], build())
        if method == "call":
            self.sent += arguments
            return await self.actors[key].answer(*arguments)
        return None

    def shipped(self):
        calls, self.sent = [pickle.loads(request) for request in self.sent], []
        loads = (arguments[0] for method, arguments in calls if method == "receive")
        return [piece.path for load in loads for piece in load if not piece.offset]


@pytest.fixture
def wires(monkeypatch, shop):
    wires = Wires()
    monkeypatch.setattr(ray_pool, "Link", lambda _: wires)
    monkeypatch.setattr(ray_pool, "_LOOK_SECONDS", 0.01)
    shop.configure(workers="ray")
    return wires


class Trying:
    def __init__(self, shop):
        self.root, self.events = shop.root, []
        self.pool = pool_of(load_config(shop.root, {}), Secrets(os.environ))

    async def aclose(self):
        await self.pool.close()

    def order(self, command="sh measure.sh", text="level = 7\n"):
        files, view = {"knob.txt": File(text.encode())}, SandboxView(self.root)
        return Order(command, files, view, Metric("score"), 60, None)

    async def measure(self, *what):
        async with self.pool.lease() as worker:
            return await worker.measure(self.order(*what), len)

    async def until(self, condition):
        async with asyncio.timeout(60):
            while not condition():
                await asyncio.sleep(0.01)

    def said(self, kind):
        return str([event for event in self.events if isinstance(event, kind)])


async def test_the_project_is_shipped_once_and_without_secrets(shop, wires, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("HF_TOKEN", PASSED)
    monkeypatch.setattr(cargo, "_LOAD_BYTES", 16)  # a key then lies across two pieces
    files = {".env": "A=1", "notes.txt": f"key {KEY}", "private/a": "", "data/b": "x" * 40, "c": ""}
    for path, text in files.items():
        shop.write(path, text)
    shop.configure(sandbox={"backend": "none", "env": ["HF_TOKEN"], "hidden": ["private"]})
    shop.commit()
    async with aclosing(Trying(shop)) as trying:
        await trying.pool.start(trying.events.append)
        await trying.until(lambda: trying.pool.size == 2)
        listing = await trying.measure("ls -A; wc -c < data/b; echo $HF_TOKEN")
        *names, token = listing.log.split()
        assert names == ["c", "data", "knob.txt", "measure.sh", "sia.yaml", "40"]
        assert token.startswith("[secret:")
        with pytest.raises(ConfigError, match=r"knob\.txt holds the value of \$OPENAI_API_KEY"):
            await trying.measure("true", KEY)
        everything = b"".join(wires.sent)
        assert (KEY[:12].encode() in everything, PASSED.encode() in everything) == (False, True)
        assert wires.shipped() == ["c", "data/b", "knob.txt", "measure.sh", "sia.yaml"]
        assert ".env, notes.txt, private" in trying.said(Notice)

        shop.write("measure.sh", "echo score: 9; ls data")
        (shop.root / "data/b").unlink()
        await trying.pool.refresh()
        assert (await trying.measure()).log == "score: 9\n"
        assert wires.shipped() == ["measure.sh"]
        with pytest.raises(Spoilt):
            await trying.measure("echo x > knob.txt")
    assert [path.name for path in yards().iterdir()] == ["CACHEDIR.TAG"]


async def test_the_pool_follows_the_cluster_and_waits_when_it_is_empty(shop, wires):
    shop.configure(sandbox={"backend": "none"})
    os.utime(shop.write("late.txt", "as listed"), (1, 1))
    async with aclosing(Trying(shop)) as trying:
        pool = trying.pool
        await pool.start(trying.events.append)
        await pool.vet(trying.order(), 7)
        async with pool.lease() as worker:
            with pytest.raises(Lost):
                await worker.measure(
                    trying.order("echo go; sleep 60"), lambda _: wires.cpus.clear()
                )

        trying.events.clear()
        waiting = asyncio.create_task(trying.measure())
        await trying.until(lambda: "Waiting for a Ray node" in trying.said(Working))
        wires.builds["older"] = "build 00000000"
        wires.cpus["older"] = 8
        await trying.until(lambda: "has build 00000000" in trying.said(Notice))
        assert (waiting.done(), pool.size) == (False, 1)
        kept = shop.write("late.txt", "changed since it was listed").stat().st_mtime_ns
        wires.cpus["newer"] = 3
        assert (await waiting).value == 7
        await trying.until(lambda: pool.size == 3)
        # With its old time, a build tool would take what was built from the old text for it.
        assert {file.stat().st_mtime_ns for file in yards().glob("*-newer/**/late.txt")} == {kept}


async def test_a_node_whose_last_worker_died_gets_the_project_again(shop, wires, monkeypatch):
    monkeypatch.setattr(ray_pool, "_REST_SECONDS", 0)
    shop.configure(sandbox={"backend": "none"}, ray={"cpus": 2})
    async with aclosing(Trying(shop)) as trying:
        await trying.pool.start(trying.events.append)
        async with trying.pool.lease() as worker:
            await wires.actors[worker.key].close()  # as any other run would sweep its files
            worker.lose("killed")
        assert (await trying.measure()).value == 7


def test_a_cluster_that_cannot_serve_is_refused_before_any_model_call(shop, wires):
    shop.configure(sandbox={"backend": "none"}, ray={"gpus": 1})
    with pytest.raises(ConfigError, match="Its nodes have 2 CPUs and 0 GPUs"):
        shop.run(level(2))
    absolute = f"sed -n 's/^level = /score: /p' {shop.root}/knob.txt"
    shop.configure(ray={"gpus": 0, "cpus": 2}, evaluate=absolute)
    with pytest.raises(SiaError, match="The command names the project by its full path"):
        shop.run(level(2))
    wires.builds["first"] = "none that works"
    with pytest.raises(SiaError, match="it has none that works") as refusal:
        shop.run(level(2))
    assert ("sia-tui[ray]" in refusal.value.hint, shop.server.requests) == (True, [])


def test_without_ray_the_extra_is_named(shop, monkeypatch):
    monkeypatch.setattr(link, "find_spec", lambda name: None)
    done = shop.sia("run", "--headless", "--workers", "ray")
    assert (done.code, "pip install 'sia-tui[ray]'" in done.err) == (3, True)
