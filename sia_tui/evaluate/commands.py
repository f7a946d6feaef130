"""Running the user's commands for one experiment, and telling whether one ended well."""

import re
from contextlib import AsyncExitStack
from dataclasses import replace

from sia_tui.core.display import duration, one_line
from sia_tui.core.events import Notice, Phase, Postponed, Said, Voice, Working
from sia_tui.core.experiment import Status
from sia_tui.core.score import Failure
from sia_tui.evaluate.context import EvaluationContext
from sia_tui.providers.gateway import Call
from sia_tui.store.files import Version
from sia_tui.workspace.interface import RunRequest, RunResult, WorkerLost, Workspace

BASELINE_SECONDS = 1800  # it may have to be built from nothing
_LEAST_SECONDS = 60
_MOST_LOSSES = 3  # of workers under one candidate, which is then likely to be their cause
_ERROR = re.compile(
    r"[\w.]*(Error|Exception)\b|error\[|\[ERROR\] Failed to execute|Execution failed for task"
)


class CommandRunner:
    """Adds the limits and the gateway to each command, and shows its output as it comes."""

    def __init__(self, context: EvaluationContext, workspace: Workspace, n: int) -> None:
        self.seconds = 0.0  # of all its commands
        self.slowest: dict[str, float] = {}  # by command
        self.calls: list[Call] = []  # that the last command made to its model
        self.quiet = False  # its output is not shown, and its scores are not recorded
        self._context, self._workspace, self.n = context, workspace, n

    def request(self, command: str, version: Version) -> RunRequest:
        limits = self._context.config.limits
        return RunRequest(
            command=command,
            version=version,
            timeout=self._timeout(command),
            memory_mb=limits.max_memory_mb,
        )

    async def run(
        self, request: RunRequest, doing: str, *, role: str = "", with_model: bool = True
    ) -> RunResult:
        """`doing` and `role` are for the status line. May raise WorkerLost."""
        context, n, emit, worker = self._context, self.n, self._context.store.emit, self._workspace
        context.checkout.require_in_place()
        doing = f"{doing} ({worker.name})" if worker.name else doing
        emit(Working(Phase.MEASURING, doing, n, role))
        async with AsyncExitStack() as stack:
            if n in context.store.archive.experiments:  # no decision will say that the work is over
                stack.callback(emit, Postponed(n))
            if context.model and with_model:
                gateway = await stack.enter_async_context(context.gateway(context.model))
                afford = stack.enter_context(context.budget.reservation())
                self.calls = await stack.enter_async_context(gateway.serving(n, emit, afford))
                request = replace(request, endpoint=gateway.endpoint)
            result = await self._run(request)
        self.seconds += result.seconds
        self.slowest[request.command] = max(result.seconds, self.slowest.get(request.command, 0))
        usual = context.calibration  # a failure of the baseline ends the run, with the same advice
        unusual = usual and (result.exit_code not in (0, usual.exit_code) or result.reading.problem)
        if unusual and not self.quiet:
            context.advise(n, result.log)
        return result

    def failure(self, request: RunRequest, result: RunResult, allowed: int = 0) -> Failure | None:
        """Why a command did not end well, if it did not. `allowed` is another good exit code."""
        if result.interference:
            return Failure(Status.VOID, result.interference)
        if result.out_of_memory:
            why = f"used more than {request.memory_mb} MB of memory (limits.max_memory_mb)"
        elif self._context.losses[self.n] > _MOST_LOSSES:
            why = f"{self._context.losses[self.n]} workers were lost under it"
        elif result.reading.stopped:
            why = result.reading.problem
        elif result.exit_code is None:
            why = f"timed out after {duration(request.timeout)}"
        elif result.exit_code in (0, allowed):
            return None
        else:
            # Node, cargo, Maven and Gradle end with a line that says less than the error before it.
            tail = result.log.strip().splitlines()[-20:] or [""]
            last = one_line(next(filter(_ERROR.match, reversed(tail)), tail[-1]), 160)
            why = f"exit code {result.exit_code}" + (f": {last}" if last else "")
        return Failure(Status.CRASHED, why)

    async def _run(self, request: RunRequest) -> RunResult:
        context, n, emit = self._context, self.n, self._context.store.emit

        def show(text: str) -> None:
            if not self.quiet:
                emit(Said(n, Voice.OUTPUT, text))

        try:
            return await self._workspace.run(request, show)
        except WorkerLost:
            context.losses[n] += n in context.store.archive.open
            if context.losses[n] > _MOST_LOSSES:
                return RunResult(None)
            emit(Notice(f"{self._workspace.name} is lost, so #{n} starts again.", warning=True))
            raise

    def _timeout(self, command: str) -> float:
        if limit := self._context.config.limits.max_eval_seconds:
            return limit
        usual = self._context.calibration
        slowest = usual.seconds.get(command) if usual else None
        return BASELINE_SECONDS if slowest is None else max(_LEAST_SECONDS, 3 * slowest)
