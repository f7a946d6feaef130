"""A person's commands to the engine: answers, pauses and interruptions, and the run's clock."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from itertools import count
from typing import Any

from sia_tui.core.commands import (
    Abandon,
    Answer,
    Choice,
    CombineHeld,
    Command,
    EditNotebook,
    Extend,
    Extra,
    GoTo,
    Interruption,
    MeasureAgain,
    Question,
    Redo,
    Revise,
    SetNotes,
    SetPaused,
    SetReview,
    Stop,
    Undo,
)
from sia_tui.core.display import duration
from sia_tui.core.errors import LimitReached
from sia_tui.core.events import (
    Answered,
    Asked,
    NotebookChanged,
    NotesChanged,
    Notice,
    PauseChanged,
    Phase,
    ReviewChanged,
    Working,
)
from sia_tui.core.experiment import Author, Experiment
from sia_tui.core.notebook import Entry
from sia_tui.engine.running import RunningIterations
from sia_tui.store.session import SessionStore

SETTLE_SECONDS = 5.0  # without an undo, a redo or a rollback, before work starts again


class Steering:
    """Lives on the engine's event loop, which is also the queue that commands come through."""

    def __init__(self, store: SessionStore, *, attended: bool) -> None:
        self.attended = attended
        self.stop_reason: str | None = None
        self.paused = False
        self.running = store.reserved = RunningIterations(store)
        self.extras: list[Extra] = []  # that wait their turn
        self._store = store
        self._finishing: int | None = None  # the iteration that a pause lets go on
        self._began = time.monotonic()  # moved on by each wait for a person
        self._timer: asyncio.Timeout | None = None
        self._work: asyncio.Task[None] | None = None
        self._interruptions: list[Interruption] = []
        self._settling: asyncio.TimerHandle | None = None
        self._woken = asyncio.Event()
        self._queue: list[Question] = []  # the first is the one that is asked
        self.question: Question | None = None
        self._reply: Answer | Revise | None = None
        self._serials = count()

    def handle(self, command: Command) -> None:
        match command:
            case Answer() | Revise():
                if self._answers_the_question(command):
                    self.question, self._reply = None, command
            case SetNotes(notes):
                self._store.write(NotesChanged(tuple(map(self._store.secrets.mask, notes))))
            case EditNotebook(added, removed):
                mask = self._store.secrets.mask
                own = tuple(Entry.of(e.section, mask(e.text), by_user=True) for e in added)
                self._store.write(NotebookChanged(own, removed))
            case SetReview(mode):
                self._store.write(ReviewChanged(mode))
            case SetPaused(paused):
                self.paused, self._finishing = paused, self.running.oldest
                self._settle_in(0)
                self._store.emit(PauseChanged(paused))
            case Stop(reason):
                self.stop_reason = self.stop_reason or reason
                self._cancel()
            case Abandon(n):
                self.running.abandon(n)
            case MeasureAgain() | CombineHeld():
                self._store.emit(Notice(self._add_extra(command), reply=True))
            case _ if self._interruptions or self._applies(command):
                self._interruptions.append(command)
                self._settle_in(0 if isinstance(command, Extend) else SETTLE_SECONDS)
                self._cancel()
        self.wake()
        self.running.wake()

    def holds(self, n: int) -> bool:
        """Whether a pause keeps this iteration from starting to measure."""
        return self.paused and n != self._finishing and not self.running.is_extra

    def destination(self, command: Undo | Redo | GoTo) -> Experiment | None:
        """The experiment that it makes the best, if there is one and it has a version."""
        archive = self._store.archive
        match command:
            case Undo():
                found = archive.undo_target
            case Redo():
                found = archive.experiments[archive.undone[-1]] if archive.undone else None
            case GoTo(n):
                found = archive.experiments.get(n)
        return found if found and found.version else None

    def wake(self) -> None:
        """Have a wait look at its condition again."""
        self._woken.set()

    async def drive(
        self,
        work: Callable[[], Coroutine[Any, Any, None]],
        carry_out: Callable[[Interruption], None],
    ) -> None:
        """Run `work` to its end. Stop cancels it; so does an interruption, and it starts again."""
        while True:
            while self._interruptions:
                carry_out(self._interruptions.pop(0))
            if self.stop_reason:
                return None
            self._work = asyncio.create_task(work())
            await asyncio.wait([self._work])
            if not self._work.cancelled():
                return self._work.result()

    def restart_clock(self) -> None:
        self._began = time.monotonic()

    def check_time(self, limit: float | None, needed: float = 0) -> None:
        if limit and time.monotonic() + needed >= self._began + limit:
            raise _out_of_time(limit)

    @asynccontextmanager
    async def timed(self, limit: float | None) -> AsyncIterator[None]:
        """Cancel what runs inside when the run's time is up."""
        left = self._began + limit - time.monotonic() if limit else None
        try:
            async with asyncio.timeout(left) as timer:
                self._timer = timer
                yield
        except TimeoutError:
            if not (limit and timer.expired()):
                raise
            raise _out_of_time(limit) from None
        finally:
            self._timer = None

    async def settled(self) -> None:
        """Another undo would cancel a model call that is already paid for, so none starts yet."""
        if self._settling and not (self.paused or self.extras):
            wait = duration(SETTLE_SECONDS)
            self._store.emit(Working(Phase.STARTING, f"Waiting {wait} for another undo or redo"))
            await self.until(lambda: not self._settling or bool(self.extras))

    async def unpaused(self) -> None:
        """An extra ends the wait too."""
        await asyncio.sleep(0)  # lets commands in, even if no step of an iteration waits
        await self.settled()
        if self.paused and not self.extras:
            self._store.emit(Working(Phase.PAUSED, "Paused"))
            await self.until(lambda: not self.paused or bool(self.extras))

    async def ask(
        self,
        n: int | None,
        text: str,
        choices: list[Choice],
        moot: Callable[[], bool] = lambda: False,
    ) -> Answer | Revise | None:
        """Wait for a person's reply. None if the question became `moot` first."""
        self._queue.append(question := Question(n, next(self._serials), text, tuple(choices)))
        try:
            await self._wait_until(lambda: self._queue[0] is question or moot())
            asks = self._queue[0] is question and not moot()
            return await self._show(question, moot) if asks else None
        finally:
            self._queue.remove(question)
            self.wake()

    async def choose(self, n: int | None, text: str, choices: list[Choice]) -> Choice:
        while not isinstance(reply := await self.ask(n, text, choices), Answer):
            pass
        return reply.choice

    async def until(self, done: Callable[[], bool]) -> None:
        """Wait for a person, with the clock stopped."""
        began = time.monotonic()
        timer = self._timer if self._timer and not self._timer.expired() else None
        deadline = timer.when() if timer else None
        if timer:
            timer.reschedule(None)
        try:
            await self._wait_until(done)
        finally:
            waited = time.monotonic() - began
            self._began += waited
            if timer and deadline is not None:
                timer.reschedule(deadline + waited)

    async def _wait_until(self, done: Callable[[], bool]) -> None:
        while not done():
            if self.stop_reason or self._interruptions:  # it came during another cancellation
                raise asyncio.CancelledError
            self._woken.clear()
            await self._woken.wait()

    async def _show(self, question: Question, moot: Callable[[], bool]) -> Answer | Revise | None:
        self.question, self._reply = question, None
        self._store.emit(Asked(question))
        try:
            await self.until(lambda: self._reply is not None or moot())
        finally:
            self.question = None
            self._store.emit(Answered())
        return self._reply

    def _answers_the_question(self, reply: Answer | Revise) -> bool:
        valid = isinstance(reply, Revise) or reply.choice in reply.question.choices
        return valid and reply.question == self.question

    def _add_extra(self, extra: Extra) -> str:
        """Queue it, if there is anything to do. Returns what to tell the person."""
        archive = self._store.archive
        if isinstance(extra, CombineHeld):
            if not (archive.held or any(c.author == Author.SIA for c in archive.open.values())):
                return "Nothing is held, so there is nothing to combine."
            what = "What is held will be combined"
        elif not (experiment := archive.experiments.get(extra.n)):
            return f"#{extra.n} is not decided yet."
        elif not experiment.version:
            return f"#{extra.n} was {experiment.status}, so it has no files to measure."
        else:
            what = f"#{extra.n} will be measured again"
        if extra not in self.extras:
            self.extras.append(extra)
        return f"{what}, after what is under way." if self.running else f"{what}."

    def _applies(self, command: Interruption) -> bool:
        """One that would change nothing must not cancel the experiment under way."""
        if isinstance(command, Extend):
            return command.iterations > 0
        return self.destination(command) is not None

    def _settle_in(self, seconds: float) -> None:
        if self._settling:
            self._settling.cancel()
        later = asyncio.get_running_loop().call_later
        self._settling = later(seconds, self._settle_in, 0) if seconds else None
        self.wake()

    def _cancel(self) -> None:
        if self._work and not self._work.cancelling():  # a second cancel would cut its clean-up
            self._work.cancel()


def _out_of_time(limit: float) -> LimitReached:
    return LimitReached("timeout", f"Reached the time limit of {duration(limit)}")
