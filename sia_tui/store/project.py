"""Where a project keeps its state, and the lock that gives one process the right to write."""

import fcntl
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from sia_tui.core.errors import SiaError

# Set inside git's hooks, these would point every git command at another repository or index.
GIT_LOCATION_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


def git(folder: Path, *arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    """Run git once, without the cost of importing GitPython."""
    env = {name: value for name, value in os.environ.items() if name not in GIT_LOCATION_VARIABLES}
    return subprocess.run(
        ["git", *arguments],
        cwd=folder,
        env=env | {"LC_ALL": "C"},
        input=stdin,
        capture_output=True,
        start_new_session=True,  # Ctrl+C is ours to handle
    )


@dataclass(frozen=True)
class Project:
    root: Path
    state: Path
    git_dir: Path | None = None
    common_dir: Path | None = None  # differs from git_dir in a linked worktree
    prefix: str = ""  # the root's path inside the repository, such as "src/"

    @classmethod
    def at(cls, root: Path) -> "Project":
        own = root / ".sia"
        found = git(root, "rev-parse", "--absolute-git-dir", "--git-common-dir", "--show-prefix")
        if found.returncode:
            return cls(root, own)
        git_dir, common_dir, prefix = os.fsdecode(found.stdout).split("\n")[:3]
        state = own if (own / "journal.db").exists() else Path(git_dir, "sia")
        return cls(root, state, Path(git_dir), (root / common_dir).resolve(), prefix)

    @property
    def key(self) -> str:
        """Tells this project's sessions from those of others that share its journal."""
        return "" if self.state.parent == self.root else self.prefix

    def ignored(self, paths: list[str]) -> set[str]:
        if not self.git_dir:
            return set()
        listed = b"".join(os.fsencode(f"./{path}\0") for path in paths)
        found = git(self.root, "check-ignore", "-z", "--stdin", stdin=listed)
        return {path.removeprefix("./") for path in os.fsdecode(found.stdout).split("\0") if path}

    def make_state_folder(self) -> None:
        if not self.state.exists():
            self.state.mkdir(mode=0o700)
            (self.state / ".gitignore").write_text("*\n")

    @contextmanager
    def lock(self, holder: str) -> Iterator[None]:
        """Hold the project, under the name that a second sia is told."""
        folder = os.open(self.root, os.O_RDONLY)
        try:
            try:
                fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                other = "another process"
                with suppress(OSError):
                    other = self._note.read_text() or other
                raise SiaError(
                    f"sia is already at work in {self.root}: {other}.",
                    "Wait for it, or quit it. `sia history` and `sia show` work meanwhile.",
                ) from None
            self.make_state_folder()
            self.sign(holder)
            yield
        finally:
            os.close(folder)

    def sign(self, holder: str) -> None:
        self._note.write_text(f"{holder} (process {os.getpid()})")

    @property
    def _note(self) -> Path:
        return self.state / f"lock-{sha256(os.fsencode(self.key)).hexdigest()[:8]}"
