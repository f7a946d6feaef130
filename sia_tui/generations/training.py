"""Generations that train: train.py makes new weights from the last, for the agent to load."""

import asyncio
import shutil
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from sia_tui.core.errors import SiaError
from sia_tui.core.events import Notice
from sia_tui.core.experiment import Experiment, Status
from sia_tui.engine.ledger import Outcome
from sia_tui.engine.trial import Failed, Trial
from sia_tui.generations.folders import MB, remove, write_file, write_sources
from sia_tui.generations.referee import Generations, command_of
from sia_tui.generations.results import TaskResult
from sia_tui.generations.task import AGENT, TRAINER
from sia_tui.generations.weights import BadWeights, Origin, Weights

_LARGE = 100 * MB  # weights that a person should know are piling up


class Training(Generations):
    @cached_property
    def _weights(self) -> Weights:
        return Weights(self._run)

    def needs_establishing(self, current: Experiment) -> bool:
        """A score says nothing once the weights that earned it are gone."""
        owner = self._weights.owner([current])
        return owner is not None and not self._weights.whole(owner)

    async def establish(self, trial: Trial) -> Outcome:
        outcome = await super().establish(trial)
        self._weights.follow(self._state.lineage(), coming=self._state.generations + 1)
        return outcome

    def _inputs(self, generation: int) -> dict[str, Path]:
        return {"--weights_dir": self._run.trained(generation)}

    async def _measure(self, trial: Trial) -> Outcome:
        weights, generation = self._weights, self._state.generations + 1
        if weights.origin(generation).recipe != self._recipe(trial) or not weights.whole(
            generation
        ):
            weights.forget(generation)
        return await super()._measure(trial)

    def _recipe(self, trial: Trial) -> str:
        parent = self._weights.nearest(self._state.lineage())
        return f"code {trial.candidate.version}, task {self._evaluator()}, parent {parent}"

    async def _runs(self, trial: Trial, generation: int, python: Path) -> list[TaskResult | None]:
        """Repeats share one training, since those very weights are what is kept."""
        try:
            await self._train(trial, generation, python)
        except Failed:
            write_file(self._begin(trial, generation), "train_stdout.log", trial.log)
            trial.log = _labelled({TRAINER: trial.log})
            raise
        training, trial.log = trial.log, ""
        try:
            return await super()._runs(trial, generation, python)
        finally:
            write_file(self._run.generation(generation), "train_stdout.log", training)
            trial.log = _labelled({TRAINER: training, AGENT: trial.log})

    async def _train(self, trial: Trial, generation: int, python: Path) -> None:
        weights, current, candidate = self._weights, self._state.best, trial.candidate
        if weights.whole(generation):
            self._ledger.emit(
                Notice(f"Generation {generation} had trained, and goes on from there.")
            )
            trial.log = weights.origin(generation).log
            return
        parent, recipe = weights.nearest(self._state.lineage()), self._recipe(trial)
        again = current and (current.version, current.generation) == (candidate.version, parent)
        if parent and again:
            # Only the task has changed, and a second training would hide what that did.
            trial.log = f"Not run: these are the weights of generation {parent}, scored again."
            weights.inherit(generation, parent)
            return
        if (owner := weights.owner(self._state.lineage())) != parent:
            start = f"those of generation {parent}" if parent else "nothing"
            lost = f"{self._run.trained(owner or 0)} is missing or changed"
            self._ledger.emit(Notice(f"{lost}, so training starts from {start}.", warning=True))
        # A folder of its own, or it could change the agent, or write the agent's answers.
        scratch = self._run.path / f"training_gen_{generation}"
        remove(scratch)  # what a kill left may be what fills the disk
        self._require_room(parent)
        try:
            await self._run_trainer(trial, generation, python, parent, scratch)
            origin = Origin(recipe, trial.log)
            await _to_its_end(weights.store, generation, scratch / ".weights_out", parent, origin)
        except BadWeights as why:
            raise Failed(Status.CRASHED, f"the training failed: {why}") from None
        finally:
            remove(scratch)
        if (size := weights.size(generation)) >= _LARGE:
            room = f"{size // MB:,} MB, and {shutil.disk_usage(self._run.path).free // MB:,} MB"
            self._ledger.emit(Notice(f"{self._run.trained(generation)} holds {room} are free."))

    async def _run_trainer(
        self, trial: Trial, generation: int, python: Path, parent: int | None, scratch: Path
    ) -> None:
        files = self._sources(trial)
        if TRAINER not in files:
            raise BadWeights(f"there is no {TRAINER}")
        write_sources(scratch, files)
        before = self._run.trained(parent) if parent else scratch / ".no_weights"
        after = scratch / ".weights_out"
        for folder in (before, after):
            folder.mkdir(exist_ok=True)
        folders = {"--dataset_dir": self._task.public, "--weights_in": before}
        command = command_of(python, TRAINER, folders | {"--weights_out": after})
        start = f"the weights of generation {parent}" if parent else "nothing"
        result = await trial.measure(
            command,
            f"Training generation {generation}, from {start}",
            self._workspace(scratch, before),
        )
        trial.log = result.log
        if parent and not self._weights.whole(parent):  # with no sandbox
            raise BadWeights("it changed the weights in --weights_in")
        if failure := trial.failure(command, result):
            raise BadWeights(failure)

    def _require_room(self, parent: int | None) -> None:
        """A full disk is no fault of train.py, and must not cost a generation."""
        needed = self._weights.size(parent) if parent else 0
        if (free := shutil.disk_usage(self._run.path).free) < needed:
            raise SiaError(
                f"The next weights need about {needed // MB:,} MB, and {free // MB:,} MB are free.",
                f"Make room, perhaps by deleting weights in {self._run.trained(1).parent} that you"
                " will not go back to. `sia resume` then goes on.",
            )


async def _to_its_end(work: Callable[..., None], *arguments: object) -> None:
    """In a thread, as gigabytes take seconds. It cannot be stopped, so a stop waits for it."""
    working = asyncio.ensure_future(asyncio.to_thread(work, *arguments))
    try:
        await asyncio.shield(working)
    finally:
        await asyncio.gather(working, return_exceptions=True)


def _labelled(logs: dict[str, str]) -> str:
    return "".join(f"$ {name}\n{log.rstrip()}\n" for name, log in logs.items() if log.strip())
