"""After a deliberate change, run with --snapshot-update and look at the new pictures."""

import pytest

from sia_tui.core.events import Decided, Phase, Working
from sia_tui.tui.app import SiaApp
from sia_tui.tui.panes.diff import DiffPane
from tests.tui.story import Told, asked, branching, engine_thread_of, started, until, until_review


@pytest.mark.parametrize(
    ("size", "theme", "keys"),
    [
        pytest.param((120, 36), "dark", [], id="review"),
        pytest.param((120, 36), "light", ["left", "left"], id="older"),
        pytest.param((80, 24), "dark", [], id="narrow-review"),
        pytest.param((80, 24), "dark", ["1"], id="narrow-chart"),
        pytest.param((120, 36), "high-contrast", ["ctrl+p"], id="palette"),
        pytest.param((80, 24), "colour-blind-safe", ["R", "n", "o"], id="narrow-reason"),
        pytest.param((80, 24), "mono", ["?"], id="narrow-help"),
    ],
)
def test_looks(snap_compare, monkeypatch, size, theme, keys):
    monkeypatch.setattr("sia_tui.tui.run_state.monotonic", lambda: 0.0)
    app = SiaApp(engine_thread_of(Told(until_review(theme=theme), theme=theme)))

    async def walk(pilot):
        await asked(pilot, 13)
        await pilot.press(*keys)
        if "ctrl+p" in keys:
            await until(pilot, "apply the proposal")
        await until(pilot, lambda: not app.query_one(DiffPane)._settling)

    try:
        assert snap_compare(app, terminal_size=size, run_before=walk)
    finally:
        app.engine_thread.stop()


@pytest.mark.parametrize(
    ("size", "pane"),
    [pytest.param((120, 36), "4", id="wide"), pytest.param((80, 24), "2", id="narrow")],
)
def test_the_tree_looks(snap_compare, size, pane):
    events = [started(), *map(Decided, branching()), Working(Phase.FINISHED, "Reached the limit")]
    app = SiaApp(engine_thread_of(Told(events)))

    async def walk(pilot):
        await until(pilot, "FINISHED")
        app.view.select(4)
        await pilot.press(pane)
        await until(pilot, lambda: not app.query_one(DiffPane)._settling)

    try:
        assert snap_compare(app, terminal_size=size, run_before=walk)
    finally:
        app.engine_thread.stop()
