"""A project with a long session, written straight to its journal and to git."""

import random
import subprocess
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from sia_tui.core.change import Change
from sia_tui.core.events import Decided, Measured, NotebookChanged, Proposed, Spent
from sia_tui.core.experiment import Author, Candidate, Experiment, Record, Status, Usage
from sia_tui.core.notebook import Entry, Section
from sia_tui.core.score import Score
from sia_tui.engine.summary import summarize
from sia_tui.store.files import File, manifest
from sia_tui.store.journal import Journal
from sia_tui.store.project import Project
from sia_tui.store.session import SessionStore
from tests.report.journals import PASSES

LINES, CASES, START = 40, 10, 1000
SETTINGS = """
target: src
evaluate: sh measure.sh
metric: score
propose_ahead: false
llm: {{provider: openai, model: scripted, context_tokens: 2000000, base_url: "{url}/v1"}}
"""
MEASURE = f"""
cat src/*/*.py | awk '{{ sum += $3 }}
    END {{ for (k = 0; k < {CASES}; k++) print "CASE", k, sum + k; print "score:", {START} + sum }}'
"""


class Idea(NamedTuple):
    status: Status
    parent: int
    parents: tuple[int, ...]
    path: str
    before: str
    after: str
    gain: int  # since the start


def write_project(root: Path, targets: int, url: str) -> None:
    """The score is the sum of all the constants."""
    for k in range(targets):
        file = root / f"src/part{k // 50}/unit{k}.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("".join(f"u{k}_{line} = 0\n\n" for line in range(LINES)))
    (root / "sia.yaml").write_text(SETTINGS.format(url=url))
    (root / "measure.sh").write_text(MEASURE)
    git = ("git", "-c", "user.name=t", "-c", "user.email=t@example.invalid")
    for command in (("init", "-q"), ("add", "-A"), ("commit", "-qm", "Start")):
        subprocess.run([*git, *command], cwd=root, check=True)


def _ideas(texts: dict[str, str], count: int) -> Iterator[Idea]:
    """Of every 100, one is kept, two are held and then kept together, and two crash."""
    paths, best, gain = sorted(texts), 0, 0
    for n in range(1, count):
        hundred, place = divmod(n, 100)
        path = paths[(hundred if place in (20, 40, 60, 80) else n) % len(paths)]
        first = 3 * (hundred // len(paths))
        status, lines, value = {
            20: (Status.KEPT, [first], 1),
            40: (Status.HELD, [first + 1], 1),
            60: (Status.HELD, [first + 2], 1),
            80: (Status.KEPT, [first + 1, first + 2], 1),
        }.get(place, (Status.DISCARDED if place % 50 else Status.CRASHED, [LINES - 1], -1 - n % 7))
        after = texts[path]
        for line in lines:
            after = after.replace(f"_{line} = 0\n", f"_{line} = {value}  # tried\n")
        parents = (n - 40, n - 20) if place == 80 else ()
        yield Idea(status, best, parents, path, texts[path], after, gain + value * len(lines))
        if status == Status.KEPT:
            texts[path], best, gain = after, n, gain + len(lines)


def _commit(root: Path, session: str, baseline: str, ideas: list[Idea]) -> list[str]:
    """Each idea's commit, all from one run of git."""
    stream = "".join(
        f"commit refs/sia/{session}/{n}\nmark :{n}\ncommitter t <t> 0 +0000\ndata 0\n"
        f"from {f':{idea.parent}' if idea.parent else baseline}\n"
        f"M 644 inline {idea.path}\ndata {len(idea.after)}\n{idea.after}\nget-mark :{n}\n"
        for n, idea in enumerate(ideas, 1)
    )
    command = ("git", "fast-import", "--quiet")
    return subprocess.check_output(command, cwd=root, input=stream, text=True).split()


def lengthen(root: Path, count: int) -> None:
    """Fill a session that has only its baseline up to `count` experiments, and apply its best."""
    project, dice = Project.at(root), random.Random(0)
    with closing(Journal(project)) as journal, journal.transaction():
        store = SessionStore(project, journal, journal.find(None))
        archive, files, first = store.archive, dict(store.best_files), store.archive.baseline
        assert first and first.commit and archive.started
        store.write(archive.started)
        ideas = [*_ideas({path: file.data.decode() for path, file in files.items()}, count)]
        commits = _commit(root, store.session, first.commit, ideas)
        for n, (idea, commit) in enumerate(zip(ideas, commits, strict=True), 1):
            changed = {idea.path: File(idea.after.encode())}
            journal.put(idea.after.encode())
            candidate = Candidate(
                n=n,
                parent=idea.parent,
                parents=idea.parents,
                author=Author.SIA if idea.parents else Author.MODEL,
                hypothesis=f"Idea {n}: weigh the terms of {idea.path} anew",
                verdicts=PASSES,
                version=journal.put(manifest(files | changed)),
                commit=commit,
            )
            log = "".join(f"step {k:4} loss {dice.random():.6f}\n" for k in range(85))
            diff = Change(idea.path, idea.before, idea.after).diff
            journal.put_record(store.session, n, Record(diff=diff, log=log))
            _decide(store, candidate, idea, first)
            if idea.status == Status.KEPT:
                files |= changed
                (root / idea.path).write_text(idea.after)
        store.write(NotebookChanged((Entry(Section.WORKS, "Larger constants help."),)))
        store.write(summarize(archive, "max_iterations", True, 1))


def _decide(store: SessionStore, candidate: Candidate, idea: Idea, first: Experiment) -> None:
    n, best, usage = candidate.n, store.archive.best, Usage(900, 120, 0.003)
    assert best and candidate.version
    metric, adopted = float(START + idea.gain), idea.status == Status.KEPT
    score = Score(metric=metric, cases={str(k): float(idea.gain + k) for k in range(CASES)})
    if idea.status == Status.CRASHED:
        score = score.failed(Status.CRASHED, "exit code 1")
    where = {"version": candidate.version, "snapshot": first.snapshot, "machine": ""}
    runs = [Measured(n=n, score=score, **where)] * (2 if adopted else 1)
    experiment = replace(
        first,
        **vars(candidate),
        status=idea.status,
        adopted=adopted,
        metric=score.metric,
        against=best.metric,
        best=metric if adopted else best.metric,
        gain=float(idea.status == Status.HELD),
        measurements=len(runs),
        usage=usage,
    )
    store.write(Spent(n, usage), Proposed(candidate), *runs, Decided(experiment))
