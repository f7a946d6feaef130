"""What `sia prune` frees, and how long the user's git takes, with one long made-up session.

python benchmarks/pruning.py [EXPERIMENTS]
"""

import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from sia_tui.core.events import Proposed, Started
from sia_tui.core.experiment import Author, Direction, Record, Review, Status
from sia_tui.core.score import Outcome
from sia_tui.store.fast_import import commit_command, file_commands
from sia_tui.store.files import File
from sia_tui.store.journal import Journal
from sia_tui.store.project import Project, git_output
from sia_tui.store.session import SessionStore

SESSION, TARGET = "a00000", "src/model.py"
# What the user runs before the session is deleted, and after.
ORDERS = (("", "git gc"), ("git gc", "git gc --cruft"), ("git gc", "git gc"))


def make_session(root: Path, experiments: int) -> None:
    """Each experiment changes one of 150 constants. All is written at once, to save time."""
    rng = random.Random(0)
    lines = [f"WEIGHT_{n} = {rng.random():.6f}\n" for n in range(150)]
    versions = []
    for _ in range(experiments):
        at = rng.randrange(len(lines))
        text = "".join([*lines[:at], f"WEIGHT_{at} = {rng.random():.6f}\n", *lines[at + 1 :]])
        versions.append({TARGET: File(text.encode())})
    git_output(root, "init", "-q", "-b", "main")
    start = commit_command("refs/heads/main", None, "Start", b"A <a@example.invalid> 1 +0000")
    commits = [start + file_commands("", {}, versions[0])]
    for n, files in enumerate(versions):
        header = commit_command(f"refs/sia/{SESSION}/{n}", "refs/heads/main", f"Try {n}")
        commits.append(header + file_commands("", {}, files))
    loose = ("-c", "fastimport.unpackLimit=10000000", "-c", "core.fsync=none")
    git_output(root, *loose, "fast-import", "--quiet", stdin=b"".join(commits))

    project = Project.at(root)
    with project.lock("a benchmark"), closing(Journal(project)) as journal, journal.transaction():
        store = SessionStore(project, journal, SESSION)
        store.write(
            Started(
                session=SESSION,
                targets=(TARGET,),
                direction=Direction.MAXIMIZE,
                review=Review.NONE,
                max_iterations=experiments,
                proposer="tuner",
                sandbox="none",
                settings={},
            )
        )
        for files in versions:
            candidate = store.new_candidate(Author.TUNER, "Try another weight")
            candidate = replace(candidate, version=journal.put_version(files))
            journal.put_record(SESSION, candidate.n, Record(log="score: 1\n"))
            store.write(Proposed(candidate))
            store.decide(candidate, Outcome(Status.DISCARDED, "no better"))


def timed(root: Path, *command: str) -> str:
    began = time.monotonic()
    subprocess.run(command, cwd=root, check=True, capture_output=True)
    return f"{time.monotonic() - began:.2f} s"


def describe(root: Path, when: str) -> None:
    places = {"objects": "objects", "refs": "*refs", "journal": "sia"}
    parts = [f"{name} {megabytes(root, pattern):.1f} MB" for name, pattern in places.items()]
    files = sum(len(names) for _, _, names in os.walk(root / ".git"))
    log = timed(root, "git", "log", "--all", "--oneline")
    push = timed(root, "git", "push", "../remote", "main")
    print(f"{when}: {', '.join(parts)}; {files:,} files; git log --all {log}; git push {push}")


def megabytes(root: Path, pattern: str) -> float:
    listed = subprocess.check_output(["du", "-skc", *(root / ".git").glob(pattern)])
    return int(listed.split()[-2]) * 1024 / 1e6


def main(experiments: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"HOME": folder, "XDG_STATE_HOME": folder}
        (root := Path(folder, "project").resolve()).mkdir()
        git_output(root.parent, "init", "-q", "--bare", "remote")
        make_session(root, experiments)
        describe(root, "At first")
        prune = (sys.executable, "-m", "sia_tui", "prune")
        describe(root, f"sia prune ({timed(root, *prune)})")
        for n, (before, after) in enumerate(ORDERS):
            copy = shutil.copytree(root, root.with_name(str(n)))
            if before:
                describe(copy, f"{before} ({timed(copy, *before.split())})")
            describe(copy, f"sia prune SESSION ({timed(copy, *prune, SESSION, '--yes')})")
            describe(copy, f"{after} ({timed(copy, *after.split())})")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000)
