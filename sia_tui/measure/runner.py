"""Taking a measurement: a command, a sandbox and a metric, put together."""

import asyncio
import os
import sys
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from sia_tui.config.schema import SandboxSettings
from sia_tui.core.errors import SiaError
from sia_tui.core.secrets import Secrets
from sia_tui.measure.backends import WITHOUT, Backend, Enforcement, Landlock, Unconfined, candidates
from sia_tui.measure.metric import Metric
from sia_tui.measure.output import Output
from sia_tui.measure.policy import Policy, Workspace
from sia_tui.measure.printed import printed_metrics
from sia_tui.measure.probe import probe
from sia_tui.measure.process import Supervisor
from sia_tui.measure.readers import Reader, Reading
from sia_tui.measure.supervisor.job import Job

_REFRESH_SECONDS = 0.1
_PROBE_SECONDS = 30


@dataclass(frozen=True)
class Measurement:
    exit_code: int | None  # None: it timed out
    seconds: float
    value: float | None  # finite, or None
    problem: str  # why there is no value, although a metric was asked for
    matches: int
    seen: tuple[float, ...]  # the first few matched values
    others: Mapping[str, float]  # every name printed with a number, and its last value
    log: str
    unit: str = ""  # such as "ms", if one follows the value


class Runner:
    """Measurements may overlap; each then has a supervisor to itself."""

    _backend: Backend
    _policy: Policy

    def __init__(self, settings: SandboxSettings, secrets: Secrets) -> None:
        self._settings = settings
        self._secrets = secrets
        withheld = secrets.names - set(settings.env)
        self._env = {
            "PYTHONUNBUFFERED": "1",  # or a time-out would take the last output with it
            **{name: value for name, value in os.environ.items() if name not in withheld},
            "SIA_PYTHON": sys.executable,
        }
        self._idle: list[Supervisor] = []

    async def start(self, root: Path) -> Enforcement:
        root = root.resolve()
        self._policy = Policy.of(self._settings, root, self._env)
        try:
            self._backend = await self._choose(root)
        except OSError as error:
            raise SiaError(f"The sandbox could not be tested: {error}", WITHOUT) from error
        return self._backend.enforcement(self._policy, root)

    def require_door(self) -> None:
        """Raises SiaError unless a command can be given the gateway, and nothing else with it."""
        if isinstance(self._backend, Landlock) and self._backend.network == "seccomp":
            raise SiaError(
                "This machine allows no network namespace, so the sandbox could open the model"
                " gateway only by opening other hosts too.",
                "Install bubblewrap, or allow user namespaces (in Docker: --security-opt"
                " seccomp=unconfined). Or open the whole network with --allow-network: the key"
                " stays out of the sandbox even then.",
            )

    async def measure(
        self,
        command: str,
        workspace: Workspace,
        *,
        metric: Metric | None,
        timeout: float,
        on_output: Callable[[str], None],
    ) -> Measurement:
        workspace = replace(workspace, root=workspace.root.resolve())
        reader = metric.reader(workspace.root) if metric else Reader()
        await reader.prepare()
        output = Output(self._secrets, reader.feed)
        running = asyncio.create_task(
            self._run(self._backend, command, self._policy, workspace, timeout, output)
        )
        try:
            while not running.done():
                await asyncio.wait([running], timeout=_REFRESH_SECONDS)
                if text := output.news():
                    on_output(text)
        finally:
            if running.cancel():
                await asyncio.wait([running])
        exit_code, seconds = running.result()
        if metric and exit_code is None:
            reading = Reading(problem=f"the command timed out after {timeout:.3g} s")
        else:
            reading = reader.finish(exit_code, seconds, output.tail)
        others = printed_metrics(output.tail) | dict(reading.others)
        return Measurement(
            exit_code,
            seconds,
            reading.value,
            self._secrets.mask(reading.problem),
            reading.matches,
            reading.seen,
            {name: value for name, value in others.items() if self._secrets.mask(name) == name},
            output.log(),
            reading.unit,
        )

    async def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    async def _choose(self, root: Path) -> Backend:
        if self._settings.backend == "none":
            self._idle.append(Supervisor(self._env))
            return Unconfined()
        backends, faults = candidates(self._settings)
        for backend in backends:
            fault = await probe(partial(self._try, backend), self._policy)
            if not fault:
                return backend
            faults.append(f"{backend.enforcement(self._policy, root).backend}: {fault}")
        await self.close()
        raise SiaError(
            f"No sandbox works here ({'; '.join(faults)}).",
            f"Install bubblewrap, or use Linux 5.13 or later with Landlock enabled. {WITHOUT}",
        )

    async def _try(
        self, backend: Backend, command: str, policy: Policy, workspace: Workspace
    ) -> tuple[int | None, str]:
        output = Output(self._secrets, lambda _: None)
        exit_code, _ = await self._run(backend, command, policy, workspace, _PROBE_SECONDS, output)
        return exit_code, output.log()

    async def _run(
        self,
        backend: Backend,
        command: str,
        policy: Policy,
        workspace: Workspace,
        timeout: float,
        output: Output,
    ) -> tuple[int | None, float]:
        self._idle = [supervisor for supervisor in self._idle if supervisor.alive]
        try:
            scratch = Path(tempfile.mkdtemp(prefix="sia-")).resolve()
            launch = backend.launch(command, policy, workspace, scratch)
            supervisor = self._idle.pop() if self._idle else Supervisor(self._env)
        except OSError as error:
            hint = "Check that the temp folder has room."
            raise SiaError(f"A measurement could not be started: {error}", hint) from error
        door = workspace.door.env if workspace.door else {}
        temp = dict.fromkeys(("TMPDIR", "TMP", "TEMP"), str(launch.temp))
        job = Job(
            argv=launch.argv,
            cwd=str(workspace.root),
            env={**self._env, **temp, **workspace.env, **door},
            timeout=timeout,
            scratch=str(scratch),
            rules=launch.rules,
        )
        result = await supervisor.run(job, output.feed)
        self._idle.append(supervisor)
        output.close()
        return result
