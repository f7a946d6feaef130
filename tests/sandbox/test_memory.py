import os
import shlex
import shutil
import sys

import pytest

from sia_tui.sandbox.supervisor import tree

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="shared pages count twice on macOS")


def python(code):
    return f'"$SIA_PYTHON" -S -c {shlex.quote(f"import mmap, os, time; {code}")}'


@pytest.mark.parametrize("backend", ["none", "bubblewrap", "landlock"])
async def test_the_limit_is_for_all_processes_together(backend, start):
    measure = await start(backend)
    hold = python("held = b'x' * 40_000_000; time.sleep(60)")
    command = f"echo x=1; (setsid {hold} &); {hold} & {hold}"
    result = await measure(command, "x", memory_mb=100, timeout=30)
    assert (result.out_of_memory, result.exit_code, result.reading.value) == (True, 137, None)
    assert not (await measure("true", memory_mb=100)).out_of_memory


@pytest.mark.parametrize(
    "code",
    [
        "held = mmap.mmap(-1, 1 << 36, mmap.MAP_PRIVATE, mmap.PROT_READ)",
        "held = b'x' * 40_000_000; os.fork(); os.fork()",
        "f = open('big', 'w+'); f.truncate(150 << 20); held = mmap.mmap(f.fileno(), 0);"
        " held[::4096]",
    ],
    ids=["reserved", "shared by forks", "a mapped file"],
)
async def test_what_costs_no_memory_does_not_count(start, project, code):
    if "big" in code and "tmpfs" in os.popen(f"stat -fc %T {project}").read():
        pytest.skip("a file here is memory")
    result = await (await start())(python(f"{code}; time.sleep(0.3)"), memory_mb=100)
    assert (result.exit_code, result.log) == (0, "")


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
async def test_node_runs_under_a_limit_far_below_what_it_reserves(start):
    script = "new WebAssembly.Memory({initial: 1}); setTimeout(() => {}, 300)"
    assert (await (await start())(f"node -e '{script}'", memory_mb=100)).exit_code == 0


@pytest.mark.skipif(not shutil.which("/bin/ps"), reason="needs ps")
def test_without_proc_the_process_group_is_counted(monkeypatch):
    monkeypatch.setattr(tree, "LINUX", False)
    for megabytes, exceeded in ((1, True), (1_000_000, False)):
        watch = tree.MemoryWatch(os.getpgrp(), megabytes)
        watch.due = 0
        assert watch.exceeded() == exceeded
