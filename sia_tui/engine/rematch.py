"""Winners against a version that has been replaced, which are tried again one at a time."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager


class Rematches:
    """Of winners that meet one version, only one can be kept: the others would be wasted."""

    def __init__(self, rehearse: Callable[[int, int], Awaitable[None]]) -> None:
        """`rehearse` is given the one that is next, and the one whose turn it is."""
        self._rehearse = rehearse
        self._next, self._turn = asyncio.Lock(), asyncio.Lock()
        self._leader: int | None = None

    @asynccontextmanager
    async def turn(self, n: int) -> AsyncIterator[None]:
        async with self._next:
            if self._leader is not None:
                await self._rehearse(n, self._leader)
            await self._turn.acquire()
        self._leader = n
        try:
            yield
        finally:
            self._leader = None
            self._turn.release()
