"""Running `diagnose` on the versions that a model builds on."""

import asyncio

from sia_tui.core.events import Notice
from sia_tui.core.experiment import Experiment
from sia_tui.evaluate.evaluator import Diagnosis
from sia_tui.evaluate.pool import EvaluatorPool

_MOST_CUT_OFF = 2  # in a row
_KEPT = 32  # outputs


class Diagnoses:
    """Each takes a workspace as a measurement does, so it adds no load beside one."""

    def __init__(self, evaluators: EvaluatorPool) -> None:
        self._evaluators, self._context = evaluators, evaluators.context
        self._outputs: dict[tuple[str | None, str], str] = {}  # by version and snapshot
        self._turn = asyncio.Lock()
        self._cut_off = 0
        self._has_warned = False

    async def of(self, parent: Experiment | None) -> str:
        """The output, also of a run that failed, or "" if there is none."""
        if not (self._context.config.diagnose and parent and parent.version):
            return ""
        key = parent.version, self._context.workspaces.snapshot
        if key not in self._outputs:
            async with self._turn:
                if key not in self._outputs and self._cut_off < _MOST_CUT_OFF:
                    self._outputs[key] = await self._run(parent)
        output = self._outputs[key] = self._outputs.pop(key, "")  # the latest to be used goes last
        if len(self._outputs) > _KEPT:
            del self._outputs[next(iter(self._outputs))]
        return output

    async def _run(self, parent: Experiment) -> str:
        store, found = self._context.store, Diagnosis("", "its worker was lost", cut_off=True)
        async with self._evaluators.lease(parent.n, urgent=True, vetted=False) as evaluator:
            found = await evaluator.diagnose(store.version(parent))
        self._cut_off = self._cut_off + 1 if found.cut_off else 0
        if self._cut_off == _MOST_CUT_OFF:
            text = f"`diagnose` is not run again: {self._cut_off} times running, {found.problem}."
            store.emit(Notice(text, warning=True))
        elif found.problem and not self._has_warned:
            self._has_warned = True
            text = f"`diagnose` failed on #{parent.n}, and the run goes on: {found.problem}"
            store.emit(Notice(store.secrets.mask(text), warning=True))
        return found.text
