"""The commit and the branch that the user is on."""

from sia_tui.store.files import Files, Stamp, stamp
from sia_tui.store.project import Project, git

MID_OPERATION = "an unfinished git operation"  # stands for the branch until that is done
_DETACHING = ("rebase-merge", "rebase-apply", "BISECT_LOG")  # in .git during such an operation


def head(project: Project, name: str = "HEAD") -> str | None:
    """The commit of that name. None outside a repository, and before its first commit."""
    found = git(project.root, "rev-parse", "--quiet", "--verify", f"{name}^{{commit}}")
    return None if found.returncode else found.stdout.decode().strip()


def head_holds(project: Project, files: Files) -> bool:
    """Whether the commit has any of these files, byte for byte."""
    return any(
        git(project.root, "cat-file", "blob", f"HEAD:./{path}").stdout == file.data
        for path, file in files.items()
    )


class HeadWatch:
    """Asks git again only after git has written something."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._stamps: list[Stamp | None] = []
        self._branch = ""

    @property
    def branch(self) -> str:
        """Its full name, the commit of a detached HEAD, MID_OPERATION, or "" with no repository."""
        folder = self._project.git_dir
        names = ("HEAD", "logs/HEAD", "index", "reftable") if folder else ()
        stamps = [stamp(f"{folder}/{name}") for name in names]
        if stamps != self._stamps:
            self._branch, self._stamps = self._ask_git(), stamps
        return self._branch

    @property
    def busy(self) -> bool:
        """Whether git may be halfway through a checkout."""
        return bool(self._project.git_dir and (self._project.git_dir / "index.lock").exists())

    def _ask_git(self) -> str:
        root, folder = self._project.root, self._project.git_dir
        name = git(root, "symbolic-ref", "--quiet", "HEAD").stdout.decode(errors="replace").strip()
        is_detached_by_git = not name and any(stamp(f"{folder}/{mark}") for mark in _DETACHING)
        if is_detached_by_git or git(root, "ls-files", "--unmerged").stdout:
            return MID_OPERATION
        return name or head(self._project) or ""
