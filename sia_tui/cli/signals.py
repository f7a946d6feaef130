"""Stopping a command cleanly on Ctrl+C, SIGTERM or SIGHUP."""

import signal
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")
INTERRUPTED = 130  # the exit code


@contextmanager
def on_signals(handle: Callable[[], object]) -> Iterator[None]:
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # respect nohup
        numbers.append(signal.SIGHUP)
    before = {number: signal.signal(number, lambda *_: handle()) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def run_interruptibly(work: Coroutine[object, object, T]) -> T | None:
    """None if a signal cancelled the work. Further signals do not interrupt its clean-up."""
    import asyncio

    async def run() -> T | None:
        task = asyncio.create_task(work)
        loop = task.get_loop()
        with on_signals(
            lambda: loop.call_soon_threadsafe(lambda: task.cancelling() or task.cancel())
        ):
            await asyncio.wait([task])
        return None if task.cancelled() else task.result()

    return asyncio.run(run())
