"""Loads a task's folder: its description, its items and its reference agent."""

import csv
import io
import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import ValidationError

from sia_tui.config.document import Document
from sia_tui.config.mistakes import explain
from sia_tui.config.profiles import REFERENCE_AGENT, Reference
from sia_tui.config.schema import Config, Count, Keyword, Seconds, Section, Text
from sia_tui.core.bundled import bundled
from sia_tui.core.display import one_line
from sia_tui.core.errors import ConfigError
from sia_tui.core.experiment import Direction
from sia_tui.core.secrets import is_sensitive_path
from sia_tui.core.text import decode, is_text
from sia_tui.sandbox.policy import CREDENTIALS, within
from sia_tui.store.project import Project
from sia_tui.workspace.venv import requirements_in

Record = Mapping[str, Any]

AGENT, TRAINER = "target_agent.py", "train.py"
PROGRAMS = {"harness": (AGENT,), "weights": (AGENT, TRAINER)}  # the programs that each focus runs
DEFAULT_REQUIREMENTS = (
    "anthropic",
    "openai",
    "google-genai",
    "python-dotenv",
    "tqdm",
    "pydantic",
    "numpy",
    "pandas",
    "scikit-learn",
)
MAX_TEXT_BYTES = 1024 * 1024  # of a description, and of a whole reference agent
MAX_DATA_BYTES = 32 * 1024 * 1024
MAX_REFERENCE_FILES = 100
MAX_LISTED = 30

_ALIASES = {"longcot-chess": "chess-hard"}
_ID_KEYS = ("question_id", "id", "item_id", "task_id", "qid")
_NOT_ITEMS = re.compile(r"(?<![a-z])(train(ing)?|examples?|samples?|shots?|fewshot)(?![a-z])", re.I)
_ITEMS = re.compile(r"test|question", re.I)
_NOT_SOURCE = ("__pycache__", "venv", "node_modules")


@dataclass(frozen=True)
class Task:
    name: str
    folder: Path
    public: Path
    private: Path
    description: str = ""
    samples: str = ""
    evaluator: Path | None = None
    requirements: tuple[str, ...] = ()
    metric: str | None = None
    direction: Direction = Direction.MAXIMIZE
    max_eval_seconds: float | None = None
    ids: tuple[str, ...] = ()
    total: int | None = None
    listing: str = ""
    focus: str = "harness"  # unless the user sets one
    calls_model: bool = True
    source: Path | None = None  # the data it was imported from, which includes the answers
    records: Mapping[str, Record] = field(default_factory=dict, repr=False, compare=False)

    @property
    def hidden(self) -> tuple[Path, ...]:
        """Paths that agents may not read, except `shown`. Includes .git, which holds copies."""
        places = (self.folder, self.private, *filter(None, [self.source]))
        folders = {path if path.is_dir() else path.parent for path in places if path.exists()}
        return (*places, *filter(None, {Project.at(folder).common_dir for folder in folders}))

    @property
    def links(self) -> list[Path]:
        """The symlinks from an imported task to its source data."""
        entries = (*self.public.glob("*"), *self.private.glob("*")) if self.source else ()
        return [entry for entry in entries if entry.is_symlink()]

    @property
    def shown(self) -> tuple[Path, ...]:
        """The public data, including the source files that it links to."""
        keys = [Path.home().resolve() / name for name in CREDENTIALS]
        linked = (link.resolve() for link in self.links if link.parent == self.public)
        data = (path for path in linked if self.source in path.parents and not within(path, keys))
        return (self.public, *data)


class _Limits(Section):
    max_eval_seconds: Seconds | None = None


class _Settings(Section):
    description: str = ""
    metric: Text | None = None
    direction: Annotated[Direction, Keyword] = Direction.MAXIMIZE
    items: Count | None = None
    focus: Annotated[Literal["harness", "weights"], Keyword] = "harness"
    calls_model: bool = True
    source: Text | None = None
    limits: _Limits = _Limits()


def bundled_tasks() -> dict[str, Path]:
    files = sorted(bundled("tasks").glob("*/data/public/task.md"))
    return {file.parents[2].name: file.parents[2] for file in files}


def task_of(config: Config) -> Task:
    if config.task and config.task_dir:
        raise ConfigError("Both --task and --task_dir are set.", "Choose one.")
    return find_task(
        config.task, config.root / Path(config.task_dir).expanduser() if config.task_dir else None
    )


def find_task(name: str | None, folder: Path | None) -> Task:
    folder = (folder or _bundled(name or "")).resolve()
    if not folder.is_dir():
        raise ConfigError(f"There is no folder {folder}.", "Check --task_dir.")
    public = folder / "data" / "public"
    description = _text(_named(public, "task.md"))
    if not description.strip():
        raise ConfigError(
            f"{public / 'task.md'} is missing or empty.",
            "It tells the agents what the task is. `sia tasks new` makes a task to start from.",
        )
    settings = _settings(_named(folder, "task.yaml", "task.yml"))
    files = list(islice(source_files(public), 1000))
    tables = {file: rows for file in files[:MAX_LISTED] if (rows := _rows(file))}
    records = _items(tables)
    return Task(
        name=folder.name,
        folder=folder,
        public=public,
        private=folder / "data" / "private",
        description=description,
        samples=_text(_named(folder / "reference", "sample_task_descriptions.md")),
        evaluator=_named(public, "evaluate.py") or _named(folder, "evaluate.py"),
        requirements=_requirements(folder),
        metric=settings.metric,
        direction=settings.direction,
        max_eval_seconds=settings.limits.max_eval_seconds,
        ids=tuple(records),
        total=settings.items or len(records) or None,
        listing=_listing(public, files, tables),
        focus=settings.focus,
        calls_model=settings.calls_model,
        source=(folder / Path(settings.source).expanduser()).resolve() if settings.source else None,
        records=records,
    )


def item_id(record: Record) -> str | None:
    """An item's id as a string, since one file may say 7 and another "7"."""
    values = (record.get(key) for key in _ID_KEYS)
    return next((str(value) for value in values if isinstance(value, str | int)), None)


def reference_trainer(task: Task) -> dict[str, str]:
    file = _named(task.folder / "reference", "reference_train.py", TRAINER)
    return {TRAINER: _text(file)} if file else {}


def reference_files(task: Task, reference: Reference | None) -> dict[str, str]:
    """The agent to start from, with its entry point as target_agent.py."""
    if reference is None:
        file = _named(task.folder / "reference", REFERENCE_AGENT)
        return {AGENT: _text(file)} if file else {}
    source = reference.source
    if not source.is_dir():
        return {AGENT: _text(source)}
    files = {AGENT: _text(source / reference.entrypoint)}
    for file in source_files(source):
        name = file.relative_to(source).as_posix()
        hidden = is_sensitive_path(name) or file.resolve().is_relative_to(task.private.resolve())
        if name == reference.entrypoint or hidden or _is_binary(file):
            continue
        if name == AGENT:
            raise ConfigError(
                f"{file} is in the way: the entry point {reference.entrypoint} takes that name.",
                "Rename it, or make it the entry point.",
            )
        files[name] = _text(file)
        if len(files) > MAX_REFERENCE_FILES or sum(map(len, files.values())) > MAX_TEXT_BYTES:
            raise ConfigError(
                f"{source} holds over {MAX_REFERENCE_FILES} files, or over 1 MB of text.",
                "Give `agent_reference` a folder with only the agent's source in it.",
            )
    return files


def _bundled(name: str) -> Path:
    tasks, key = bundled_tasks(), name.strip().lower()
    if folder := tasks.get(_ALIASES.get(key, key)):
        return folder
    raise ConfigError(
        f"There is no bundled task {name!r}.",
        f"Give a folder with --task_dir, or choose from: {', '.join(tasks)}.",
    )


def _named(folder: Path, *names: str) -> Path | None:
    """The file with one of these names, in any letter case."""
    files = sorted(folder.glob("*"), reverse=True)  # lower case first
    return next((file for file in files if file.name.lower() in names and file.is_file()), None)


def _text(file: Path | None) -> str:
    try:
        if file and file.stat().st_size > MAX_TEXT_BYTES:
            raise ConfigError(f"{file} is larger than 1 MB, too much for a prompt.")
        return decode(file.read_bytes()) if file else ""
    except OSError as error:
        raise ConfigError(f"Cannot read {file}: {error.strerror}.") from error


def _is_binary(file: Path) -> bool:
    with file.open("rb") as opened:
        return not is_text(opened.read(8192))


def _settings(file: Path | None) -> _Settings:
    if file is None:
        return _Settings()
    document = Document.read(file)
    try:
        return _Settings.model_validate(document.values)
    except ValidationError as error:
        raise explain(_Settings, error, [document], {}) from None


def _requirements(folder: Path) -> tuple[str, ...]:
    file = _named(folder / "reference", "requirements.txt") or _named(folder, "requirements.txt")
    return tuple(requirements_in(_text(file))) if file else DEFAULT_REQUIREMENTS


def source_files(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in _NOT_SOURCE)
        files = (Path(parent, name) for name in sorted(names) if name[0] != ".")
        yield from (file for file in files if file.is_file())


def _rows(file: Path) -> list[Any]:
    """The entries of a JSON list, a JSON Lines file or a CSV file; none for anything else."""
    kind = file.suffix.lower()
    try:
        if kind not in (".json", ".jsonl", ".csv") or file.stat().st_size > MAX_DATA_BYTES:
            return []
        text = decode(file.read_bytes())
        if kind == ".csv":
            return list(csv.DictReader(io.StringIO(text)))
        if kind == ".jsonl":
            return [json.loads(line) for line in text.split("\n") if line.strip()]
        return rows if isinstance(rows := json.loads(text), list) else []
    except (OSError, ValueError, RecursionError, csv.Error):
        return []


def _items(tables: Mapping[Path, list[Any]]) -> dict[str, Record]:
    """The records of the table that lists the items. Empty if it is unclear which table that is."""
    found: dict[str, dict[str, Record]] = {}
    for file, rows in tables.items():
        records = {key: row for row in rows if isinstance(row, dict) and (key := item_id(row))}
        if len(records) == len(rows) and not _NOT_ITEMS.search(file.stem):
            found[file.stem] = dict(records)
    likely = [name for name in found if _ITEMS.search(name)] or list(found)
    return found[likely[0]] if len(likely) == 1 else {}


def _listing(public: Path, files: list[Path], tables: Mapping[Path, list[Any]]) -> str:
    lines = []
    for file in files[:MAX_LISTED]:
        line = f"{file.relative_to(public)} ({file.stat().st_size:,} bytes)"
        if rows := tables.get(file):
            first = json.dumps(_shortened(rows[0]), ensure_ascii=False)
            line += f": {len(rows):,} records, the first like {one_line(first, 600)}"
        lines.append(line)
    return "\n".join([*lines, "and more files"] if len(files) > MAX_LISTED else lines)


def _shortened(value: object, depth: int = 4) -> object:
    """Cuts each text, so that a long first field does not hide the names of the others."""
    if isinstance(value, dict) and depth:
        return {name: _shortened(inner, depth - 1) for name, inner in value.items()}
    return one_line(value, 80) if isinstance(value, str) else value
