"""The iterations that are under way: one task for each, under its experiment's number."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from sia_tui.core.errors import LimitReached, SiaError
from sia_tui.core.events import Notice, Postponed
from sia_tui.core.experiment import ABANDONED, Author
from sia_tui.store.session import SessionStore


class RunningIterations:
    """An error or a limit in one iteration lets the others finish, as their work is paid for."""

    def __init__(self, store: SessionStore) -> None:
        self.proposing: set[int] = set()  # whose proposals are still being written
        self.is_extra = False  # what runs was asked for by a person, and runs alone
        self._store = store
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self._abandoned: set[int] = set()
        self._close: Callable[[int], None] = lambda n: None
        self._error: Exception | None = None
        self._stalled = False
        self._changed = asyncio.Event()

    def __len__(self) -> int:
        return len(self._tasks)

    def __contains__(self, n: object) -> bool:
        return n in self._tasks

    @property
    def oldest(self) -> int | None:
        return next(iter(self._tasks), None)

    @property
    def accepts_more(self) -> bool:
        return not (self._error or self._stalled)

    @asynccontextmanager
    async def supervised(self, close: Callable[[int], None]) -> AsyncIterator[None]:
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
                    await self.wait_for_change()

    def start(self, n: int, iterate: Callable[[int], Awaitable[None]], *, proposing: bool) -> None:
        if proposing:
            self.proposing.add(n)
        self._tasks[n] = asyncio.create_task(self._run(n, iterate))
        self._tasks[n].add_done_callback(lambda _: self.wake())

    def proposed(self, n: int) -> None:
        self.proposing.discard(n)
        self.wake()

    def waits(self, n: int) -> None:
        """It is no longer being measured, and not decided either."""
        self._store.emit(Postponed(n))

    def wake(self) -> None:
        """Have the dispatcher look whether another can start."""
        self._changed.set()

    def abandon(self, n: int) -> None:
        waiting = self._store.archive.open.get(n)
        if n in self._tasks:
            self._abandoned.add(n)
            self._cancel(n, ABANDONED)
        elif waiting and waiting.author != Author.HUMAN:
            self._close(n)

    async def wait_for_change(self, timeout: float | None = None) -> None:
        """Wait for a `wake`. Once all iterations have ended, raise the first error."""
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await self._changed.wait()
        self._changed.clear()
        for n in [n for n, task in self._tasks.items() if task.done()]:
            del self._tasks[n]
            self.proposing.discard(n)
            if n in self._abandoned:
                self._abandoned.remove(n)
                try:
                    self._close(n)
                except Exception as error:
                    self._fail(error)
            if n not in self._store.archive.experiments:
                self.waits(n)
        if self._error and not self._tasks:
            failure, self._error = self._error, None
            raise failure

    async def _run(self, n: int, iterate: Callable[[int], Awaitable[None]]) -> None:
        try:
            await iterate(n)
        except LimitReached as limit:
            # The budget that the others have reserved may be all that stood in its way.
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
        others = (t for n, t in self._tasks.items() if n not in self.proposing and not t.done())
        if isinstance(error, SiaError) and not self._error and {*others} - {asyncio.current_task()}:
            text = f"The run ends when what is under way has been measured: {error.message}"
            self._store.emit(Notice(text, warning=True))
        self._error = self._error or error
        for n in self.proposing:
            if self._tasks[n] is not asyncio.current_task():
                self._cancel(n, "interrupted")

    def _cancel(self, n: int, reason: str) -> None:
        if not self._tasks[n].cancelling():  # a second cancel would cut its clean-up short
            self._tasks[n].cancel(reason)
