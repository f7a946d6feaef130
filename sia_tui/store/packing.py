"""Packs the checkpoints in a repository, and deletes the refs of deleted sessions.

No object is deleted from the user's repository: only `git gc` can tell that nothing needs it.
"""

import os
import shutil
from collections.abc import Collection, Iterable
from pathlib import Path

from sia_tui.store.fast_import import EMAIL
from sia_tui.store.project import Project, git, git_output

_OPTIONS = ("--git-dir=.", "-c", f"core.hooksPath={os.devnull}")
_PACK = "objects/pack/pack"
_LONG_AGO = 86_400  # seconds after 1970; git takes 0 for no time at all


class CheckpointRepository:
    def __init__(self, folder: Path, *, private: bool) -> None:
        self.folder, self.private = folder, private
        self._refs: dict[str, dict[str, str]] = {}  # by session, the commit of each ref
        for row in self._lines("for-each-ref", "--format=%(refname) %(objectname)", "refs/sia"):
            ref, commit = row.split(" ")
            self._refs.setdefault("".join(ref.split("/")[2:3]), {})[ref] = commit

    @classmethod
    def all_of(cls, project: Project) -> list["CheckpointRepository"]:
        own = project.state / "checkpoints.git"
        folders = (folder for folder in (project.common_dir, own) if folder and folder.exists())
        return [cls(folder, private=folder == own) for folder in folders]

    def has_refs(self, session: str) -> bool:
        return session in self._refs

    def branch_is_ours(self, session: str) -> bool | None:
        """False if the user has checked sia/SESSION out or moved it. None if there is none."""
        ref = f"refs/heads/sia/{session}"
        for row in self._lines("for-each-ref", "--format=%(objectname) %(worktreepath)", ref):
            tip, _, worktree = row.partition(" ")
            has_reflog = not git(self.folder, *_OPTIONS, "reflog", "exists", ref).returncode
            return tip in self._refs.get(session, {}).values() and not (worktree or has_reflog)
        return None

    def delete_branch(self, session: str) -> None:
        if self.branch_is_ours(session):
            self._lines("branch", "--delete", "--force", f"sia/{session}")

    def pack_objects(self) -> None:
        """Move the loose objects that sia wrote into one pack.

        It gets an old date, so that `git gc` at once drops what nothing refers to any more. For
        two weeks after a pack's date, git before 2.41 would unpack those objects instead.
        """
        if not self._refs:
            return
        tips = {commit for refs in self._refs.values() for commit in refs.values()}
        walk = ("rev-list", "--ignore-missing", "--stdin")
        rows = self._lines(*walk, "--no-walk", "--parents", f"--committer={EMAIL}", stdin=tips)
        parents = {commit: rest for commit, *rest in map(str.split, rows)}
        users = {parent for each in parents.values() for parent in each} - parents.keys()
        revisions = [*parents, *(f"^{commit}" for commit in users)]
        objects = self._lines(*walk, "--objects", "--missing=allow-any", stdin=revisions)
        options = ("--quiet", "--incremental", "--local", "--non-empty", "--delta-base-offset")
        for name in self._lines("pack-objects", *options, _PACK, stdin=objects):
            os.utime(self.folder / f"{_PACK}-{name}.pack", (_LONG_AGO, _LONG_AGO))
        self._lines("prune-packed", "--quiet")

    def delete_refs(self, sessions: Collection[str]) -> None:
        if refs := [ref for session in sessions for ref in self._refs.get(session, ())]:
            self._lines("update-ref", "--no-deref", "--stdin", stdin=(f"delete {r}" for r in refs))
        for session in sessions:  # a power cut can leave empty files, which git does not list
            shutil.rmtree(self.folder / "refs" / "sia" / session, ignore_errors=True)

    def pack_refs(self) -> None:
        if self._refs:
            self._lines("pack-refs", "--all")
        if self.private:  # nobody runs `git gc` here
            self._lines("repack", "-a", "-d", "-q", "-n", "--no-write-bitmap-index")

    def _lines(self, *arguments: str, stdin: Iterable[str] = ()) -> list[str]:
        given = os.fsencode("".join(f"{line}\n" for line in stdin))
        output = git_output(self.folder, *_OPTIONS, *arguments, stdin=given)
        return os.fsdecode(output).split("\n")[:-1]
