"""Gate mode: the user's own scripts run the benchmark and decide."""

from contextlib import nullcontext

from sia_tui.config.scope import Scope
from sia_tui.core.events import Notice
from sia_tui.core.experiment import Experiment, Status
from sia_tui.engine.bench import Bench
from sia_tui.engine.gate_files import restore_gate_files, save_gate_files, watching_gate_files
from sia_tui.engine.ledger import Outcome
from sia_tui.engine.referee import Referee, ending, hold_to_bounds, pass_checks, unusable
from sia_tui.engine.trial import Failed, Trial
from sia_tui.evaluate.metric import Metric

_BY_SCRIPT = "the script's decision, not checked for noise"


class Gate(Referee):
    def __init__(self, bench: Bench, scope: Scope) -> None:
        super().__init__(bench)
        config = bench.config
        assert config.benchmark and config.evaluate
        self._scope = scope
        self._benchmark, self._evaluate = config.benchmark, config.evaluate
        self._metric = Metric(config.metric, config.metric_pick) if config.metric else None

    async def establish(self, trial: Trial) -> Outcome:
        restore_gate_files(
            self._ledger, None
        )  # so that the scripts take this version as their best
        value = await self._run_benchmark(trial)
        keep, value = await self._run_evaluate(trial, value)
        if not keep:
            self._ledger.emit(
                Notice(
                    f"`{self._evaluate}` did not take this version as its best. If it remembers a"
                    " better one from an earlier run, candidates must beat that."
                    + ending(trial.log.rpartition(f"$ {self._evaluate}\n")[2]),
                    warning=True,
                )
            )
        if self._metric and value is None:
            self._ledger.emit(
                Notice("Neither script printed the metric, so there is no chart.", True)
            )
        return Outcome(
            Status.KEPT, "", value, details={"gate_files": save_gate_files(self._ledger)}
        )

    async def contest(self, trial: Trial, current: Experiment | None) -> Outcome:
        try:
            value = await self._run_benchmark(trial)
        except Failed as crash:
            await self._recover(trial, crash)
            raise
        hold_to_bounds(self._config, trial, value)
        await pass_checks(self._config, trial)
        keep, value = await self._run_evaluate(trial, value)
        if not keep:
            return Outcome(Status.DISCARDED, "the script's decision", value)
        return Outcome(
            Status.KEPT, _BY_SCRIPT, value, details={"gate_files": save_gate_files(self._ledger)}
        )

    def needs_establishing(self, current: Experiment) -> bool:
        never_their_best = not current.adopted
        return never_their_best or super().needs_establishing(current)

    async def _run_benchmark(self, trial: Trial) -> float | None:
        doing = f"Benchmarking #{trial.candidate.n}"
        result = await trial.run(self._benchmark, doing, metric=self._metric)
        trial.measurements.append(result)
        trial.log, trial.others = result.log, result.others
        if failure := trial.failure(self._benchmark, result):
            raise Failed(Status.CRASHED, failure)
        return result.value

    async def _run_evaluate(self, trial: Trial, value: float | None) -> tuple[bool, float | None]:
        doing = f"Evaluating #{trial.candidate.n}"
        # Their best-so-far shows by the first keep. Later, we would only catch the user's files.
        watch = watching_gate_files(self._ledger, self._scope, trial.candidate, self._evaluate)
        with nullcontext() if self._state.kept else watch:
            result = await trial.run(self._evaluate, doing, metric=self._metric, may_write=True)
        trial.log += f"\n$ {self._evaluate}\n{result.log}"
        if failure := trial.failure(self._evaluate, result, allowed=1):
            raise Failed(Status.CRASHED, f"`{self._evaluate}` decided nothing: {failure}")
        return result.exit_code == 0, result.value if value is None else value

    async def _recover(self, trial: Trial, crash: Failed) -> None:
        if command := self._config.recover:
            result = await trial.run(
                command, f"Recovering from #{trial.candidate.n}", may_write=True
            )
            if failure := trial.failure(command, result):
                what = f"`{command}` could not recover from #{trial.candidate.n} ({crash})"
                crash.fatal = unusable(what, failure, result.log)
