"""Generations mode: run the target agent in a folder of its own, then the task's evaluator."""

import shlex
import sys
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain, takewhile
from pathlib import Path
from statistics import fmean

from sia_tui.config.flat import Flat
from sia_tui.config.schema import LlmSettings
from sia_tui.core.bundled import bundled
from sia_tui.core.display import change, number
from sia_tui.core.errors import LimitReached, SiaError
from sia_tui.core.events import Notice, Phase, Said, Voice, Working
from sia_tui.core.experiment import Author, Experiment, Status
from sia_tui.engine.bench import Bench
from sia_tui.engine.ledger import Outcome
from sia_tui.engine.referee import Referee
from sia_tui.engine.trial import Failed, Trial
from sia_tui.generations.folders import RunFolder, write_file
from sia_tui.generations.requirements import REQUIREMENTS, names
from sia_tui.generations.results import (
    NoScore,
    TaskResult,
    prepare_for_scoring,
    read_score,
    write_summary,
)
from sia_tui.generations.task import AGENT, Task
from sia_tui.generations.trajectories import read_trajectories, write_trajectory
from sia_tui.generations.venv import provide, requirement_problem
from sia_tui.sandbox import SandboxView
from sia_tui.store.files import texts

MOST_MISSES = 5  # proposals in a row that never run


class Generations(Referee):
    def __init__(
        self,
        bench: Bench,
        task: Task,
        run: RunFolder,
        meta: LlmSettings,
        target: LlmSettings | None,
    ) -> None:
        super().__init__(bench)
        self._evaluator = bench.evaluator
        self._task = task
        self._run = run
        self._meta, self._target = meta, target  # for context.md
        self._earlier = len(self._state.history)

    async def establish(self, trial: Trial) -> Outcome:
        return await self._measure(trial)

    async def contest(self, trial: Trial, current: Experiment | None) -> Outcome:
        outcome = await self._measure(trial)
        always = self._config.keep == "always"
        if outcome.status == Status.CRASHED:
            # Until something scores, the Feedback agent mends the latest.
            return replace(outcome, adopted=always or self._state.baseline is None)
        if self._state.baseline is None:
            trial.calibrate()
            return replace(outcome, status=Status.BASELINE)
        # A crashed version can be current. Its mender must match the last score before it.
        rival = next((e for e in self._state.lineage() if e.metric is not None), None)
        if rival is None or rival.metric is None or outcome.metric is None:
            return outcome
        gain = self._config.direction.gain(outcome.metric, rival.metric)
        enough = gain > 0 and gain >= self._config.judge.min_gain.over(rival.metric)
        keep = always or enough or (gain >= 0 and rival is not current)
        against = f"{change(outcome.metric, rival.metric)} on generation {rival.generation}"
        status = Status.KEPT if keep else Status.DISCARDED
        return replace(outcome, status=status, reason=f"{outcome.reason}; {against}")

    def needs_establishing(self, current: Experiment) -> bool:
        return False  # an agent is held to nothing that the first one did

    def check_limits(self) -> None:
        if self._state.generations >= self._config.max_gen:
            count = f"{self._config.max_gen} generation" + "s" * (self._config.max_gen > 1)
            raise LimitReached("max_gen", f"Reached the limit of {count}")
        history = self._state.history
        latest = history[max(self._earlier, len(history) - MOST_MISSES) :]
        if len([*takewhile(lambda e: e.generation is None, latest)]) == MOST_MISSES:
            raise LimitReached("stalled", f"{MOST_MISSES} proposals in a row never ran")

    def extension(self, count: int) -> Flat:
        more = super().extension(count * MOST_MISSES)
        return {**more, "max_gen": self._state.generations + count}

    def improved(self, fresh: list[Experiment]) -> bool:
        first, start = self._state.baseline, self._state.start
        # The first score is a success if there is none to beat it with, or the first had none.
        if first in fresh and first and (first.generation != 1 or self._state.generations == 1):
            return True
        keeps = [e for e in fresh if e.status == Status.KEPT and e.author != Author.HUMAN]
        if start is None or start.metric is None:
            return bool(keeps)
        scores = (keep.metric for keep in keeps if keep.metric is not None)
        return any(self._config.direction.gain(score, start.metric) > 0 for score in scores)

    def settled(self) -> None:
        self._run.write_context(
            self._task,
            self._state.history,
            self._meta.model or "",
            str(self._target.model) if self._target else "",
            agent_impl=self._meta.agent_impl or "direct",
            max_gen=self._config.max_gen,
        )

    async def _measure(self, trial: Trial) -> Outcome:
        generation = self._state.generations + 1
        details: dict[str, object] = {"generation": generation}
        try:
            found = await self._runs(trial, generation, await self._python(trial))
        except Failed as failed:
            return replace(failed.outcome, details=details)
        scores = [score for score in found if score]
        if not scores:
            return Outcome(Status.KEPT, "unscored, as the task has no evaluator", details=details)
        unseen = [score.unseen for score in scores if score.unseen is not None]
        details["holdout"] = fmean(unseen) if unseen else None
        counts = {name: getattr(scores[-1], name) for name in ("correct", "attempted", "total")}
        trial.others = {name: count for name, count in counts.items() if count is not None}
        reason = f"the mean of {len(scores)} runs, the last with " * (len(scores) > 1)
        value = fmean(score.value for score in scores)
        return Outcome(Status.KEPT, reason + _describe(scores[-1]), value, details=details)

    async def _python(self, trial: Trial) -> Path:
        n, emit = trial.candidate.n, self._ledger.emit

        def say(text: str) -> None:
            emit(Said(n, Voice.OUTPUT, f"{text.rstrip()}\n"))

        emit(Working(Phase.MEASURING, "Preparing the run's Python environment", n))
        own = texts(self._ledger.files(trial.candidate.version)).get(REQUIREMENTS, "")
        # A hand edit and a reference agent's file have not met the guard.
        if problem := next(filter(None, map(requirement_problem, own.split("\n"))), ""):
            raise Failed(Status.CRASHED, f"{REQUIREMENTS}: {problem}")
        python = await provide(self._run.venv, self._task.requirements, say)
        try:
            wanted = [*self._task.requirements, *names(own)]
            return await provide(self._run.venv, wanted, say) if own else python
        except SiaError as error:
            trial.log = f"{error.message}\n{error.hint}"
            raise Failed(Status.CRASHED, f"its {REQUIREMENTS} cannot be installed") from None

    async def _runs(self, trial: Trial, generation: int, python: Path) -> list[TaskResult | None]:
        repeats = self._config.judge.repeats
        count = 1 if repeats == "auto" else repeats
        return [await self._once(trial, generation, python) for _ in range(count)]

    def _inputs(self, generation: int) -> dict[str, Path]:
        """More folders for the agent to read, by the flags that name them."""
        return {}

    def _sources(self, trial: Trial) -> dict[str, bytes]:
        return {path: f.data for path, f in self._ledger.files(trial.candidate.version).items()}

    def _begin(self, trial: Trial, generation: int) -> Path:
        record = self._ledger.record(trial.candidate.n)
        improvement = record.notes or trial.candidate.hypothesis
        return self._run.begin(generation, self._sources(trial), record.prompt, improvement)

    async def _once(self, trial: Trial, generation: int, python: Path) -> TaskResult | None:
        task, folder, inputs = self._task, self._begin(trial, generation), self._inputs(generation)
        folders = {"--dataset_dir": task.public, "--working_dir": folder, **inputs}
        command = command_of(python, AGENT, folders)
        items = f", on {task.total} items" if task.total else ""
        result = await trial.measure(
            command,
            f"The target agent of generation {generation} is at work{items}",
            self._workspace(folder, *inputs.values()),
        )
        trial.measurements.append(result)
        trial.log = result.log
        write_file(folder, "target_agent_stdout.log", result.log)
        calls = [call.messages for call in trial.calls if call.messages]
        try:
            if task.evaluator:
                prepare_for_scoring(folder)
            if failure := trial.failure(command, result):
                raise Failed(Status.CRASHED, f"the agent failed: {failure}")
            return await self._score(trial, folder)
        except NoScore as why:
            raise Failed(Status.CRASHED, str(why)) from None
        finally:
            # Not sooner, as an evaluator may take any JSON file for the answers.
            write_trajectory(folder, calls)
            if problem := read_trajectories(folder, task)[1]:
                self._ledger.emit(Notice(f"Generation {generation}: {problem}", warning=True))

    def _workspace(self, folder: Path, *inputs: Path) -> SandboxView:
        """It hides wherever answers or keys may be: a .env, a task's source, git's copies."""
        project, task = self._ledger.project, self._task
        places = (project.root, project.state, project.common_dir, *task.hidden, bundled("tasks"))
        readable = (*task.shown, self._run.venv, *inputs)
        return SandboxView(folder, hidden=tuple(filter(None, places)), readable=readable)

    async def _score(self, trial: Trial, folder: Path) -> TaskResult | None:
        task = self._task
        if task.evaluator is None:
            return None
        command, workspace = scoring(task, folder, self._run.venv)
        result = await trial.measure(command, f"Scoring {folder.name}", workspace, with_model=False)
        write_file(folder, "evaluation.log", result.log)
        if result.out_of_memory:
            raise NoScore("the evaluator used more memory than limits.max_memory_mb allows")
        if result.exit_code != 0:
            # A model reads this reason, and the log may hold answers.
            how = "timed out" if result.exit_code is None else f"exit code {result.exit_code}"
            raise NoScore(
                f"the evaluator failed ({how}), perhaps because the agent wrote no answers in the"
                f" form asked for; see {folder.name}/evaluation.log"
            )
        score = read_score(task, folder, self._config.metric)
        write_summary(folder, score)
        return score


def scoring(task: Task, folder: Path, venv: Path) -> tuple[str, SandboxView]:
    """How the evaluator is run on a generation's folder."""
    assert task.evaluator
    # The bundled evaluators need only what sia itself has.
    python = sys.executable if task.folder.is_relative_to(bundled("tasks")) else venv / "bin/python"
    command = command_of(python, task.evaluator, {"--gen-dir": folder})
    return command, SandboxView(folder, readable=(*task.hidden, venv))


def command_of(python: Path | str, program: Path | str, folders: Mapping[str, Path]) -> str:
    return shlex.join(map(str, [python, program, *chain(*folders.items())]))


def _describe(score: TaskResult) -> str:
    if score.correct is None or score.total is None:
        return f"a score of {number(score.value)}"
    text = f"{score.correct} of {score.total} right"
    if score.attempted is not None:
        text += f" ({score.attempted} attempted)"
    if score.interval:
        text += f", 95% interval {score.interval[0]:.0%} to {score.interval[1]:.0%}"
    return text
