"""Turning a version into a score. Nothing here decides what is kept."""

from contextlib import suppress
from dataclasses import dataclass, replace
from statistics import geometric_mean, median

from sia_tui.config.values import LINES, SECONDS
from sia_tui.core.display import one_line
from sia_tui.core.errors import SiaError
from sia_tui.core.events import Calibrated, Measured, Notice, Said, Voice
from sia_tui.core.experiment import Author, Candidate, Status
from sia_tui.core.score import Failure, Outcome, Score, medians
from sia_tui.evaluate import validation
from sia_tui.evaluate.commands import BASELINE_SECONDS, CommandRunner
from sia_tui.evaluate.context import EvaluationContext
from sia_tui.evaluate.metric import Metric
from sia_tui.evaluate.units import Unconvertible, convert
from sia_tui.sandbox.reader import CASES, Reading
from sia_tui.store.files import Version, texts
from sia_tui.workspace.interface import WARM_UP, RunRequest, RunResult, Workspace

_CANNOT_RUN = (126, 127)  # the shell's codes for a command that is missing or not executable
_DIAGNOSE_SECONDS = 300  # at least


@dataclass(frozen=True)
class Diagnosis:
    """What came of the `diagnose` command."""

    log: str
    problem: str = ""
    cut_off: bool = False  # it did not reach its end

    @property
    def text(self) -> str:
        return f"{self.log}\n[it failed: {self.problem}]" if self.problem else self.log


class Evaluator:
    """Measures versions for experiment `n`, in one leased workspace.

    This one reads a metric from a command. Gate mode and generations have subclasses.
    """

    _goes_by_metric = True  # else only the exit code says whether the main command worked

    def __init__(self, context: EvaluationContext, workspace: Workspace, n: int) -> None:
        self.workspace = workspace
        self.commands = CommandRunner(context, workspace, n)
        self.results: list[RunResult] = []  # of the main command, on any version
        self.fatal: SiaError | None = None  # ends the run, once the experiment is decided
        self._context, self._n = context, n
        self._config, self._store, self._emit = context.config, context.store, context.store.emit
        self._command = self._config.main_command
        self._measured_seconds = 0.0
        self._loaded: Version | None = None  # whose measurement the workspace holds the files of
        self._first: Reading | None = None  # stands for the baseline's until that is calibrated
        self._scores: list[tuple[Version, Score]] = []  # one for each of the `results`
        self._named = validation.named(self._config)
        self._units: dict[str, str] = {}  # of the names that the calibration does not have

    async def measure(self, version: Version, doing: str, *, trusted: bool = True) -> Score:
        """Run the main command once. A version that is not `trusted` may not print the metric."""
        score = await self.warm_up(version) or await self._measure(version, doing)
        may_be_wrong = score.failure or SECONDS in (self._config.metric, *self._named)
        if may_be_wrong and self.results and self.results[-1].suspended:
            score = await self._measure(version, doing)
        usual = self._context.calibration
        if usual and usual.output and not (trusted or score.failure):
            versions = self._store.best_files, version.files
            old, new = ("\n".join(texts(files).values()) for files in versions)
            result, jumped = self.results[-1], bool(self._jump(score))
            if why := validation.forgery(
                self._config, result, usual.output, old, new, jumped=jumped
            ):
                return score.failed(Status.VOID, why)
        return score

    async def measure_baseline(self, version: Version) -> Score:
        """A version that is adopted whatever it scores: the first, or a hand edit."""
        score = await self.measure(version, self._measuring)
        if not self._context.calibration and (line := self.results and self.results[-1].shut_out):
            why = f"the command reaches for the project's own folder ({one_line(line)})"
            return score.failed(Status.CRASHED, why)
        return score

    async def measure_candidate(self, version: Version) -> Score:
        return self.within_bounds(await self.measure(version, self._measuring, trusted=False))

    def within_bounds(self, score: Score) -> Score:
        if score.failure:
            return score
        baseline = self._store.archive.reference if self._context.calibration else score.others
        why = validation.broken_bound(self._config, score, self._known_units, baseline)
        return replace(score, failure=Failure(Status.DISCARDED, why)) if why else score

    async def complete_winner(self, version: Version, score: Score) -> Score:
        """What a version needs only if it may be kept: its checks, outputs and hold-out."""
        score = await self.check(version, score)
        return score if score.failure else await self._outputs_and_holdout(version, score)

    async def complete_baseline(self, version: Version, score: Score) -> Score:
        """A baseline may break a bound or a check, but the user should know before they pay."""
        if not self._context.calibration:
            last = self.results[-1]
            last = replace(last, reading=self._with_own_values(version, last))
            for notice in validation.remarks(self._config, score, last):
                self._emit(notice)
            if failure := self.within_bounds(await self.check(version, score)).failure:
                text = f"On the baseline, {failure.reason}. Only a change that mends this is kept."
                self._emit(Notice(text, warning=True))
        return await self._outputs_and_holdout(version, score)

    async def check(self, version: Version, score: Score) -> Score:
        """Run the `checks`, which see what the version's last measurement wrote."""
        for command in self._config.checks:
            request = await self._after_measuring(command, version)
            result = await self.commands.run(request, f"Checking #{self._n}: {command}")
            if failure := self.commands.failure(request, result):
                if not self._context.calibration and result.exit_code in _CANNOT_RUN:
                    what = f"The check `{command}` cannot be run"
                    raise self._context.unmeasurable(what, failure.reason, result.log)
                score = replace(score, log=f"{score.log}\n$ {command}\n{result.log}")
                why = f"the check `{command}` failed: {failure.reason}"
                return replace(score, failed_check=command).failed(failure.status, why)
        return score

    async def hold_out(self, version: Version) -> float | None:
        """The hold-out's value. It decides nothing, and its output is not recorded."""
        config, usual = self._config, self._context.calibration
        if not (config.holdout and config.metric):
            return None
        request = await self._after_measuring(config.holdout, version)
        request, self._loaded = replace(request, holdout=True, reader=self._metric.reader), None
        self._emit(Said(self._n, Voice.OUTPUT, "On the hold-out:\n"))
        result = await self.commands.run(request, f"Measuring #{self._n} on the hold-out")
        if not (failure := (score := self._score(request, result)).failure):
            return score.metric
        if not usual:
            what = "The hold-out command gave no metric"
            raise self._context.unmeasurable(what, failure.reason, result.log)
        self._emit(Notice(f"The hold-out failed on #{self._n}: {failure.reason}", warning=True))
        return None

    async def diagnose(self, version: Version) -> Diagnosis:
        """Run `diagnose`, after `build`. This is no measurement, and nothing is recorded."""
        request = self.commands.request(self._config.diagnose or "", version)
        if usual := self._context.calibration:  # a profiler slows a program down
            limit = max(_DIAGNOSE_SECONDS, 10 * usual.seconds.get(self._command, 0))
            request = replace(request, timeout=self._config.limits.max_eval_seconds or limit)
        request, result = await self._run_built(request, f"Diagnosing #{self._n}")
        failure, self._loaded = self.commands.failure(request, result), None
        return Diagnosis(result.log, failure.reason if failure else "", result.exit_code is None)

    async def warm_up(self, version: Version) -> Score | None:
        """Run the baseline once, for the caches that it fills, unless that has been done here.

        Returns a score of `version` if that run can stand for a measurement of it.
        """
        if await self.workspace.has_saved(WARM_UP):
            return None
        baseline = self._store.archive.baseline
        first = self._store.version(baseline) if baseline else version
        while True:
            request, result = await self._run_main(first, "Warming up", warm_up=True)
            if not (copied := await self.workspace.unshare(result.log)):
                break
            self._emit(
                Notice(f"The evaluation writes {', '.join(copied)}: it is copied, not shared.")
            )
        score = self._score(request, result)
        stands = first == version and (score.failure or not (result.wrote or self._config.build))
        self._record(first, score, warm_up=not stands)
        if stands:
            self.results.append(result)
            self._scores.append((version, score))
        return score if stands else None

    def calibrate(self) -> None:
        """Hold later candidates to what this evaluator's commands did."""
        before, last = self._context.calibration, self.results[-1]
        cases = self._cases(last.reading)
        working = [r for r in self.results[-2:] if not r.reading.problem] or [last]
        self._store.write(
            Calibrated(
                evaluator=self._context.series,
                setup=self._context.setup,
                exit_code=(before or last).exit_code or 0,
                units=self._known_units,
                output=validation.usual_output(working, list(cases)),
                seconds={**(before.seconds if before else {}), **self.commands.slowest},
                others=self._usual_others() | (self._store.archive.reference if before else {}),
            )
        )

    def conclude(self, candidate: Candidate, outcome: Outcome) -> None:
        """Record an outcome with the conditions that it was measured under."""
        usual = self._context.calibration
        if outcome.adopted and not (outcome.score.failure or (usual and usual.output)):
            self.calibrate()
        outcome = replace(
            outcome,
            flag="" if candidate.author == Author.HUMAN else self._jump(outcome.score),
            evaluator="" if outcome.status == Status.VOID else self._context.series,
            snapshot=self._context.workspaces.snapshot,
            other_seconds=self.commands.seconds - self._measured_seconds,
        )
        self._context.checkout.decide(candidate, outcome)

    @property
    def _metric(self) -> Metric:
        known = self._store.archive.calibration
        usual = self._first or (known.output if known else None)
        return Metric(self._config.metric, self._config.metric_pick, usual.lines if usual else ())

    @property
    def _known_units(self) -> dict[str, str]:
        usual = self._context.calibration
        return {**self._units, **(usual.units if usual else {})}

    @property
    def _measuring(self) -> str:
        return f"Measuring #{self._n} again" if self.results else f"Measuring #{self._n}"

    def _usual_others(self) -> dict[str, float]:
        """Of the version that was measured last. A later setting may name any of them."""
        if not self._scores:
            return {}
        last, latest = self._scores[-1]
        scores = [score for version, score in self._scores if version == last]
        seconds = median(score.seconds for score in scores)
        return medians(scores, latest.others) | {LINES: _lines(last), SECONDS: seconds}

    async def _measure(self, version: Version, doing: str) -> Score:
        request, result = await self._run_main(version, doing)
        self.results.append(result)
        self._scores.append((version, score := self._score(request, result)))
        return self._record(version, score)

    async def _run_main(
        self, version: Version, doing: str, *, warm_up: bool = False
    ) -> tuple[RunRequest, RunResult]:
        request = replace(self.commands.request(self._command, version), reader=self._metric.reader)
        if warm_up:
            timeout = self._config.limits.max_eval_seconds or max(request.timeout, BASELINE_SECONDS)
            request = replace(request, save_as=WARM_UP, timeout=timeout)
        return await self._run_built(request, doing)

    async def _run_built(self, request: RunRequest, doing: str) -> tuple[RunRequest, RunResult]:
        """A command on a fresh workspace, after `build`. If that fails, its own result."""
        version, self._loaded = request.version, None
        if self._config.build and not await self.workspace.has_saved(version.name):
            archive = self._store.archive
            needed = tuple(e.version or "" for e in (archive.baseline, archive.best) if e)
            build = self.commands.request(self._config.build, version)
            build = replace(build, save_as=version.name, builds_needed=needed)
            result = await self.commands.run(build, f"Building for #{self._n}")
            if self.commands.failure(build, result):
                return build, result
            request = replace(request, fresh=False)
        result, self._loaded = await self.commands.run(request, doing), version
        return request, result

    def _score(self, request: RunRequest, result: RunResult) -> Score:
        reading, usual = self._with_own_values(request.version, result), self._context.calibration
        if request.holdout:  # all of its cases count, not only the baseline's
            reading = replace(reading, summed_by="")
        score = self._in_known_units(reading)
        score = replace(score, seconds=result.seconds, log=result.log)
        # A test suite with failing tests exits non-zero, and still has a metric.
        code = (usual or next(iter(self.results), result)).exit_code
        has_metric = self._goes_by_metric and reading.value is not None
        failure = self.commands.failure(request, result, (code or 0) if has_metric else 0)
        if failure and not request.reader:
            return score.failed(failure.status, f"the build failed: {failure.reason}")
        problem = reading.problem if self._goes_by_metric else ""
        if not failure:
            problem = problem or self._cut_short(request, result)
            return score.failed(Status.CRASHED, problem) if problem else score
        # For a baseline, a pattern that misses is likelier to be the fault than the exit code.
        both = f"{failure.reason}; {problem}" if problem and not usual else failure.reason
        return score.failed(failure.status, both)

    def _with_own_values(self, version: Version, result: RunResult) -> Reading:
        """Adds what sia measures itself, where a setting names it."""
        reading = result.reading
        if self._config.metric == LINES and reading.value is not None:
            reading = replace(reading, value=_lines(version))
        if LINES in self._named:
            reading = replace(reading, others={**reading.others, LINES: _lines(version)})
        if SECONDS in self._named:
            others = {**reading.others, SECONDS: result.seconds}
            reading = replace(reading, others=others, units={**reading.units, SECONDS: "s"})
        return reading

    def _jump(self, score: Score) -> str:
        best = self._store.archive.best
        compares = best and best.evaluator == self._context.series
        return validation.jump(self._config.direction, score, best if compares else None)

    def _cut_short(self, request: RunRequest, result: RunResult) -> str:
        usual, candidate = self._context.calibration, self._store.archive.open.get(self._n)
        if not (self._config.metric and result.reading.matches):
            return ""
        if not (usual or self._first or request.holdout):
            self._first = result.reading
        own = request.holdout or (candidate is not None and candidate.author == Author.HUMAN)
        output = usual.output if usual else None
        if output and request.holdout:  # it has other cases, and may have fewer
            output = replace(output, matches=0)
        why = validation.cut_short(result, output, own=own)
        return why and f"the evaluation did not reach its end: {why}"

    def _in_known_units(self, reading: Reading) -> Score:
        """Every number is stored in the unit that its name first came with."""
        others, cases, value = {}, self._cases(reading), reading.value
        if reading.summed_by == "geomean":
            value = geometric_mean(cases.values())
        for name, other in reading.others.items():
            with suppress(Unconvertible):
                others[name] = self._convert(other, name, reading)
        try:
            cases = {name: self._convert(case, CASES, reading) for name, case in cases.items()}
            metric = None if value is None else self._convert(value, "", reading)
        except Unconvertible as error:
            why = f"its unit is not the baseline's: {error}"
            return Score(others=others).failed(Status.VOID, why)
        return Score(metric=metric, others=others, cases=cases)

    def _convert(self, value: float, name: str, reading: Reading) -> float:
        unit, usual = reading.units.get(name, ""), self._context.calibration
        if usual and name in usual.units:
            return convert(value, unit, usual.units[name])
        if name not in self._units:
            self._units[name] = unit
            if earlier := self._store.archive.calibration:
                with suppress(Unconvertible):  # a bound means the same once the evaluation changes
                    convert(1, unit, earlier.units.get(name, unit))
                    self._units[name] = earlier.units.get(name, unit)
        return convert(value, unit, self._units[name])

    def _cases(self, reading: Reading) -> dict[str, float]:
        """Of a benchmark report, only the baseline's: adding a quick case is no gain."""
        usual = self._context.calibration
        names = usual.output.cases if usual and usual.output else ()
        if names and reading.summed_by == "geomean" and reading.cases.keys() >= set(names):
            return {name: reading.cases[name] for name in names}
        return dict(reading.cases)

    def _record(self, version: Version, score: Score, *, warm_up: bool = False) -> Score:
        if not self.commands.quiet:
            self._measured_seconds += score.seconds
            event = Measured(
                n=self._n,
                version=version.name,
                snapshot=self._context.workspaces.snapshot,
                machine=self.workspace.machine,
                score=replace(score, log=""),
                warm_up=warm_up,
            )
            self._store.write(event)
        return score

    async def _after_measuring(self, command: str, version: Version) -> RunRequest:
        """A check may need what this version wrote, and a rival may have run since."""
        if self._config.build or any(result.wrote for result in self.results):
            await self._load_measured(version)
        request = replace(self.commands.request(command, version), fresh=self._loaded != version)
        self._loaded = version
        return request

    async def _load_measured(self, version: Version) -> Failure | None:
        if self._loaded == version:
            return None
        return (await self.measure(version, self._measuring)).failure

    async def _outputs_and_holdout(self, version: Version, score: Score) -> Score:
        saved = await self._save_outputs(version, score)
        if saved is not score or not self._config.holdout:
            return saved
        return replace(score, holdout=await self.hold_out(version))

    async def _save_outputs(self, version: Version, score: Score) -> Score:
        """The same score, unless the version fails when it has to write them again."""
        context, outputs = self._context, self._context.checkout.outputs
        if self._config.outputs and context.workspaces.is_copy and self._store.archive.started:
            if failure := await self._load_measured(version):
                return score.failed(failure.status, failure.reason)
            outputs.forget(self._n)
            if not await self.workspace.save_outputs(outputs.folder(self._n)):
                self._emit(Notice(f"#{self._n} wrote none of the `outputs`.", warning=True))
        return score


def _lines(version: Version) -> float:
    whole = filter(None, texts(version.files).values())
    return float(sum(text.removesuffix("\n").count("\n") + 1 for text in whole))
