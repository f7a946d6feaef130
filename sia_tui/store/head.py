"""The commit and the branch that the user is on."""

from sia_tui.store.files import Files, Stamp, stamp
from sia_tui.store.project import Project, git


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
        """Its full name, or the commit if HEAD is detached. "" outside a repository."""
        folder = self._project.git_dir
        names = ("HEAD", "logs/HEAD", "index", "reftable") if folder else ()
        stamps = [stamp(f"{folder}/{name}") for name in names]
        if stamps != self._stamps:
            found = git(self._project.root, "symbolic-ref", "--quiet", "HEAD").stdout
            self._branch = found.decode(errors="replace").strip() or head(self._project) or ""
            self._stamps = stamps
        return self._branch

    @property
    def busy(self) -> bool:
        """Whether git may be halfway through a checkout."""
        return bool(self._project.git_dir and (self._project.git_dir / "index.lock").exists())
