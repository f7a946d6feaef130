"""The working files of generations mode: a folder that holds the current agent and nothing else."""

from collections.abc import Iterator

from sia_tui.engine.desk import Desk
from sia_tui.engine.ledger import Ledger
from sia_tui.generations.task import AGENT, source_files
from sia_tui.store.files import Files, WorkingFiles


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
