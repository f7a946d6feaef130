"""The screen is up before its session is open."""

import threading
from contextlib import contextmanager

import pytest

from sia_tui.config.files import UiSettings
from sia_tui.tui import EngineThread, run_screen
from sia_tui.tui.app import SiaApp
from tests.tui.story import Told, asked, text, until, until_review


@pytest.fixture
def slow():
    """Makes an app whose session opens when the event is set."""
    may_open, workers = threading.Event(), []

    def slow(session, looks=None):
        @contextmanager
        def opener():
            may_open.wait()
            yield session

        workers.append(EngineThread(opener))
        return SiaApp(workers[-1], looks), may_open

    yield slow
    may_open.set()
    for engine_thread in workers:
        engine_thread.stop()


async def test_the_panes_are_painted_in_the_users_theme_first(slow):
    app, _ = slow(Told([]), UiSettings("light", {"quit": ["z"]}))
    async with app.run_test(size=(120, 36)) as pilot:
        for shown in ("STARTING", "1 Metric", "2 History", "3 Transcript", "4 Diff", "z Quit"):
            await until(pilot, shown)
        assert app.theme == "light"


async def test_the_sessions_own_looks_and_past_take_over(slow):
    session = Told([], theme="mono", keymap={"quit": ["z"]}, past=until_review()[:14])
    app, may_open = slow(session, UiSettings("no-such-theme"))
    async with app.run_test(size=(120, 36)) as pilot:
        await until(pilot, "STARTING")
        assert "discarded" not in text(app)
        may_open.set()
        for shown in ("12 ○ discarded", "stored reply", "z Quit"):
            await until(pilot, shown)
        assert app.theme == "mono"


async def test_keys_pressed_before_it_opens_decide_nothing(slow):
    app, may_open = slow(session := Told(until_review()))
    async with app.run_test(size=(120, 36)) as pilot:
        await pilot.press(*"arRemloAnpxiuUbydsc", "left", "down", "G")
        may_open.set()
        await asked(pilot, 13)
        assert session.sent == []


@pytest.mark.parametrize("keys", [["q"], ["ctrl+c", "ctrl+c"]])
async def test_a_quit_before_it_opens_keeps_it_from_running(slow, keys, monkeypatch):
    monkeypatch.setattr("sia_tui.tui.controls.SECOND_INTERRUPT", 600)
    app, may_open = slow(Told(until_review()))
    async with app.run_test(size=(120, 36)) as pilot:
        await pilot.press(*keys)
        await until(pilot, "STOPPING")
        may_open.set()
        await until(pilot, lambda: not app.is_running)
    app.engine_thread.stop()
    assert (app.engine_thread.result(), app.view.started) == (None, None)


def test_the_session_is_closed_on_its_own_thread_after_the_screen(headless, monkeypatch):
    steps = []

    @contextmanager
    def opener():
        session = Told([])
        session.run = lambda emit: steps.append(("run", threading.get_ident()))
        yield session
        steps.append(("close", threading.get_ident()))

    stop = EngineThread.stop
    monkeypatch.setattr(EngineThread, "stop", lambda self: (steps.append("gone"), stop(self)))
    run_screen(EngineThread(opener))
    assert steps == [steps[0], "gone", ("close", steps[0][1])]
    assert steps[0][1] != threading.get_ident()
