"""A git repository for a scratch copy, so that `git diff` shows an agent its own edits."""

import os
from collections.abc import Mapping
from pathlib import Path

from sia_tui.store.project import git_output

_CONFIG = """[status]
\tshowUntrackedFiles = no
[core]
\tautocrlf = false
[user]
\tname = agent
\temail = agent@example.invalid
"""


def commit_targets(folder: Path, files: Mapping[str, bytes]) -> None:
    """Its one commit has only these files. It blocks, and no command may have run in the folder."""
    git_output(folder, "init", "--quiet", "--template=")
    stream = [b"commit refs/heads/main\ncommitter sia <sia@example.invalid> 0 +0000\ndata 0\n"]
    for path, data in files.items():
        quoted = "".join(f"\\{byte:03o}" for byte in os.fsencode(path))
        stream += [f'M 100644 inline "{quoted}"\ndata {len(data)}\n'.encode(), data, b"\n"]
    git_output(folder, "fast-import", "--quiet", stdin=b"".join(stream))
    git_output(folder, "symbolic-ref", "HEAD", "refs/heads/main")
    git_output(folder, "read-tree", "HEAD")
    (info := folder / ".git/info").mkdir(exist_ok=True)
    (info / "attributes").write_text("* -text -filter -working-tree-encoding\n")
    with (folder / ".git/config").open("a") as config:
        config.write(_CONFIG)
