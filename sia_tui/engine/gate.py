"""Gate mode: the user's own scripts run the benchmark and decide."""

from sia_tui.config.schema import Config
from sia_tui.config.scope import Scope
from sia_tui.core.events import Notice
from sia_tui.core.experiment import Experiment, Interval, Status
from sia_tui.engine.bench import Failed, Trial
from sia_tui.engine.gate_files import restore_gate_files, save_gate_files, watching_gate_files
from sia_tui.engine.ledger import Ledger, Outcome
from sia_tui.engine.referee import ending, hold_to_bounds, pass_checks, unusable
from sia_tui.measure import Metric

_BY_SCRIPT = "the script's decision, not checked for noise"


class Gate:
    def __init__(self, config: Config, ledger: Ledger, scope: Scope) -> None:
        assert config.benchmark and config.evaluate
        self._config = config
        self._ledger = ledger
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

    async def contest(self, trial: Trial, current: Experiment) -> Outcome:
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

    async def verify(self, trial: Trial, start: Experiment) -> Interval | None:
        return None

    def needs_establishing(self, current: Experiment) -> bool:
        return not current.adopted  # the scripts have never had it as their best

    def verify_seconds(self, start: Experiment, best: Experiment) -> float:
        return 0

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
        with watching_gate_files(self._ledger, self._scope):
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
