"""Finds the notebook that a new session starts from."""

from sia_tui.core.events import NotebookChanged, Started
from sia_tui.core.notebook import Notebook
from sia_tui.store.archive import Archive
from sia_tui.store.journal import Journal


def inherited(journal: Journal, new: Started) -> tuple[str, Notebook]:
    """The latest session on the same targets that has kept one, and its notebook."""
    for session in reversed(journal.sessions()):
        if changes := journal.events_of_kind(session, NotebookChanged):
            (old, *_) = journal.events_of_kind(session, Started)
            if isinstance(old, Started) and _same_targets(old, new):
                return session, Archive(changes).notebook
    return "", ()


def _same_targets(old: Started, new: Started) -> bool:
    """A folder is the same target when it has gained a file."""
    if any(old.settings.get(name) != new.settings[name] for name in ("task", "task_dir", "focus")):
        return False
    return old.targets == new.targets or set(old.settings["target"]) == set(new.settings["target"])
