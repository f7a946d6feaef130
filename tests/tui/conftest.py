import functools
import itertools
from contextlib import ExitStack, asynccontextmanager

import pytest
import yaml

from sia_tui.config.load import load_config
from sia_tui.session.run import Session
from sia_tui.tui.app import SiaApp
from tests.scripted import ScriptedServer
from tests.tui.real import EVALUATE, reply
from tests.tui.story import engine_thread_of, until


@pytest.fixture
def screen():
    """Shows a session, and stops its engine afterwards."""

    @asynccontextmanager
    async def show(session, size=(120, 36)):
        app = SiaApp(engine_thread_of(session))
        try:
            async with app.run_test(size=size, notifications=True) as pilot:
                await until(
                    pilot, lambda: app.engine_thread.session and hasattr(app.view, "recording")
                )
                yield pilot
        finally:
            app.engine_thread.stop()

    return show


@pytest.fixture
def headless(monkeypatch):
    monkeypatch.setattr(SiaApp, "run", functools.partialmethod(SiaApp.run, headless=True))


@pytest.fixture
def server():
    """Proposes the scores 1, 2, 3 and so on."""
    scores = itertools.count(1)
    with ScriptedServer() as server:
        server.default = lambda body: reply(next(scores))
        yield server


@pytest.fixture
def target(tmp_path, monkeypatch):
    monkeypatch.setenv("HOLD", str(tmp_path / "hold"))
    (tmp_path / "score.txt").write_text("score: 0\n")
    return tmp_path / "score.txt"


@pytest.fixture
def run(screen, server, target):
    """Shows a new session, which is closed once the test's own event loop has stopped."""

    def run(iterations=9, size=(120, 36), **more):
        settings = {
            "target": target.name,
            "evaluate": EVALUATE,
            "metric": "score",
            "review": "each",
            "judge": {"repeats": 1},
            "limits": {"max_iterations": iterations},
            "sandbox": {"backend": "none"},
            "llm": {"provider": "ollama", "model": "scripted", "base_url": server.url},
        }
        file = target.with_name("sia.yaml")
        file.write_text(yaml.safe_dump(settings | more))
        return screen(sessions.enter_context(Session.new(load_config(file), attended=True)), size)

    with ExitStack() as sessions:
        yield run
