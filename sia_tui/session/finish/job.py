"""Finishing a session, from its journal to a branch or a patch."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from sia_tui.account.account import Account
from sia_tui.config.files import locate
from sia_tui.config.load import restore_config
from sia_tui.config.schema import Config, LlmSettings
from sia_tui.core.errors import ConfigError, LimitReached, SiaError
from sia_tui.core.events import Emit, Notice, Reduced, Started
from sia_tui.core.experiment import Author, Status
from sia_tui.evaluate.context import EvaluationContext
from sia_tui.evaluate.evaluator import Evaluator
from sia_tui.evaluate.pool import EvaluatorPool
from sia_tui.generations.folders import RunFolder
from sia_tui.session.access import new_id, take_session
from sia_tui.session.finish.commits import message
from sia_tui.session.finish.exporter import PatchExporter
from sia_tui.session.finish.forecast import CALIBRATION, SECONDARY_PAIRS, Forecast, forecast
from sia_tui.session.finish.lineage import Lineage
from sia_tui.session.finish.measuring import VersionMeter
from sia_tui.session.finish.reduction import (
    BEST,
    PATCH,
    START,
    Reduction,
    VersionFailed,
    in_question,
    unreduced,
)
from sia_tui.session.finish.result import ChangeDecision, Finished, FinishFindings, Holdout
from sia_tui.session.parts import context_of, secrets_of
from sia_tui.session.roles import Roles
from sia_tui.store.export import starting_commit
from sia_tui.store.files import Files, differing
from sia_tui.store.head import head
from sia_tui.store.project import Project
from sia_tui.store.session import SessionStore
from sia_tui.workspace.checkout import Checkout


class NoPatch(SiaError):
    exit_code = 1


class Finish:
    """Holds the project's lock until the block of `open` ends. It runs once."""

    @classmethod
    @contextmanager
    def open(
        cls,
        path: Path | None,
        prefix: str | None,
        patch: Path | None,
        branch: str | None,
        emit: Emit,
    ) -> Iterator["Finish"]:
        project = Project.at(locate(path)[0])
        with (
            take_session(project, prefix, even_empty=False) as (session, repairs),
            # Without a Started event this is no session, but a kill is repaired like any other.
            closing(SessionStore(project, session.journal, f"finish-{new_id()}", emit)) as scratch,
        ):
            project.sign(f"sia finish, of session {session.session}")
            for notice in repairs:
                emit(notice)
            assert session.archive.started
            config = restore_config(path, session.archive.started.settings, {})
            _require_a_gain(config, session)
            yield cls(config, session, scratch, patch, branch)

    def __init__(
        self,
        config: Config,
        session: SessionStore,
        scratch: SessionStore,
        patch: Path | None,
        branch: str | None,
    ) -> None:
        """`scratch` records the measurements, so that the session's own counts do not change."""
        self.config, self.id = config, session.session
        project, archive = session.project, session.archive
        line = list(archive.lineage())[::-1]
        self._archive, self._scratch, self._start, self._best = archive, scratch, line[0], line[-1]
        self._session, roles = session, _roles(config, archive.started)
        scratch.secrets = secrets_of(config, roles)
        self._lineage = Lineage(line, session.files, self.mask, archive.experiments)
        recorded = self._start.commit and starting_commit(project, self.id, self._start.commit)
        base = recorded or head(project)
        self._exporter = PatchExporter(project, self.id, self._lineage, base, patch, branch)
        paths = self._lineage.paths
        self._has_metric = not config.benchmark or any(e.metric is not None for e in line)
        runs = self._has_metric or config.checks
        self._context = context_of(config, scratch, roles, targets=paths) if runs else None
        setup, known = self._context and self._context.current_setup(), archive.calibration
        self._calibration = known if known and known.output and known.setup == setup else None
        self._noise = self._best.noise if self._calibration else 0.0

    @property
    def forecast(self) -> Forecast | None:
        """None if nothing will be measured."""
        if not self._has_metric:
            return None
        changes, calibrated = len(in_question(self._lineage)), bool(self._calibration)
        return forecast(
            self.config, self._session, changes, calibrated=calibrated, noisy=bool(self._noise)
        )

    async def run(self) -> Finished:
        began, lineage = time.monotonic(), self._lineage
        findings = await self._measure(self._context) if self._context else self._unmeasured()
        if findings.refused:
            self._session.write(self._reduced(findings))
            raise NoPatch(
                f"Nothing was written, as {findings.refused}.",
                f"`sia rollback --session {self.id} --to N` picks another version to finish.",
            )
        kept = {n: decision for n, decision in enumerate(findings.decisions, 1) if decision.kept}
        steps = [
            (message(self.id, kept[n], before, after, self.mask), after)
            for n, before, after in lineage.steps([*kept])
        ]
        delivery = self._exporter.deliver(steps, self._scratch.secrets)
        caveats = (*self._caveats(steps[-1][1]), *self._exporter.caveats)
        file = str(delivery.patch.absolute()) if delivery.patch else None
        reduced = self._reduced(findings)
        self._session.write(replace(reduced, branch=delivery.branch, patch=file, caveats=caveats))
        sandbox = self._context.workspaces.enforcement if self._context else None
        return Finished(
            account=Account(self._archive),
            config=self.config,
            findings=findings,
            delivery=delivery,
            caveats=caveats,
            sandbox=sandbox.backend if sandbox else None,
            measurements=self._scratch.archive.measurements,
            usage=self._scratch.archive.usage,
            seconds=round(time.monotonic() - began, 3),
        )

    def mask(self, text: str) -> str:
        return self._scratch.secrets.mask(text)

    def save(self, summary: str) -> Path:
        """Writes the summary to the state folder."""
        file = self._scratch.project.state / f"finish-{self.id}.md"
        file.write_bytes(summary.encode(errors="replace"))
        return file

    async def _measure(self, context: EvaluationContext) -> FinishFindings:
        """Measures in one workspace. If its worker is lost, it starts again in another."""
        evaluators = EvaluatorPool(context, Evaluator)
        self._prepare(context.checkout)
        try:
            await evaluators.start()
            await context.renew()
            while True:
                async with evaluators.lease(0) as evaluator:
                    meter = VersionMeter(evaluator, self._scratch, self.config)
                    found = await self._find(meter) if self._has_metric else self._unmeasured()
                    return await self._checked(meter, found)
        except LimitReached as limit:
            raise SiaError(f"{limit.detail}.", "The session's limits hold here too.") from None
        finally:
            await context.close()

    def _prepare(self, checkout: Checkout) -> None:
        """Takes over the session's calibration, and says if the user's files are not the best."""
        checkout.left, branch = checkout.read(), self._archive.branch
        if self._calibration:
            self._scratch.write(self._calibration)
        if not (edited := differing(checkout.left, self._lineage.best)):
            return
        is_elsewhere = branch.name not in ("", checkout.head.branch)
        if (
            is_elsewhere
            and self.config.workspace == "copy"
            and head(self._scratch.project, branch.name)
        ):
            self._scratch.write(replace(branch, away=True))
            name = branch.name.removeprefix("refs/heads/")
            self._scratch.emit(
                Notice(f"It measures with the files of the session's branch, {name}.")
            )
        else:
            self._scratch.emit(
                Notice(f"{', '.join(edited)} differs from the best. That is not in the patch.")
            )

    def _reduced(self, found: FinishFindings) -> Reduced:
        kept = {decision.experiment.n for decision in found.decisions if decision.kept}
        return Reduced(
            kept=tuple(sorted(kept)),
            dropped=tuple(sorted({decision.experiment.n for decision in found.decisions} - kept)),
            gain=found.gain,
            failed=found.failed,
            holdout=found.holdout.patch if found.holdout else None,
            start_holdout=found.holdout.start if found.holdout else None,
            branch=None,
            patch=None,
            noise=found.noise,
            others=found.others,
            secondary=found.secondary,
            checked=True,
            refused=found.refused,
        )

    async def _find(self, meter: VersionMeter) -> FinishFindings:
        lineage, direction = self._lineage, self.config.direction

        async def check(files: Files, name: str) -> None:
            meter.require_no_secondary_loss(files, lineage.best)
            await meter.check(files, name)

        reduction = Reduction(lineage, direction, self._noise, meter.measure, check)
        try:
            if not self._calibration:
                for _ in range(CALIBRATION):
                    await meter.measure(lineage.start, START)
                meter.evaluator.calibrate()
            whole = await reduction.whole_gain()
            for _ in range(SECONDARY_PAIRS if self.config.secondary else 0):
                await meter.measure(lineage.start, START)
                await meter.measure(lineage.best, BEST)
        except VersionFailed as failed:
            return await self._without_a_comparison(meter, failed)
        is_level = whole.low <= 0 <= whole.high
        gains_elsewhere = is_level and meter.secondary_gains(lineage.best, lineage.start)
        if whole.low <= 0 and not gains_elsewhere:
            found = self._unreduced("the gain did not hold when it was measured afresh")
            found = replace(found, failed=True, gain=whole)
        elif is_level and reduction.noise:
            found = self._unreduced("the metric is noisy, and only a secondary objective improved")
            found = replace(found, gain=whole)
        else:
            decisions, gain = await reduction.reduce(whole, self._tell)
            found = FinishFindings(
                tuple(decisions.values()), gain=gain, tolerance=reduction.tolerance(whole)
            )
        patch = self._patch(found)
        holdout = await self._hold_out(meter, patch) if self.config.holdout else None
        return replace(
            found,
            whole=whole,
            noise=reduction.noise,
            holdout=holdout,
            secondary=meter.secondary_gains(patch, lineage.start),
            others=(meter.others(lineage.start), meter.others(patch)),
        )

    async def _checked(self, meter: VersionMeter, found: FinishFindings) -> FinishFindings:
        """A hand edit or a rollback may have brought in a version that no check has seen."""
        try:
            if self.config.checks or self.config.require:
                await meter.check(self._patch(found), PATCH)
        except VersionFailed as failed:
            return FinishFindings((), failed=True, refused=self.mask(str(failed)))
        return found

    def _patch(self, found: FinishFindings) -> Files:
        return self._lineage.version(
            {n for n, decision in enumerate(found.decisions, 1) if decision.kept}
        )

    async def _without_a_comparison(
        self, meter: VersionMeter, failed: VersionFailed
    ) -> FinishFindings:
        try:
            await meter.measure(self._lineage.best, BEST)
        except VersionFailed as also:
            assert self._context
            results = meter.evaluator.results
            if self.config.benchmark and [m.exit_code for m in results] == [0, 0]:
                return self._unreduced("the benchmark prints no metric to compare")
            raise self._context.unmeasurable(
                "The best cannot be measured", str(also), results[-1].log
            ) from None
        return replace(self._unreduced(f"no gain could be measured: {failed}"), failed=True)

    async def _hold_out(self, meter: VersionMeter, patch: Files) -> Holdout:
        start = await meter.hold_out(self._lineage.start, START)
        best = await meter.hold_out(self._lineage.best, BEST)
        same = patch == self._lineage.best
        return Holdout(start, best, best if same else await meter.hold_out(patch, PATCH))

    def _tell(self, n: int, decision: ChangeDecision) -> None:
        verdict = "stays" if decision.kept else "goes"
        self._scratch.emit(Notice(f"{self._lineage.name(n)} {verdict}: {decision.reason}."))

    def _unreduced(self, why: str) -> FinishFindings:
        return FinishFindings(tuple(unreduced(self._lineage).values()), why)

    def _unmeasured(self) -> FinishFindings:
        return self._unreduced("the gate scripts print no metric to compare")

    def _caveats(self, patch: Files) -> Iterator[str]:
        if self._has_metric and not self._calibration:
            yield "The evaluation has changed since the session. Every figure here is today's."
        if self.config.benchmark and patch != self._lineage.best:
            yield "Only the benchmark has run on the patch. The gate script has not judged it."


def _roles(config: Config, started: Started | None) -> Roles | None:
    """No key is needed but for the model that the evaluation calls."""
    if not (profile := config.target_agent_profile):
        return None
    llm = config.llm if profile == "llm" else LlmSettings(provider="tuner")
    config = config.model_copy(update={"llm": llm, "meta_agent_profile": None})
    return Roles.of(config, started=started)


def _require_a_gain(config: Config, session: SessionStore) -> None:
    archive, name = session.archive, session.session
    if config.has_task:
        run, best = RunFolder.at(config.root, config.run_id or ""), archive.best
        where = run.generation(best.generation) if best and best.generation else run.path
        weights = f", and its weights in {run.weights}" if config.focus == "weights" else ""
        raise ConfigError(
            f"Session {name} evolved an agent, which is a folder and not a patch.",
            f"Its best is in {where}{weights}. `sia report` sums it up.",
        )
    line = list(archive.lineage())
    proposed = any(experiment.author != Author.HUMAN for experiment in line)
    if proposed and session.best_files != session.files(line[-1].version):
        return
    keeps = [e.n for e in archive.history if e.status == Status.KEPT and e.author != Author.HUMAN]
    more = archive.iterations + 50
    raise NoPatch(
        f"The current version of session {name} holds no kept change, so there is no patch.",
        f"`sia rollback --session {name} --to {keeps[-1]}` restores its last keep."
        if keeps
        else f"`sia resume --session {name} --max-iterations {more}` searches on.",
    )
