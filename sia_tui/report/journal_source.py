"""A session read from the journal, incrementally and without the project's lock."""

import time
from collections.abc import Hashable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from sia_tui.account import words
from sia_tui.account.account import Account
from sia_tui.config.env_files import project_secrets
from sia_tui.config.schema import Config
from sia_tui.core.errors import ConfigError, SiaError
from sia_tui.core.events import Decided, Durable, Started, Summary
from sia_tui.core.experiment import Candidate, Experiment, Record
from sia_tui.generations.folders import RunFolder, UnreadableFile, read_file
from sia_tui.generations.task import AGENT, Task, task_of
from sia_tui.report import status
from sia_tui.report.source import MAX_FILE_BYTES, ReportSource
from sia_tui.session.channel.client import ChannelClient
from sia_tui.session.channel.wire import SessionInfo
from sia_tui.store.files import texts
from sia_tui.store.journal import Journal
from sia_tui.store.project import Project

_YOUR_TURN = "waiting for you"


class JournalSource(ReportSource):
    kind = "session"

    def __init__(self, project: Project, journal: Journal, name: str) -> None:
        super().__init__(name, project.root)
        self._project, self._journal = project, journal
        self._last = 0
        self._since = 0.0  # the time up to which `seconds` is counted
        self._live: SessionInfo | None = None
        self.refresh()

    def refresh(self) -> Hashable:
        self._read_new_events()
        self.running, self._live = False, None
        if not self.archive.summary:
            self._look_for_its_process()
        self._read_new_events()  # again, or a session that has just ended would look cut off
        state = status.live_state(self._live) if self._live else "running"
        self.state = (
            {"waiting": _YOUR_TURN}.get(state, state)
            if self.running
            else words.ending(self.account)
        )
        self.run = self._own_run()
        return self._last, self.state, self.run, *map(self.label, self.archive.open.values())

    def label(self, candidate: Candidate) -> str:
        if isinstance(candidate, Experiment):
            return self.account.label(candidate)
        if not (live := self._live):
            return "undecided" if self.running or self.archive.summary else "cut off"
        if live.question and live.question.n == candidate.n:
            return _YOUR_TURN
        return "measuring" if any(each.n == candidate.n for each in live.working) else "queued"

    def commands(self) -> dict[str, str]:
        unreachable = self.running and not self._live
        return {} if unreachable else status.commands(self.account, self._live)

    def warnings(self) -> list[str]:
        is_cut_off = self.archive.writing and not (self.running or self.account.task)
        return [status.UNREPAIRED] if is_cut_off else []

    def record(self, n: int) -> Record:
        return self._journal.record(self.name, n)

    def _texts(self, candidate: Candidate) -> dict[str, str]:
        return texts(self._journal.version(candidate.version)) if candidate.version else {}

    def _own_run(self) -> Path | None:
        """None if the folder was deleted, and another run has its number now."""
        if not (run_id := self.account.settings.get("run_id")):
            return None
        run = RunFolder.at(self.root, run_id)
        is_own = owner == self.name if (owner := run.owner) else self._has_our_first_agent(run)
        return run.path if is_own else None

    def _has_our_first_agent(self, run: RunFolder) -> bool:
        first = next((e for e in self.archive.history if e.generation), None)
        if first and first.version and (ours := self._journal.version(first.version).get(AGENT)):
            with suppress(UnreadableFile):
                file = run.generation(first.generation or 0) / AGENT
                return read_file(file, MAX_FILE_BYTES) == ours.data
        return True

    def _look_for_its_process(self) -> None:
        if (holder := self._project.locks.holder) and holder.elsewhere:
            self.running = self.name == next(reversed(self._journal.sessions()), None)
            return
        with suppress(SiaError), ChannelClient.connect(self.root) as client:
            if client and client.session == self.name:
                self.running = True  # also if it speaks another protocol
                client.join(screen=False)
                self._live = client.info

    def _read_new_events(self) -> None:
        events = self._journal.events_after(self.name, self._last)
        for number, at, event in events:
            self._track(at, event)
            self.archive.apply(event)
            self._last = number
        if events:
            self.account = Account(self.archive)

    def _track(self, at: float, event: Durable) -> None:
        match event:
            case Started():
                self.began = self.began or time.strftime("%Y-%m-%d %H:%M", time.localtime(at))
                key = (event.settings.get("llm") or {}).get("api_key_env")
                self.secrets, self._since = project_secrets(self.root, filter(None, [key])), at
            case Decided(late=False) | Summary() if not self.archive.summary:
                self.seconds, self._since = self.seconds + at - self._since, at

    def _task(self, folder: Path) -> Task:
        return self._own_task or super()._task(folder)

    @cached_property
    def _own_task(self) -> Task | None:
        named = {key: self.account.settings.get(key) for key in ("task", "task_dir")}
        with suppress(ConfigError):
            return task_of(Config.model_validate({"root": self.root, **named}))
        return None
