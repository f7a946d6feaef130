"""The engine's thread."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING

from sia_tui.core.commands import Stop
from sia_tui.core.errors import SiaError
from sia_tui.core.events import Emit, Summary

if TYPE_CHECKING:
    from sia_tui.session import Session


class Worker:
    def __init__(self, session: "Session") -> None:
        self.session = session
        self._thread = ThreadPoolExecutor(1, "engine")  # no daemon: it must get to revert
        self._run: Future[Summary] | None = None

    def start(self, emit: Emit, ended: Callable[[], object]) -> None:
        self._run = self._thread.submit(self.session.run, emit)
        self._run.add_done_callback(lambda _: ended())

    def stop(self) -> None:
        """However the app ended, let the engine put the files back."""
        if self._run:
            self.session.send(Stop())
        self._thread.shutdown()

    def result(self) -> Summary:
        """Once it has stopped: its summary, or whatever it raised."""
        if self._run is None:
            raise SiaError("The screen could not start.", "Try --headless.")
        return self._run.result()
