"""The user's files in generations mode: a folder with the best agent, and a link to its weights."""

from collections.abc import Iterable

from sia_tui.core.events import Notice
from sia_tui.core.experiment import Experiment
from sia_tui.generations.folders import RunFolder
from sia_tui.generations.task import AGENT, source_files
from sia_tui.generations.weights import link_weights, trained_in
from sia_tui.store.files import Files
from sia_tui.store.session import SessionStore
from sia_tui.workspace.checkout import Checkout


class WeightsCheckout(Checkout):
    """The link to the weights moves with every write, before the journal calls that done."""

    def __init__(self, store: SessionStore, targets: Iterable[str] = ()) -> None:
        super().__init__(store, targets)
        self._run = RunFolder(store.folder.parent)
        link_weights(self._run, self._archive.lineage())

    def repeats(self, version: str) -> list[Experiment]:
        """The same train.py makes other weights from another parent."""
        best, held = self._archive.best_n, self._archive.ahead
        start = (best, (held.n,) if held else ())
        return [e for e in super().repeats(version) if (e.parent, e.parents) == start or e is held]

    def lacks_state(self, experiment: Experiment) -> bool:
        return any(not weights.are_intact() for weights in trained_in(self._run, [experiment]))

    def withdraw(self) -> None:
        super().withdraw()
        link_weights(self._run, self._archive.lineage())

    def roll_back(self, to: Experiment) -> list[str]:
        link, before = self._run.weights, self._run.weights.resolve()
        changed = super().roll_back(to)
        if (
            own := next(trained_in(self._run, self._archive.lineage()), None)
        ) and not link.exists():
            text = f"{own.folder} is missing or changed, so #{to.n} has no weights."
            self._store.emit(Notice(f"{text} It is trained again when the session goes on.", True))
        return changed if link.resolve() == before else [*changed, "the weights"]


class AgentCheckout(Checkout):
    """The run's `agent` folder, in which every source file is a target."""

    def __init__(self, store: SessionStore) -> None:
        super().__init__(store, [AGENT])
        if AGENT not in self.disk.read([AGENT]):  # a folder that was cleared away is no edit
            there = self.disk.read(store.best_files)
            self.disk.replace(there, {**store.best_files, **there})

    def read(self, *also: Files) -> Files:
        """A file that the user puts there is a part of the agent, unless it is a backup."""
        folder = self._store.folder
        names = (file.relative_to(folder).as_posix() for file in source_files(folder))
        self.targets.update(name for name in names if not name.endswith("~"))
        return super().read(*also)


class TrainerCheckout(AgentCheckout, WeightsCheckout):
    """For a running session. A rollback and a repair need only the weights' part."""


def focus_of(store: SessionStore) -> str | None:
    """The focus that a session began with, if it has begun."""
    started = store.archive.started
    return str(started.settings.get("focus", "harness")) if started else None
