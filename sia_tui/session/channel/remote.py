"""Handles requests from other processes, and decides when a detached session ends."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from sia_tui.config.schema import Config
from sia_tui.core.commands import Answer, Extend, Revise, SetNotes, Stop
from sia_tui.core.events import Event, Phase, ReviewChanged, Started, Working
from sia_tui.core.experiment import Review
from sia_tui.engine.steering import Steering
from sia_tui.session.channel.wire import AddNote, Request
from sia_tui.store.archive import Archive


@dataclass
class RemoteControl:
    """Runs on the engine's loop. `steer`, `count_screens` and `ending` are thread-safe."""

    session: str
    config: Config
    _steering: Steering
    _archive: Archive
    _loop: asyncio.AbstractEventLoop
    detached: bool = False
    screens: int = 0
    _at_limit: bool = False

    def steer(self, request: Request, done: Callable[[bool], None] = lambda _: None) -> None:
        with suppress(RuntimeError):  # the loop is closed
            self._loop.call_soon_threadsafe(self._handle, request, done)

    def count_screens(self, screens: int) -> None:
        self.screens = screens
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._update_attended)

    def ending(self) -> bool:
        """A detached session that is at a limit ends once no screen is attached."""
        return self.detached and self._at_limit and not self.screens

    def apply(self, event: Event) -> None:
        if isinstance(event, Working) and event.phase is Phase.FINISHED:
            self._at_limit = True
            self._loop.call_soon(self._update_attended)
        elif isinstance(event, Started | ReviewChanged):
            self._at_limit &= not isinstance(event, Started)
            self._update_attended()

    def _handle(self, request: Request, done: Callable[[bool], None]) -> None:
        if isinstance(request, AddNote):
            request = SetNotes((*self._archive.notes, request.text))
        elif isinstance(request, Extend) and request.iterations > 0:
            self._at_limit = False  # now, as the sender may disconnect straight away
        answers = isinstance(request, Answer | Revise)
        waiting, taken = self._steering.question, False
        try:
            self._steering.handle(request)
            if self._steering.extras:  # the session reaches its limit again after them
                self._at_limit = False
            taken = not answers or self._steering.question != waiting
        finally:
            done(taken)

    def _update_attended(self) -> None:
        """A detached session waits for answers if a screen is attached or review is on."""
        if self.detached:
            reviews = self._archive.review != Review.NONE
            self._steering.attended = reviews or self.screens > 0
        if self.ending():
            self._steering.handle(Stop())
