"""Finds the project that a folder belongs to."""

import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path


def settings_file(folder: Path) -> Path | None:
    files = (folder / name for name in ("sia.yaml", "sia.yml"))
    return next((file for file in files if file.exists()), None)


def lock_name(prefix: str) -> str:
    """The file that a project with this path in its repository leaves in the state folder."""
    return f"lock-{sha256(os.fsencode(prefix)).hexdigest()[:8]}"


def find_root(start: Path) -> Path:
    """The nearest folder, from `start` upwards, that has settings or sessions. Or else `start`.

    The search stays inside a repository and below the home folder. Outside a repository it stops
    before a folder of another owner, such as /tmp, where anyone could have left a sia.yaml.
    """
    folders = [start, *start.parents]
    for folder in folders:
        repository = next((top for top in (folder, *folder.parents) if _git_dir(top)), None)
        is_foreign = not repository and folder.stat().st_uid != start.stat().st_uid
        if folder != start and (is_foreign or folder == Path.home().resolve()):
            break
        if settings_file(folder) or _has_sessions(folder, repository):
            return folder
        if (git_dir := _git_dir(folder)) and not _is_submodule(git_dir):
            break
    return start


def _has_sessions(folder: Path, repository: Path | None) -> bool:
    marks = [folder / ".sia" / "journal.db"]
    if repository and (git_dir := _git_dir(repository)):
        prefix = "".join(f"{part}/" for part in folder.relative_to(repository).parts)
        marks.append(git_dir / "sia" / lock_name(prefix))
    return any(map(os.path.exists, marks))


def _git_dir(folder: Path) -> Path | None:
    """Without running git, which would delay the screen's first frame."""
    entry = folder / ".git"
    with suppress(OSError):
        if entry.is_dir():
            return entry
        return folder / os.fsdecode(entry.read_bytes()).removeprefix("gitdir:").strip()
    return None


def _is_submodule(git_dir: Path) -> bool:
    return "/.git/modules/" in str(git_dir.resolve())
