"""A session read from the journal, incrementally and without the project's lock."""

import os
import time
from collections.abc import Hashable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from sia_tui.config.schema import Config
from sia_tui.core.errors import ConfigError
from sia_tui.core.events import Decided, Durable, Started, Summary
from sia_tui.core.experiment import Candidate, Interval, Record
from sia_tui.core.secrets import Secrets
from sia_tui.generations.folders import RunFolder
from sia_tui.generations.task import Task
from sia_tui.report.source import ReportSource
from sia_tui.session.channel.client import running
from sia_tui.session.tasks import task_of
from sia_tui.store.files import texts
from sia_tui.store.journal import Journal
from sia_tui.store.project import Project


class JournalSource(ReportSource):
    kind = "session"

    def __init__(self, project: Project, journal: Journal, name: str) -> None:
        super().__init__(name)
        self.project = project
        self._journal = journal
        self._last = 0
        self._since = 0.0  # the time up to which `seconds` is counted
        self._intervals: dict[int | None, Interval] = {}
        self.refresh()

    def refresh(self) -> Hashable:
        self._read_new_events()
        self.running = not self.archive.summary and self._is_live()
        self._read_new_events()  # again, or a session that has just ended would look cut off
        current = self.archive.best
        self.interval = self._intervals.get(current.n) if current else None
        return self._last, self.running

    def record(self, n: int) -> Record:
        return self._journal.record(self.name, n)

    def _texts(self, candidate: Candidate) -> dict[str, str]:
        return texts(self._journal.version(candidate.version)) if candidate.version else {}

    @property
    def run(self) -> Path | None:
        run_id = self.started.settings.get("run_id")
        return RunFolder.at(self.project.root, run_id).path if run_id and self.task_name else None

    def _is_live(self) -> bool:
        holder = self.project.locks.holder
        if holder and holder.elsewhere:
            return self.name == next(reversed(self._journal.sessions()), None)
        return running(self.project.root) == self.name

    def _read_new_events(self) -> None:
        for number, at, event in self._journal.events_after(self.name, self._last):
            self._track(at, event)
            self.archive.apply(event)
            self._last = number

    def _track(self, at: float, event: Durable) -> None:
        match event:
            case Started():
                self.began = self.began or time.strftime("%Y-%m-%d %H:%M", time.localtime(at))
                key = (event.settings.get("llm") or {}).get("api_key_env")
                self.secrets, self._since = Secrets(os.environ, filter(None, [key])), at
            case Decided(experiment, late=False) if not self.archive.summary:
                self.seconds, self._since = self.seconds + at - self._since, at
                self.is_accuracy |= bool(experiment.generation) and "total" in experiment.others
            case Summary():
                self.seconds, self._since = self.seconds + at - self._since, at
                if event.interval:  # still valid after a resume that keeps nothing
                    self._intervals[event.best_n] = event.interval

    def _task(self, folder: Path) -> Task:
        return self._own_task or super()._task(folder)

    @cached_property
    def _own_task(self) -> Task | None:
        named = {key: self.started.settings.get(key) for key in ("task", "task_dir")}
        with suppress(ConfigError):
            return task_of(Config.model_validate({"root": self.project.root, **named}))
        return None
