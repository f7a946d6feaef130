"""What the set-up screen and the list of sessions need to know about a project and its machine."""

import os
import re
import shlex
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePosixPath

from sia_tui.config.load import load_config, restore_config
from sia_tui.config.schema import Config, LlmSettings
from sia_tui.config.scope import CACHE_FOLDERS, Scope
from sia_tui.config.scripts import project_python
from sia_tui.core.errors import ConfigError, SiaError
from sia_tui.core.events import Event, Working
from sia_tui.core.secrets import is_sensitive_path
from sia_tui.core.text import decode, shown
from sia_tui.evaluate.commands import BASELINE_SECONDS
from sia_tui.evaluate.metric import Metric
from sia_tui.propose.tuner.constants import find_constants
from sia_tui.providers.choose import ollama_models, resolve
from sia_tui.providers.keys import api_key, key_name
from sia_tui.sandbox import CommandResult
from sia_tui.sandbox.reader import Reading
from sia_tui.session.parts import secrets_of
from sia_tui.store.archive import Archive
from sia_tui.store.files import Version, WorkingFiles
from sia_tui.store.journal import read
from sia_tui.store.project import Project, git
from sia_tui.store.targets import find_targets
from sia_tui.workspace.interface import RunRequest
from sia_tui.workspace.local import CopyPool
from sia_tui.workspace.snapshot import CopyRules

_MAX_FILES = 20_000  # sia may be started in a home folder
_MAX_SCRIPTS = 6
_HEAD_BYTES = 32_000
_MEASURES = re.compile(r"bench|eval(?:uate)?(?![a-z])|measure|score|verify|grade", re.I)
_TESTS = re.compile(r"(?<![a-z])(?:conftest|tests?|spec)(?![a-z])", re.I)
_PROMISING = re.compile(r"prompt|optimi|solution|solver|train|model|agent|param|main|lib\.", re.I)
_CHORES = re.compile(
    r"(?:^|/)(?:\.|readme|licen[sc]e|changelog|makefile|__init__|setup\.|pyproject|package"
    r"|cargo\.|requirements|docs/)|\.lock$",
    re.I,
)
_SOURCE = re.compile(r"\.(?:py|rs|[jt]sx?|mjs|c|cc|cpp|cu|go|java|rb|jl|sql|md|txt|ya?ml|toml)$")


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


def likely_targets(root: Path) -> list[str]:
    """The project's files, with those first that a measuring script mentions."""
    found = git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    listed = os.fsdecode(found.stdout).split("\0")[:-1] or _walk(root)
    files = {path for path in islice(listed, _MAX_FILES) if _is_offered(root, path)}
    mentioned = {
        word for script in _scripts(files) for word in re.findall(r"[\w-]+", head(root / script))
    }

    def rank(path: str) -> tuple[object, ...]:
        return (
            bool(_CHORES.search(path)),
            bool(_MEASURES.search(path) or _TESTS.search(path)),
            not _SOURCE.search(path),
            PurePosixPath(path).stem not in mentioned,
            not _PROMISING.search(path),
            path.count("/"),
            path,
        )

    return sorted(files, key=rank)


def likely_commands(root: Path, files: list[str], targets: list[str]) -> list[str]:
    python = project_python(root)
    programs = {".py": python, ".js": "node", ".mjs": "node", ".sh": "sh", ".rb": "ruby"}

    def running(paths: list[str]) -> Iterator[str]:
        for path in paths:
            if os.access(root / path, os.X_OK) and head(root / path).startswith("#!"):
                yield shlex.quote(f"./{path}")
            elif program := programs.get(PurePosixPath(path).suffix):
                yield f"{program} {shlex.quote(path)}"

    jobs = r"((?:bench|eval|measure|score|test|check)[\w-]*)"
    commands = [
        *running([path for path in _scripts(set(files)) if path not in targets]),
        *(f"make {job}" for job in re.findall(rf"(?m)^{jobs}:", head(root / "Makefile"))),
        *(f"npm run {job}" for job in re.findall(rf'"{jobs}": *"', head(root / "package.json"))),
    ]
    if "Cargo.toml" in files:
        commands += ["cargo test", "cargo bench"]
    if "go.mod" in files:
        commands += ["go test -bench=. ./..."]
    if any(_TESTS.search(path) and path.endswith(".py") for path in files):
        commands += [f"{python} -m pytest -q"]
    return list(dict.fromkeys([*commands, *running(targets[:2])]))


def head(path: Path) -> str:
    """The start of a file, or "" if it is none that can be read."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return decode(file.read(_HEAD_BYTES))
    return ""


def targets_of(config: Config) -> list[str]:
    return find_targets(Project.at(config.root), Scope.of(config))


class NoSandbox(SiaError):
    """The command was not run."""


async def try_command(
    config: Config,
    results: Path,
    *,
    on_sandbox: Callable[[str], None],
    on_output: Callable[[str], None],
) -> CommandResult:
    """Run `evaluate` in a copy, and put the JSON and XML files that it writes in `results`."""
    targets = targets_of(config)
    pool = CopyPool(config, secrets_of(config), lambda: CopyRules.of(config, targets))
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
            command = config.evaluate or ""
            request = RunRequest(command=command, version=version, timeout=BASELINE_SECONDS)
            result = await worker.run(request, on_output)
            while await worker.unshare(result.log):  # as in a run's warm-up
                result = await worker.run(request, on_output)
            written = [path for path in await worker.written() if path.endswith((".json", ".xml"))]
            await worker.save_files(written, results)
        return result
    finally:
        await pool.close()


def read_metric(spec: str, results: Path, result: CommandResult) -> Reading:
    """What a metric would have read from a try. Raises ConfigError if it is not one."""
    reader = Metric(spec).reader(results)
    reader.feed(result.log)
    return reader.finish(result.exit_code, result.seconds, result.log)


@dataclass(frozen=True)
class Offer:
    provider: str
    model: str
    ready: bool
    note: str


def model_offers(own: LlmSettings) -> list[Offer]:
    """Each provider as it stands, given the user's own settings. Waits for Ollama's answer."""
    offers = []
    for provider in ("anthropic", "openai", "ollama"):
        llm = own if own.provider == provider else LlmSettings(provider=provider)
        try:
            if provider == "ollama":
                models = ollama_models(llm)
                lack = "Ollama is not running" if models is None else "Ollama has no model"
                found = [Offer(provider, name, True, "Ollama is running") for name in models or ()]
                found.sort(key=lambda offer: offer.model != llm.model)
                offers += found or [Offer(provider, "", False, lack)]
            elif not (api_key(llm) or llm.base_url):
                offers.append(Offer(provider, "", False, f"{key_name(llm)} is not set"))
            else:
                note = f"at {llm.base_url}" if llm.base_url else f"{key_name(llm)} is set"
                offers.append(Offer(provider, resolve(llm).model or "", True, note))
        except SiaError as error:
            offers.append(Offer(provider, "", False, error.message))
    return sorted(offers, key=lambda offer: offer.provider != own.provider)


def has_constants(root: Path, targets: list[str]) -> bool:
    """Whether the tuner has anything to tune."""
    files = WorkingFiles(root).read(targets)
    return any(find_constants(path, shown(path, file.data)) for path, file in files.items())


def _walk(root: Path) -> Iterator[str]:
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = sorted(n for n in subfolders if n[0] != "." and n not in CACHE_FOLDERS)
        yield from (os.path.relpath(f"{folder}/{name}", root) for name in names)


def _is_offered(root: Path, path: str) -> bool:
    unfit = CACHE_FOLDERS.intersection(path.split("/")) or not path.isprintable()
    # Unlike Path's own, this never raises.
    return not (unfit or is_sensitive_path(path)) and os.path.isfile(root / path)  # noqa: PTH113


def _scripts(files: set[str]) -> list[str]:
    """The files whose names say that they measure something."""
    named = (
        path
        for path in files
        if PurePosixPath(path).suffix in ("", ".py", ".sh", ".js", ".mjs", ".rb")
        if _MEASURES.search(PurePosixPath(path).name) or (_TESTS.match(path) and "/" not in path)
    )
    ranked = sorted(named, key=lambda path: (not _MEASURES.search(path), path.count("/"), path))
    return ranked[:_MAX_SCRIPTS]
