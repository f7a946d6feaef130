"""Generations mode: run the target agent in a folder of its own, then the task's evaluator."""

import shlex
import sys
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path

from sia_tui.core.bundled import bundled
from sia_tui.core.events import Notice, Phase, Said, Voice, Working
from sia_tui.core.experiment import Status
from sia_tui.core.score import Score
from sia_tui.evaluate import bounds
from sia_tui.evaluate.context import EvaluationContext
from sia_tui.evaluate.evaluator import Evaluator
from sia_tui.evaluate.scorer import Run
from sia_tui.generations.folders import NoScore, RunFolder, write_file, write_sources
from sia_tui.generations.judge import mean_of
from sia_tui.generations.requirements import REQUIREMENTS, requirement_problem
from sia_tui.generations.results import prepare_for_scoring, read_score, write_summary
from sia_tui.generations.task import AGENT, Task
from sia_tui.generations.trajectories import read_trajectories, write_trajectory
from sia_tui.generations.undecided import UndecidedGenerations
from sia_tui.generations.workspaces import FolderWorkspace
from sia_tui.store.files import Version, texts
from sia_tui.workspace.interface import RunRequest, Workspace


class GenerationEvaluator(Evaluator):
    """A candidate's first measurement is a generation, and any other is a repeat for the judge."""

    def __init__(
        self,
        task: Task,
        run: RunFolder,
        undecided: UndecidedGenerations,
        context: EvaluationContext,
        workspace: Workspace,
        n: int,
    ) -> None:
        super().__init__(context, workspace, n)
        self._task, self._run, self._undecided = task, run, undecided
        self._has_run = False
        self._best = context.store.archive.best

    @cached_property
    def _generation(self) -> int:
        return self._undecided.number(self._n)

    async def measure(self, version: Version, doing: str) -> Score:
        """The best generation again, as it was when this evaluator was leased."""
        assert self._best and self._best.generation and self._best.version == version.name
        return await self._measure_generation(version, self._best.generation, is_repeat=True)

    async def measure_baseline(self, version: Version) -> Score:
        return await self._measure_generation(version, self._generation, is_repeat=False)

    async def measure_candidate(self, version: Version) -> Score:
        if self._has_run:
            score = await self._measure_generation(version, self._generation, is_repeat=True)
        else:
            score = self._undecided.first_score(self._n) or await self.measure_baseline(version)
            self._undecided.remember(self._n, score)
            self._has_run = True
        return self._bounded(score)

    def calibrate(self) -> None:
        if self.results:  # else its run was in an earlier lease
            super().calibrate()

    def _bounded(self, score: Score) -> Score:
        """The first score is the baseline, whatever bound it breaks."""
        bounded = self.within_bounds(score)
        if self._store.archive.baseline or score.failure:
            return bounded
        self.fatal = next(bounds.unprinted(self._config, score.others), None)
        if bounded.failure and not self.fatal:
            text = (
                f"On the first score, {bounded.failure.reason}. Only one that mends this is kept."
            )
            self._emit(Notice(text, warning=True))
        return score

    async def _measure_generation(
        self, version: Version, generation: int, *, is_repeat: bool
    ) -> Score:
        """Installs the agent's own requirements, and runs it. A repeat gets a folder of its own."""

        def say(text: str) -> None:
            self._emit(Said(self._n, Voice.OUTPUT, f"{text.rstrip()}\n"))

        self._emit(Working(Phase.MEASURING, "Preparing the run's Python environment", self._n))
        own, blank = texts(version.files).get(REQUIREMENTS, ""), Score(generation=generation)
        # A hand edit and a reference agent's file have not met the guard.
        if problem := next(filter(None, map(requirement_problem, own.split("\n"))), ""):
            return blank.failed(Status.CRASHED, f"{REQUIREMENTS}: {problem}")
        assert isinstance(self.workspace, FolderWorkspace)
        async with self.workspace.environment(own, say) as log:
            if log:
                why = f"its {REQUIREMENTS} cannot be installed"
                return replace(blank, log=log).failed(Status.CRASHED, why)
            if not is_repeat:
                return await self._first_runs(version)
            folder = self._run.unused(f"repeat_{{}}_of_gen_{generation}")
            score = await self._once(version, generation, write_sources(folder, version.files))
            return self._record(version, replace(numbered(score, generation), is_repeat=True))

    async def _first_runs(self, version: Version) -> Score:
        """One run, or the mean of `judge.repeats`."""
        repeats, scores = self._config.judge.repeats, []
        for _ in range(1 if repeats == "auto" else repeats):
            last = await self._once(version, self._generation, self._begin(version))
            scores.append(last := self._record(version, numbered(last, self._generation)))
            if last.failure or last.metric is None:
                return last
        return mean_of(scores, last)

    def _inputs(self, generation: int) -> dict[str, Path]:
        """More folders for the agent to read, by the flags that name them."""
        return {}

    def _begin(self, version: Version) -> Path:
        record, candidate = self._store.record(self._n), self._store.archive.open[self._n]
        improvement = record.notes or candidate.hypothesis
        return self._run.begin(self._generation, version.files, record.prompt, improvement)

    async def _once(self, version: Version, generation: int, folder: Path) -> Score:
        """Runs the agent in `folder`, and then the evaluator."""
        task, inputs = self._task, self._inputs(generation)
        flags = {"--working_dir": folder, **inputs}
        request = self._request(version, AGENT, folder, flags, *inputs.values())
        items = f", on {task.total} items" if task.total else ""
        again = "" if folder == self._run.generation(generation) else " again"
        doing = f"The target agent of generation {generation} is at work{again}{items}"
        result = await self.commands.run(request, doing, role="Target agent")
        own = self._scorer.reading(version, result).others
        score = Score(seconds=result.seconds, log=result.log, others=own)
        write_file(folder, "target_agent_stdout.log", result.log)
        calls = [call.messages for call in self.commands.calls if call.messages]
        try:
            if task.evaluator:
                prepare_for_scoring(folder)
            if failure := self.commands.failure(request, result):
                return score.failed(failure.status, f"the agent failed: {failure.reason}")
            score = await self._grade(version, folder, score)
            self._scorer.runs.append(Run(version, result, score))
            return score
        except NoScore as why:
            return score.failed(Status.CRASHED, str(why))
        finally:
            # Not sooner, as an evaluator may take any JSON file for the answers.
            write_trajectory(folder, calls)
            if problem := read_trajectories(folder, task)[1]:
                self._emit(Notice(f"Generation {generation}: {problem}", warning=True))

    def _request(
        self, version: Version, program: str, folder: Path, flags: Mapping[str, Path], *inputs: Path
    ) -> RunRequest:
        """To run the agent or its training in `folder`. It may read the public data and `inputs`.

        It cannot read wherever answers or keys may be: a .env, a task's source, git's copies.
        """
        project, task, venv = self._store.project, self._task, self._run.venv
        words = [venv / "bin/python", program, "--dataset_dir", task.public, *chain(*flags.items())]
        places = (project.root, project.state, project.common_dir, *task.hidden, bundled("tasks"))
        return replace(
            self.commands.request(shlex.join(map(str, words)), version),
            folder=folder,
            hidden=tuple(filter(None, places)),
            readable=(*task.shown, venv, *inputs),
        )

    async def _grade(self, version: Version, folder: Path, score: Score) -> Score:
        task, venv = self._task, self._run.venv
        if task.evaluator is None:
            return replace(score, summary="unscored, as the task has no evaluator")
        request = self.commands.request(scoring_command(task, folder, venv), version)
        request = replace(request, folder=folder, readable=(*task.hidden, venv), holdout=True)
        result = await self.commands.run(request, f"Scoring {folder.name}", with_model=False)
        write_file(folder, "evaluation.log", result.log)
        if result.interference:
            return score.failed(Status.VOID, result.interference)
        if result.out_of_memory:
            raise NoScore("the evaluator used more memory than limits.max_memory_mb allows")
        if result.exit_code != 0:
            # A model reads this reason, and the log may hold answers.
            how = "timed out" if result.exit_code is None else f"exit code {result.exit_code}"
            raise NoScore(
                f"the evaluator failed ({how}), perhaps because the agent wrote no answers in the"
                f" form asked for; see {folder.name}/evaluation.log"
            )
        graded = read_score(task, folder, self._config.metric, bounds.named(self._config))
        write_summary(folder, graded)
        return replace(
            score,
            metric=graded.value,
            others={**graded.others, **score.others},
            cases={item.id: float(item.correct) for item in graded.items if item.seen},
            unseen_cases={item.id: float(item.correct) for item in graded.items if not item.seen},
            holdout=graded.unseen,
            summary=graded.summary,
        )


def scoring_command(task: Task, folder: Path, venv: Path) -> str:
    # The bundled evaluators need only what sia itself has.
    python = sys.executable if task.folder.is_relative_to(bundled("tasks")) else venv / "bin/python"
    return shlex.join(map(str, [python, task.evaluator, "--gen-dir", folder]))


def numbered(score: Score, generation: int) -> Score:
    """A void run proves nothing, so it does not use up the generation's number."""
    is_void = score.failure and score.failure.status == Status.VOID
    return score if is_void else replace(score, generation=generation)
