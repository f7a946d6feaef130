"""Following the commit that the user is on."""

from sia_tui.store.files import Files
from sia_tui.store.project import Project, git
from sia_tui.store.seal import Stamp, stamp


def head(project: Project) -> str | None:
    """None outside a repository, and before its first commit."""
    found = git(project.root, "rev-parse", "--quiet", "--verify", "HEAD^{commit}")
    return None if found.returncode else found.stdout.decode().strip()


class HeadWatch:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._stamps = self._stat()
        self._commit = head(project)

    def moved(self) -> str | None:
        """The new commit, once for each move. Costs three stats while git is idle."""
        stamps, self._stamps = self._stamps, self._stat()
        if stamps == self._stamps:
            return None
        commit, self._commit = self._commit, head(self._project)
        return self._commit if commit != self._commit else None

    def holds(self, files: Files) -> bool:
        """Whether the commit has any of these files, byte for byte."""
        return any(
            git(self._project.root, "cat-file", "blob", f"HEAD:./{path}").stdout == file.data
            for path, file in files.items()
        )

    def _stat(self) -> list[Stamp | None]:
        folder = self._project.git_dir
        names = ("HEAD", "logs/HEAD", "index") if folder else ()
        return [stamp(f"{folder}/{name}") for name in names]
