from contextlib import asynccontextmanager

import pytest

from sia_tui.tui.app import SiaApp
from sia_tui.tui.worker import Worker


@pytest.fixture
def screen():
    """Shows a session, and stops its engine afterwards."""

    @asynccontextmanager
    async def show(session, size=(120, 36)):
        app = SiaApp(session, Worker(session))
        try:
            async with app.run_test(size=size, notifications=True) as pilot:
                yield pilot
        finally:
            app.worker.stop()

    return show
