"""Running the user's commands on one version, and making sure that nothing else moved."""

import re
import time
from collections.abc import Mapping
from contextlib import AsyncExitStack, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from sia_tui.core.display import duration, one_line
from sia_tui.core.errors import SiaError
from sia_tui.core.events import Calibrated, Notice, Phase, Said, Sealed, Voice, Working
from sia_tui.core.experiment import Author, Candidate, Status
from sia_tui.engine.attempts import Attempts
from sia_tui.engine.ledger import Outcome
from sia_tui.engine.tampering import Breach, Tampered
from sia_tui.evaluate.metric import Metric
from sia_tui.evaluate.printed import times_printed
from sia_tui.providers.gateway import Call
from sia_tui.sandbox import CommandResult, SandboxView
from sia_tui.workspace.pool import Lost, Order, Spoilt, Worker

if TYPE_CHECKING:
    from sia_tui.engine.bench import Bench

BASELINE_SECONDS = 1800  # it may have to be built from nothing
LEAST_SECONDS = 60
MOST_LOSSES = 3  # of workers under one candidate, which is then likely to be their cause
_ERROR = re.compile(r"[\w.]*(Error|Exception)\b|error\[")


class Failed(Exception):
    """Ends a trial early, with its outcome."""

    def __init__(self, status: Status, reason: str, metric: float | None = None) -> None:
        super().__init__(reason)
        self.fatal: SiaError | None = None  # ends the run too, once the outcome is recorded
        self.outcome = Outcome(status, reason, metric)


class Trial:
    """The commands run for one candidate, and what they came to."""

    def __init__(
        self,
        bench: "Bench",
        candidate: Candidate,
        worker: Worker | None = None,
        lease: AsyncExitStack | None = None,
    ) -> None:
        """With no `worker`, its commands run in the project itself."""
        self.candidate = candidate
        self.worker = worker
        self.remote = bool(worker and worker.remote)
        self.seconds = 0.0
        self.log = ""
        self.others: Mapping[str, float] = {}
        self.measurements: list[CommandResult] = []  # of the main command, on any version
        self.calls: list[Call] = []  # that the last command made to its model
        self._bench = bench
        self._lease = lease
        self._ledger = bench.ledger
        self._sealed = bench.seal.everything()
        self._seal = bench.seal.keep(bench.ledger.journal, self._sealed)
        self._evaluator = bench.evaluator()
        self._slowest: dict[str, float] = {}
        known = bench.ledger.state.calibration
        # None while the trial is the one that shows how the evaluation behaves.
        self.calibration = known if known and known.evaluator == self._evaluator else None

    async def run(
        self,
        command: str,
        doing: str,
        *,
        metric: Metric | None = None,
        version: str | None = None,
        may_write: bool = False,
    ) -> CommandResult:
        """Run a command in the project or a copy, on the candidate or on `version`.

        May raise Edited, Tampered or Lost.
        """
        order, desk = self.order(command, metric, version, may_write), self._bench.desk
        if self.worker:
            return await self._carry_out(order, doing, with_model=True)
        desk.show(version or self.candidate.version, Sealed(self._seal))  # one sync for both
        with desk.lend() if may_write else nullcontext():
            measurement = await self._carry_out(order, doing, with_model=True)
        desk.verify()
        return measurement

    async def measure(
        self,
        command: str,
        doing: str,
        workspace: SandboxView,
        *,
        metric: Metric | None = None,
        with_model: bool = True,
    ) -> CommandResult:
        """Run a command in any workspace. May raise Tampered."""
        order = replace(self.order(command, metric), workspace=workspace)
        return await self._carry_out(order, doing, with_model)

    def order(
        self,
        command: str,
        metric: Metric | None,
        version: str | None = None,
        may_write: bool = False,
    ) -> Order:
        config, files = self._bench.config, self._ledger.files(version or self.candidate.version)
        targets = () if may_write else tuple(Path(config.root, path) for path in files)
        workspace = SandboxView(config.root, (*self._bench.seal.read_only(), *targets))
        timeout, memory_mb = self._timeout(command), config.limits.max_memory_mb
        return Order(command, files, workspace, metric, timeout, memory_mb)

    async def _carry_out(self, order: Order, doing: str, with_model: bool) -> CommandResult:
        bench, n, emit, began = self._bench, self.candidate.n, self._ledger.emit, time.monotonic()
        if self._ledger.state.seal != self._seal:
            emit(Sealed(self._seal))
        emit(Working(Phase.MEASURING, f"{doing} ({self.worker.name})" if self.worker else doing, n))
        try:
            async with AsyncExitStack() as stack:
                if bench.model and with_model:
                    gateway = await stack.enter_async_context(bench.gateway(bench.model))
                    afford = stack.enter_context(bench.purse.share())
                    self.calls = await stack.enter_async_context(gateway.serving(n, emit, afford))
                    order = replace(
                        order, workspace=replace(order.workspace, endpoint=gateway.endpoint)
                    )
                measurement = await self._launch(order)
        finally:
            self.seconds += time.monotonic() - began
            tampered = self._tampered()  # also when it is cancelled
        if tampered:
            raise tampered
        # A failure of the baseline ends the run, with the same advice.
        usual, command = self.calibration, order.command
        if usual and (measurement.exit_code not in (0, usual.exit_code) or measurement.problem):
            bench.advise(n, measurement.log)
        self._slowest[command] = max(measurement.seconds, self._slowest.get(command, 0))
        return measurement

    async def _launch(self, order: Order) -> CommandResult:
        n = self.candidate.n

        def say(text: str) -> None:
            self._ledger.emit(Said(n, Voice.OUTPUT, text))

        if not self.worker:
            return await self._bench.runner.measure(
                order.command,
                order.workspace,
                metric=order.metric,
                timeout=order.timeout,
                memory_mb=order.memory_mb,
                on_output=say,
            )
        try:
            return await self.worker.measure(order, say)
        except Spoilt as spoilt:
            paths = ", ".join(spoilt.paths[:5])
            raise Failed(Status.VOID, f"it wrote to {paths} in its copy of the project") from None
        except Lost:
            self.attempts.losses += 1
            if (losses := self.attempts.losses) > MOST_LOSSES:
                raise Failed(Status.CRASHED, f"{losses} workers were lost under it") from None
            self._ledger.emit(Notice(f"{self.worker.name} is lost, so #{n} starts again.", True))
            raise

    @property
    def attempts(self) -> Attempts:
        return self._ledger.attempts[self.candidate.n]

    @property
    def conditions(self) -> object:
        """Equal for two trials if a measurement of one can stand for the other's."""
        machine = self if self.remote else None
        return self.candidate.version, self._evaluator, self._bench, machine

    async def release(self) -> None:
        """Let others have its worker. It runs nothing after this."""
        if self.worker and self._lease:
            await self._lease.aclose()

    def failure(self, command: str, measurement: CommandResult, allowed: int = 0) -> str:
        """Why a command did not end well, or ""."""
        if measurement.out_of_memory:
            limit = self._bench.config.limits.max_memory_mb
            return f"used more than {limit} MB of memory (limits.max_memory_mb)"
        if measurement.exit_code is None:
            return f"timed out after {duration(self._timeout(command))}"
        if measurement.exit_code in (0, allowed):
            return ""
        # Node and cargo end with a line that says less than the error before it.
        tail = measurement.log.strip().splitlines()[-20:] or [""]
        last = one_line(next(filter(_ERROR.match, reversed(tail)), tail[-1]), 160)
        return f"exit code {measurement.exit_code}" + (f": {last}" if last else "")

    def calibrate(self) -> None:
        """Hold later candidates to what this trial's commands did."""
        before, last = self.calibration, self.measurements[-1]
        # A first run may print more, as it builds or warms up.
        earlier = self._printed(self.measurements[-2:][0])
        steady = {
            name: count for name, count in self._printed(last).items() if earlier[name] == count
        }
        for name in earlier.keys() - steady.keys():
            self._ledger.emit(
                Notice(
                    f"How often {name} is printed varies, so a candidate that prints its own"
                    " would go unnoticed. Print it once.",
                    warning=True,
                )
            )
        self._ledger.write(
            Calibrated(
                evaluator=self._evaluator,
                exit_code=(before or last).exit_code or 0,
                printed=steady,
                unit=last.unit,
                seconds={**(before.seconds if before else {}), **self._slowest},
            )
        )

    def irregularity(self, measurement: CommandResult) -> str:
        """How a candidate's output differs from the baseline's, so that it cannot be trusted."""
        usual = self.calibration
        if not usual or self.candidate.author == Author.HUMAN:
            return ""
        if measurement.unit != usual.unit:
            new, old = (unit or "no unit" for unit in (measurement.unit, usual.unit))
            return f"the metric came with {new}, and the baseline's with {old}: print one unit"
        if measurement.exit_code != usual.exit_code:
            return ""  # a test suite that no longer fails goes on to print more
        for name, count in self._printed(measurement).items():
            if count > usual.printed.get(name, count):
                return (
                    f"{name} was printed {count} times, and by the baseline"
                    f" {usual.printed[name]}: only the evaluation may print it"
                )
        return ""

    def count(self) -> None:
        """Add what it took to the candidate's decision, whichever trial comes to that."""
        self.attempts.measurements += len(self.measurements)
        self.attempts.seconds += self.seconds

    def complete(self, outcome: Outcome) -> Outcome:
        self.count()
        details = {
            "others": self.others,
            "evaluator": "" if outcome.status == Status.VOID else self._evaluator,
        }
        return replace(outcome, log=self.log, details=details | outcome.details)

    def _tampered(self) -> Tampered | None:
        if not (changed := self._bench.seal.changed(self._sealed)):
            return None
        tampered = Tampered(changed)
        Breach(self._ledger, self._seal).note(tampered)
        return tampered

    def _printed(self, measurement: CommandResult) -> dict[str, int]:
        bounds = (bound.name for bound in self._bench.config.require)
        counts = {name: times_printed(measurement.log, name) for name in bounds}
        return {"the metric": measurement.matches, **counts}

    def _timeout(self, command: str) -> float:
        if limit := self._bench.config.limits.max_eval_seconds:
            return limit
        slowest = self.calibration.seconds.get(command) if self.calibration else None
        return BASELINE_SECONDS if slowest is None else max(LEAST_SECONDS, 3 * slowest)
