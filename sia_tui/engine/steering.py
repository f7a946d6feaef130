"""A person's hold on the loop: questions, pauses, undo and stop, and the clock that they halt."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from itertools import count
from typing import Any

from sia_tui.core.commands import (
    Answer,
    Choice,
    Command,
    Question,
    Redo,
    SetPaused,
    SetReview,
    Stop,
    Undo,
)
from sia_tui.core.display import duration
from sia_tui.core.errors import LimitReached
from sia_tui.core.events import Asked, Phase, ReviewChanged, Working
from sia_tui.engine.ledger import Ledger


class Steering:
    """Lives on the engine's event loop, which is also the queue that commands come through."""

    def __init__(self, ledger: Ledger, *, attended: bool, seconds: float | None) -> None:
        self.attended = attended
        self.stop_reason: str | None = None
        self._ledger = ledger
        self._seconds = seconds
        self._deadline: float | None = None
        self._timer: asyncio.Timeout | None = None
        self._work: asyncio.Task[None] | None = None
        self._between: list[Undo | Redo] = []
        self._heard = asyncio.Event()
        self._paused = False
        self._answer: Answer | None = None
        self._serials = count()

    def handle(self, command: Command) -> None:
        state = self._ledger.state
        match command:
            case Answer():
                self._answer = self._answer if self._is_repeat(command) else command
            case SetReview(mode):
                self._ledger.write(ReviewChanged(mode))
            case SetPaused(paused):
                self._paused = paused
            case Undo() | Redo():
                possible = state.can_undo if command == Undo() else state.undone
                if possible or self._between:
                    self._between.append(command)
                    self._interrupt()
            case Stop(reason):
                self.stop_reason = self.stop_reason or reason
                self._interrupt()
        self._heard.set()

    async def drive(
        self, work: Callable[[], Coroutine[Any, Any, None]], move: Callable[[Undo | Redo], None]
    ) -> None:
        """Run `work` to its end. Stop cancels it; so does an undo, and then it starts again."""
        if self._seconds:
            self._deadline = asyncio.get_running_loop().time() + self._seconds
        while not self.stop_reason:
            self._work = asyncio.create_task(work())
            await asyncio.wait([self._work])
            if not self._work.cancelled():
                return self._work.result()
            while self._between:
                move(self._between.pop(0))
        return None

    @asynccontextmanager
    async def timed(self) -> AsyncIterator[None]:
        """Cancel what runs inside when the run's time is up."""
        try:
            async with asyncio.timeout_at(self._deadline) as timer:
                self._timer = timer
                yield
        except TimeoutError:
            if not timer.expired():
                raise
            raise self.out_of_time() from None
        finally:
            self._timer = None

    def out_of_time(self) -> LimitReached:
        return LimitReached("timeout", f"Reached the time limit of {duration(self._seconds or 0)}")

    def has_time(self, seconds: float) -> bool:
        now = asyncio.get_running_loop().time()
        return self._deadline is None or now + seconds < self._deadline

    async def unpaused(self) -> None:
        await asyncio.sleep(0)  # lets commands in, even if no step of an iteration waits
        if self._paused:
            self._ledger.emit(Working(Phase.PAUSED, "Paused"))
            await self.until(lambda: not self._paused)

    async def ask(
        self, n: int, text: str, *choices: Choice, moot: Callable[[], bool] = lambda: False
    ) -> Choice | None:
        """Wait for a person's choice. None if the question became `moot` first."""
        question = Question(n, next(self._serials), text, choices)

        def choice() -> Choice | None:
            answer = self._answer
            answered = answer and answer.question == question and answer.choice in choices
            return answer.choice if answer and answered else None

        self._ledger.emit(Asked(question))
        await self.until(lambda: choice() is not None or moot())
        return choice()

    async def until(self, done: Callable[[], bool]) -> None:
        """Wait for a person, with the clock stopped."""
        loop = asyncio.get_running_loop()
        began = loop.time()
        if self._timer:
            self._timer.reschedule(None)
        try:
            while not done():
                self._heard.clear()
                await self._heard.wait()
        finally:
            if self._deadline is not None:
                self._deadline += loop.time() - began
            if self._timer:
                self._timer.reschedule(self._deadline)

    def _is_repeat(self, answer: Answer) -> bool:
        """The first answer to a question stands, and a late one displaces no newer one."""
        return self._answer is not None and answer.question.serial <= self._answer.question.serial

    def _interrupt(self) -> None:
        if self._work and not self._work.cancelling():  # a second cancel would cut its clean-up
            self._work.cancel()
