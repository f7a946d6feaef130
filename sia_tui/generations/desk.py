"""The working files of generations mode: a folder that holds the current agent and nothing else."""

from collections.abc import Iterable, Iterator

from sia_tui.core.events import Durable, Notice
from sia_tui.core.experiment import Experiment
from sia_tui.engine.desk import Desk
from sia_tui.engine.ledger import Ledger
from sia_tui.generations.folders import RunFolder
from sia_tui.generations.task import AGENT, source_files
from sia_tui.generations.weights import Weights
from sia_tui.store.files import Files, WorkingFiles
from sia_tui.store.journal import version_name


class WeightsDesk(Desk):
    """The current version has weights too. Their link moves before the journal calls it done."""

    def __init__(self, ledger: Ledger, targets: Iterable[str] = ()) -> None:
        super().__init__(ledger, targets)
        self.run = RunFolder(ledger.folder.parent)
        self._weights = Weights(self.run)
        self._weights.follow(self._state.lineage())

    def measured(self, files: Files) -> Experiment | None:
        """The same train.py makes other weights from another parent."""
        current = self._state.best
        same = (version_name(files), current.n if current else None)
        twins = (e for e in reversed(self._state.history) if (e.version, e.parent) == same)
        return next((twin for twin in twins if twin.evaluator), None)

    def show(self, version: str | None, *also: Durable) -> None:
        """Only a generation that is being kept is shown: each runs in a folder of its own."""
        super().show(version, *also)
        self._weights.follow(self._state.lineage(), coming=self._state.generations + 1)

    def withdraw(self) -> None:
        super().withdraw()
        self._weights.follow(self._state.lineage())

    def roll_back(self, to: Experiment) -> list[str]:
        before = self.run.weights.resolve()
        changed = super().roll_back(to)
        if (owner := self._weights.owner(self._state.lineage())) and not self.run.weights.exists():
            text = f"{self.run.trained(owner)} is missing or changed, so #{to.n} has no weights."
            self._ledger.emit(Notice(f"{text} It is trained again when the session goes on.", True))
        return changed + ["the weights"] * (self.run.weights.resolve() != before)


class AgentDesk(Desk):
    def __init__(self, ledger: Ledger) -> None:
        super().__init__(ledger, [AGENT])
        disk = WorkingFiles(ledger.folder)
        if AGENT not in disk.read([AGENT]):  # a folder that was cleared away is no edit
            there = disk.read(ledger.current_files)
            disk.replace(there, {**ledger.current_files, **there})

    def read(self, *also: Files) -> Files:
        """A file that the user puts there is a part of the agent."""
        self.targets.update(self._listed())
        return super().read(*also)

    def _listed(self) -> Iterator[str]:
        folder = self._ledger.folder
        names = (file.relative_to(folder).as_posix() for file in source_files(folder))
        return (name for name in names if not name.endswith("~"))  # an editor's backup


class TrainerDesk(AgentDesk, WeightsDesk):
    """For a running session. A rollback and a repair need only the weights' part."""


def focus_of(ledger: Ledger) -> str | None:
    """What a session began with, if it has begun."""
    started = ledger.state.started
    return str(started.settings.get("focus", "harness")) if started else None
