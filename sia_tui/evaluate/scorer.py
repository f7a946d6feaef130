"""Turning a command's result into a score, by the standard that the baseline has set."""

from contextlib import suppress
from dataclasses import replace
from statistics import geometric_mean, median
from typing import NamedTuple

from sia_tui.config.values import LINES, SECONDS
from sia_tui.core.events import Calibrated
from sia_tui.core.experiment import Author, Status
from sia_tui.core.score import Score, medians
from sia_tui.evaluate import bounds, validation
from sia_tui.evaluate.commands import CommandRunner
from sia_tui.evaluate.context import EvaluationContext
from sia_tui.evaluate.metric import Metric
from sia_tui.evaluate.units import Unconvertible, convert, is_convertible
from sia_tui.sandbox.reader import CASES, Reading
from sia_tui.store.files import Version, texts
from sia_tui.workspace.interface import RunRequest, RunResult


class Run(NamedTuple):
    """One run of the main command."""

    version: Version
    result: RunResult
    score: Score


class Scorer:
    """The standard is the stored calibration: the baseline's exit code, units, cases and ending.

    Until there is one, the first run that this scorer sees stands in for it.
    """

    def __init__(self, context: EvaluationContext, commands: CommandRunner) -> None:
        self.runs: list[Run] = []
        self.needs_metric = True  # if not, the exit code alone says whether a run worked
        self._context, self._commands = context, commands
        self._config, self._archive = context.config, context.store.archive
        self._first: Reading | None = None
        self._new_units = {SECONDS: "s"}  # for the names that the calibration lacks

    @property
    def metric(self) -> Metric:
        known = self._archive.calibration
        usual = self._first or (known.output if known else None)
        return Metric(self._config.metric, self._config.metric_pick, usual.lines if usual else ())

    @property
    def units(self) -> dict[str, str]:
        """The unit that each name is stored in. The metric's name is ""."""
        usual = self._context.calibration
        return {**self._new_units, **(usual.units if usual else {})}

    def score(self, request: RunRequest, result: RunResult) -> Score:
        """A request with no reader is a `build` that failed."""
        reading, usual = self.reading(request.version, result), self._context.calibration
        if request.holdout:  # all of its cases count, not only the baseline's
            reading = replace(reading, summed_by="")
        score = replace(self.converted(reading), seconds=result.seconds, log=result.log)
        problem = reading.problem if self.needs_metric else ""
        # A test suite with failing tests exits non-zero, and still has a metric.
        usual_code = (usual or (self.runs[0].result if self.runs else result)).exit_code or 0
        allowed = usual_code if self.needs_metric and reading.value is not None else 0
        if not (failure := self._commands.failure(request, result, allowed)):
            problem = problem or self._cut_short(request, result)
            return score.failed(Status.CRASHED, problem) if problem else score
        if not request.reader:
            return score.failed(failure.status, f"the build failed: {failure.reason}")
        # For a baseline, a pattern that misses is likelier to be the fault than the exit code.
        both = f"{failure.reason}; {problem}" if problem and not usual else failure.reason
        return score.failed(failure.status, both)

    def reading(self, version: Version, result: RunResult) -> Reading:
        """What the command printed, with @lines and @seconds if a setting names them."""
        reading, named = result.reading, bounds.named(self._config)
        if self._config.metric == LINES and reading.value is not None:
            reading = replace(reading, value=_lines(version))
        if LINES in named:
            reading = replace(reading, others={**reading.others, LINES: _lines(version)})
        if SECONDS in named:
            others = {**reading.others, SECONDS: result.seconds}
            reading = replace(reading, others=others, units={**reading.units, SECONDS: "s"})
        return reading

    def converted(self, reading: Reading) -> Score:
        """A score in the stored units. It is void if the metric or a case cannot be converted."""

        def stored(value: float, name: str) -> float:
            printed = reading.units.get(name, "")
            return convert(value, printed, self._unit_to_store(name, printed))

        others, cases, value = {}, self._cases(reading), reading.value
        if reading.summed_by == "geomean":
            value = geometric_mean(cases.values())
        for name, other in reading.others.items():
            with suppress(Unconvertible):
                others[name] = stored(other, name)
        try:
            cases = {name: stored(case, CASES) for name, case in cases.items()}
            metric = None if value is None else stored(value, "")
        except Unconvertible as error:
            why = f"its unit is not the baseline's: {error}"
            return Score(others=others).failed(Status.VOID, why)
        return Score(metric=metric, others=others, cases=cases)

    def calibration(self) -> Calibrated:
        """The standard that these runs set. An earlier one keeps its exit code and its medians."""
        before, last = self._context.calibration, self.runs[-1]
        working = [run.result for run in self.runs[-2:] if not run.result.reading.problem]
        cases = list(self._cases(last.result.reading))
        scores = [run.score for run in self.runs if run.version == last.version]
        # All of them, as a later setting may put a bound on any.
        others = medians(scores, last.score.others)
        others |= {LINES: _lines(last.version), SECONDS: median(s.seconds for s in scores)}
        return Calibrated(
            evaluator=self._context.series,
            setup=self._context.setup,
            exit_code=(before or last.result).exit_code or 0,
            units=self.units,
            output=validation.usual_output(working or [last.result], cases),
            seconds={**(before.seconds if before else {}), **self._commands.slowest},
            others=others | (self._archive.reference if before else {}),
        )

    def _cut_short(self, request: RunRequest, result: RunResult) -> str:
        usual, candidate = self._context.calibration, self._archive.open.get(self._commands.n)
        if not (self._config.metric and result.reading.matches):
            return ""
        if not (usual or self._first or request.holdout):
            self._first = result.reading
        output = usual.output if usual else None
        if output and request.holdout:  # it has other cases, and may have fewer
            output = replace(output, matches=0)
        by_hand = candidate is not None and candidate.author == Author.HUMAN
        why = validation.cut_short(result, output, may_differ=request.holdout or by_hand)
        return why and f"the evaluation did not reach its end: {why}"

    def _unit_to_store(self, name: str, printed: str) -> str:
        """The unit that this name first came with."""
        usual, earlier = self._context.calibration, self._archive.calibration
        if usual and name in usual.units:
            return usual.units[name]
        if name not in self._new_units:
            # An earlier series' unit stays, so that a bound means the same as it did.
            old = earlier.units.get(name, printed) if earlier else printed
            self._new_units[name] = old if is_convertible(printed, old) else printed
        return self._new_units[name]

    def _cases(self, reading: Reading) -> dict[str, float]:
        """Of a benchmark report, only the baseline's: adding a quick case is no gain."""
        usual = self._context.calibration
        names = usual.output.cases if usual and usual.output else ()
        if names and reading.summed_by == "geomean" and reading.cases.keys() >= set(names):
            return {name: reading.cases[name] for name in names}
        return dict(reading.cases)


def _lines(version: Version) -> float:
    whole = filter(None, texts(version.files).values())
    return float(sum(text.removesuffix("\n").count("\n") + 1 for text in whole))
