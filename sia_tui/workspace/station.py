"""Measuring in one copy, on this machine."""

import asyncio
import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from sia_tui.config.schema import Config
from sia_tui.config.scope import Scope
from sia_tui.sandbox import CommandResult, Runner
from sia_tui.workspace.copy import Copy
from sia_tui.workspace.pool import Order, Spoilt

T = TypeVar("T")


def protected_and_writable(config: Config) -> tuple[list[str], list[str]]:
    """The paths from the root that decide what a copy may share."""
    scope = Scope.of(config)
    protected = [
        path
        for pattern in scope.protected
        for path in ([pattern] if (config.root / pattern).exists() else scope.expand(pattern))
    ]
    named = (config.root / Path(path).expanduser() for path in config.sandbox.writable)
    # A target must be the copy's own, even in an environment.
    return protected, [os.path.relpath(path, config.root) for path in named] + [*scope.targets]


class Station:
    def __init__(self, runner: Runner, copy: Copy, env: Mapping[str, str]) -> None:
        self._runner, self._copy, self._env = runner, copy, env
        # A cancelled step runs on, so the next one has to queue behind it.
        self._thread = ThreadPoolExecutor(1, "sia-copy")

    async def refresh(self) -> None:
        await self._do(self._copy.refresh)

    async def measure(
        self, order: Order, targets: frozenset[str], on_output: Callable[[str], None]
    ) -> CommandResult:
        """`targets` are those of every version so far."""
        copy, like = self._copy, order.workspace
        fixed = {os.path.relpath(path, like.root) for path in like.read_only}
        fixed = {path for path in fixed if path.split("/")[0] not in ("..", ".git", ".sia")}
        fixed |= order.files.keys()

        def prepare() -> None:
            if copy.changed(fixed - targets):  # by a command that was cancelled
                copy.refresh()
            copy.show(order.files, targets)

        await self._do(prepare)
        measurement = await self._runner.measure(
            order.command,
            copy.workspace(replace(like, env={**self._env, **like.env})),
            metric=order.metric,
            timeout=order.timeout,
            memory_mb=order.memory_mb,
            on_output=on_output,
        )
        if changed := await self._do(lambda: copy.changed(fixed)):
            await self.refresh()
            raise Spoilt(changed)
        return measurement

    async def close(self) -> None:
        self._copy.stop()
        await self._do(self._copy.remove)
        self._thread.shutdown(wait=False)

    async def _do(self, step: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, step)
