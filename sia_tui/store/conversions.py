"""What git would do to a file on its way into a commit."""

import os
from collections.abc import Iterable

from sia_tui.store.files import File, Files
from sia_tui.store.project import Project, git


def is_filtered(project: Project, paths: Iterable[str]) -> bool:
    """Whether git stores any of them in another form, as with LFS or git-crypt."""
    listed = b"".join(os.fsencode(f"./{path}\0") for path in paths)
    names = ("filter", "working-tree-encoding")
    found = git(project.root, "check-attr", "-z", "--stdin", *names, stdin=listed)
    return bool(set(found.stdout.split(b"\0")[2::3]) - {b"unspecified", b"unset"})


def with_gits_line_ends(project: Project, files: Files) -> Files:
    """With LF where `git add` would store it. Otherwise a diff would show every line as changed."""
    paths = [path for path, file in files.items() if b"\r\n" in file.data]
    if not paths:
        return files
    setting = git(project.root, "config", "--type=bool-or-str", "core.autocrlf").stdout.strip()
    listing = ("--literal-pathspecs", "ls-files", "-z", "--eol", "--cached", "--others", "--")
    stored = dict(files)
    for row in os.fsdecode(git(project.root, *listing, *paths).stdout).split("\0")[:-1]:
        facts, _, path = row.partition("\t")
        index, working, attribute, *_ = facts.split()
        automatic = attribute == "attr/text=auto" or (
            attribute == "attr/" and setting in (b"true", b"input")
        )
        exempt = index in ("i/crlf", "i/mixed") or working == "w/-text"
        if path in files and (attribute == "attr/text" or (automatic and not exempt)):
            stored[path] = File(files[path].data.replace(b"\r\n", b"\n"), files[path].executable)
    return stored


def submodules(project: Project) -> tuple[str, ...]:
    """The folders, each ending in a slash, that the index or HEAD holds as submodules."""
    listed = git(project.root, "ls-files", "-z", "--stage").stdout
    listed += git(project.root, "ls-tree", "-rdz", "HEAD").stdout
    rows = (row for row in os.fsdecode(listed).split("\0") if row.startswith("160000 "))
    return tuple({row.partition("\t")[2] + "/" for row in rows})
