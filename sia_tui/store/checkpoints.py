"""A git commit for each version, under refs/sia/SESSION, and the branch sia/SESSION."""

import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from sia_tui.core.errors import SiaError
from sia_tui.store.conversions import is_filtered, submodules, with_gits_line_ends
from sia_tui.store.export import committed
from sia_tui.store.fast_import import FastImport, commit_command, file_commands
from sia_tui.store.files import Files, differing
from sia_tui.store.project import Project, git, git_output


class Checkpoints:
    def __init__(self, project: Project, session: str, *, private: bool) -> None:
        """`private` puts them in a repository in the state folder, not in the user's own."""
        folder = project.state / "checkpoints.git" if private else project.common_dir
        assert folder
        if not (folder / "HEAD").exists():
            _create(folder)
        self._session = session
        self._folder = folder.resolve()
        self._project = None if private else project
        self._submodules = () if private else submodules(project)
        self._git: FastImport | None = None

    def close(self) -> None:
        if self._git:
            self._git.close()

    def commit(self, n: int, parent: str | None, old: Files, new: Files, message: str) -> str:
        """Commit what differs between `old` and `new` on top of `parent`, as refs/sia/SESSION/N."""
        ref = f"refs/sia/{self._session}/{n}"
        try:
            edits = self._edits(parent, old, new)
            if parent and not edits and self._point(ref, parent):
                return parent
            return self._update(ref, commit_command(ref, parent, f"{message}\n") + edits)
        except SiaError:
            if parent and self._is_lost(parent):
                return self.commit(n, None, {}, new, message)
            raise

    def pin(self, name: str, commit: str) -> None:
        self._point(f"refs/sia/{self._session}/{name}", commit)

    def move_branch(self, commit: str, is_ours: Callable[[str], bool]) -> str:
        """Point sia/SESSION at a commit. Returns why it was not moved, or ""."""
        branch = f"refs/heads/sia/{self._session}"
        listing = ("for-each-ref", "--format=%(refname) %(objectname) %(worktreepath)")
        listed = git_output(self._folder, "--git-dir=.", *listing, "refs/heads/sia")
        for row in os.fsdecode(listed).splitlines():
            match row.split(" ", 2):
                case ["refs/heads/sia", *_]:
                    return "a branch named sia is in its way"
                case [ref, _, worktree] if ref == branch and worktree:
                    return "it is checked out"
                case [ref, tip, _] if ref == branch and not is_ours(tip):
                    return "it has commits of yours"
        return "" if self._point(branch, commit) else "git has lost the commit of that version"

    def _edits(self, parent: str | None, old: Files, new: Files) -> bytes:
        # Committing a file inside a submodule would replace the submodule with that file.
        paths = [path for path in differing(old, new) if not path.startswith(self._submodules)]
        before, after = ({p: files[p] for p in paths if p in files} for files in (old, new))
        if not self._project:
            return file_commands("", before, after)
        if parent and not old:  # a session's first version, which HEAD may hold already
            before = committed(self._project, parent, paths)
        stored = with_gits_line_ends(self._project, after)
        return file_commands(self._project.prefix, before, stored)

    def _point(self, ref: str, commit: str) -> bool:
        """Returns False if git has lost the commit."""
        try:
            self._update(ref, f"reset {ref}\nfrom {commit}\n".encode())
        except SiaError:
            if self._is_lost(commit):
                return False
            raise
        return True

    def _update(self, ref: str, commands: bytes) -> str:
        path = f"{self._folder}/{ref}"
        if not os.path.realpath(path).startswith(f"{self._folder}/"):
            raise SiaError(f"A link leads {ref} out of {self._folder}.", "Remove that link.")
        with suppress(SiaError):
            return self._running_git().update(ref, commands)
        # Try once more, without the lock or the empty ref that a power cut can leave.
        with suppress(OSError):
            Path(f"{path}.lock").unlink(missing_ok=True)
            if not Path(path).stat().st_size:
                Path(path).unlink()
        return self._running_git().update(ref, commands)

    def _running_git(self) -> FastImport:
        if not (self._git and self._git.usable):
            self.close()
            self._git = FastImport(self._folder)
        return self._git

    def _is_lost(self, commit: str) -> bool:
        """Whether the commit or one of its trees is gone, as after a power cut."""
        return git(self._folder, "--git-dir=.", "ls-tree", "-rd", commit).returncode != 0


def needs_private_repository(project: Project, targets: list[str]) -> bool:
    """Whether the targets cannot, or should not, be committed to the user's repository."""
    if not project.common_dir or project.ignored(targets) or is_filtered(project, targets):
        return True
    linked = (project.common_dir / "refs").is_symlink()  # as git-new-workdir's is
    folders = submodules(project)
    return linked or any(target.startswith(folders) for target in targets)


def _create(folder: Path) -> None:
    """Under another name first: half a repository would pass for a whole one."""
    with tempfile.TemporaryDirectory(prefix="new-", dir=folder.parent) as name:
        git_output(Path(name), "init", "--bare", "--template=", folder.name)
        Path(name, folder.name).rename(folder)
