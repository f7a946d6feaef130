"""Ray's driver, as a process of its own. It ends when the socket on standard input closes.

Ray takes over signals, writes to the terminal, and ends its driver when the cluster's head goes.
"""

import os
import pickle
import signal
import socket
import struct
import threading
from contextlib import suppress
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from sia_tui.workspace.cluster.wire import HEADER, frame


def _actor_class() -> Any:
    # A local class travels whole, so it runs even on a node that lacks sia, and can say so.
    class SiaWorker:
        async def build(self) -> str:
            try:
                from sia_tui.workspace.cluster.node import NodeWorker
                from sia_tui.workspace.cluster.wire import build
            except Exception as error:
                return f"none that works ({error})"
            self.node = NodeWorker()
            return build()

        async def call(self, request: bytes) -> bytes:
            return await self.node.answer(request)

    return ray.remote(SiaWorker)


class _Driver:
    def connect(self, address: str) -> None:
        # The driver's folder joins every actor's sys.path, which is why it starts in `/`.
        ray.init(address, log_to_driver=False)
        self._class = _actor_class()
        self._actors: dict[int, Any] = {}

    def nodes(self) -> list[tuple[str, str, float, float]]:
        return [
            (
                node["NodeID"],
                node["NodeManagerAddress"],
                node["Resources"].get("CPU", 0),
                node["Resources"].get("GPU", 0),
            )
            for node in ray.nodes()
            if node["Alive"]
        ]

    def start_actor(self, key: int, node: str, cpus: float, gpus: float) -> Any:
        """Waits until the node has the resources free."""
        there = NodeAffinitySchedulingStrategy(node, soft=False)
        options = self._class.options(num_cpus=cpus, num_gpus=gpus, scheduling_strategy=there)
        actor = self._actors[key] = options.remote()
        return ray.get(actor.build.remote())

    def call(self, key: int, request: bytes) -> Any:
        return ray.get(self._actors[key].call.remote(request))

    def kill_actor(self, key: int) -> None:
        ray.kill(self._actors.pop(key))


def main() -> None:
    sia, driver, writing = socket.socket(fileno=os.dup(0)), _Driver(), threading.Lock()

    def answer(number: int, method: str, arguments: tuple[object, ...]) -> None:
        try:
            reply = number, getattr(driver, method)(*arguments), ""
        except Exception as error:
            reply = number, None, str(error).strip() or type(error).__name__
        with writing, suppress(OSError):
            sia.sendall(frame(reply))

    with suppress(OSError, struct.error, EOFError, pickle.UnpicklingError):
        requests = sia.makefile("rb")
        while True:
            request = pickle.loads(requests.read(*HEADER.unpack(requests.read(HEADER.size))))
            threading.Thread(target=answer, args=request, daemon=True).start()
    signal.alarm(5)  # a cluster that has gone would be waited for
    try:
        ray.shutdown()
    finally:
        os._exit(0)
