import subprocess
import sys

import pytest

from sia_tui.sandbox.supervisor import landlock


@pytest.fixture
def sandbox(shop):
    """Chooses a back end, or skips the test where that does not work."""

    def choose(backend):
        if backend == "landlock" and not (sys.platform == "linux" and landlock.abi()):
            pytest.skip("this kernel lacks Landlock")
        probe = "bwrap --unshare-net --unshare-pid --ro-bind / / --proc /proc true"
        if backend == "bubblewrap" and subprocess.run(probe, shell=True).returncode:
            pytest.skip("bubblewrap does not work here")
        shop.configure(sandbox={"backend": backend})

    return choose
