"""Measurements that a person asks for: an experiment again, or all that is held together."""

from collections.abc import Awaitable, Callable

from sia_tui.core.commands import Extra, MeasureAgain
from sia_tui.core.display import number
from sia_tui.core.events import Notice
from sia_tui.core.experiment import Experiment
from sia_tui.core.score import Score
from sia_tui.engine.combine import Combiner
from sia_tui.engine.parts import Parts


class Extras:
    """`decide` runs the open combination, if there is one, until it is decided."""

    def __init__(
        self, parts: Parts, combiner: Combiner, decide: Callable[[], Awaitable[None]]
    ) -> None:
        self._parts, self._combiner, self._decide = parts, combiner, decide
        self._store, self._archive = parts.context.store, parts.context.store.archive

    async def do(self, extra: Extra) -> None:
        """Nothing else may be under way."""
        if self._parts.context.config.has_task:
            self._reply("Generations cannot be measured again or combined.")
        elif isinstance(extra, MeasureAgain):
            await self._measure_again(self._archive.experiments[extra.n])
        else:
            await self._combine_held()

    async def _combine_held(self) -> None:
        was_open = self._combiner.open is not None
        await self._decide()
        # Of ties that collide the latest goes first, as it may have been built on the others.
        held = sorted(self._archive.held.values(), key=lambda each: (-each.gain, -each.n))
        if self._combiner.combine(held):
            await self._decide()
        elif not was_open:
            self._reply("Nothing that is held can be added to the current version.")

    async def _measure_again(self, experiment: Experiment) -> None:
        n = experiment.n
        if any(older.n == n for older in self._archive.lineage()):
            self._reply(await self._measure_once(experiment))
            return
        await self._decide()
        if self._combiner.combine([experiment]):
            await self._decide()
            return
        why = f"#{n} is already in the current version, or collides with it."
        # Code that never ran would run here with no guard and no review.
        self._reply(
            f"{await self._measure_once(experiment)} {why}" if experiment.measurements else why
        )

    async def _measure_once(self, experiment: Experiment) -> str:
        """The value, for a person. It decides nothing."""
        n, version = experiment.n, self._store.version(experiment)
        score: Score | None = None
        while score is None:  # its worker may be lost
            async with self._parts.evaluators.lease(n) as evaluator:
                score = await evaluator.measure(version, f"Measuring #{n} again")
        if score.failure:
            return f"#{n} failed this time: {score.failure.reason}."
        if score.metric is None:
            return f"#{n} ran, and gave no metric."
        before = "" if experiment.metric is None else f" (recorded: {number(experiment.metric)})"
        return f"#{n} measures {number(score.metric)} now{before}."

    def _reply(self, text: str) -> None:
        self._store.emit(Notice(self._store.secrets.mask(text), reply=True))
