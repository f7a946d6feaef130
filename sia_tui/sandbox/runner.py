"""Running one command in the best sandbox that works on this machine."""

import asyncio
import os
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from sia_tui.config.schema import SandboxSettings
from sia_tui.core.errors import SiaError
from sia_tui.core.secrets import Secrets
from sia_tui.sandbox.backends import WITHOUT, Backend, Bubblewrap, Unconfined, candidates
from sia_tui.sandbox.hints import apparmor_hint
from sia_tui.sandbox.output import Output
from sia_tui.sandbox.policy import PROFILER, Policy, SandboxView, moved_variables
from sia_tui.sandbox.probe import probe
from sia_tui.sandbox.process import Supervisor, unstarted
from sia_tui.sandbox.reader import Reader, Reading
from sia_tui.sandbox.supervisor.job import Ending, Job

_REFRESH_SECONDS = 0.1
_SUSPENDED_SECONDS = 10
_PROBE_SECONDS = 30
# A socket's path holds 104 bytes on macOS. Our folder takes 17, and multiprocessing's names 32.
_LONGEST_TEMP = 54


@dataclass(frozen=True)
class Enforcement:
    backend: str
    description: str


@dataclass(frozen=True)
class CommandResult:
    exit_code: int | None  # None: it timed out
    seconds: float = 0.0
    log: str = ""
    reading: Reading = field(default_factory=Reading)
    out_of_memory: bool = False  # it was killed for holding more than it was allowed
    suspended: bool = False  # sia stood still meanwhile, so the command may have waited for it


class Runner:
    """Commands may overlap; each then has a supervisor process to itself."""

    _backend: Backend
    _policy: Policy
    _temp: Path

    def __init__(self, settings: SandboxSettings, secrets: Secrets) -> None:
        self._settings = settings
        self._secrets = secrets
        withheld = secrets.names - set(settings.env)
        self._env = {
            "PYTHONUNBUFFERED": "1",  # or a time-out would take the last output with it
            **{name: value for name, value in os.environ.items() if name not in withheld},
            "SIA_PYTHON": sys.executable,
            "SIA_PROFILER": str(PROFILER),
        }
        self._idle: list[Supervisor] = []

    async def start(self, root: Path) -> Enforcement:
        root = root.resolve()
        self._policy = Policy.of(self._settings, root, self._env)
        try:
            self._temp = Path(tempfile.gettempdir()).resolve()
            self._backend, faults = await self._choose()
        except OSError as error:
            raise SiaError(f"The sandbox could not be tested: {error}", WITHOUT) from error
        if len(bytes(self._temp)) > _LONGEST_TEMP and not self.relocates:
            self._temp = Path("/tmp").resolve()
        chosen = self._backend
        passed = [f"Not {fault}." for fault in faults if not fault.startswith(chosen.name)]
        said = [chosen.describe(self._policy, root), *passed, apparmor_hint(" ".join(passed))]
        return Enforcement(chosen.name, " ".join(filter(None, said)))

    @property
    def relocates(self) -> bool:
        """Whether a copy appears at its original's path. Known after `start`."""
        return isinstance(self._backend, Bubblewrap)

    @property
    def reaches_servers(self) -> bool:
        """Whether a command can talk to a program outside the sandbox, such as Docker."""
        return self._policy.network or any(map(_holds_a_socket, self._policy.sockets))

    async def run(
        self,
        command: str,
        view: SandboxView,
        *,
        timeout: float,
        on_output: Callable[[str], None] = lambda _: None,
        reader: Reader | None = None,
        memory_mb: int | None = None,
    ) -> CommandResult:
        policy, view = self._view(view)
        reader, suspended = reader or Reader(), False
        await reader.prepare()
        output, began = Output(self._secrets, reader.feed), time.monotonic()
        running = asyncio.create_task(
            self._run(self._backend, command, policy, view, output, timeout, memory_mb)
        )
        try:
            while not (running.done() or reader.hopeless):
                before = time.monotonic()
                await asyncio.wait([running], timeout=_REFRESH_SECONDS)
                if text := output.news():
                    on_output(text)
                suspended |= time.monotonic() - before > _SUSPENDED_SECONDS
        finally:
            if running.cancel():
                await asyncio.wait([running])
        if reader.hopeless:
            reading = Reading(problem=reader.hopeless, stopped=True)
            return CommandResult(None, time.monotonic() - began, output.log(), reading)
        exit_code, seconds, out_of_memory = running.result()
        if exit_code is None:
            reading = Reading(problem=f"the command timed out after {timeout:.3g} s")
        elif out_of_memory:
            reading = Reading(problem="the command was killed")
        else:
            reading, mask = reader.finish(exit_code, seconds, output.tail), self._secrets.mask
            reading = replace(
                reading,
                problem=mask(reading.problem),
                others={name: v for name, v in reading.others.items() if mask(name) == name},
                units={name: v for name, v in reading.units.items() if mask(name) == name},
                lines=tuple((mask(label), mask(value)) for label, value in reading.lines),
                cases={mask(name): value for name, value in reading.cases.items()},
            )
        return CommandResult(exit_code, seconds, output.log(), reading, out_of_memory, suspended)

    async def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _view(self, view: SandboxView) -> tuple[Policy, SandboxView]:
        root = view.root.resolve()
        original = view.original and view.original.resolve()
        view = replace(view, root=root, original=original)
        if not original:
            return self._policy, view
        if not self.relocates:
            view = replace(
                view,
                hidden=(*view.hidden, original),
                readable=(*view.readable, *view.shared.values()),
                env={**view.env, **moved_variables({**self._env, **view.env}, original, root)},
            )
        return self._policy.for_copy(original), view

    async def _choose(self) -> tuple[Backend, list[str]]:
        """The best that holds, and what is wrong with the others."""
        if self._settings.backend == "none":
            self._idle.append(Supervisor(self._env))
            return Unconfined(), []
        backends, faults = candidates(self._settings)
        for backend in backends:
            fault = await probe(partial(self._try, backend), self._policy)
            if not fault:
                return backend, faults
            faults.append(f"{backend.name}: {fault}")
        await self.close()
        mend = "Install bubblewrap, or use Linux 5.13 or later with Landlock enabled. "
        if apparmor := apparmor_hint(" ".join(faults)):
            mend = f"{apparmor}\n"
        elif self._settings.backend != "auto":
            mend = "--sandbox auto tries every back end. "
        elif sys.platform != "linux":
            mend = ""
        raise SiaError(f"No sandbox works here ({'; '.join(faults)}).", mend + WITHOUT)

    async def _try(
        self, backend: Backend, command: str, policy: Policy, view: SandboxView
    ) -> tuple[int | None, str]:
        output = Output(self._secrets, lambda _: None)
        ending = await self._run(backend, command, policy, view, output, _PROBE_SECONDS)
        return ending.exit_code, output.log()

    async def _run(
        self,
        backend: Backend,
        command: str,
        policy: Policy,
        view: SandboxView,
        output: Output,
        timeout: float,
        memory_mb: int | None = None,
        *,
        retry: bool = True,
    ) -> Ending:
        self._idle = [supervisor for supervisor in self._idle if supervisor.alive]
        try:
            scratch = f"{self._temp}/sia-{os.urandom(6).hex()}"
            launch = backend.launch(command, policy, view, str(view.temp or scratch))
            supervisor = self._idle.pop() if self._idle else Supervisor(self._env)
        except OSError as error:
            raise unstarted(error) from error
        endpoint = dict(view.endpoint.env) if view.endpoint else {}
        if endpoint and not policy.network and self._settings.backend != "none":
            # No proxy can be reached, and an SDK that cannot speak to one would not even start.
            endpoint |= dict.fromkeys(("no_proxy", "NO_PROXY"), "*")
        temp = dict.fromkeys(("TMPDIR", "TMP", "TEMP"), launch.temp)
        job = Job(
            argv=launch.argv,
            cwd=str(view.root),
            env={**self._env, **temp, **view.env, **endpoint},
            timeout=timeout,
            memory_mb=memory_mb,
            scratch=scratch,
            rules=launch.rules,
            waits=launch.waits,
        )
        result = await supervisor.run(job, output.feed)
        self._idle.append(supervisor)
        output.close()
        # A socket that was to be masked has just gone, so the command has not started.
        if retry and result.exit_code == 1 and output.tail.startswith("bwrap: Can't"):
            again = partial(self._run, backend, command, policy, view, output, retry=False)
            return await again(timeout, memory_mb)
        return result


def _holds_a_socket(path: Path) -> bool:
    return path.is_socket() or any(map(Path.is_socket, path.glob("*")))
