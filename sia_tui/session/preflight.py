"""`sia check`: try the evaluation, the sandbox and the provider before a run depends on them."""

import math
import shlex
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from enum import StrEnum

from sia_tui.config.schema import Config
from sia_tui.config.scope import Scope
from sia_tui.config.usable import require_evaluation
from sia_tui.core.display import duration, number, share, spend
from sia_tui.core.errors import LimitReached, SiaError
from sia_tui.core.events import Event, Notice
from sia_tui.core.experiment import Author, Experiment, Record, Status, Usage
from sia_tui.engine.desk import Edited
from sia_tui.engine.gate_files import restore_gate_files
from sia_tui.engine.ledger import Ledger, Outcome
from sia_tui.engine.loop import brief_of
from sia_tui.engine.referee import unusable
from sia_tui.engine.steering import Steering
from sia_tui.engine.tampering import Tampered
from sia_tui.engine.trial import Failed, Trial
from sia_tui.engine.trials import Trials
from sia_tui.evaluate.metric import Metric
from sia_tui.evaluate.suggest import suggest_metrics
from sia_tui.guard import Guard
from sia_tui.propose.model import ModelProposer
from sia_tui.sandbox import CommandResult, Enforcement
from sia_tui.search.sequential import SequentialTest
from sia_tui.session.access import new_id, take
from sia_tui.session.parts import bench_of, referee_of, secrets_of
from sia_tui.session.roles import Roles
from sia_tui.store.project import Project
from sia_tui.store.targets import find_targets
from sia_tui.workspace import vetting
from sia_tui.workspace.pool import Lost

_NOISE_SECONDS, _NOISE_ROUNDS = 10, 3  # further baselines, for a better estimate of the noise
_NOISY_MEASUREMENTS = 2.2  # for each candidate; see docs/judge.md


class Grade(StrEnum):
    OK = "ok"
    NOTE = "note"
    PROBLEM = "problem"


@dataclass(frozen=True)
class Finding:
    topic: str
    grade: Grade
    text: str


async def preflight(config: Config, tell: Callable[[Finding], None]) -> None:
    """Raises SiaError if the evaluation cannot be run at all."""
    project, scope, secrets = Project.at(config.root), Scope.of(config), secrets_of(config)
    find_targets(project, scope)
    require_evaluation(config, metric=False)
    Guard(scope, config.guard, secrets)

    def relay(event: Event) -> None:
        if isinstance(event, Notice):
            tell(Finding("baseline", Grade.PROBLEM if event.warning else Grade.NOTE, event.text))

    # Without a Started event this is no session, but a kill is repaired like any other.
    with (
        take(project, "sia check") as (journal, repairs),
        closing(Ledger(project, journal, f"check-{new_id()}", relay)) as ledger,
    ):
        for notice in repairs:
            relay(notice)
        await _Preflight(config, ledger, scope, tell).run()


class _Preflight:
    def __init__(
        self, config: Config, ledger: Ledger, scope: Scope, tell: Callable[[Finding], None]
    ) -> None:
        self._config, self._ledger, self._scope, self._tell = config, ledger, scope, tell
        # Without a target model, a missing provider is only one finding among the others.
        roles = Roles.of(config) if config.target_agent_profile else None
        ledger.secrets = secrets_of(config, roles)
        self._bench = bench_of(config, ledger, scope, roles)
        self._command = config.benchmark or config.evaluate or ""
        self._metric = Metric(config.metric, config.metric_pick) if config.metric else None

    async def run(self) -> None:
        try:
            sandbox = await self._start()
            grade = Grade.NOTE if sandbox.backend == "none" else Grade.OK
            self._tell(Finding("sandbox", grade, f"{sandbox.backend}. {sandbox.description}"))
            if self._metric or self._config.benchmark:
                await self._try_everything()
            else:
                await self._suggest()
        except vetting.Untrusted as error:
            self._tell(Finding("workers", Grade.PROBLEM, f"{error.message}\n{error.hint}".strip()))
        except Lost as lost:
            raise SiaError(f"{lost}.", "Check again. A run would go on with another.") from None
        except (Edited, Failed, Tampered) as trouble:
            raise SiaError(
                f"{trouble}.", "A run would stop here. See docs/evaluations.md."
            ) from None
        finally:
            await self._bench.close()
            self._bench.desk.clear()
            restore_gate_files(self._ledger, None)

    async def _start(self) -> Enforcement:
        """What a pool says of itself is advice, and no fault of the project's."""
        relay = self._ledger.listener

        def advise(event: Event) -> None:
            if isinstance(event, Notice):
                self._tell(Finding("workers", Grade.NOTE, event.text))

        self._ledger.listener = advise
        try:
            return await self._bench.start()
        finally:
            self._ledger.listener = relay

    async def _try_everything(self) -> None:
        referee = referee_of(self._bench, self._scope)
        nobody = Steering(self._ledger, attended=False)
        await Trials(self._bench, referee, nobody).adopt()
        baseline, calibration = self._ledger.state.best, self._ledger.state.calibration
        assert baseline and calibration
        self._report_metric(baseline)
        if self._bench.pool:
            self._tell(Finding("workers", Grade.OK, "The evaluation works in a worker's copy."))
        async with self._bench.trial(baseline) as trial:
            noise, margin = await self._measure_noise(baseline, trial)
        for name, paths in vetting.groups(self._ledger.current_files).items():
            await self._break(baseline, name, paths, margin)
        usage = await self._ask_provider()
        each = sum(
            calibration.seconds.get(command or "", 0)
            for command in (self._config.benchmark, self._config.evaluate)
        )
        self._forecast(each, noise, usage)

    async def _suggest(self) -> None:
        desk = self._bench.desk
        desk.left = desk.read()
        async with self._bench.trial(desk.open_edit(desk.left, "Baseline")) as trial:
            result = await trial.run(self._command, "Measuring")
        failure, found = trial.failure(self._command, result), suggest_metrics(result.log)
        if failure and not found:
            raise unusable("The evaluate command failed", failure, result.log)
        found = [*found[:8], ("@seconds", result.seconds)]
        rows = [f"--metric {shlex.quote(spec)}  reads {number(value)}" for spec, value in found]
        text = "\n".join(["None is set. One of these would work:", *rows])
        self._tell(Finding("metric", Grade.PROBLEM, text))

    def _report_metric(self, baseline: Experiment) -> None:
        each = f"one measurement takes {baseline.seconds / baseline.measurements:.2g}s or less"
        if baseline.metric is None:
            text = f"The gate scripts run; {each}."
        else:
            read = f"`{self._config.metric}` reads {number(baseline.metric)}"
            text = f"{read}, to {self._config.direction}; {each}."
        if others := ", ".join(f"{k} {number(v)}" for k, v in baseline.others.items()):
            text += f"\nPrinted: {others}."
        self._tell(Finding("metric", Grade.OK, text))
        if baseline.holdout is not None:
            self._tell(Finding("hold-out", Grade.OK, f"It reads {number(baseline.holdout)}."))

    async def _measure_noise(self, baseline: Experiment, trial: Trial) -> tuple[float, float]:
        """The noise, and the least difference from the baseline that is more than noise."""
        value = baseline.metric
        if value is None or self._config.benchmark:
            self._tell(Finding("noise", Grade.NOTE, "Not measured: the gate script decides."))
            return 0, math.inf  # so only a failure shows that a broken target matters

        async def sample() -> float:
            result = await trial.run(self._command, "Measuring", metric=self._metric)
            if result.value is None:
                raise unusable("The evaluation failed on a repeat", result.problem, result.log)
            return result.value

        deadline = time.monotonic() + _NOISE_SECONDS
        judge = SequentialTest(
            self._config.direction, self._config.judge, self._ledger.state.memory
        )
        for _ in range(_NOISE_ROUNDS):
            if time.monotonic() + baseline.seconds < deadline:
                await judge.establish(sample)
        noise, detectable = judge.noise(value), judge.detectable(value)
        if noise:
            text = (
                f"Repeats differ by {share(noise, value)} (one standard deviation). The smallest"
                f" gain that can be detected is about {share(detectable, value)}."
            )
        elif judge.memory:
            text = "None: repeats gave the same value, so any gain can be detected."
        else:
            text = "Not measured, as `repeats` is 1: a lucky measurement can be kept."
        self._tell(Finding("noise", Grade.OK, text))
        return noise, 3 * noise

    async def _break(
        self, baseline: Experiment, name: str, paths: list[str], margin: float
    ) -> None:
        ledger, files = self._ledger, vetting.broken(self._ledger.current_files, paths)
        broken = ledger.checkpoint(ledger.number(Author.HUMAN, f"Break {name}"), files, Record())
        try:
            async with self._bench.trial(broken) as trial:
                for _ in range(vetting.REPEATS if 0 < margin < math.inf else 1):
                    result = await trial.run(self._command, "Measuring", metric=self._metric)
                    if not (reaction := self._reaction(baseline, trial, result, margin)):
                        break
        finally:
            self._bench.desk.clear()
        ledger.decide(trial.candidate, Outcome(Status.VOID, "broken on purpose"))
        if reaction:
            self._tell(Finding("target", Grade.OK, f"With {name} broken, {reaction}."))
        else:
            text = (
                f"The score ignores the target: with {name} broken, the result is the same. The"
                " command may read a stale copy, a cached build or an installed package."
            )
            self._tell(Finding("target", Grade.PROBLEM, text))

    def _reaction(
        self, baseline: Experiment, trial: Trial, result: CommandResult, margin: float
    ) -> str:
        assert trial.calibration
        if result.exit_code != trial.calibration.exit_code:
            return "the command fails" if result.exit_code != 0 else "the command succeeds"
        if baseline.metric is None:
            return ""
        if result.value is None:
            return "there is no metric"
        moved = abs(result.value - baseline.metric) > margin
        return f"the metric is {number(result.value)}" if moved else ""

    async def _ask_provider(self) -> Usage | None:
        """The likely usage of one proposal, if there is a proposer that works."""
        brief = brief_of(self._config, self._ledger)
        try:
            roles = Roles.of(self._config)
            config = roles.proposing
            for notice in roles.notices():
                self._tell(Finding("provider", Grade.NOTE, notice.text))
            if config.llm.provider == "tuner":
                from sia_tui.propose.tuner import Tuner

                first = await Tuner(config.direction, seed=0).propose(brief)
                self._tell(
                    Finding("provider", Grade.OK, f"The tuner would try {first.hypothesis}.")
                )
                return Usage()
            model = ModelProposer(config, self._ledger.secrets)
            try:
                used = await model.check()
                ran = config.llm.provider  # an agent with its own login is only looked for
                said = f"answers ({spend(used)})" if ran else "is found. It was not run"
                self._tell(Finding("provider", Grade.OK, f"{model.name} {said}."))
                return model.estimate(brief)
            finally:
                await model.close()
        except SiaError as error:
            self._tell(Finding("provider", Grade.PROBLEM, f"{error.message}\n{error.hint}".strip()))
        except LimitReached as limit:
            self._tell(Finding("provider", Grade.PROBLEM, limit.detail))
        return None

    def _forecast(self, seconds: float, noise: float, each: Usage | None) -> None:
        config, count = self._config, self._config.limits.max_iterations
        repeats = config.judge.repeats
        measurements = (_NOISY_MEASUREMENTS if noise else 1) if repeats == "auto" else repeats
        text = f"{count} iterations: about {duration(count * measurements * seconds)} of measuring"
        if self._bench.pool:
            text += ", shared among the workers"
        if each and each.tokens:
            calls = round(count * (1 - config.llm.tuner_share))
            total = Usage(
                each.input * calls,
                each.output * calls,
                None if each.cost is None else each.cost * calls,
                estimated=True,
            )
            text += (
                f", and {calls} proposals by the model ({spend(total)}, before repairs and caching)"
            )
        self._tell(Finding("forecast", Grade.OK, f"{text}."))
