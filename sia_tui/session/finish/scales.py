"""Measuring versions that are no experiments, and giving the working files back."""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from sia_tui.config.schema import Config, LlmSettings
from sia_tui.config.scope import Scope
from sia_tui.core.errors import LimitReached, SiaError
from sia_tui.core.events import Decided, Notice, Phase, Working
from sia_tui.core.experiment import Author, Candidate, Experiment, Status
from sia_tui.engine.desk import Edited
from sia_tui.engine.ledger import Ledger
from sia_tui.engine.referee import hold_out, hold_to_bounds, pass_checks
from sia_tui.engine.tampering import Tampered
from sia_tui.engine.trial import Failed, Trial
from sia_tui.evaluate.metric import Metric
from sia_tui.session.finish.undo import Rewrite, UndoConflict, undo
from sia_tui.session.parts import bench_of, secrets_of
from sia_tui.session.roles import Roles
from sia_tui.store.files import Files, differing
from sia_tui.workspace.pool import Lost

T = TypeVar("T")

CALIBRATION = 2  # measurements: the first may print more, as it builds
_NOBODY = Candidate(n=0, parent=None, author=Author.MODEL, hypothesis="")


class Scales:
    """Its ledger is one of its own, whose current version is what the files hold at first.

    A repair therefore puts back exactly those bytes, and the session learns nothing.
    """

    def __init__(self, config: Config, ledger: Ledger, paths: Iterable[str]) -> None:
        assert config.metric
        self.sandbox = ""
        self.count = 0  # of measurements
        self._config, self._ledger = config, ledger
        roles = _roles(config)
        ledger.secrets = secrets_of(config, roles)
        self.bench = bench_of(config, ledger, Scope.of(config), roles)
        self.bench.desk.targets = set(paths)
        self._command = config.benchmark or config.evaluate or ""
        self._metric = Metric(config.metric, config.metric_pick)
        self._others: dict[str | None, Mapping[str, float]] = {}  # what each version printed

    async def use(self, steps: Callable[[], Awaitable[T]], best: Files) -> T:
        """All of the steps in one place. If a worker is lost, all of them again on another."""
        bench, home = self.bench, self._move_in(best)
        try:
            self.sandbox = (await bench.start()).backend
            while True:
                with suppress(Lost):
                    async with bench.trial(_NOBODY) as self.trial:
                        if self.trial.worker:  # a copy removes only files that it has been shown
                            await self._take_up(home, "").run("true", "Preparing")
                        return await steps()
        except Edited as edit:
            raise SiaError(
                f"{edit}, so finishing has stopped. Your edit is left as it is.",
                " ".join(self._ways_back(home)),
            ) from None
        except Tampered as tampered:
            raise SiaError(f"{tampered}.", "Check it, then run `sia finish` again.") from None
        except LimitReached as limit:
            raise SiaError(f"{limit.detail}.", "The session's limits hold here too.") from None
        finally:
            try:
                await bench.close()
            finally:
                bench.desk.clear()

    async def measure(self, files: Files, name: str) -> float:
        self.count += 1
        doing = f"Measurement {self.count}: {name}"
        trial, usual = self._take_up(files, doing), self.trial.calibration
        result = await trial.run(self._command, doing, metric=self._metric)
        trial.measurements.append(result)
        trial.log = result.log
        failure = trial.failure(self._command, result, (usual or result).exit_code or 0)
        if failure or result.value is None:
            raise Failed(Status.CRASHED, f"{name} fails ({failure or result.problem})")
        if irregularity := trial.irregularity(result):
            raise Failed(Status.VOID, f"{name} cannot be trusted: {irregularity}")
        self._others[trial.candidate.version] = result.others
        return result.value

    async def check(self, files: Files, name: str) -> None:
        """Hold a version that has been measured to `require` and `checks`."""
        trial = self._take_up(files, f"Checking {name}" * bool(self._config.checks))
        trial.others = self._others[trial.candidate.version]
        try:
            hold_to_bounds(self._config, trial, None)
            await pass_checks(self._config, trial)
        except Failed as failed:
            raise Failed(Status.CRASHED, f"{name} is refused: {failed}") from None

    async def hold_out(self, files: Files, name: str) -> float | None:
        trial = self._take_up(files, f"Measuring {name} on the hold-out")
        return await hold_out(self._config, trial, lambda _: None)

    async def calibrate(self, start: Files, name: str) -> None:
        """Learn how an evaluation that has changed behaves, as a baseline would."""
        for _ in range(CALIBRATION):
            await self.measure(start, name)
        self.trial.calibrate()
        self.trial.calibration = self._ledger.state.calibration

    def _take_up(self, files: Files, doing: str) -> Trial:
        version = self._ledger.journal.put_version(files)
        self.trial.candidate = replace(self.trial.candidate, version=version)
        if doing:
            self._ledger.emit(Working(Phase.MEASURING, doing))
        return self.trial

    def _move_in(self, best: Files) -> Files:
        ledger, desk = self._ledger, self.bench.desk
        home = desk.left = desk.read()
        for path in differing(home, best):  # it may be in no experiment, for a rollback to restore
            if path in home:
                copy = ledger.project.set_aside(path, home[path].data)
                text = f"{path} differs from the best. That is not in the patch; a copy is {copy}."
                ledger.emit(Notice(text))
        held = replace(_NOBODY, version=ledger.journal.put_version(home))
        ledger.write(Decided(Experiment(**vars(held), status=Status.BASELINE, adopted=True)))
        return home

    def _ways_back(self, home: Files) -> Iterator[str]:
        """An edit may have been made on top of a version that was only there to be measured."""
        desk, aside = self.bench.desk, self._ledger.project.set_aside
        shown, found = self._ledger.files(self._ledger.state.stray), desk.read()
        mixed = set(desk.foreign()) & set(differing(home, shown or home)) & set(home)
        for path in sorted(mixed)[:5]:
            yield f"{path} as it was before finishing is in {aside(path, home[path].data)}."
            with suppress(UndoConflict, KeyError):
                mended = undo([Rewrite(path, home[path], shown[path])], found)[path]
                yield f"That, with your edit, is in {aside(path, mended.data)}."
        yield "Check the files, then run `sia finish` again."


def _roles(config: Config) -> Roles | None:
    """No key is needed but for the model that the evaluation calls."""
    if not (profile := config.target_agent_profile):
        return None
    llm = config.llm if profile == "llm" else LlmSettings(provider="tuner")
    return Roles.of(config.model_copy(update={"llm": llm, "meta_agent_profile": None}))
