import asyncio
import fcntl
import os
import signal
import subprocess
import sys

import pytest

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux has subreapers"),
    pytest.mark.parametrize("backend", ["none", "bubblewrap", "landlock"]),
]

# A grandchild in its own session that ignores SIGTERM and holds the pipe. It holds a lock too,
# which shows whether it lives, as a process id from another namespace would not.
STUBBORN = (
    "trap '' TERM; (setsid flock lock sh -c 'touch ready; sleep 60' &);"
    " until [ -e ready ]; do sleep 0.01; done"
)
SIA = """
import asyncio, pathlib, signal, sys
from sia_tui.config.schema import SandboxSettings
from sia_tui.core.secrets import Secrets
from sia_tui.sandbox import Runner
from sia_tui.sandbox import SandboxView

async def main():
    signal.signal(signal.SIGINT, lambda *_: None)
    runner, root = Runner(SandboxSettings(backend=sys.argv[1]), Secrets({})), pathlib.Path.cwd()
    await runner.start(root)
    result = await runner.run(
        sys.argv[2], SandboxView(root), timeout=60, on_output=len
    )
    sys.exit(result.exit_code)

asyncio.run(main())
"""


def survives(project):
    with (project / "lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)


async def test_a_time_out_ends_every_descendant(backend, start, project):
    measure = await start(backend)
    assert (await measure(f"{STUBBORN}; sleep 60", timeout=1)).exit_code is None
    assert not survives(project)
    assert (await measure("true")).exit_code == 0


async def test_a_normal_exit_ends_those_left_behind(backend, start, project):
    assert (await (await start(backend))(STUBBORN)).exit_code == 0
    assert not survives(project)


async def test_cancelling_ends_every_descendant_before_it_propagates(backend, start, project):
    measure = await start(backend)
    running = asyncio.create_task(measure(f"{STUBBORN}; sleep 60"))
    await until((project / "ready").exists)
    assert survives(project)
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    assert not survives(project)
    assert (await measure("true")).exit_code == 0


async def test_death_by_a_signal_reads_as_in_a_shell(backend, start):
    assert (await (await start(backend))("kill -9 $$")).exit_code == 137


async def test_the_evaluation_dies_when_sia_is_killed(backend, start, project):
    await start(backend)
    command = [sys.executable, "-c", SIA, backend, f"{STUBBORN}; sleep 60"]
    with subprocess.Popen(command, cwd=project) as sia:
        await until((project / "ready").exists)
        assert survives(project)
        sia.kill()
    await until(lambda: not survives(project))


async def test_ctrl_c_at_the_terminal_does_not_reach_the_evaluation(backend, start, project):
    await start(backend)
    waiting = "touch ready; until [ -e go ]; do sleep 0.01; done"
    command = [sys.executable, "-c", SIA, backend, waiting]
    with subprocess.Popen(command, cwd=project, start_new_session=True) as sia:
        await until((project / "ready").exists)
        os.killpg(sia.pid, signal.SIGINT)
        (project / "go").touch()
    assert sia.returncode == 0
