import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.crash.victims import Victims
from tests.crash.world import World
from tests.scripted import ScriptedServer


@pytest.fixture(scope="session")
def victims(tmp_path_factory):
    if sys.platform != "linux":
        pytest.skip("only Linux hands a process its orphaned descendants")
    with closing(Victims(tmp_path_factory.mktemp("victims"))) as victims:
        yield victims


@pytest.fixture
def new_world(tmp_path, victims):
    def new_world(setup, within=tmp_path, **choices):
        return World(Path(tempfile.mkdtemp(dir=within)), server, victims, setup, **choices)

    with ScriptedServer() as server:
        yield new_world
