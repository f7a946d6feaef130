"""Candidates that won, but against a version or a project that has changed since."""

import asyncio
from contextlib import AbstractAsyncContextManager, nullcontext

from sia_tui.core.events import Notice
from sia_tui.core.experiment import Candidate
from sia_tui.store.session import SessionStore


class RetestQueue:
    """They go one at a time: of the winners that meet one version, only one can be kept."""

    def __init__(self, store: SessionStore) -> None:
        self._store = store
        self._steady: dict[int, bool] = {}
        self._turn = asyncio.Lock()

    def __contains__(self, n: object) -> bool:
        return n in self._steady

    def add(self, candidate: Candidate, *, steady: bool) -> None:
        """`steady` says that its measurements showed no noise."""
        n, old, new = candidate.n, candidate.parent, self._store.archive.best_n
        if self._store.archive.open.get(n) == candidate:  # or a person has just edited it
            self._steady[n] = steady
            how = "with your latest changes" if old == new else f"on top of #{new}"
            self._store.emit(Notice(f"#{n} did better than #{old}, and is tried again {how}."))
        else:
            self._steady.pop(n, None)

    def is_steady(self, n: int) -> bool:
        return self._steady.get(n, False)

    def turn(self, n: int) -> AbstractAsyncContextManager[object]:
        return self._turn if n in self else nullcontext()
