"""Gate mode: the main command is the user's benchmark, and their `evaluate` script decides."""

from dataclasses import replace

from sia_tui.core.events import Notice
from sia_tui.core.score import Score
from sia_tui.evaluate.context import end_of
from sia_tui.evaluate.evaluator import Evaluator
from sia_tui.store.files import Version
from sia_tui.workspace.interface import RunRequest, RunResult


class GateEvaluator(Evaluator):
    async def measure_baseline(self, version: Version) -> Score:
        scripts = self._context.checkout.scripts
        scripts.begin(version.files)
        scripts.restore(None)  # so that they take this version as their best
        score = await super().measure_baseline(version)
        if score.failure or (score := await self._evaluate(version, score)).failure:
            return score
        if not score.accepted:
            output = score.log.rpartition(f"$ {self._config.evaluate}\n")[2]
            text = (
                f"`{self._config.evaluate}` did not take this version as its best. If it remembers"
                f" a better one from an earlier run, candidates must beat that.{end_of(output)}"
            )
            self._emit(Notice(text, warning=True))
        if self._config.metric and score.metric is None:
            self._emit(Notice("Neither script printed the metric, so there is no chart.", True))
        return replace(score, gate_files=scripts.save())

    async def measure_candidate(self, version: Version) -> Score:
        scripts = self._context.checkout.scripts
        scripts.begin(version.files)
        score = await self.measure(version, self._measuring)
        if self._context.workspaces.is_copy and self._context.checkout.branch_changed():
            await self._context.checkout.follow_git()  # the scripts' files stay off that branch
            scripts.begin(version.files)
        if score.failure:
            await self._recover(version, score.failure.reason)
        elif not (score := self.within_bounds(score)).failure:
            score = await self.check(version, score)  # first, as the script records its keep
        if not score.failure:
            score = await self._evaluate(version, score)
        return replace(score, gate_files=scripts.save()) if score.accepted else score

    async def complete_winner(self, version: Version, score: Score) -> Score:
        return await self._outputs_and_holdout(version, score)

    def _allowed_exit(self, baselines: int | None, metric: float | None) -> int:
        return 0

    def _missing(self, result: RunResult) -> str:
        return ""  # the metric is optional, and the script may print it

    async def _evaluate(self, version: Version, score: Score) -> Score:
        command = self._config.evaluate or ""
        request = replace(self._script(command, version), reader=self._metric.reader)
        result = await self.commands.run(request, f"Evaluating #{self._n}")
        score = replace(score, log=f"{score.log}\n$ {command}\n{result.log}")
        if failure := self.commands.failure(request, result, allowed=1):
            return score.failed(failure.status, f"`{command}` decided nothing: {failure.reason}")
        metric = score.metric
        if metric is None:
            metric = self._in_known_units(result.reading).metric
        return replace(score, metric=metric, accepted=result.exit_code == 0)

    async def _recover(self, version: Version, crash: str) -> None:
        if command := self._config.recover:
            request = self._script(command, version)
            result = await self.commands.run(request, f"Recovering from #{self._n}")
            if failure := self.commands.failure(request, result):
                what = f"`{command}` could not recover from #{self._n} ({crash})"
                self.fatal = self._context.unmeasurable(what, failure.reason, result.log)

    def _script(self, command: str, version: Version) -> RunRequest:
        return replace(self.commands.request(command, version), fresh=False, exports=True)
