"""Measuring any version for `sia finish`, without recording an experiment."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from sia_tui.config.schema import Config
from sia_tui.config.values import Objective
from sia_tui.core.errors import SiaError
from sia_tui.core.events import Phase, Working
from sia_tui.core.experiment import Status
from sia_tui.core.score import Score, medians
from sia_tui.evaluate.evaluator import Evaluator
from sia_tui.search.secondary import CLEAR, DOUBTFUL, METRIC, ahead, describe
from sia_tui.session.finish.reduction import VersionFailed
from sia_tui.session.finish.undo import UndoConflict, undo
from sia_tui.store.files import Files, Version, WorkingFiles, differing
from sia_tui.store.session import SessionStore


class VersionMeter:
    """Its methods take a version and its name, and raise VersionFailed."""

    def __init__(self, evaluator: Evaluator, store: SessionStore, config: Config) -> None:
        self.evaluator, self._store, self._config = evaluator, store, config
        self._scores: defaultdict[Version, list[Score]] = defaultdict(list)
        self._passed: set[Version] = set()

    async def measure(self, files: Files, name: str) -> float:
        version = Version.of(files)
        doing = self._announce(f"Measurement {self._store.archive.measurements + 1}: {name}")
        score = await self.evaluator.measure(version, doing)
        self._require_undisturbed()
        if score.failure and score.failure.status == Status.VOID:
            raise VersionFailed(f"{name} cannot be trusted: {score.failure.reason}")
        if score.failure:
            raise VersionFailed(f"{name} fails ({score.failure.reason})")
        assert score.metric is not None
        self._scores[version].append(score)
        return score.metric

    async def check(self, files: Files, name: str) -> None:
        """Hold a version to `require` and `checks`, unless it has passed them."""
        if (version := Version.of(files)) in self._passed:
            return
        if scores := self._scores[version]:
            score = self.evaluator.within_bounds(replace(scores[-1], others=self.others(files)))
        else:  # it has no metric, but a check may need what the command writes
            await self.evaluator.measure(version, self._announce(f"Running {name}"))
            score = Score()
        if not score.failure:
            score = await self.evaluator.check(version, score)
            self._require_undisturbed()
        if score.failure:
            raise VersionFailed(f"{name} is refused: {score.failure.reason}")
        self._passed.add(version)

    def others(self, files: Files) -> dict[str, float]:
        """The medians of a measured version's other metrics."""
        scores = self._scores[Version.of(files)]
        return medians(scores, scores[-1].others if scores else ())

    def secondary_gains(self, files: Files, start: Files) -> tuple[str, ...]:
        """The secondary objectives that are clearly better than at the start."""
        news, olds = (self._scores[Version.of(each)] for each in (files, start))
        return tuple(each.name for each in ahead(self._config.secondary, news, olds, CLEAR))

    def require_no_secondary_loss(self, files: Files, best: Files) -> None:
        """Doubt counts as a loss. A gain on the metric outweighs it."""
        news, olds = (self._scores[Version.of(each)] for each in (files, best))
        metric = Objective(name=METRIC, direction=self._config.direction)
        lost = next(ahead(self._config.secondary, olds, news, DOUBTFUL), None)
        if lost and not any(ahead([metric], news, olds, CLEAR)):
            raise VersionFailed(f"without it, {describe(lost, news, olds)}")

    async def hold_out(self, files: Files, name: str) -> float | None:
        self._announce(f"Measuring {name} on the hold-out")
        value = await self.evaluator.hold_out(Version.of(files))
        self._require_undisturbed()
        return value

    def _announce(self, doing: str) -> str:
        self._store.emit(Working(Phase.MEASURING, doing))
        return doing

    def _require_undisturbed(self) -> None:
        for disturbance in self._store.archive.disturbances:
            message = f"{disturbance.reason}, so finishing has stopped. It is left as it is."
            advice = "Check the files, then run `sia finish` again."
            raise SiaError(message, " ".join([*self._copies_with_the_edit(), advice]))

    def _copies_with_the_edit(self) -> Iterator[str]:
        """In the project, an edit may be on top of a version that was there only to be measured."""
        store, writing = self._store, self._store.archive.writing
        if not writing:
            return
        own, shown = store.files(writing.back), store.files(writing.version)
        found = WorkingFiles(store.folder).read(own)
        for path in sorted(set(differing(own, shown)) & set(differing(found, shown))):
            with suppress(UndoConflict, KeyError):
                mended = undo({path: own[path]}, {path: shown[path]}, found)[path]
                copy = store.project.set_aside(path, mended.data)
                yield f"{path} as it was before finishing, with your edit, is in {copy}."
