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
from sia_tui.generations.evaluator import GenerationEvaluator, numbered
from sia_tui.generations.folders import MB, NoScore, write_file, write_sources
from sia_tui.generations.task import AGENT, TRAINER
from sia_tui.generations.weights import Origin, Weights, trained_in
from sia_tui.store.files import Version
from sia_tui.workspace.tree import erase


class TrainingEvaluator(GenerationEvaluator):
    def _inputs(self, generation: int) -> dict[str, Path]:
        return {"--weights_dir": self._run.trained(generation)}

    @cached_property
    def _ancestors(self) -> list[Experiment]:
        """What it was written from, newest first: a held generation, then the best's line."""
        archive = self._store.archive
        held = [archive.held[n] for n in archive.open[self._n].parents if n in archive.held]
        return [*held, *archive.lineage()]

    def _parent(self) -> Weights | None:
        """The weights to start from: the nearest that are intact."""
        return next(filter(Weights.are_intact, trained_in(self._run, self._ancestors)), None)

    def _recipe(self, version: Version, parent: Weights | None) -> str:
        start = parent.generation if parent else None
        return f"code {version.name}, task {self._context.setup}, parent {start}"

    async def measure_baseline(self, version: Version) -> Score:
        """An interrupted attempt's weights stay only if this training would make them again."""
        left = Weights(self._run, self._generation)
        if not (left.origin.recipe == self._recipe(version, self._parent()) and left.are_intact()):
            left.delete()
        return await super().measure_baseline(version)

    async def _first_runs(self, version: Version) -> Score:
        """They share one training, since those very weights are what is kept."""
        training = await self._provide_weights(version)
        if training.failure:
            write_file(self._begin(version), "train_stdout.log", training.log)
            log = _labelled({TRAINER: training.log})
            return numbered(replace(training, log=log), self._generation)
        try:
            score = await super()._first_runs(version)
        finally:
            write_file(self._run.generation(self._generation), "train_stdout.log", training.log)
        return replace(score, log=_labelled({TRAINER: training.log, AGENT: score.log}))

    async def _provide_weights(self, version: Version) -> Score:
        """Trains, unless there is no need. Returns the log, and the failure if there is one."""
        generation, best = self._generation, self._store.archive.best
        weights, parent = Weights(self._run, generation), self._parent()
        if weights.are_intact():
            self._emit(Notice(f"Generation {generation} had trained, and goes on from there."))
            return Score(log=weights.origin.log)
        if parent and best and (best.version, best.generation) == (version.name, parent.generation):
            # Only the task has changed, and a second training would hide what that did.
            weights.inherit(parent)
            return Score(log=f"Not run: these are {_named(parent)}, scored again.")
        if (meant := next(trained_in(self._run, self._ancestors), None)) and not meant.are_intact():
            text = (
                f"{meant.folder} is missing or changed, so training starts from {_named(parent)}."
            )
            self._emit(Notice(text, warning=True))
        # A folder of its own, or it could change the agent, or write the agent's answers.
        scratch = self._run.path / f"training_gen_{generation}"
        erase(scratch)  # what a kill left may be what fills the disk
        if parent:
            _require_room(parent)
        try:
            return await self._train(version, weights, parent, scratch)
        finally:
            erase(scratch)

    async def _train(
        self, version: Version, weights: Weights, parent: Weights | None, scratch: Path
    ) -> Score:
        if TRAINER not in version.files:
            return Score().failed(Status.CRASHED, f"the training failed: there is no {TRAINER}")
        write_sources(scratch, version.files)
        before = parent.folder if parent else scratch / ".no_weights"
        after = scratch / ".weights_out"
        for folder in (before, after):
            folder.mkdir(exist_ok=True)
        flags = {"--weights_in": before, "--weights_out": after}
        request = self._request(version, TRAINER, scratch, flags, before)
        doing = f"Training generation {weights.generation}, from {_named(parent)}"
        result = await self.commands.run(request, doing)
        training, origin = Score(log=result.log), Origin(self._recipe(version, parent), result.log)
        try:
            if parent and not parent.are_intact():  # with no sandbox
                raise NoScore("it changed the weights in --weights_in")
            if failure := self.commands.failure(request, result):
                return training.failed(failure.status, f"the training failed: {failure.reason}")
            await _to_its_end(weights.store, after, parent, origin)
        except NoScore as why:
            return training.failed(Status.CRASHED, f"the training failed: {why}")
        return training


def _named(weights: Weights | None) -> str:
    return f"the weights of generation {weights.generation}" if weights else "nothing"


def _require_room(parent: Weights) -> None:
    """A full disk is no fault of train.py, and must not cost a generation."""
    needed, free = parent.size, shutil.disk_usage(parent.folder).free
    if free < needed:
        raise SiaError(
            f"The next weights need about {needed // MB:,} MB, and {free // MB:,} MB are free.",
            f"Make room, perhaps by deleting weights in {parent.folder.parent} that you will not"
            " go back to. `sia resume` then goes on.",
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
