import sys

import pytest

BENCH = """
import cProfile, sys, work
print("score: 1")
cProfile.Profile().runcall(work.wait, float(sys.argv[1]))
sys.exit(1)
"""


@pytest.mark.parametrize(("backend", "way"), [("bubblewrap", "bench.py"), ("landlock", "-m bench")])
async def test_it_shows_the_projects_lines_and_the_version_but_no_imports(
    start, project, backend, way
):
    (project / "bench.py").write_text(BENCH)
    (project / "work.py").write_text(
        "import threading\ndef wait(seconds):\n    threading.Event().wait(seconds)\n"
    )
    result = await (await start(backend))(f'"$SIA_PYTHON" "$SIA_PROFILER" {way} 0.3')
    assert result.exit_code == 0
    assert result.log.startswith(f"Python {sys.version.split()[0]}")
    assert "work.py:2  wait" in result.log and "work.py:3  threading.Event()" in result.log
    assert not any(text in result.log for text in ("threading.py", "importlib", "\nscore: 1"))
