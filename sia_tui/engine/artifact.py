"""Artifact mode: a command prints a metric, and the judge compares it."""

from functools import partial

from sia_tui.core.display import number
from sia_tui.core.events import Notice
from sia_tui.core.experiment import Experiment, Interval, Status
from sia_tui.engine.bench import Bench, Failed, Trial
from sia_tui.engine.judge import FINAL_PAIRS, Judge
from sia_tui.engine.ledger import Outcome
from sia_tui.engine.referee import Referee, hold_to_bounds, pass_checks
from sia_tui.measure import Measurement, Metric


class Artifact(Referee):
    def __init__(self, bench: Bench) -> None:
        super().__init__(bench)
        config = bench.config
        assert config.evaluate and config.metric
        self._command = config.evaluate
        self._metric = Metric(config.metric, config.metric_pick)
        self.judge = Judge(config.direction, config.judge, self._state.memory)

    async def establish(self, trial: Trial) -> Outcome:
        if not trial.calibration:  # what an earlier evaluator's noise was says nothing now
            self.judge = Judge(self._config.direction, self._config.judge)
        value = await self.judge.establish(partial(self._sample, trial))
        if not trial.calibration:
            self._describe(trial.measurements[0])
        return self._outcome(Status.KEPT, "", value)

    async def contest(self, trial: Trial, current: Experiment | None) -> Outcome:
        assert current

        async def candidate() -> float:
            value = await self._sample(trial)
            hold_to_bounds(self._config, trial, value)
            return value

        if current.metric is None:
            value = await self.judge.establish(candidate)
            keep, reason = True, f"it works, and #{current.n} did not"
        else:
            again = partial(self._sample_again, trial, current)
            ruling = await self.judge.compare(candidate, again, current.metric)
            keep, value, reason = ruling.keep, ruling.metric, ruling.reason
        if keep:
            await pass_checks(self._config, trial)
        return self._outcome(Status.KEPT if keep else Status.DISCARDED, reason, value)

    async def verify(self, trial: Trial, start: Experiment) -> Interval | None:
        best = self._state.experiments[trial.candidate.n]
        if not self._in_doubt(start, best):
            return None
        return await self.judge.verify(
            partial(self._sample_again, trial, start), partial(self._sample_again, trial, best)
        )

    def verify_seconds(self, start: Experiment, best: Experiment) -> float:
        calibration = self._state.calibration
        if not (calibration and self._in_doubt(start, best)):
            return 0
        # The three spare ones let the iteration that starts now finish too.
        return (2 * FINAL_PAIRS + 3) * calibration.seconds.get(self._command, 0)

    def _in_doubt(self, start: Experiment, best: Experiment) -> bool:
        if best.metric is None or start.version == best.version:
            return False
        return self.judge.noise(best.metric) > 0 or start.evaluator != best.evaluator

    async def _sample(self, trial: Trial) -> float:
        again = " again" if trial.measurements else ""
        doing = f"Measuring #{trial.candidate.n}{again}"
        measurement = await trial.run(self._command, doing, metric=self._metric)
        trial.log, trial.others = measurement.log, measurement.others
        return self._value(trial, measurement)

    async def _sample_again(self, trial: Trial, older: Experiment) -> float:
        doing = f"Measuring #{older.n} again, to compare"
        measurement = await trial.run(
            self._command, doing, metric=self._metric, version=older.version
        )
        try:
            return self._value(trial, measurement)
        except Failed as failed:
            raise Failed(Status.VOID, f"#{older.n} failed when measured again: {failed}") from None

    def _value(self, trial: Trial, measurement: Measurement) -> float:
        trial.measurements.append(measurement)
        usual = trial.calibration or trial.measurements[0]
        # A test suite with failing tests exits non-zero, and still has a metric.
        allowed = usual.exit_code if measurement.value is not None else 0
        failure = trial.failure(self._command, measurement, allowed or 0)
        if failure or measurement.value is None:
            # For a baseline, a pattern that misses is likelier to be the fault than the exit code.
            both = "; ".join(filter(None, [failure, measurement.problem]))
            raise Failed(Status.CRASHED, (trial.calibration and failure) or both)
        if irregularity := trial.irregularity(measurement):
            raise Failed(Status.VOID, irregularity)
        return measurement.value

    def _describe(self, first: Measurement) -> None:
        if first.matches > 1:
            values = ", ".join(map(number, first.seen)) + ", ..." * (
                first.matches > len(first.seen)
            )
            self._ledger.emit(
                Notice(
                    f"The metric matched {first.matches} times ({values}), and metric_pick is"
                    f" `{self._config.metric_pick}`. It can be last, first or sum.",
                    warning=first.value == 0 and any(first.seen),
                )
            )
        if first.exit_code:
            self._ledger.emit(
                Notice(f"The baseline exits with {first.exit_code}, so candidates may.")
            )

    def _outcome(self, status: Status, reason: str, value: float) -> Outcome:
        details = {"noise": self.judge.noise(value)}
        return Outcome(status, reason, value, memory=self.judge.memory, details=details)
