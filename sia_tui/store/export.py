"""A row of versions as a branch or a patch, for a person to merge."""

import os
from collections.abc import Iterable
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from sia_tui.store.fast_import import FAST_IMPORT, commit_command, file_commands
from sia_tui.store.files import File, Files
from sia_tui.store.project import Project, git, git_output

Step = tuple[str, Files]  # a commit's message, and the files after it


def starting_commit(project: Project, session: str, checkpoint: str) -> str | None:
    """The commit that a session's first checkpoint was made on, or is. None if there is none."""
    found = git(project.root, "cat-file", "commit", checkpoint)
    if found.returncode:
        return None
    header, _, message = found.stdout.decode(errors="replace").partition("\n\n")
    if not message.rstrip().endswith(f" of sia/{session}."):
        return checkpoint
    return next((row[7:] for row in header.split("\n") if row.startswith("parent ")), None)


def committed(project: Project, commit: str, paths: Iterable[str]) -> dict[str, File]:
    """Those of the paths that the commit has."""
    wanted = set(paths)
    listed = os.fsdecode(git_output(project.root, "ls-tree", "-rz", commit)).split("\0")[:-1]
    rows = ((path, *facts.split()) for facts, _, path in (row.partition("\t") for row in listed))
    blobs = [row for row in rows if row[0] in wanted and row[2] == "blob"]
    names = "".join(f"{row[3]}\n" for row in blobs).encode()
    stream = BytesIO(git_output(project.root, "cat-file", "--batch=%(objectsize)", stdin=names))
    return {
        path: File(stream.read(int(stream.readline()) + 1)[:-1], mode == "100755")
        for path, mode, _, _ in blobs
    }


def branch_problem(project: Project, name: str) -> str:
    """Why no new branch can have this name, or ""."""
    ref = f"refs/heads/{name}"
    malformed = name.startswith("-") or name in ("HEAD", "@")
    if malformed or git(project.root, "check-ref-format", ref).returncode:
        return "git does not take that name"
    listed = git_output(project.root, "for-each-ref", "--format=%(refname)", "refs/heads")
    # With no commit yet, the branch that the user is on is only in HEAD.
    listed += git(project.root, "symbolic-ref", "--quiet", "HEAD").stdout
    for other in os.fsdecode(listed).splitlines():
        short, long = sorted((f"{ref.casefold()}/", f"{other.casefold()}/"), key=len)
        if long.startswith(short):
            return f"there is a branch {other.removeprefix('refs/heads/')}"
    return ""


def write_branch(project: Project, name: str, parent: str, old: Files, steps: list[Step]) -> None:
    """A commit for each step, on `parent` if there is one. `old` is what that holds."""
    who = git(project.root, "-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT").stdout
    _import(project.root, name, parent, project.prefix, old, steps, who.strip())


def git_patch(project: Project, old: Files, new: Files) -> bytes:
    """As git prints it, with modes and binary data, whatever the user's settings for diffs are."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        # A patch of a binary file names it by its hash.
        hashes = git(project.root, "rev-parse", "--show-object-format").stdout.decode().strip()
        git_output(folder, "init", "--template=", f"--object-format={hashes or 'sha1'}")
        _import(folder, "patch", "", project.prefix, {}, [("", old), ("", new)], b"")
        return git_output(folder, "diff-tree", "-p", "--binary", "patch^", "patch")


def _import(
    folder: Path, branch: str, parent: str, prefix: str, old: Files, steps: list[Step], who: bytes
) -> None:
    commands = []
    for message, new in steps:
        commands.append(commit_command(f"refs/heads/{branch}", parent, message, who))
        commands.append(file_commands(prefix, old, new))
        parent, old = "", new
    git_output(folder, *FAST_IMPORT, stdin=b"".join(commands))
