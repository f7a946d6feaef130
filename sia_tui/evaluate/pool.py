"""Handing out evaluators, each with a workspace to itself."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext, suppress

from sia_tui.core.errors import SiaError
from sia_tui.core.experiment import Status
from sia_tui.evaluate.context import EvaluationContext, Outdated
from sia_tui.evaluate.evaluator import Evaluator
from sia_tui.evaluate.vetting import Vetting
from sia_tui.sandbox import Enforcement
from sia_tui.workspace.interface import WorkerLost, Workspace

_FRUITLESS = 5  # iterations with no keep, after which any copy is vetted
NewEvaluator = Callable[[EvaluationContext, Workspace, int], Evaluator]


class EvaluatorPool:
    def __init__(self, context: EvaluationContext, new: NewEvaluator) -> None:
        self.context = context
        self._new, self._workspaces, self._archive = new, context.workspaces, context.store.archive
        self._queue = asyncio.Lock()
        self._leases: dict[Evaluator, AsyncExitStack] = {}

    async def start(self) -> Enforcement:
        context, model = self.context, self.context.model
        enforcement = self._workspaces.enforcement or await self._workspaces.start(
            context.store.emit
        )
        self._workspaces.enforcement = enforcement
        if model:
            async with context.gateway(model):  # so that a failure to start comes first
                pass
        return enforcement

    @asynccontextmanager
    async def lease(
        self, n: int, *, urgent: bool = False, vetted: bool = True
    ) -> AsyncIterator[Evaluator]:
        """At WorkerLost or Outdated the block ends early, and the caller has to try again.

        An `urgent` lease goes ahead of others that wait. A `vetted` one is known to measure its
        own copy of the targets.
        """
        evaluator, scripts = None, self.context.checkout.scripts
        try:
            with suppress(WorkerLost, Outdated):
                async with AsyncExitStack() as stack:
                    while True:
                        async with nullcontext() if urgent else self._queue:
                            workspace = await stack.enter_async_context(self._workspaces.lease(n))
                        if not vetted or await self._vet(workspace):
                            break
                        await stack.aclose()
                    evaluator = self._new(self.context, workspace, n)
                    self._leases[evaluator] = stack
                    stack.callback(self._leases.pop, evaluator)
                    yield evaluator
                    if evaluator.fatal:
                        raise evaluator.fatal
        finally:
            if evaluator and scripts.holder in (None, n):  # else the files may be in another's use
                scripts.end(take_back=n in self._archive.open)
                self._clear()

    async def release(self, evaluator: Evaluator) -> None:
        """Before a wait for a person, which may take hours. It measures nothing afterwards."""
        self._clear()
        if self._workspaces.size > 1:  # an only worker would go on to measure on an old version
            await self._leases[evaluator].aclose()

    def _clear(self) -> None:
        if self._archive.unfinished:
            self.context.checkout.clear()

    async def _vet(self, workspace: Workspace) -> bool:
        """Whether it may be used. Where there is doubt, that is tested once for each machine."""
        best = self._archive.best
        fruitless = self._archive.iterations >= _FRUITLESS and not self._archive.kept
        doubtful = workspace.reaches_original or (fruitless and self._workspaces.is_copy)
        if not doubtful or workspace.machine in self._workspaces.vetted:
            return True
        if best is None or best.status == Status.CRASHED:  # there is no score to compare with
            return True
        vetting = Vetting(self.context, self._new(self.context, workspace, best.n), best)
        try:
            await vetting.require_trust()
        except WorkerLost:
            return False
        except SiaError as error:
            self._workspaces.distrust(workspace, error)
            return False
        self._workspaces.vetted |= {workspace.machine}
        return True
