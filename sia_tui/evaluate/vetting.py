"""Finding out whether a command uses the targets that it is given, by breaking them."""

import statistics
from collections.abc import Iterable
from dataclasses import replace

from sia_tui.config.scripts import executed_scripts
from sia_tui.config.values import LINES
from sia_tui.core.display import number, one_line
from sia_tui.core.errors import SiaError
from sia_tui.core.events import Notice
from sia_tui.core.experiment import Experiment
from sia_tui.evaluate.context import EvaluationContext
from sia_tui.evaluate.evaluator import Evaluator
from sia_tui.store.files import Files, Version, WorkingFiles, texts
from sia_tui.workspace.interface import USE_THE_PROJECT

_BROKEN = b"} sia broke this file on purpose, for one measurement, to see the score react (\n"
_ALONE = 5  # with more targets than this, they are broken by folder, or all at once
_REPEATS = 3  # one measurement of a noisy score lands far off too often
_DOING = "Checking that the targets are what is measured"


class Vetting:
    """Compares broken versions with the best one, in one workspace."""

    def __init__(self, context: EvaluationContext, evaluator: Evaluator, best: Experiment) -> None:
        self._context, self._evaluator, self._best = context, evaluator, best
        self._version, archive = context.store.version(best), context.store.archive
        snapshot, machine = context.workspaces.snapshot, evaluator.workspace.machine
        scores = archive.scores(self._version.name, snapshot, machine)
        self._intact = [score.metric for score in scores if not score.failure]  # not broken
        self.groups = _groups(self._version.files)  # the targets to break together, by a name

    async def require_trust(self) -> None:
        """Raises SiaError if the workspace does not measure its own copy of the targets."""
        if not (self._intact or await self._measure_intact() or await self._measure_intact()):
            log = self._evaluator.results[-1].log
            raise SiaError(
                f"The evaluation gives no metric there: {one_line(log[-300:], 300)}",
                "Install what it needs on every machine that measures.",
            )
        # A score can be at its worst already, so that only a missing file changes anything.
        ignored = [
            name
            for name, paths in self.groups.items()
            if not (
                await self.broken(paths) or await self._reaction(_without(self._version, paths))
            )
        ]
        finding = f"with {', '.join(ignored)} broken in the copy, the result is the same"
        # Many evaluations give 0 for any failure, so a baseline of 0 proves nothing.
        all_ignored = len(ignored) == len(self.groups) and bool(self._best.metric)
        doubtful = self._evaluator.workspace.reaches_original
        if ignored and doubtful and (all_ignored or self._names_the_project()):
            raise SiaError(
                f"The command does not measure sia's copy of the project: {finding}. It may use an"
                " absolute path, an installed package or a server that reads the project itself.",
                f"Use paths from the folder that it starts in. Or: {USE_THE_PROJECT}",
            )
        if ignored:
            text = (
                f"The score may ignore a target: {finding}. Check that the evaluation does not use"
                " an absolute path, an installed package or a stale build."
            )
            self._context.store.emit(Notice(text, warning=True))

    async def broken(self, paths: list[str]) -> str:
        """How the result changes if these targets hold nonsense, or "" if it does not."""
        files = self._version.files
        return await self._reaction(
            {**files, **{p: replace(files[p], data=_BROKEN) for p in paths}}
        )

    async def _reaction(self, files: Files) -> str:
        """How their result differs from the best version's, beyond noise, or "" if it does not."""
        evaluator, usual = self._evaluator, self._context.calibration
        for _ in range(_REPEATS):
            evaluator.commands.quiet = True
            score = await evaluator.measure(Version.of(files), _DOING)
            evaluator.commands.quiet = False
            if usual and (code := evaluator.results[-1].exit_code) != usual.exit_code:
                return "the command succeeds" if code == 0 else "the command fails"
            if score.metric in self._intact or self._context.config.metric == LINES:
                return ""
            if score.metric is None:
                return "there is no metric"
            for _ in range(_REPEATS - len(self._intact)):
                await self._measure_intact()
            values = [value for value in self._intact if value is not None]
            if len(set(values)) < 2:
                break
            if abs(score.metric - statistics.mean(values)) <= 3 * statistics.stdev(values):
                return ""
        return f"the metric is {number(score.metric or 0)}"

    async def _measure_intact(self) -> bool:
        score = await self._evaluator.measure(self._version, f"Measuring #{self._best.n} again")
        if not score.failure:
            self._intact.append(score.metric)
        return not score.failure

    def _names_the_project(self) -> bool:
        """Whether a command, or a script that it runs, holds the project's full path."""
        root, commands = self._context.config.root, self._context.config.commands
        scripts = (path for command in commands for path in executed_scripts(command, root))
        sources = texts(WorkingFiles(root).read(scripts)).values()
        return any(f"{root}/" in text for text in (*commands, *sources))


def _groups(paths: Iterable[str]) -> dict[str, list[str]]:
    paths = sorted(paths)
    if len(paths) <= _ALONE:
        return {path: [path] for path in paths}
    tops = sorted({path.split("/")[0] for path in paths})
    # Broken together, a script at the root would react for a package that is installed.
    if len(tops) <= _ALONE:
        return {top: [path for path in paths if path.split("/")[0] == top] for top in tops}
    return {"every target": paths}


def _without(version: Version, paths: list[str]) -> Files:
    return {path: version.files[path] for path in version.files.keys() - paths}
