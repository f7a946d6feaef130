"""A session in another process, with the interface of a local `Session`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sia_tui.config.files import locate
from sia_tui.config.load import restore_config
from sia_tui.core.commands import Command, Stop
from sia_tui.core.events import Decided, Emit, Summary
from sia_tui.session.channel.client import ChannelClient
from sia_tui.session.recording import Recording
from sia_tui.session.status import connect
from sia_tui.store.archive import Archive
from sia_tui.store.journal import Journal, read
from sia_tui.store.project import Project


class Attached(Recording):
    @classmethod
    @contextmanager
    def to(
        cls,
        path: Path | None,
        prefix: str | None,
        *,
        screen: bool = False,
        replay: bool = False,
        stop: bool = False,
    ) -> Iterator["Attached"]:
        """`screen`: a person can answer questions. `replay`: `run` emits past events first."""
        project = Project.at(locate(path)[0])
        with connect(project, prefix, screen=screen) as client:
            if stop:  # before reading the journal, which may be long or unreadable
                client.send(Stop(remote=True))
            with read(project) as journal:
                yield cls(path, journal, client, replay)

    def __init__(
        self, path: Path | None, journal: Journal, client: ChannelClient, replay: bool
    ) -> None:
        config = restore_config(path, client.info.settings, {})
        past = journal.events(client.session)[: client.info.count]
        super().__init__(config, journal, client.session, past)
        self.archive = Archive(past)  # read it only from `emit`, or after `run`
        self.live_events = client.live_events  # they come after `past` and before `run`'s events
        self.waited = client.info.waited
        self._client, self._replay = client, replay

    def run(self, emit: Emit) -> Summary | None:
        """Blocks until the session has ended. None if this client disconnected first."""
        summary = None
        if self._replay and self.archive.started:
            decided = map(Decided, self.archive.history)
            for event in (self.archive.started, *decided, *self.live_events):
                emit(event)
        for event in self._client.events():
            self.archive.apply(event)
            summary = event if isinstance(event, Summary) else summary
            emit(event)
        return summary

    def send(self, command: Command) -> None:
        """Safe from any thread, at any time."""
        if isinstance(command, Stop) and not command.remote:
            self._client.disconnect()
        else:
            self._client.send(command)
