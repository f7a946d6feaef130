"""`sia check`: try the evaluation, the sandbox and the provider before a run depends on them."""

import math
import re
import shlex
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace
from enum import StrEnum
from functools import partial
from statistics import median

from sia_tui.config.direction import default_direction
from sia_tui.config.schema import Config, LlmSettings
from sia_tui.config.scope import Scope
from sia_tui.config.usable import require_evaluation
from sia_tui.core.display import counted, duration, number, share, spend
from sia_tui.core.errors import LimitReached, SiaError
from sia_tui.core.events import Emit, Event, Notice, Working
from sia_tui.core.experiment import Experiment, Usage
from sia_tui.engine.baseline import Baselines
from sia_tui.engine.steering import Steering
from sia_tui.evaluate.context import end_of, quoted
from sia_tui.evaluate.evaluator import Evaluator
from sia_tui.evaluate.suggest import REPORTS, ReportFinder, report_flag, suggest_metrics
from sia_tui.evaluate.vetting import Vetting
from sia_tui.guard import Guard
from sia_tui.propose.model import ModelProposer
from sia_tui.propose.proposer import Brief
from sia_tui.providers.catalog import strong_settings
from sia_tui.sandbox import Enforcement
from sia_tui.search.sequential import SMALL
from sia_tui.search.strategy import Strategy
from sia_tui.session.access import new_id, take
from sia_tui.session.parts import context_of, evaluators_of, judge_of, proposer_of, secrets_of
from sia_tui.session.roles import Roles
from sia_tui.store.files import Version
from sia_tui.store.project import Project
from sia_tui.store.session import SessionStore
from sia_tui.store.targets import find_targets, target_encodings
from sia_tui.workspace.interface import USE_THE_PROJECT

_NOISE_SECONDS, _NOISE_ROUNDS = 10, 3  # further baselines, for a better estimate of the noise
_IF_QUICK, _IF_SLOW = 7, 1.5  # measurements of a noisy metric for each candidate; see docs/judge.md
_MODEL_SECONDS = 20  # a guess at the time of one proposal
_WORKSPACES = {
    "copy": "copy. Commands run in a private copy of the project.",
    "project": "project. Commands run in your own files, and what they write stays there.",
}


class Grade(StrEnum):
    OK = "ok"
    NOTE = "note"
    PROBLEM = "problem"


Tell = Callable[[str, Grade, str], None]  # a finding: its topic, its grade and its text


async def preflight(config: Config, tell: Tell, progress: Emit) -> None:
    """Raises SiaError if the evaluation cannot be run at all. `progress` gets `Working` events."""
    project, scope, secrets = Project.at(config.root), Scope.of(config), secrets_of(config)
    for note in target_encodings(project, find_targets(project, scope)):
        tell("target", Grade.NOTE, note)
    require_evaluation(config, metric=False)
    Guard(scope, config.guard, secrets)
    # Without a Started event this is no session, but a kill is repaired like any other.
    with (
        take(project, "sia check") as (journal, repairs),
        closing(SessionStore(project, journal, f"check-{new_id()}")) as store,
    ):
        await _Preflight(config, store, tell, progress).run(repairs)


class _Preflight:
    def __init__(self, config: Config, store: SessionStore, tell: Tell, progress: Emit) -> None:
        self._config, self._store, self._tell, self._progress = config, store, tell, progress
        # Without a target model, a missing provider is only one finding among the others.
        roles = Roles.of(config) if config.target_agent_profile else None
        store.secrets = secrets_of(config, roles)
        self._context = context_of(config, store, roles)
        self._evaluators = evaluators_of(self._context)
        self._judge = judge_of(config, store)

    async def run(self, repairs: list[Notice]) -> None:
        relay = partial(self._relay, "baseline", Grade.PROBLEM)
        for notice in repairs:
            relay(notice)
        try:
            # What a pool says of itself is advice, and no fault of the project's.
            self._store.listener = partial(self._relay, "workers", Grade.NOTE)
            sandbox = await self._evaluators.start()
            self._store.listener = relay
            tell_sandbox(self._tell, sandbox)
            self._tell("workspace", Grade.OK, _WORKSPACES[self._config.workspace])
            if self._config.metric or self._config.benchmark:
                await self._try_everything()
            else:
                await self._suggest()
        finally:
            await self._context.close()
            self._context.checkout.scripts.restore(None)

    def _relay(self, topic: str, if_warning: Grade, event: Event) -> None:
        if isinstance(event, Notice):
            self._tell(topic, if_warning if event.warning else Grade.NOTE, event.text)
        elif isinstance(event, Working):
            self._progress(event)

    async def _try_everything(self) -> None:
        archive, nobody = self._store.archive, Steering(self._store, attended=False)
        strategy = Strategy(self._config, archive)
        await Baselines(self._evaluators, self._judge, strategy, nobody).catch_up(vetted=False)
        baseline, calibration = archive.best, archive.calibration
        assert baseline and calibration
        self._report_metric(baseline)
        self._offer_report(self._store.record(baseline.n).log)
        noise = None
        while noise is None:  # again, if the worker is lost
            async with self._evaluators.lease(baseline.n, vetted=False) as evaluator:
                found = await self._measure_noise(baseline, evaluator)
                await self._break_targets(Vetting(self._context, evaluator, baseline))
                diagnosis = await self._diagnose(baseline, evaluator)
                noise = found
        usage = await self._ask_provider(diagnosis)
        seconds = dict(calibration.seconds)  # the slowest runs, such as a warm-up with cold caches
        if scores := archive.scores(baseline.version or "", baseline.snapshot):
            seconds[self._config.main_command] = median(score.seconds for score in scores)
        self._forecast(seconds, noise, usage)

    async def _suggest(self) -> None:
        checkout, score = self._context.checkout, None
        checkout.left = checkout.read()
        await self._context.renew()
        while score is None:
            async with self._evaluators.lease(0) as evaluator:
                measured = await evaluator.measure(
                    version := Version.of(checkout.left), "Measuring"
                )
                reports, score = await self._reports(evaluator, version), measured
        found = reports + suggest_metrics(score.log)
        if score.failure and not found:
            what = "The evaluate command failed"
            raise self._context.unmeasurable(what, score.failure.reason, score.log)
        found = [*found[:8], ("@seconds", score.seconds)]
        rows = [
            f"--metric {shlex.quote(spec)}  reads {number(value)}, to {default_direction(spec)}"
            for spec, value in found
        ]
        text = "\n".join(["None is set. One of these would work:", *rows])
        self._tell("metric", Grade.PROBLEM, text)
        if not reports:
            self._offer_report(score.log)

    async def _reports(self, evaluator: Evaluator, version: Version) -> list[tuple[str, float]]:
        """Those that the command names, as its run has left them."""
        named = re.findall(r"[\w./-]+\.(?:json|xml)\b", self._config.evaluate or "")
        request = evaluator.commands.request("true", version)
        request = replace(request, fresh=False, reader=partial(ReportFinder, sorted(set(named))))
        result = await evaluator.commands.run(request, "Looking for reports")
        return list(result.reading.others.items())

    def _offer_report(self, log: str) -> None:
        if (offer := report_flag(log)) and not (self._config.metric or "").endswith(REPORTS):
            text = (
                f"This tool can write a report, which gives a score for each case: add {offer[0]}"
                f" to it, and use --metric {offer[1]}"
            )
            self._tell("report", Grade.NOTE, text)

    def _report_metric(self, baseline: Experiment) -> None:
        each = f"one measurement takes {baseline.seconds / baseline.measurements:.2g}s or less"
        if baseline.metric is None:
            text = f"The gate scripts run; {each}."
        else:
            usual = self._store.archive.calibration
            unit = usual.units.get("", "") if usual else ""
            read = f"`{self._config.metric}` reads {number(baseline.metric)} {unit}".strip()
            text = f"{read}, to {self._config.direction}; {each}."
        if others := ", ".join(f"{k} {number(v)}" for k, v in baseline.others.items()):
            text += f"\nPrinted: {others}."
        self._tell("metric", Grade.OK, text)
        if baseline.holdout is not None:
            self._tell("hold-out", Grade.OK, f"It reads {number(baseline.holdout)}.")

    async def _measure_noise(self, baseline: Experiment, evaluator: Evaluator) -> float:
        value, version = baseline.metric, self._store.version(baseline)
        if value is None or (self._config.benchmark and not self._store.archive.memory):
            self._tell("noise", Grade.NOTE, "Not measured: the gate script decides.")
            return 0

        async def sample() -> float:
            score = await evaluator.measure(version, "Measuring")
            if score.failure:
                what = "The evaluation failed on a repeat"
                raise self._context.unmeasurable(what, score.failure.reason, score.log)
            return score.metric or 0

        deadline, judge = time.monotonic() + _NOISE_SECONDS, self._judge.test()
        for _ in range(_NOISE_ROUNDS):
            if time.monotonic() + baseline.seconds < deadline:
                await judge.estimate(sample)
        noise, detectable = judge.noise(value), judge.detectable(value)
        if noise:
            text = (
                f"Repeats differ by {share(noise, value)} (one standard deviation). The smallest"
                f" gain that can be detected is about {share(detectable, value)}."
            )
            if self._config.judge.repeats == "auto":
                small = share(SMALL * noise, value)
                text += f"\nGains from about {small} are held, and confirmed together."
        elif judge.memory:
            text = "None: repeats gave the same value, so any gain can be detected."
        else:
            text = "Not measured, as `repeats` is 1: a lucky measurement can be kept."
        self._tell("noise", Grade.OK, text)
        return noise

    async def _break_targets(self, vetting: Vetting) -> None:
        for name, paths in vetting.groups.items():
            reaction = await vetting.broken(paths)
            for disturbance in self._store.archive.disturbances:
                raise SiaError(f"{disturbance.reason}.", "A run would stop here.")
            if reaction:
                self._tell("target", Grade.OK, f"With {name} broken, {reaction}.")
                continue
            text = (
                f"The score ignores the target: with {name} broken, the result is the same. The"
                " command may read a stale copy, a cached build or an installed package. If the"
                " target is a stub that scores nothing yet, this is expected."
            )
            if self._context.workspaces.is_copy:
                text += f" If the command reads the project itself: {USE_THE_PROJECT}"
            self._tell("target", Grade.PROBLEM, text)

    async def _diagnose(self, baseline: Experiment, evaluator: Evaluator) -> str:
        if not self._config.diagnose or self._config.llm.provider == "tuner":
            return ""
        found = await evaluator.diagnose(self._store.version(baseline))
        if found.problem:
            grade, text = Grade.PROBLEM, f"It failed: {found.problem}.{end_of(found.log)}"
        else:  # a profile's top rows come first
            lines = found.log.strip().splitlines()
            grade = Grade.OK if lines else Grade.PROBLEM
            text = f"It prints {counted(len(lines), 'line')}.{quoted('start', lines[:15])}"
        self._tell("diagnose", grade, text)
        return found.text

    async def _ask_provider(self, diagnosis: str) -> Usage | None:
        """The likely usage of one proposal, if there is a proposer that works."""
        brief = Brief.of(self._store, self._store.archive.best, self._context.budget.check)
        try:
            roles = Roles.of(self._config)
            for notice in roles.notices():
                self._tell("provider", Grade.NOTE, notice.text)
            if roles.proposer.provider == "tuner":
                first = await proposer_of(roles, self._store.secrets, seed=0).propose(brief)
                self._tell("provider", Grade.OK, f"The tuner would try {first.hypothesis}.")
                return Usage()
            if model := await ask_proposers(self._tell, "provider", roles):
                return model.estimate(brief, diagnosis)
        except SiaError as error:
            self._tell("provider", Grade.PROBLEM, f"{error.message}\n{error.hint}".strip())
        except LimitReached as limit:
            self._tell("provider", Grade.PROBLEM, limit.detail)
        return None

    def _forecast(self, took: Mapping[str, float], noise: float, each: Usage | None) -> None:
        config, count = self._config, self._config.limits.max_iterations
        repeats = config.judge.repeats
        proposing = _MODEL_SECONDS if each and each.tokens else 0
        is_cheap = Strategy(config, self._store.archive).is_cheap(proposing)
        if_noisy = _IF_QUICK if is_cheap else _IF_SLOW
        measurements = (if_noisy if noise else 1) if repeats == "auto" else repeats
        if most := config.limits.max_measurements:
            count = min(count, math.ceil(most / measurements))
        runs = {config.build: 1, config.evaluate: 1, config.main_command: measurements}
        seconds = count * sum(once * runs.get(command, 0) for command, once in took.items())
        total_measurements = counted(round(count * measurements), "measurement")
        text = f"{count} iterations: about {total_measurements}, in {duration(seconds)}"
        if config.workers != 1:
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
        self._tell("forecast", Grade.OK, f"{text}.")


def tell_sandbox(tell: Tell, sandbox: Enforcement) -> None:
    grade = Grade.NOTE if sandbox.backend == "none" else Grade.OK
    tell("sandbox", grade, f"{sandbox.backend}. {sandbox.description}")


async def ask_proposers(tell: Tell, topic: str, roles: Roles) -> ModelProposer | None:
    """Ask the usual model and the strong one. Returns the first, if it answers."""
    usual = await ask_model(tell, topic, roles, roles.proposer)
    if usual and (strong := strong_settings(roles.proposer)):
        await ask_model(tell, topic, roles, strong)
    return usual


async def ask_model(tell: Tell, topic: str, roles: Roles, llm: LlmSettings) -> ModelProposer | None:
    config = roles.config.model_copy(update={"llm": llm})
    model = ModelProposer(config, secrets_of(config, roles))
    try:
        used = await model.check()  # an agent with its own login is only looked for
        said = f"answers ({spend(used)})" if llm.provider else "is found. It was not run"
        tell(topic, Grade.OK, f"{model.name} {said}.")
        return model
    except SiaError as error:
        tell(topic, Grade.PROBLEM, f"{error.message}\n{error.hint}".strip())
        return None
    finally:
        await model.close()
