"""Git commits of versions, written as bare objects and refs.

Nothing here goes through the index, the work tree, filters, hooks or signing.
"""

import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from git import Repo, SymbolicReference

from sia_tui.core.errors import SiaError
from sia_tui.store.conversions import is_filtered, with_gits_line_ends
from sia_tui.store.files import File, Files, differing
from sia_tui.store.loose import Loose
from sia_tui.store.project import Project, git

_TREE, _FILE, _EXECUTABLE = b"40000", b"100644", b"100755"
_ROW = re.compile(rb"((\d+) ([^\0]+)\0.{20})", re.DOTALL)
_Edits = dict[str, File | None]  # None removes the file


class Checkpoints:
    def __init__(self, project: Project, session: str, *, private: bool) -> None:
        """`private` puts them in a repository in the state folder, not in the user's own."""
        folder = project.state / "checkpoints.git" if private else project.common_dir
        assert folder
        if not (folder / "HEAD").exists():
            _create(folder)
        self._session = session
        self._project = None if private else project
        self._prefix = "" if private else project.prefix
        self._repo = Repo(folder, expand_vars=False)
        self._loose = Loose(folder)
        self._folder = folder
        self._rows = lru_cache(maxsize=256)(self._read_rows)
        self._tree_of = lru_cache(maxsize=16)(self._read_tree_of)

    def close(self) -> None:
        self._repo.close()

    def commit(self, n: int, parent: str | None, old: Files, new: Files, message: str) -> str:
        """Commit what differs between `old` and `new` on top of `parent`, as refs/sia/SESSION/N."""
        base = self._tree_of(parent) if parent else None
        if base is None:  # a first commit, or a power cut took the parent's objects
            parent, old = None, {}
        paths = differing(old, new)
        if self._project:
            new = with_gits_line_ends(self._project, {p: new[p] for p in paths if p in new})
        edits = {self._prefix + path: new.get(path) for path in paths}
        tree = self._write_tree(base, edits) or self._loose.store(b"tree", b"")
        if parent and tree == base:
            commit = parent
        else:
            who = f"sia <sia@localhost> {int(time.time())} +0000"
            head = [f"tree {tree.hex()}", *([f"parent {parent}"] if parent else [])]
            text = "\n".join([*head, f"author {who}", f"committer {who}", "", message, ""])
            data = text.replace("\0", "").encode(errors="replace")
            commit = self._loose.store(b"commit", data).hex()
        self.pin(str(n), commit)
        return commit

    def pin(self, name: str, commit: str) -> None:
        self._loose.point(f"refs/sia/{self._session}/{name}", commit)

    def move_branch(self, commit: str, is_ours: Callable[[str], bool]) -> str:
        """Point sia/SESSION at a commit. Returns why it was not moved, or ""."""
        branch = f"refs/heads/sia/{self._session}"
        heads = [self._folder / "HEAD", *self._folder.glob("worktrees/*/HEAD")]
        if any(head.read_bytes().strip() == f"ref: {branch}".encode() for head in heads):
            return "it is checked out"
        packed = self._folder / "packed-refs"
        if (self._folder / "refs/heads/sia").is_file() or (
            packed.exists() and b" refs/heads/sia\n" in packed.read_bytes()
        ):
            return "a branch named sia is in its way"
        with suppress(ValueError):  # there is no such branch yet
            if not is_ours(SymbolicReference.dereference_recursive(self._repo, branch)):
                return "it has commits of yours"
        self._loose.point(branch, commit)
        return ""

    def _write_tree(self, base: bytes | None, edits: _Edits) -> bytes | None:
        """Rewrite only the trees above the edited files. None if nothing is left."""
        rows = dict(self._rows(base)) if base else {}
        below: dict[bytes, _Edits] = {}
        for path, file in edits.items():
            first, _, rest = path.partition("/")
            name = os.fsencode(first)
            if rest:
                below.setdefault(name, {})[rest] = file
                continue
            rows.pop(name, None)
            if file:
                rows.pop(name + b"/", None)
                mode = _EXECUTABLE if file.executable else _FILE
                rows[name] = b"%s %s\0%s" % (mode, name, self._loose.store(b"blob", file.data))
        for name, inner in below.items():
            if tree := self._write_tree(rows.pop(name + b"/", b"")[-20:] or None, inner):
                rows.pop(name, None)
                rows[name + b"/"] = b"%s %s\0%s" % (_TREE, name, tree)
        data = b"".join(map(rows.__getitem__, sorted(rows)))
        return self._loose.store(b"tree", data) if data else None

    def _read_rows(self, tree: bytes) -> dict[bytes, bytes]:
        """Each entry's bytes, under what git sorts it by. A folder may hold thousands."""
        found = _ROW.findall(self._repo.odb.stream(tree).read())
        return {name + b"/" * (mode.lstrip(b"0") == _TREE): row for row, mode, name in found}

    def _read_tree_of(self, commit: str) -> bytes | None:
        self._rows.cache_clear()  # those of earlier parents would only pile up
        try:
            return bytes(self._repo.odb.info(self._repo.commit(commit).tree.binsha).binsha)
        except ValueError:
            return None


def needs_private_repository(project: Project, targets: list[str]) -> bool:
    """Ignored and filtered files stay out of the user's, and we write only some kinds."""
    if not project.git_dir or project.ignored(targets) or is_filtered(project, targets):
        return True
    if project.common_dir and (project.common_dir / "refs").is_symlink():  # as git-new-workdir's is
        return True
    found = git(project.root, "config", "--get-regexp", r"^extensions\.(objectformat|refstorage)$")
    return b"sha256" in found.stdout or b"reftable" in found.stdout


def _create(folder: Path) -> None:
    """Under another name first: half a repository would pass for a whole one."""
    new = Path(tempfile.mkdtemp(prefix="new-", dir=folder.parent))
    made = git(
        new,
        *("-c", "init.defaultRefFormat=files"),
        *("init", "--bare", "--template=", "--object-format=sha1"),
    )
    if made.returncode:
        shutil.rmtree(new, ignore_errors=True)
        raise SiaError(f"Cannot create {folder}: {os.fsdecode(made.stderr).strip()}")
    new.rename(folder)
