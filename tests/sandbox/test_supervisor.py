import asyncio
import fcntl
import os
import shutil
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from sia_tui.sandbox.supervisor.tree import children
from tests.workshop import save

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
    result = await runner.measure(
        sys.argv[2], SandboxView(root), metric=None, timeout=60, on_output=len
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


async def started_ahead(measure, command, **view):
    """Run a command twice. Gives the supervisor, and the process that waits to run it again."""
    others = set(children(os.getpid()))
    for _ in range(2):
        assert (await measure(command, **view)).exit_code == 0

    def waiting():
        ours = (pid for pid in others if b"supervisor" in Path(f"/proc/{pid}/cmdline").read_bytes())
        return [(pid, child) for pid in ours for child in children(pid)]

    await until(waiting)
    return waiting()[-1]


async def test_a_sandbox_started_ahead_sees_the_files_as_they_are_now(backend, start, project):
    measure, target = await start(backend), project / "target"
    view = {"read_only": [target], "rewritten": (target,)}
    command = 'cat target; echo spoilt >> target; ls "$TMPDIR" /dev/fd/; touch "$TMPDIR/old"'
    save(target, "first\n")
    _, waiting = await started_ahead(measure, command, **view)
    save(target, "second\n")
    words = (await measure(command, **view)).log.split()
    assert "second" in words
    assert ("spoilt" in target.read_text()) == (backend != "bubblewrap")
    assert "old" not in words
    assert [word for word in words if word.isdigit()] == ["0", "1", "2", "3"]  # the last is ls's
    assert ended(waiting)
    assert (await measure("echo other")).log == "other\n"


def relink(file):
    os.link(file, other := file.with_name("other"))
    file.unlink()
    other.rename(file)


def make_again(file):
    shutil.rmtree(file.parent)
    file.parent.mkdir()
    file.write_text("secret\n")


async def test_a_path_that_is_replaced_while_a_sandbox_waits_stays_closed(backend, start, project):
    measure = await start(backend)
    rules, key, inner = project / "deep/rules", project / "key", project / "keys/inner"
    inner.parent.mkdir()
    rules.parent.mkdir()
    view = {"read_only": [rules], "hidden": (key, inner.parent)}
    command = f"cat {key} {inner}; echo spoilt >> deep/rules; true"
    for file in (rules, key, inner):
        save(file, "secret\n")
    for change in (
        lambda: save(rules, "new\n"),
        lambda: save(key, "secret\n"),
        lambda: relink(key),
        lambda: make_again(inner),
    ):
        _, waiting = await started_ahead(measure, command, **view)
        await until(partial(at_the_gate, backend, waiting))
        change()
        assert ("secret" in (await measure(command, **view)).log) == (backend == "none")
        assert ("spoilt" in rules.read_text()) == (backend != "bubblewrap")


def at_the_gate(backend, pid):
    """`rules` is the deepest mount, and so the last."""
    tables = (Path(f"/proc/{child}/mountinfo").read_text() for child in children(pid))
    return backend != "bubblewrap" or any("/rules " in table for table in tables)


def ended(pid):
    try:
        return "State:\tZ" in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return True


async def test_a_sandbox_started_ahead_runs_nothing_if_its_supervisor_dies(backend, start, project):
    supervisor, waiting = await started_ahead(await start(backend), "echo run >> runs")
    await until(lambda: backend != "bubblewrap" or children(waiting))
    processes = (waiting, *children(waiting))
    os.kill(supervisor, signal.SIGKILL)
    await until(lambda: all(map(ended, processes)))
    assert (project / "runs").read_text() == "run\n" * 2
