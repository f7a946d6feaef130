"""Where a project keeps its state, and how git is run in it."""

import os
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from sia_tui.config.root import lock_name
from sia_tui.core.errors import SiaError
from sia_tui.store.lock import ProjectLock

# Set inside git's hooks, these would point every git command at another repository or index.
GIT_LOCATION_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
_SLACK = 128 << 10  # with less room than this, a disk counts as full
_BLOCK = 4096


def git_environment() -> dict[str, str]:
    env = {name: value for name, value in os.environ.items() if name not in GIT_LOCATION_VARIABLES}
    return env | {"LC_ALL": "C"}


def git(folder: Path, *arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(
        ["git", *arguments],
        cwd=folder,
        env=git_environment(),
        input=stdin,
        capture_output=True,
        start_new_session=True,  # Ctrl+C is ours to handle
    )


def git_output(folder: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    """What git prints. Raises SiaError if it fails."""
    done = git(folder, *arguments, stdin=stdin)
    if done.returncode:
        raise SiaError(f"git failed in {folder}: {os.fsdecode(done.stderr).strip()}")
    return done.stdout


@dataclass(frozen=True)
class Project:
    root: Path
    state: Path
    git_dir: Path | None = None
    common_dir: Path | None = None  # differs from git_dir in a linked worktree
    prefix: str = ""  # the root's path inside the repository, such as "src/"
    distrust: str = ""  # why git will not open the repository that the project is in

    @classmethod
    def at(cls, root: Path) -> "Project":
        own = root / ".sia"
        found = git(root, "rev-parse", "--absolute-git-dir", "--git-common-dir", "--show-prefix")
        if found.returncode:
            return cls(root, own, distrust=_distrust(os.fsdecode(found.stderr)))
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
        self.state.mkdir(mode=0o700, exist_ok=True)
        ignore = self.state / ".gitignore"
        if not (ignore.exists() and ignore.stat().st_size):  # a kill may have come in between
            ignore.write_text("*\n")

    def set_aside(self, path: str, data: bytes) -> Path:
        """Keep a copy of bytes that are no longer in the file, where a person can get them."""
        copy = self.place_aside(path, sha256(data).hexdigest())
        copy.write_bytes(data)
        return copy

    def place_aside(self, path: str, digest: str) -> Path:
        (folder := self.state / "replaced").mkdir(exist_ok=True)
        return folder / f"{digest[:12]}-{Path(path).name[-50:]}"

    def reserve(self, sizes: Iterable[int]) -> None:
        """Hold room for files of these sizes, so that a full disk cannot strand a candidate."""
        with self._reserve.open("ab") as file:
            missing = _SLACK + sum(size + _BLOCK for size in sizes) - file.tell()
            file.write(os.urandom(max(missing, 0)))  # a file system may compress zeros away

    def release(self) -> None:
        self._reserve.unlink(missing_ok=True)

    def full(self) -> bool:
        return self.root.exists() and shutil.disk_usage(self.root).free < _SLACK

    def require_access(self) -> None:
        """Raises if the sessions cannot be found or read here."""
        if self.distrust and not (self.state / "journal.db").exists():
            raise SiaError(self.distrust)
        if self.state.exists() and not os.access(self.state, os.R_OK | os.X_OK):
            raise SiaError(
                f"{self.state} holds another user's sessions, which only they can read.",
                "Work in a clone of your own, or in a `git worktree add` of this one.",
            )

    @contextmanager
    def lock(self, holder: str) -> Iterator[None]:
        """Hold the project, under the name that a second sia is told."""
        self.require_access()
        with self.locks.hold():
            self.release()
            self.make_state_folder()
            self.sign(holder)
            yield

    def sign(self, holder: str) -> None:
        self.locks.sign(holder)

    @cached_property
    def locks(self) -> ProjectLock:
        return ProjectLock(self.root, self.state / lock_name(self.key))

    @cached_property
    def _reserve(self) -> Path:
        return self.locks.note.with_suffix(".reserve")


def _distrust(complaint: str) -> str:
    """git ends its complaint about a repository's owner with the command that settles it."""
    if "safe.directory" not in complaint:
        return ""
    return (
        "git refuses this repository, as it has another owner and is not in `safe.directory`."
        f" If you trust it, run: {complaint.strip().splitlines()[-1].strip()}"
    )
