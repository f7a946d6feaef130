"""Running the commands that give a version its score. Nothing here decides what is kept."""

from dataclasses import dataclass, replace

from sia_tui.config.values import SECONDS
from sia_tui.core.display import one_line
from sia_tui.core.errors import SiaError
from sia_tui.core.events import Measured, Notice, Said, Voice
from sia_tui.core.experiment import Author, Candidate, Status
from sia_tui.core.score import Failure, Outcome, Score
from sia_tui.evaluate import bounds, validation
from sia_tui.evaluate.commands import BASELINE_SECONDS, CommandRunner
from sia_tui.evaluate.context import EvaluationContext
from sia_tui.evaluate.scorer import Run, Scorer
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

    def __init__(self, context: EvaluationContext, workspace: Workspace, n: int) -> None:
        self.workspace = workspace
        self.commands = CommandRunner(context, workspace, n)
        self.fatal: SiaError | None = None  # ends the run, once the experiment is decided
        self._context, self._n = context, n
        self._config, self._store, self._emit = context.config, context.store, context.store.emit
        self._scorer = Scorer(context, self.commands)
        self._measured_seconds = 0.0
        self._loaded: Version | None = None  # the workspace holds what its measurement wrote

    @property
    def results(self) -> list[RunResult]:
        """Of the main command, on any version."""
        return [run.result for run in self._scorer.runs]

    async def measure(self, version: Version, doing: str) -> Score:
        """Run the main command once, or twice if the machine slept and that may have mattered."""
        score = await self.warm_up(version) or await self._measure(version, doing)
        is_timed = SECONDS in (self._config.metric, *bounds.named(self._config))
        if self.results[-1].suspended and (score.failure or is_timed):
            return await self._measure(version, doing)
        return score

    async def measure_baseline(self, version: Version) -> Score:
        """A version that is adopted whatever it scores: the first, or a hand edit."""
        score = await self.measure(version, self._measuring)
        if not self._context.calibration and (line := self.results[-1].shut_out):
            why = f"the command reaches for the project's own folder ({one_line(line)})"
            return score.failed(Status.CRASHED, why)
        return score

    async def measure_candidate(self, version: Version) -> Score:
        """A proposed version, which may neither forge its score nor break a bound."""
        score, usual = await self.measure(version, self._measuring), self._context.calibration
        if usual and usual.output and not score.failure:
            versions = self._store.best_files, version.files
            old, new = ("\n".join(texts(files).values()) for files in versions)
            result, jumped = self.results[-1], bool(self._jump(score))
            why = validation.forgery(self._config, result, usual.output, old, new, jumped=jumped)
            if why:
                return score.failed(Status.VOID, why)
        return self.within_bounds(score)

    def within_bounds(self, score: Score) -> Score:
        """The score, with a failure if it breaks one of the `require` bounds."""
        if score.failure:
            return score
        baseline = self._store.archive.reference if self._context.calibration else score.others
        why = bounds.broken(self._config, score, self._scorer.units, baseline)
        return replace(score, failure=Failure(Status.DISCARDED, why)) if why else score

    async def complete_winner(self, version: Version, score: Score) -> Score:
        """What a version needs only if it may be kept: its checks, outputs and hold-out."""
        score = await self.check(version, score)
        return score if score.failure else await self._outputs_and_holdout(version, score)

    async def complete_baseline(self, version: Version, score: Score) -> Score:
        """A baseline may break a bound or a check, but the user should know before they pay."""
        if not self._context.calibration:
            reading = self._scorer.reading(version, self.results[-1])
            bounds.require_usable(self._config, score.others, reading.units)
            for notice in validation.remarks(self._config, reading, self.results[-1].exit_code):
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
        if not (self._config.holdout and self._config.metric):
            return None
        request = await self._after_measuring(self._config.holdout, version)
        request = replace(request, holdout=True, reader=self._scorer.metric.reader)
        self._loaded = None  # no later command may see the hold-out's data
        self._emit(Said(self._n, Voice.OUTPUT, "On the hold-out:\n"))
        result = await self.commands.run(request, f"Measuring #{self._n} on the hold-out")
        score = self._scorer.score(request, result)
        if not (failure := score.failure):
            return score.metric
        if not self._context.calibration:
            what = "The hold-out command gave no metric"
            raise self._context.unmeasurable(what, failure.reason, result.log)
        self._emit(Notice(f"The hold-out failed on #{self._n}: {failure.reason}", warning=True))
        return None

    async def diagnose(self, version: Version) -> Diagnosis:
        """Run `diagnose`, after `build`. This is no measurement, and nothing is recorded."""
        config = self._config
        request = self.commands.request(config.diagnose or "", version)
        if usual := self._context.calibration:  # a profiler slows a program down
            limit = max(_DIAGNOSE_SECONDS, 10 * usual.seconds.get(config.main_command, 0))
            request = replace(request, timeout=config.limits.max_eval_seconds or limit)
        request, result = await self._run_built(request, f"Diagnosing #{self._n}")
        self._loaded = None
        failure = self.commands.failure(request, result)
        return Diagnosis(result.log, failure.reason if failure else "", result.exit_code is None)

    async def warm_up(self, version: Version) -> Score | None:
        """Run the baseline once, for the caches that it fills, unless that has been done here.

        Returns a score of `version` if that run can count as a measurement of it.
        """
        if await self.workspace.has_saved(WARM_UP):
            return None
        baseline = self._store.archive.baseline
        first = self._store.version(baseline) if baseline else version
        run = await self._run_main(first, "Warming up", warm_up=True)
        while copied := ", ".join(await self.workspace.unshare(run.result.log)):
            self._emit(Notice(f"The evaluation writes {copied}: it is copied, not shared."))
            run = await self._run_main(first, "Warming up", warm_up=True)
        later_runs_differ = run.result.wrote or self._config.build
        if first != version or (later_runs_differ and not run.score.failure):
            self._record(first, run.score, warm_up=True)
            return None
        self._scorer.runs.append(run)
        return self._record(version, run.score)

    def calibrate(self) -> None:
        """Hold later candidates to what this evaluator's commands did."""
        self._store.write(self._scorer.calibration())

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
    def _measuring(self) -> str:
        return f"Measuring #{self._n} again" if self.results else f"Measuring #{self._n}"

    async def _measure(self, version: Version, doing: str) -> Score:
        self._scorer.runs.append(run := await self._run_main(version, doing))
        return self._record(version, run.score)

    async def _run_main(self, version: Version, doing: str, *, warm_up: bool = False) -> Run:
        request = self.commands.request(self._config.main_command, version)
        request = replace(request, reader=self._scorer.metric.reader)
        if warm_up:
            timeout = self._config.limits.max_eval_seconds or max(request.timeout, BASELINE_SECONDS)
            request = replace(request, save_as=WARM_UP, timeout=timeout)
        request, result = await self._run_built(request, doing)
        return Run(version, result, self._scorer.score(request, result))

    async def _run_built(self, request: RunRequest, doing: str) -> tuple[RunRequest, RunResult]:
        """Run a command in a fresh workspace, after `build`. A failed build is returned instead."""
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
        result = await self.commands.run(request, doing)
        self._loaded = version
        return request, result

    def _jump(self, score: Score) -> str:
        best = self._store.archive.best
        compares = best and best.evaluator == self._context.series
        return validation.jump(self._config.direction, score, best if compares else None)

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
        """For a command that needs what this version wrote, though a rival may have run since."""
        in_project = not self._context.workspaces.is_copy  # where `wrote` is not known
        if self._config.build or any(result.wrote or in_project for result in self.results):
            await self._load_measured(version)
        request = replace(self.commands.request(command, version), fresh=self._loaded != version)
        self._loaded = version
        return request

    async def _load_measured(self, version: Version) -> Failure | None:
        """Measure a version again, unless the workspace still holds what it wrote."""
        if self._loaded == version:
            return None
        return (await self.measure(version, self._measuring)).failure

    async def _outputs_and_holdout(self, version: Version, score: Score) -> Score:
        if failure := await self._save_outputs(version):
            return score.failed(failure.status, failure.reason)
        if self._config.holdout:
            return replace(score, holdout=await self.hold_out(version))
        return score

    async def _save_outputs(self, version: Version) -> Failure | None:
        """The version may have to run again to write them, and that can fail."""
        context, outputs = self._context, self._context.checkout.outputs
        if self._config.outputs and context.workspaces.is_copy and self._store.archive.started:
            if failure := await self._load_measured(version):
                return failure
            outputs.forget(self._n)
            if not await self.workspace.save_outputs(outputs.folder(self._n)):
                self._emit(Notice(f"#{self._n} wrote none of the `outputs`.", warning=True))
        return None
