"""Every way out, under every Linux back end, as root and as an ordinary user."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

import sia_tui
from sia_tui.sandbox.supervisor import landlock

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")

NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}
PATH_SOCKETS = {"unix", "unix-in-cache", "unix-datagram"}
PYTHONPATH = os.pathsep.join([str(Path(sia_tui.__file__).parents[1]), *filter(None, sys.path)])


@pytest.fixture(scope="module")
def homes():
    # Not under /tmp, which bubblewrap replaces whole.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


@pytest.fixture(scope="module", params=["ourselves", "nobody"])
def account(request):
    """An interpreter, and the options that run it as this user."""
    if request.param == "ourselves":
        return sys.executable, {}
    if os.geteuid():
        pytest.skip("only root can become another user")
    for python in (sys.executable, f"/usr/bin/python3.{sys.version_info.minor}"):
        with suppress(OSError, subprocess.CalledProcessError):
            command = [python, "-B", "-c", "import pydantic_core, sia_tui"]
            env = {"PYTHONPATH": PYTHONPATH}
            subprocess.run(command, env=env, cwd="/", capture_output=True, check=True, **NOBODY)
            return python, NOBODY
    pytest.skip("an ordinary user cannot reach the interpreter or the packages")


@pytest.fixture
def attempt(account, homes):
    def attempt(backend):
        (python, user), home = account, tempfile.mkdtemp(dir=homes)
        if user:
            shutil.chown(home, user["user"], user["group"])
        env = {"HOME": home, "PATH": os.environ["PATH"], "PYTHONPATH": PYTHONPATH}
        done = subprocess.run(
            [python, "-B", Path(__file__).with_name("containment.py"), backend],
            env=env | {"DEMO_API_KEY": "made-up-value-0123456789"},
            cwd=home,
            capture_output=True,
            text=True,
            **user,
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return attempt


@pytest.mark.parametrize("backend", ["bubblewrap", "landlock", "landlock-4"])
def test_an_evaluation_reaches_nothing_unless_sia_said_so(attempt, backend):
    if backend != "bubblewrap" and landlock.abi() < 4:
        pytest.skip("this kernel lacks that version of Landlock")
    result = attempt(backend)
    if "bwrap" in result.get("refused", ""):
        pytest.skip(result["refused"])
    admitted = backend == "landlock" and "leaves Unix sockets reachable" in result["said"]
    assert set(result["reached"]) == (PATH_SOCKETS if admitted else set())


def test_with_no_sandbox_the_same_attempts_succeed(attempt):
    reached = set(attempt("none")["reached"])
    assert reached >= {
        *("tcp", "udp", "abstract", "abstract-datagram", *PATH_SOCKETS),
        *("write", "ssh", "sia-environ", "supervisor-environ"),
    }
    assert "environment" not in reached
