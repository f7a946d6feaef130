"""A run's folder, in sia-agent's layout, and safe access to the files that an agent wrote."""

import json
import os
import re
import stat
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from sia_tui.core.display import number, one_line, visible
from sia_tui.core.errors import ConfigError
from sia_tui.core.experiment import Experiment
from sia_tui.generations.task import Task
from sia_tui.store.files import Files, WorkingFiles
from sia_tui.workspace.tree import erase

MB = 1024 * 1024


class UnreadableFile(Exception):
    """A file cannot be read. The message names the file, and never quotes it."""


class NoScore(Exception):
    """Why what a generation left cannot be scored. The text never quotes a results file."""


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def at(cls, root: Path, run_id: str) -> "RunFolder":
        if not re.fullmatch(r"\w[\w.-]{0,63}", run_id, re.ASCII):
            raise ConfigError(
                f"{run_id!r} cannot be a run id.",
                "Use a number, or up to 64 letters, digits, dots, dashes and underscores.",
            )
        return cls(root / "runs" / f"run_{run_id}")

    @classmethod
    def create(cls, root: Path, run_id: str | None) -> "RunFolder":
        taken = (path.name.removeprefix("run_") for path in (root / "runs").glob("run_*"))
        free = max((int(name) for name in taken if name.isdecimal()), default=0) + 1
        for name in map(str, count(free)) if run_id is None else [run_id]:
            run = cls.at(root, name)
            try:
                run.path.parent.mkdir(parents=True, exist_ok=True)
                with suppress(FileExistsError):  # mkdir is atomic, so two runs cannot share an id
                    run.path.mkdir()
                    run.agent.mkdir()
                    (run.path / ".gitignore").write_text("*\n")  # results hold expected answers
                    return run
            except OSError as error:
                raise ConfigError(f"Cannot make {run.path}: {error.strerror}.") from error
        raise ConfigError(
            f"{run.path} exists already.",
            "Give another --run_id, or go on with `sia resume --session ID`;"
            " `sia history --sessions` names each run's session.",
        )

    @property
    def run_id(self) -> str:
        return self.path.name.removeprefix("run_")

    @property
    def venv(self) -> Path:
        return self.path / "venv"

    @property
    def agent(self) -> Path:
        return self.path / "agent"

    @property
    def weights(self) -> Path:
        """A symlink to the current generation's weights."""
        return self.path / "weights"

    @property
    def owner(self) -> str | None:
        """The session that it belongs to. sia-agent and earlier releases do not record that."""
        with suppress(UnreadableFile):
            return read_file(self.path / ".session", MB).decode(errors="replace")
        return None

    def claim(self, session: str) -> None:
        """A folder can be deleted, and its number used again by another session."""
        if self.owner not in (None, session):
            raise ConfigError(
                f"{self.path} belongs to session {self.owner} now, not to {session}.",
                "Move that folder aside first, or start a new run.",
            )
        self.agent.mkdir(parents=True, exist_ok=True)
        if not self.owner:
            write_file(self.path, ".session", session)

    def generation(self, n: int) -> Path:
        return self.path / f"gen_{n}"

    def trained(self, generation: int) -> Path:
        return self.path / "trained" / f"gen_{generation}"

    def unused(self, pattern: str) -> Path:
        """The path with the lowest number in place of `{}` that does not exist yet."""
        paths = (self.path / pattern.format(number) for number in count(1))
        return next(path for path in paths if not os.path.lexists(path))

    def begin(self, generation: int, files: Files, prompt: str, improvement: str) -> Path:
        """Creates a generation's folder, moving an earlier attempt's aside."""
        folder = self.generation(generation)
        if os.path.lexists(folder):
            folder.rename(self.unused(f"attempt_{{}}_of_{folder.name}"))
        write_sources(folder, files)
        if generation == 1:
            write_file(folder, "meta_agent_prompt.txt", prompt)
        else:
            write_file(folder, "feedback_agent_prompt.txt", prompt)
            write_file(folder, "improvement.md", improvement)
        return folder

    def write_profiles(self, meta: Mapping[str, Any], target: Mapping[str, Any]) -> None:
        profiles = {"meta": dict(meta), "target": dict(target)}
        write_file(self.path, "profiles.json", json.dumps(profiles, indent=2, default=str) + "\n")

    def write_context(
        self, task: Task, experiments: Sequence[Experiment], settings: Mapping[str, object]
    ) -> None:
        header = {"Task": task.name, **settings, "Started": self._started()}
        lines = [f"# Run {self.run_id}"]
        lines += [f"**{key}**: {one_line(str(value))}" for key, value in header.items() if value]
        for experiment in sorted(experiments, key=lambda experiment: experiment.n):
            lines += _context_entry(experiment, task.metric or "score")
        write_file(self.path, "context.md", visible("\n\n".join(lines)) + "\n")

    def _started(self) -> str:
        with suppress(UnreadableFile):
            before = read_file(self.path / "context.md", 16 * MB)
            if match := re.search(rb"(?m)^\*\*Started\*\*: ([\d :-]+)$", before):
                return match[1].decode()
        return f"{datetime.now():%Y-%m-%d %H:%M:%S}"


def _context_entry(experiment: Experiment, metric: str) -> Iterator[str]:
    if experiment.generation is None:
        yield f"## Experiment {experiment.n}, which never ran"
    else:
        yield f"## Generation {experiment.generation}"
    facts = {
        "Status": experiment.status.value,
        "Result": "" if experiment.metric is None else f"{metric} {number(experiment.metric)}",
        "Reason": experiment.reason,
        "Hypothesis": experiment.hypothesis,
    }
    for name, text in facts.items():
        if text.strip():
            # A code span stops a model's text from becoming a heading, link, image or HTML.
            quoted = one_line(text, 2000).replace("`", "'")
            yield f"**{name}**: `{quoted}`"


def write_sources(folder: Path, files: Files) -> Path:
    folder.mkdir(parents=True)
    WorkingFiles(folder).replace({}, files)
    return folder


def checked_files(folder: Path, who: str) -> Iterator[Path]:
    """Every file under `folder`, and every link within it. Raises NoScore if `who` left others."""
    waiting = [folder]
    try:
        while waiting:
            for path in waiting.pop().iterdir():
                mode, name = path.lstat().st_mode, one_line(str(path.relative_to(folder)), 80)
                if stat.S_ISDIR(mode):
                    waiting.append(path)
                elif stat.S_ISLNK(mode) and not _stays_in(folder, path):
                    raise NoScore(f"{who} left {name}, a link that leaves its folder")
                elif stat.S_ISLNK(mode) or stat.S_ISREG(mode):
                    yield path
                else:
                    raise NoScore(f"{who} left {name}, which is a pipe, a socket or a device")
    except OSError as error:
        raise NoScore(f"{who} left folders that cannot be checked ({error.strerror})") from None


def _stays_in(folder: Path, link: Path) -> bool:
    # Check the unresolved target too: /proc/self resolves differently for the evaluator.
    written = Path(os.path.normpath(link.parent / link.readlink()))
    real = Path(os.path.realpath(link))
    return written.is_relative_to(folder) and real.is_relative_to(folder.resolve())


def write_file(folder: Path, name: str, text: str) -> None:
    """Replaces `name` without opening it, since it may be a link or a pipe."""
    staged = folder / f".{name}.sia-new"
    folder.chmod(folder.stat().st_mode | stat.S_IRWXU)
    erase(staged)
    with staged.open("x", encoding="utf-8", errors="backslashreplace") as file:
        file.write(text)
    if (folder / name).is_dir():
        erase(folder / name)
    staged.replace(folder / name)


def read_file(path: Path, limit: int) -> bytes:
    """Reads a regular file, without following a link or blocking on a pipe."""
    try:
        if not stat.S_ISREG(path.lstat().st_mode):
            raise UnreadableFile(f"{path.name} is not a plain file")
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise UnreadableFile(f"{path.name} cannot be read ({error.strerror})") from None
    if len(data) > limit:
        raise UnreadableFile(f"{path.name} is larger than the limit of {limit // MB} MB")
    return data


def read_json(path: Path, limit: int) -> Any:
    try:
        return json.loads(read_file(path, limit))
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise UnreadableFile(f"{path.name} is not valid JSON ({place})") from None
    except (ValueError, RecursionError):
        raise UnreadableFile(f"{path.name} is not valid JSON") from None
