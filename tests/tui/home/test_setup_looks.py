"""After a deliberate change, run with --snapshot-update and look at the new pictures."""

import pytest

from tests.tui.home.driving import press


@pytest.mark.parametrize(
    ("size", "steps"),
    [pytest.param((120, 36), 0, id="target"), pytest.param((80, 24), 6, id="narrow-provider")],
)
def test_set_up(snap_compare, set_up, monkeypatch, size, steps):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")

    async def walk(pilot):
        await press(pilot, *["enter"] * steps)
        pilot.app._sandbox = "bubblewrap"  # whichever this machine has
        pilot.app.redraw()

    assert snap_compare(set_up(), terminal_size=size, run_before=walk)
