"""Looking at a project with no session: its sessions, its targets, and a try of a command."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from sia_tui.config.load import load_config, restore_config
from sia_tui.config.schema import Config
from sia_tui.config.scope import Scope
from sia_tui.core.errors import ConfigError, SiaError
from sia_tui.core.events import Event, Working
from sia_tui.core.secrets import Secrets
from sia_tui.core.text import shown
from sia_tui.evaluate.commands import BASELINE_SECONDS
from sia_tui.evaluate.metric import Metric
from sia_tui.evaluate.suggest import REPORTS
from sia_tui.propose.tuner.constants import find_constants
from sia_tui.sandbox import CommandResult
from sia_tui.sandbox.reader import Reading
from sia_tui.session.parts import secrets_of
from sia_tui.store.archive import Archive
from sia_tui.store.files import Version, WorkingFiles
from sia_tui.store.journal import read
from sia_tui.store.project import Project
from sia_tui.store.targets import find_targets
from sia_tui.workspace.interface import RunRequest
from sia_tui.workspace.local import CopyPool
from sia_tui.workspace.snapshot import CopyRules


@dataclass(frozen=True)
class Overview:
    """The project in the current folder."""

    config: Config
    problem: SiaError | None  # with its sia.yaml; `config` then has only the user's own settings
    sessions: list[tuple[Archive, float]]  # and when each last started, the latest first

    @classmethod
    def read(cls) -> "Overview":
        try:
            config, problem = load_config(), None
        except ConfigError as error:
            config, problem = restore_config(None, {}, {}), error
        sessions = []
        with suppress(ConfigError), read(Project.at(config.root)) as journal:  # if there is one
            sessions = [(Archive(journal.events(s)), at) for s, at in journal.sessions().items()]
        return cls(config, problem, sessions[::-1])


def targets_of(config: Config) -> list[str]:
    return find_targets(Project.at(config.root), Scope.of(config))


class NoSandbox(SiaError):
    """The command was not run."""


async def try_command(
    config: Config,
    command: str,
    results: Path | None = None,
    *,
    secrets: Secrets | None = None,
    on_sandbox: Callable[[str], None] = lambda _: None,
    on_output: Callable[[str], None] = lambda _: None,
) -> CommandResult:
    """Run a command in a copy, and put the JSON and XML files that it writes in `results`."""
    targets = targets_of(config) if config.target else []
    pool = CopyPool(config, secrets or secrets_of(config), lambda: CopyRules.of(config, targets))
    version = Version.of(WorkingFiles(config.root).read(targets))

    def show_progress(event: Event) -> None:
        if isinstance(event, Working):
            on_output(f"{event.detail}\n")

    try:
        try:
            on_sandbox((await pool.start(show_progress)).backend)
        except SiaError as error:
            raise NoSandbox(error.message, error.hint) from error
        await pool.renew()
        async with pool.lease() as worker:
            request = RunRequest(
                command=command,
                version=version,
                timeout=config.limits.max_eval_seconds or BASELINE_SECONDS,
                memory_mb=config.limits.max_memory_mb,
            )
            if config.build:
                build = replace(request, command=config.build, save_as=version.name)
                if (result := await worker.run(build, on_output)).exit_code != 0:
                    return result
            result = await worker.run(request, on_output)
            while await worker.unshare(result.log):  # as in a run's warm-up
                result = await worker.run(request, on_output)
            if results:
                written = [path for path in await worker.written() if path.endswith(REPORTS)]
                await worker.save_files(written, results)
        return result
    finally:
        await pool.close()


def read_metric(spec: str, results: Path, result: CommandResult) -> Reading:
    """What a metric would have read from a try. Raises ConfigError if it is not one."""
    reader = Metric(spec).reader(results)
    reader.feed(result.log)
    return reader.finish(result.exit_code, result.seconds, result.log)


def has_constants(root: Path, targets: list[str]) -> bool:
    """Whether the tuner has anything to tune."""
    files = WorkingFiles(root).read(targets)
    return any(find_constants(path, shown(path, file.data)) for path, file in files.items())
