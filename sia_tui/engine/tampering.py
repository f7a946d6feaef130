"""Protected files that changed under a measurement: noticing it, and the way back."""

import os
from pathlib import Path

from sia_tui.core.events import Disturbed, Notice
from sia_tui.engine.ledger import Ledger
from sia_tui.store.files import File, Files, WorkingFiles
from sia_tui.store.seal import Seal


class Tampered(Exception):
    def __init__(self, paths: list[str], when: str = "during the measurement") -> None:
        super().__init__(f"{', '.join(paths[:5])} changed {when}, and is protected")


class Breach:
    """How the protected files differ now from a seal that is in the journal."""

    def __init__(self, ledger: Ledger, name: str) -> None:
        self._ledger, self._name = ledger, name
        seal, self._digests = Seal.recall(ledger.project, ledger.journal, name)
        self.paths = seal.changed(self._digests)
        self._originals: Files = {
            path: File(data, executable=data.startswith(b"#!"))
            for path in self.paths
            if (data := ledger.journal.find_blob(self._digests.get(path, ""))) is not None
        }

    def note(self, tampered: Tampered) -> None:
        """Journal it, for a person to decide."""
        if all(known.seal != self._name for known in self._ledger.state.disturbances):
            self._ledger.write(Disturbed(str(tampered), None, self._name))
        self._ledger.emit(Notice(f"{tampered}. {self.way_back()}".strip(), warning=True))

    def way_back(self) -> str:
        """Set the earlier bytes where a person can get them, and say where."""
        copies = {
            path: self._ledger.project.set_aside(path, file.data)
            for path, file in self._originals.items()
        }
        said = [f"{path} as it was is in {copy}." for path, copy in copies.items()]
        return " ".join(said[:5])

    @property
    def restorable(self) -> bool:
        root = self._ledger.project.root
        return all(
            (path in self._originals or path not in self._digests) and _plain(root, path)
            for path in self.paths
        )

    def restore(self) -> None:
        project = self._ledger.project
        disk = WorkingFiles(project.root)
        found = disk.read(self.paths)
        for path, file in found.items():  # the change may be a person's
            copy = project.set_aside(path, file.data)
            self._ledger.emit(Notice(f"{path} is set back. Its copy is {copy}.", warning=True))
        disk.replace(found, self._originals)


def _plain(root: Path, path: str) -> bool:
    """An evaluation may have left a link, to have us write where it cannot."""
    file = (root / path).resolve()
    straight = str(file) == os.path.normpath(root / path)
    return straight and (file.is_file() or not file.exists())
