"""The data behind a report: a session in the journal, or a run folder without one."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator
from contextlib import suppress
from pathlib import Path

from sia_tui.core.change import Change, changes, diff
from sia_tui.core.display import change, clip, number
from sia_tui.core.events import Started
from sia_tui.core.experiment import Candidate, Experiment, Interval, Record
from sia_tui.core.secrets import Secrets
from sia_tui.core.text import decode, is_text
from sia_tui.generations.folders import MB, UnreadableFile, read_file
from sia_tui.generations.task import Task
from sia_tui.report import plain
from sia_tui.session.inspection import Report, inspect, task_from
from sia_tui.store.archive import Archive

MAX_FILE_BYTES = 32 * MB
MAX_FILES = 30  # of code, and of logs, on one page
MAX_TEXT = 200_000  # characters of one file, log, diff or prompt on a page

Domains = dict[str, tuple[int, int]]  # by domain: correct items, and all items

_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")


class ReportSource(ABC):
    kind: str  # the first segment of its URL

    def __init__(self, name: str) -> None:
        self.name = name
        self.archive = Archive()
        self.secrets = Secrets(os.environ)
        self.began = ""
        self.seconds = 0.0
        self.running = False
        self.interval: Interval | None = None  # between the start and the current version
        self.is_accuracy = False  # its scores are fractions of a task's items
        self._domains: dict[int, Domains] = {}

    @abstractmethod
    def refresh(self) -> Hashable:
        """Read what is new. The returned value changes whenever the pages would."""

    @abstractmethod
    def record(self, n: int) -> Record: ...

    @abstractmethod
    def _texts(self, candidate: Candidate) -> dict[str, str]:
        """The files of a version."""

    @property
    @abstractmethod
    def run(self) -> Path | None:
        """The folder of its generations."""

    @property
    def started(self) -> Started:
        assert self.archive.started
        return self.archive.started

    @property
    def url(self) -> str:
        return f"/{self.kind}/{self.name}"

    @property
    def task_name(self) -> str:
        return Path(plain.task_setting(self.started)).name

    @property
    def metric(self) -> str:
        return "accuracy" if self.is_accuracy else plain.metric_name(self.started)

    @property
    def best(self) -> Experiment | None:
        """With `--keep always`, the current version is only the latest."""
        scored = (e for e in self.archive.history if e.metric is not None)
        if self.started.settings.get("keep") != "always":
            return self.archive.best
        gain = self.started.direction.gain
        return max(scored, key=lambda e: gain(e.metric or 0, 0), default=self.archive.best)

    def find(self, n: int | None) -> Candidate | None:
        return None if n is None else self.archive.experiments.get(n) or self.archive.open.get(n)

    def format_score(self, value: float | None) -> str:
        return f"{value:.1%}" if self.is_accuracy and value is not None else number(value)

    def title(self, candidate: Candidate) -> str:
        generation = candidate.generation if isinstance(candidate, Experiment) else None
        return f"generation {generation}" if generation else f"#{candidate.n}"

    def status_label(self, status: str) -> str:
        return status

    def format_change(self, new: float | None, old: float | None) -> str:
        if new is None or old is None:
            return ""
        return f"{(new - old) * 100:+.1f} points" if self.is_accuracy else change(new, old)

    def diff(self, old: Candidate, new: Candidate) -> str:
        """Secrets are masked before diffing, as a hunk may begin in the middle of a key."""
        return diff(
            Change(c.path, *(text and self.secrets.mask(text) for text in (c.before, c.after)))
            for c in changes(self._texts(old), self._texts(new))
        )

    def code(self, candidate: Candidate) -> dict[str, str]:
        """The candidate's files, changed ones first."""
        parent = self.find(candidate.parent)
        old, new = self._texts(parent) if parent else {}, self._texts(candidate)
        paths = sorted(new, key=lambda path: old.get(path) == new[path])[:MAX_FILES]
        return {path: self.secrets.mask(new[path]) for path in paths}

    def logs(self, candidate: Candidate) -> dict[str, str]:
        return self.files(candidate, ".log")

    def folder(self, candidate: Candidate) -> Path | None:
        if not (self.run and isinstance(candidate, Experiment) and candidate.generation):
            return None
        folder = self.run / f"gen_{candidate.generation}"
        return folder if is_folder(self.run) and is_folder(folder) else None

    def files(self, candidate: Candidate, *endings: str) -> dict[str, str]:
        """Texts at the top of a generation's folder. Weights and other folders are never read."""
        folder = self.folder(candidate)
        paths = (Path(e.path) for e in entries(folder) if e.name.endswith(endings))
        return {path.name: self.read(path) for path in [*paths][:MAX_FILES]}

    def read(self, path: Path) -> str:
        try:
            data = read_file(path, MAX_FILE_BYTES)
        except UnreadableFile as why:
            return f"[{why}]\n"
        if not is_text(data[:8192]):
            return f"[{path.name} is not text]\n"
        return clip(self.secrets.mask(_COLOUR.sub("", decode(data))), MAX_TEXT)

    def domains(self, experiment: Experiment) -> Domains:
        if experiment.n not in self._domains:
            self._domains[experiment.n] = self.items(experiment, talks=False).domains
        return self._domains[experiment.n]

    def items(self, candidate: Candidate, *, talks: bool = True) -> Report:
        if not (isinstance(candidate, Experiment) and candidate.generation):
            return Report()
        if not (folder := self.folder(candidate)):
            return Report(problem="This generation's folder is gone.")
        metric, scored = self.started.settings.get("metric"), candidate.metric is not None
        return inspect(folder, self._task(folder), metric, scored=scored, talks=talks)

    def _task(self, folder: Path) -> Task:
        return task_from(folder)


def is_folder(path: Path) -> bool:
    """False for a symlink, which could lead outside the runs folder."""
    return os.path.isdir(path) and not os.path.islink(path)  # noqa: PTH112, PTH114 - never raise


def entries(folder: Path | None) -> Iterator[os.DirEntry[str]]:
    if folder:
        with suppress(OSError), os.scandir(folder) as found:
            yield from sorted(found, key=lambda entry: entry.name)
