"""The iterations that are under way: one task for each, under its experiment's number."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from sia_tui.core.errors import LimitReached, SiaError
from sia_tui.core.events import Notice, Shelved
from sia_tui.core.experiment import Author
from sia_tui.engine.ledger import Ledger

ABANDONED = "a person abandoned it"


class Flight:
    """What ends one iteration lets the others finish: their work is paid for."""

    def __init__(self, ledger: Ledger) -> None:
        self.writing: set[int] = set()  # whose proposals are still being written
        self._ledger = ledger
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self._abandoned: set[int] = set()
        self._close: Callable[[int], None] = lambda n: None
        self._error: Exception | None = None
        self._stalled = False
        self._moved = asyncio.Event()

    def __len__(self) -> int:
        return len(self._tasks)

    def __contains__(self, n: object) -> bool:
        return n in self._tasks

    @property
    def oldest(self) -> int | None:
        return next(iter(self._tasks), None)

    @property
    def boarding(self) -> bool:
        return not (self._error or self._stalled)

    @asynccontextmanager
    async def under_way(self, close: Callable[[int], None]) -> AsyncIterator[None]:
        """No iteration outlives the block. `close` records one that a person abandoned."""
        self._close, self._stalled = close, False
        try:
            yield
        finally:
            for n in self._tasks:
                self._cancel(n, "interrupted")
            while self._tasks:
                # A cancellation would cut their clean-up short, and a limit would hide a Stop.
                with suppress(asyncio.CancelledError, LimitReached):
                    await self.movement()

    def start(self, n: int, iterate: Callable[[int], Awaitable[None]], *, writing: bool) -> None:
        if writing:
            self.writing.add(n)
        self._tasks[n] = asyncio.create_task(self._fly(n, iterate))
        self._tasks[n].add_done_callback(lambda _: self.stir())

    def written(self, n: int) -> None:
        self.writing.discard(n)
        self.stir()

    def stir(self) -> None:
        """There may be room for another."""
        self._moved.set()

    def abandon(self, n: int) -> None:
        waiting = self._ledger.state.open.get(n)
        if n in self._tasks:
            self._abandoned.add(n)
            self._cancel(n, ABANDONED)
        elif waiting and waiting.author != Author.HUMAN:
            self._close(n)

    async def movement(self, patience: float | None = None) -> None:
        """Wait for a `stir`. After the last, raise what went wrong."""
        with suppress(TimeoutError):
            async with asyncio.timeout(patience):
                await self._moved.wait()
        self._moved.clear()
        for n in [n for n, task in self._tasks.items() if task.done()]:
            del self._tasks[n]
            self.writing.discard(n)
            if n in self._abandoned:
                self._abandoned.remove(n)
                try:
                    self._close(n)
                except Exception as error:
                    self._fail(error)
            if n not in self._ledger.state.experiments:
                self._ledger.emit(Shelved(n))
        if self._error and not self._tasks:
            failure, self._error = self._error, None
            raise failure

    async def _fly(self, n: int, iterate: Callable[[int], Awaitable[None]]) -> None:
        try:
            await iterate(n)
        except LimitReached as limit:
            # What the others have set aside may be all that stood in its way.
            if self._stalled_by_others():
                self._stalled = True
            else:
                self._fail(limit)
        except Exception as error:
            self._fail(error)
        else:
            self._stalled = False

    def _stalled_by_others(self) -> bool:
        return sum(not task.done() for task in self._tasks.values()) > 1

    def _fail(self, error: Exception) -> None:
        others = (t for n, t in self._tasks.items() if n not in self.writing and not t.done())
        if isinstance(error, SiaError) and not self._error and {*others} - {asyncio.current_task()}:
            text = f"The run ends when what is under way has been measured: {error.message}"
            self._ledger.emit(Notice(text, warning=True))
        self._error = self._error or error
        for n in self.writing:
            if self._tasks[n] is not asyncio.current_task():
                self._cancel(n, "interrupted")

    def _cancel(self, n: int, reason: str) -> None:
        if not self._tasks[n].cancelling():  # a second cancel would cut its clean-up short
            self._tasks[n].cancel(reason)
