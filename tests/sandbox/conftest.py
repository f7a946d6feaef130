import os
import sys

import pytest

from sia_tui.config.schema import SandboxSettings
from sia_tui.core.errors import SiaError
from sia_tui.core.secrets import Secrets
from sia_tui.evaluate.metric import Metric
from sia_tui.sandbox import Runner, SandboxView, backends, runner
from sia_tui.sandbox.supervisor import landlock


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


@pytest.fixture
async def start(project, monkeypatch):
    """Starts a runner, and gives a function that measures with it.

    `landlock-N` is Landlock as on a kernel with ABI N and no user namespaces.
    """
    runners = []

    async def start(backend="none", root=project, **settings):
        backend, _, abi = backend.partition("-")
        if backend != "none" and sys.platform != "linux":
            pytest.skip("needs Linux")
        if backend == "landlock" and landlock.abi() < int(abi or 1):
            pytest.skip("this kernel lacks that version of Landlock")
        if abi:
            network = "open" if settings.get("network") else "seccomp"
            old = backends.Landlock(int(abi), network, settings.get("unix_sockets", False))
            monkeypatch.setattr(runner, "candidates", lambda _: ([old], []))
        started = Runner(SandboxSettings(backend=backend, **settings), Secrets(os.environ))
        runners.append(started)
        try:
            enforcement = await started.start(root)
        except SiaError as error:
            if "bwrap" in error.message:  # not installed, or refused by this machine
                pytest.skip(error.message)
            raise

        async def measure(
            command, metric=None, *, timeout=60, read_only=(), on_output=len, memory_mb=None, **view
        ):
            return await started.run(
                command,
                SandboxView(root, tuple(read_only), **view),
                reader=metric and Metric(metric).reader(root),
                timeout=timeout,
                on_output=on_output,
                memory_mb=memory_mb,
            )

        measure.enforcement = enforcement
        return measure

    yield start
    for started in runners:
        await started.close()
