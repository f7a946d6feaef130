"""Artifact mode: a command prints a metric, and the judge compares it."""

from functools import partial

from sia_tui.core.display import number
from sia_tui.core.events import Notice
from sia_tui.core.experiment import Experiment, Interval, Status
from sia_tui.engine.bench import Bench
from sia_tui.engine.ledger import Outcome
from sia_tui.engine.referee import Referee, hold_to_bounds, pass_checks
from sia_tui.engine.review import Overtaken
from sia_tui.engine.trial import Failed, Trial
from sia_tui.evaluate.metric import Metric
from sia_tui.sandbox import CommandResult
from sia_tui.search.sequential import FINAL_PAIRS, Ruling, SequentialTest


class Artifact(Referee):
    def __init__(self, bench: Bench) -> None:
        super().__init__(bench)
        config = bench.config
        assert config.evaluate and config.metric
        self._command = config.evaluate
        self._metric = Metric(config.metric, config.metric_pick)

    async def establish(self, trial: Trial) -> Outcome:
        # What an earlier evaluator's noise was says nothing now.
        judge = (
            self._judge()
            if trial.calibration
            else SequentialTest(self._config.direction, self._config.judge)
        )
        value = await judge.establish(partial(self._sample, trial))
        if not trial.calibration:
            self._describe(trial.measurements[0])
        return _outcome(judge, Status.KEPT, "", value)

    async def contest(self, trial: Trial, current: Experiment | None) -> Outcome:
        assert current
        judge, olds = self._judge(), list[float]()

        async def candidate() -> float:
            confirming = trial.measurements and self._config.judge.repeats == "auto"
            replaced = self._state.best_n != current.n
            if confirming and (replaced or self._must_queue(trial, current)):
                raise Overtaken  # to confirm it against an old version would prove nothing
            value = await self._sample(trial)
            hold_to_bounds(self._config, trial, value)
            return value

        async def again() -> float:
            olds.append(await self._sample_again(trial, current))
            return olds[-1]

        if current.metric is None:
            value = await judge.establish(candidate)
            ruling = Ruling(True, value, f"it works, and #{current.n} did not")
        else:
            steady = not judge.noise(current.metric)
            ruling = await judge.compare(candidate, again, current.metric)
            if steady and self._state.best is current and self._judge().noise(current.metric):
                judge = self._judge()  # another worker has found noise meanwhile
                ruling = await judge.compare(candidate, again, current.metric)
            # The recorded metric may be another machine's.
            if ruling.keep and trial.remote and not olds and await again() != current.metric:
                judge = self._judge()
                ruling = await judge.compare(candidate, again, await judge.establish(again))
        if ruling.keep:
            await pass_checks(self._config, trial)
        status = Status.KEPT if ruling.keep else Status.DISCARDED
        return _outcome(judge, status, ruling.reason, ruling.metric)

    async def rehearse(self, trial: Trial) -> None:
        candidate = trial.candidate
        doing = f"Measuring #{candidate.n} on top of #{candidate.parent}, in case that is kept"
        measurement = await trial.run(self._command, doing, metric=self._metric)
        trial.measurements.append(measurement)
        trial.attempts.rehearsal = trial.conditions, measurement

    async def verify(self, trial: Trial, start: Experiment) -> Interval | None:
        best = self._state.experiments[trial.candidate.n]
        if not self._in_doubt(start, best):
            return None
        return await self._judge().verify(
            partial(self._sample_again, trial, start), partial(self._sample_again, trial, best)
        )

    def verify_seconds(self, start: Experiment, best: Experiment) -> float:
        calibration = self._state.calibration
        if not (calibration and self._in_doubt(start, best)):
            return 0
        # The three spare ones let the iteration that starts now finish too.
        return (2 * FINAL_PAIRS + 3) * calibration.seconds.get(self._command, 0)

    def _judge(self) -> SequentialTest:
        """One for each trial, since trials overlap. What it learns goes into its outcome."""
        return SequentialTest(self._config.direction, self._config.judge, self._state.memory)

    def _must_queue(self, trial: Trial, current: Experiment) -> bool:
        """Whether an earlier winner is likely to be kept first. With noise, most are not."""
        fresh = trial.worker and len(trial.measurements) == 1 and not trial.attempts.won
        winners = (n for n, attempts in self._ledger.attempts.items() if attempts.won)
        return bool(fresh and not current.noise) and any(n in self._ledger.taken for n in winners)

    def _in_doubt(self, start: Experiment, best: Experiment) -> bool:
        if best.metric is None or start.version == best.version:
            return False
        return self._judge().noise(best.metric) > 0 or start.evaluator != best.evaluator

    async def _sample(self, trial: Trial) -> float:
        again = " again" if trial.measurements else ""
        doing = f"Measuring #{trial.candidate.n}{again}"
        rehearsal, trial.attempts.rehearsal = trial.attempts.rehearsal, None
        if rehearsal and rehearsal[0] == trial.conditions:
            measurement = rehearsal[1]
            trial.attempts.measurements -= 1  # this trial counts it now
        else:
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

    def _value(self, trial: Trial, measurement: CommandResult) -> float:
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

    def _describe(self, first: CommandResult) -> None:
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


def _outcome(judge: SequentialTest, status: Status, reason: str, value: float) -> Outcome:
    details = {"noise": judge.noise(value)}
    return Outcome(status, reason, value, memory=judge.memory, details=details)
