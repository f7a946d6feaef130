"""What a mode supplies to the loop, and the checks that every mode shares."""

from abc import ABC, abstractmethod

from sia_tui.config.flat import Flat
from sia_tui.config.schema import Config
from sia_tui.core.display import number
from sia_tui.core.errors import SiaError
from sia_tui.core.events import Emit, Notice, Said, Voice
from sia_tui.core.experiment import Author, Experiment, Interval, Status
from sia_tui.engine.bench import Bench
from sia_tui.engine.ledger import Outcome
from sia_tui.engine.trial import Failed, Trial
from sia_tui.evaluate.metric import Metric
from sia_tui.sandbox import sandbox_hint

_CANNOT_RUN = (126, 127)  # the shell's codes for a command that is missing or not executable


class Unmeasurable(SiaError):
    """The evaluation does not work."""


class Referee(ABC):
    """Measures and judges, for one mode. A trial ends early by raising Failed."""

    def __init__(self, bench: Bench) -> None:
        self._config = bench.config
        self._ledger = bench.ledger
        self._state = bench.ledger.state

    @abstractmethod
    async def establish(self, trial: Trial) -> Outcome:
        """Measure a version that is adopted whatever it scores: the baseline, or a hand edit."""

    @abstractmethod
    async def contest(self, trial: Trial, current: Experiment | None) -> Outcome:
        """Keep or discard a candidate."""

    async def rehearse(self, trial: Trial) -> None:  # noqa: B027 - optional
        """Do what a `contest` of the same version can take over."""

    async def verify(self, trial: Trial, start: Experiment) -> Interval | None:
        """Measure the whole gain afresh, if the recorded one cannot be taken at its word."""
        return None

    def verify_seconds(self, start: Experiment, best: Experiment) -> float:
        """About how long `verify` will take."""
        return 0

    def needs_establishing(self, current: Experiment) -> bool:
        """Whether a version that a rollback restored must be measured before it is built on."""
        calibration = self._state.calibration
        return calibration is None or calibration.evaluator != current.evaluator

    def check_limits(self) -> None:  # noqa: B027 - optional
        """Raise LimitReached for a limit of this mode's own."""

    def extension(self, count: int) -> Flat:
        """The settings for going on `count` more times."""
        return {"limits.max_iterations": self._state.iterations + count}

    def improved(self, fresh: list[Experiment]) -> bool:
        """Whether a run that adopted these experiments found what it was after."""
        keeps = {e.n for e in fresh if e.status == Status.KEPT and e.author != Author.HUMAN}
        return any(experiment.n in keeps for experiment in self._state.lineage())

    def settled(self) -> None:  # noqa: B027 - optional
        """Called when a trial's outcome is in the journal."""


def hold_to_bounds(config: Config, trial: Trial, metric: float | None) -> None:
    for bound in config.require:
        value = trial.others.get(bound.name)
        if value is None or not bound.holds(value):
            found = (
                "was not printed as one finite number" if value is None else f"is {number(value)}"
            )
            raise Failed(Status.DISCARDED, f"requires {bound}, but {bound.name} {found}", metric)


async def pass_checks(config: Config, trial: Trial) -> None:
    for command in config.checks:
        result = await trial.run(command, f"Checking #{trial.candidate.n}: {command}")
        if failure := trial.failure(command, result):
            if not trial.calibration and result.exit_code in _CANNOT_RUN:
                raise unusable(f"The check `{command}` cannot be run", failure, result.log)
            trial.log += f"\n$ {command}\n{result.log}"
            raise Failed(Status.CRASHED, f"the check `{command}` failed: {failure}")


async def warn_of_unmet_conditions(config: Config, trial: Trial, emit: Emit) -> None:
    """A baseline may break a bound or a check, but the user should know before they pay."""
    for bound in config.require:
        if bound.name not in trial.others:
            raise SiaError(
                f"require: the evaluation printed no `{bound.name}`.",
                f"It printed: {', '.join(trial.others) or 'no other metric'}.",
            )
    try:
        await pass_checks(config, trial)
        hold_to_bounds(config, trial, None)
    except Failed as failed:
        emit(Notice(f"On the baseline, {failed}. Only a change that mends this is kept.", True))


async def hold_out(config: Config, trial: Trial, emit: Emit) -> float | None:
    """The hold-out's value. It decides nothing, and its output is not recorded for the model."""
    if not (config.holdout and config.metric):
        return None
    metric = Metric(config.metric, config.metric_pick)
    doing = f"Measuring #{trial.candidate.n} on the hold-out"
    emit(Said(trial.candidate.n, Voice.OUTPUT, "On the hold-out:\n"))
    result = await trial.run(config.holdout, doing, metric=metric)
    allowed = trial.calibration.exit_code if trial.calibration else result.exit_code
    if failure := trial.failure(config.holdout, result, allowed or 0) or result.problem:
        if not trial.calibration:
            raise unusable("The hold-out command gave no metric", failure, result.log)
        emit(Notice(f"The hold-out failed on #{trial.candidate.n}: {failure}", True))
        return None
    return result.value


def unusable(what: str, why: str, log: str) -> Unmeasurable:
    return Unmeasurable(
        f"{what}: {why.rstrip('.')}.{ending(log)}",
        sandbox_hint(log) or "`sia check` tries the command, and suggests patterns for its metric.",
    )


def ending(log: str) -> str:
    tail = "".join(f"\n  | {line[:300]}" for line in log.strip().splitlines()[-15:])
    return f"\nThe end of its output:{tail}" if tail else ""
