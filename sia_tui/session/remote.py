"""Handles requests from other processes, and decides when a detached session ends."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from sia_tui.core.commands import Answer, Extend, Revise, SetNotes, Stop
from sia_tui.core.events import Event, Phase, ReviewChanged, Started, Working
from sia_tui.core.experiment import Review
from sia_tui.engine.steering import Steering
from sia_tui.session.channel import ChannelServer
from sia_tui.session.channel.wire import AddNote, Request
from sia_tui.store.archive import Archive


class RemoteControl:
    """Runs on the engine's loop. `steer`, `screens_changed` and `ending` are thread-safe."""

    def __init__(
        self,
        server: ChannelServer,
        steering: Steering,
        archive: Archive,
        loop: asyncio.AbstractEventLoop,
    ) -> None:
        self.detached = False
        self._server, self._steering, self._archive, self._loop = server, steering, archive, loop
        self._at_limit = False

    def steer(self, request: Request, done: Callable[[bool], None]) -> None:
        with suppress(RuntimeError):  # the loop is closed
            self._loop.call_soon_threadsafe(self._handle, request, done)

    def screens_changed(self) -> None:
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._update_attended)

    def ending(self) -> bool:
        """A detached session that is at a limit ends once no screen is attached."""
        return self.detached and self._at_limit and not self._server.screens

    def broadcast(self, event: Event) -> None:
        self._server.broadcast(event)
        if isinstance(event, Working) and event.phase is Phase.FINISHED:
            self._at_limit = True
            self.screens_changed()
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
            taken = not answers or self._steering.question != waiting
        finally:
            done(taken)

    def _update_attended(self) -> None:
        """A detached session waits for answers if a screen is attached or review is on."""
        if self.detached:
            reviews = self._archive.review != Review.NONE
            self._steering.attended = reviews or self._server.screens > 0
        if self.ending():
            self._steering.handle(Stop())
