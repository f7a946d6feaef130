"""Read-only access to a stored session. It needs no lock, API key or engine."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from sia_tui.config.env_files import project_secrets
from sia_tui.config.files import locate
from sia_tui.config.load import Settings, restore_config
from sia_tui.config.schema import Config
from sia_tui.core.change import changes, diff
from sia_tui.core.events import Event, Started
from sia_tui.core.experiment import Record
from sia_tui.store.files import texts
from sia_tui.store.journal import Journal, read
from sia_tui.store.project import Project


class Recording:
    """Its methods read the journal, and are safe on any thread."""

    @staticmethod
    @contextmanager
    def open(path: Path | None, prefix: str | None, flags: Settings) -> Iterator["Recording"]:
        with read(Project.at(locate(path)[0])) as journal:
            name = journal.find(prefix)
            past = journal.events(name)
            started = next(event for event in reversed(past) if isinstance(event, Started))
            yield Recording(restore_config(path, started.settings, flags), journal, name, past)

    def __init__(self, config: Config, journal: Journal, name: str, past: Sequence[Event]) -> None:
        self.id = name
        self.config = config
        self.past = past  # the session's events at the time it was opened
        self._journal = journal

    def record(self, n: int) -> Record:
        return self._journal.record(self.id, n)

    def texts(self, version: str) -> dict[str, str]:
        """The targets' text in a version. Secrets are not masked."""
        return texts(self._journal.version(version))

    def diff(self, old: str, new: str) -> str:
        """The diff between two versions, with secrets masked."""
        return project_secrets(self.config.root).mask(
            diff(changes(self.texts(old), self.texts(new)))
        )

    def set_aside(self, edits: Mapping[str, str]) -> list[Path]:
        """Save a user's unsent edits to files, and return their paths."""
        project = Project.at(self.config.root)
        return [
            project.set_aside(path, text.encode(errors="replace")) for path, text in edits.items()
        ]
