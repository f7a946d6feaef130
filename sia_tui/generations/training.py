"""Generations that train: train.py makes new weights from the last, for the agent to load."""

import asyncio
import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from sia_tui.core.errors import SiaError
from sia_tui.core.events import Notice
from sia_tui.core.experiment import Experiment, Status
from sia_tui.core.score import Score
from sia_tui.generations.evaluator import GenerationEvaluator, command_of, sources
from sia_tui.generations.folders import MB, NoScore, write_file, write_sources
from sia_tui.generations.task import AGENT, TRAINER
from sia_tui.generations.weights import Origin, Weights
from sia_tui.store.files import Version
from sia_tui.workspace.tree import erase

_LARGE = 100 * MB  # weights that a person should know are piling up


class TrainingEvaluator(GenerationEvaluator):
    @cached_property
    def _weights(self) -> Weights:
        return Weights(self._run)

    @cached_property
    def _ancestors(self) -> list[Experiment]:
        """What it was written from, newest first: a held generation, then the best's line."""
        archive = self._store.archive
        held = [archive.held[n] for n in archive.open[self._n].parents if n in archive.held]
        return [*held, *archive.lineage()]

    def _inputs(self, generation: int) -> dict[str, Path]:
        return {"--weights_dir": self._run.trained(generation)}

    async def measure_baseline(self, version: Version) -> Score:
        weights, generation = self._weights, self._generation
        same_recipe = weights.origin(generation).recipe == self._recipe(version)
        if not (same_recipe and weights.whole(generation)):
            weights.forget(generation)
        return await super().measure_baseline(version)

    def _recipe(self, version: Version) -> str:
        parent = self._weights.nearest(self._ancestors)
        return f"code {version.name}, task {self._context.setup}, parent {parent}"

    async def _runs(self, version: Version) -> Score:
        """Repeats share one training, since those very weights are what is kept."""
        training = await self._train(version)
        if training.failure:
            write_file(self._begin(version), "train_stdout.log", training.log)
            return replace(training, log=_labelled({TRAINER: training.log}))
        try:
            score = await super()._runs(version)
        finally:
            write_file(self._run.generation(self._generation), "train_stdout.log", training.log)
        return replace(score, log=_labelled({TRAINER: training.log, AGENT: score.log}))

    async def _train(self, version: Version) -> Score:
        """Returns its log, and its failure if there is one."""
        weights, generation, archive = self._weights, self._generation, self._store.archive
        if weights.whole(generation):
            self._emit(Notice(f"Generation {generation} had trained, and goes on from there."))
            return Score(log=weights.origin(generation).log)
        parent, best = weights.nearest(self._ancestors), archive.best
        if parent and best and (best.version, best.generation) == (version.name, parent):
            # Only the task has changed, and a second training would hide what that did.
            weights.inherit(generation, parent)
            return Score(
                log=f"Not run: these are the weights of generation {parent}, scored again."
            )
        if (owner := weights.owner(self._ancestors)) != parent:
            start = f"those of generation {parent}" if parent else "nothing"
            lost = f"{self._run.trained(owner or 0)} is missing or changed"
            self._emit(Notice(f"{lost}, so training starts from {start}.", warning=True))
        # A folder of its own, or it could change the agent, or write the agent's answers.
        scratch = self._run.path / f"training_gen_{generation}"
        erase(scratch)  # what a kill left may be what fills the disk
        self._require_room(parent)
        try:
            training = await self._run_trainer(version, parent, scratch)
        finally:
            erase(scratch)
        if (size := weights.size(generation)) >= _LARGE:
            room = f"{size // MB:,} MB, and {shutil.disk_usage(self._run.path).free // MB:,} MB"
            self._emit(Notice(f"{self._run.trained(generation)} holds {room} are free."))
        return training

    async def _run_trainer(self, version: Version, parent: int | None, scratch: Path) -> Score:
        if TRAINER not in version.files:
            return Score().failed(Status.CRASHED, f"the training failed: there is no {TRAINER}")
        write_sources(scratch, sources(version))
        before = self._run.trained(parent) if parent else scratch / ".no_weights"
        after = scratch / ".weights_out"
        for folder in (before, after):
            folder.mkdir(exist_ok=True)
        flags = {"--dataset_dir": self._task.public, "--weights_in": before, "--weights_out": after}
        request = self._in_folder(command_of(self._python, TRAINER, flags), version, scratch)
        request = replace(request, readable=(*request.readable, before))
        start = f"the weights of generation {parent}" if parent else "nothing"
        result = await self.commands.run(
            request, f"Training generation {self._generation}, from {start}"
        )
        training, origin = Score(log=result.log), Origin(self._recipe(version), result.log)
        try:
            if parent and not self._weights.whole(parent):  # with no sandbox
                raise NoScore("it changed the weights in --weights_in")
            if failure := self.commands.failure(request, result):
                return training.failed(failure.status, f"the training failed: {failure.reason}")
            await _to_its_end(self._weights.store, self._generation, after, parent, origin)
        except NoScore as why:
            return training.failed(Status.CRASHED, f"the training failed: {why}")
        return training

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
