"""The data behind a report: a session in the journal, or a run folder without one."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator
from contextlib import suppress
from pathlib import Path

from sia_tui.account.account import Account
from sia_tui.config.env_files import project_secrets
from sia_tui.core.change import Change, changes, diff
from sia_tui.core.display import clip, duration, one_line
from sia_tui.core.experiment import Candidate, Experiment, Record
from sia_tui.core.text import decode, is_text
from sia_tui.generations.folders import MB, RunFolder, UnreadableFile, read_file
from sia_tui.generations.task import Task
from sia_tui.report import plain
from sia_tui.session.inspection import Report, inspect, task_from
from sia_tui.store.archive import Archive

MAX_FILE_BYTES = 32 * MB
MAX_FILES = 30  # of code, and of logs, on one page
MAX_DOMAINS = 50
MAX_TEXT = 200_000  # characters of one file, log, diff or prompt on a page

Domains = dict[str, tuple[int, int]]  # by domain: correct items, and all items

_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")


class ReportSource(ABC):
    kind: str  # the first segment of its URL
    state: str  # whether it is running, or why it stopped, in a few words
    run: Path | None  # the folder of its generations

    def __init__(self, name: str, root: Path) -> None:
        self.name, self.root = name, root  # of the project
        self.account = Account(Archive())
        self.secrets = project_secrets(root)
        self.began = ""
        self.seconds = 0.0
        self.running = False
        self._domains: dict[int, Domains] = {}

    @abstractmethod
    def refresh(self) -> Hashable:
        """Read what is new. The returned value changes whenever the pages would."""

    @abstractmethod
    def record(self, n: int) -> Record: ...

    @abstractmethod
    def _texts(self, candidate: Candidate) -> dict[str, str]:
        """The files of a version."""

    @abstractmethod
    def label(self, candidate: Candidate) -> str: ...

    def commands(self) -> dict[str, str]:
        """What to do next, each with its purpose."""
        return {}

    def warnings(self) -> list[str]:
        return []

    @property
    def archive(self) -> Archive:
        return self.account.archive

    @property
    def url(self) -> str:
        return f"/{self.kind}/{self.name}"

    def find(self, n: int | None) -> Candidate | None:
        return None if n is None else self.archive.experiments.get(n) or self.archive.open.get(n)

    def candidates(self) -> list[Candidate]:
        """Decided or not, by number."""
        known = {**self.archive.open, **self.archive.experiments}
        return [known[n] for n in sorted(known)]

    def title(self, candidate: Candidate, unnumbered: str = "a proposal") -> str:
        """With a task, only generations have a number."""
        generation = candidate.generation if isinstance(candidate, Experiment) else None
        return unnumbered if self.account.task and not generation else self.account.name(candidate)

    def setup(self) -> dict[str, str]:
        account, settings, started = self.account, self.account.settings, self.archive.started
        assert started
        named = ("benchmark", "evaluate", "holdout", "metric", "target_agent_profile")
        secondary = (
            f"{each['direction']} {each['name']}" for each in settings.get("secondary", ())
        )
        return {
            "started": self.began,
            "time": duration(self.seconds) if account.journaled else "",
            "task": account.task,
            "focus": "weights" if settings.get("focus") == "weights" else "",
            "targets": "" if account.task else one_line(", ".join(account.targets), 500),
            **{key.replace("_", " "): settings.get(key) or "" for key in named},
            "secondary": ", ".join(secondary),
            "constraints": " ".join(settings.get("constraints") or ()),
            "your notes": " ".join(self.archive.notes),
            "proposer": started.proposer,
            "sandbox": started.sandbox,
        }

    def facts(self, candidate: Candidate) -> dict[str, str]:
        by = plain.origin(self.account, candidate) if self.account.journaled else ""
        return plain.facts(self.account, candidate) | {"by": by}

    def agent_folders(self) -> dict[str, str]:
        """Where the best generation is, each with a label."""
        if not ((best := self.account.best) and (folder := self.folder(best))):
            return {}
        found = {f"The best agent, {self.title(best)}": folder}
        if self.account.settings.get("focus") == "weights":  # they may not be the latest weights
            found["Its weights"] = RunFolder(folder.parent).trained(best.generation or 0)
        return {label: str(path).removeprefix(f"{self.root}/") for label, path in found.items()}

    def total_diff(self) -> str:
        first, best = self.archive.baseline, self.account.best
        return self.diff(first, best) if first and best and self.account.changed else ""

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
        if not (isinstance(candidate, Experiment) and candidate.generation and (run := self.run)):
            return None
        folder = run / f"gen_{candidate.generation}"
        return folder if is_folder(run) and is_folder(folder) else None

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

    def domains(self) -> tuple[list[str], list[tuple[Experiment, Domains]]]:
        """The domains, and how each generation did in them."""
        scored = [e for e in self.archive.history if e.generation and e.metric is not None]
        for e in scored:
            if e.n not in self._domains:
                self._domains[e.n] = self.items(e, talks=False).domains
        table = [(e, self._domains[e.n]) for e in scored]
        return sorted({name for _, found in table for name in found})[:MAX_DOMAINS], table

    def items(self, candidate: Candidate, *, talks: bool = True) -> Report:
        if not (isinstance(candidate, Experiment) and candidate.generation):
            return Report()
        if not (folder := self.folder(candidate)):
            return Report(problem="This generation's folder is gone.")
        metric, scored = self.account.settings.get("metric"), candidate.metric is not None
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
