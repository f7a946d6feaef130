"""Candidates that won against a version or a project that has changed since."""

import asyncio
from contextlib import AbstractAsyncContextManager, nullcontext

from sia_tui.core.events import Notice
from sia_tui.core.experiment import Candidate
from sia_tui.store.session import SessionStore


class RetestQueue:
    """They are measured again one at a time, since only one can be kept on top of a version."""

    def __init__(self, store: SessionStore) -> None:
        self._store = store
        self._steady: dict[int, bool] = {}
        self._turn = asyncio.Lock()

    def __contains__(self, n: int) -> bool:
        return n in self._steady

    def add(self, winner: Candidate, *, steady: bool) -> None:
        """`steady` says that its measurements showed no noise."""
        n, old, new = winner.n, winner.parent, self._store.archive.best_n
        if self._store.archive.open.get(n) != winner:  # a person has just edited it
            self._steady.pop(n, None)
            return
        self._steady[n] = steady
        how = "with your latest changes" if old == new else f"on top of #{new}"
        self._store.emit(Notice(f"#{n} did better than #{old}, and is tried again {how}."))

    def was_steady(self, n: int) -> bool:
        return self._steady.get(n, False)

    def turn(self, n: int) -> AbstractAsyncContextManager[None]:
        """Waits only if this candidate is in the queue."""
        return self._turn if n in self else nullcontext()
