"""The engine's thread. It opens the session, runs it and closes it, and so holds the lock.

For a session in another process, it follows that one's channel instead.
"""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from threading import Event as Flag
from typing import TYPE_CHECKING, TypeAlias

from sia_tui.core.commands import Command, Stop
from sia_tui.core.errors import SiaError
from sia_tui.core.events import Emit, Summary

if TYPE_CHECKING:
    from sia_tui.session.attached import Attached
    from sia_tui.session.run import Session

OpenSession: TypeAlias = "Session | Attached"
Opener = Callable[[], AbstractContextManager[OpenSession]]


class EngineThread:
    def __init__(self, opener: Opener, *, attached: bool = False) -> None:
        self.attached = attached
        self.then_finish = False  # the user left the screen for `sia finish`
        self.session: OpenSession | None = None  # once it runs
        self._opener = opener
        self._thread = ThreadPoolExecutor(1, "engine")  # not a daemon: it must restore the files
        self._run: Future[Summary | None] | None = None
        self._stopped = False
        self._screen_closed = Flag()

    def start(
        self, opened: Callable[[OpenSession], object], emit: Emit, ended: Callable[[], object]
    ) -> None:
        """The callbacks run on the engine's thread. `opened` may abort the session by raising."""

        def work() -> Summary | None:
            with ExitStack() as stack:
                try:
                    session = stack.enter_context(self._opener())
                    opened(session)
                    self.session = session  # before the check, so that no Stop falls in between
                    if not self._stopped:
                        return session.run(emit)
                    self.session = None  # it leaves no empty session for `sia resume` to pick
                    return None
                finally:
                    ended()
                    self._screen_closed.wait()  # the screen reads the journal up to its last frame

        self._run = self._thread.submit(work)

    def send(self, command: Command) -> None:
        """Safe from any thread, at any time. Until the session is open, only Stop counts."""
        if isinstance(command, Stop):
            self._stopped = True
        if session := self.session:
            session.send(command)

    def stop(self) -> None:
        """However the app ended, let the engine put the files back."""
        self.send(Stop())
        self._screen_closed.set()
        self._thread.shutdown()

    def result(self) -> Summary | None:
        """After `stop`: the summary, or None if it never ran. Raises the session's error."""
        if self._run is None:
            raise SiaError("The screen could not start.", "Try --headless.")
        return self._run.result()
