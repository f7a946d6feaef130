"""A run folder with no journal, as sia-agent writes them. Any part may be missing or damaged."""

import os
import re
from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from sia_tui.account.account import Account
from sia_tui.core.display import one_line
from sia_tui.core.events import Calibrated, Decided, Started
from sia_tui.core.experiment import (
    Author,
    Candidate,
    Direction,
    Experiment,
    Record,
    Review,
    Status,
)
from sia_tui.generations.folders import NoScore
from sia_tui.generations.results import read_score
from sia_tui.report.markup import first_paragraph
from sia_tui.report.source import MAX_FILES, ReportSource, entries, is_folder
from sia_tui.session.inspection import Report, task_from
from sia_tui.store.archive import Archive

MAX_GENERATIONS = 1000
MAX_EVENTS = 500  # of one OpenHands conversation

_RUN = re.compile(r"run_\w[\w.-]{0,63}", re.ASCII)
_GENERATION = re.compile(r"gen_([1-9]\d{0,5})", re.ASCII)
_FACT = re.compile(r"^\*\*([^*\n]{1,40})\*\*: *(.+)$", re.M)
# sia-agent keeps and discards nothing: each generation builds on the one before.
_LABELS = {"baseline": "first", "kept": "new best", "discarded": "no better", "crashed": "no score"}


def run_folders(runs: Path) -> Iterator[Path]:
    """The run folders in `runs`, highest number first. `runs` may itself be a run folder."""
    if _RUN.fullmatch(runs.name) and any(_generations(runs)):
        yield runs
    found = (Path(entry.path) for entry in entries(runs) if _RUN.fullmatch(entry.name))
    yield from sorted(filter(is_folder, found), key=lambda p: (len(p.name), p.name), reverse=True)


def _generations(run: Path) -> dict[int, Path]:
    names = (_GENERATION.fullmatch(entry.name) for entry in entries(run))
    found = sorted((int(name[1]), run / name[0]) for name in names if name)
    return {n: folder for n, folder in found[:MAX_GENERATIONS] if is_folder(folder)}


def _signature(folder: Path) -> tuple[tuple[str, int, int], ...]:
    found = []
    for entry in entries(folder):
        with suppress(OSError):
            about = entry.stat(follow_symlinks=False)
            found.append((entry.name, about.st_mtime_ns, about.st_size))
    return tuple(found)


class RunFolderSource(ReportSource):
    kind, state = "run", "run folder"

    def __init__(self, path: Path, root: Path) -> None:
        super().__init__(path.name, root)
        self._path = self.run = path
        self._stamp: Hashable = None
        self.refresh()

    def refresh(self) -> Hashable:
        folders = _generations(self._path)
        stamp = hash(tuple(map(_signature, [self._path, *folders.values()])))
        if stamp != self._stamp:
            self._stamp, self._domains = stamp, {}
            self._build_archive([self._generation(n, folder) for n, folder in folders.items()])
        return stamp

    def record(self, n: int) -> Record:
        experiment = self.archive.experiments[n]
        before = None if experiment.parent is None else self.archive.experiments[experiment.parent]
        return Record(
            diff=self.diff(before, experiment) if before else "",
            prompt="\n".join(self.files(experiment, "_agent_prompt.txt").values()),
            notes="\n".join(self.files(experiment, "improvement.md").values()),
        )

    def logs(self, candidate: Candidate) -> dict[str, str]:
        found = super().logs(candidate)
        folder = self.folder(candidate)
        if folder and is_folder(talks := folder / "openhands_trajectory"):
            for talk in islice(filter(is_folder, map(Path, entries(talks))), MAX_FILES):
                events = entries(talk / "events") if is_folder(talk / "events") else ()
                texts = (self.read(Path(event)) for event in islice(events, MAX_EVENTS))
                found[f"{talks.name}/{talk.name}"] = "\n".join(texts)
        return found

    def _texts(self, candidate: Candidate) -> dict[str, str]:
        return self.files(candidate, ".py", "requirements.txt")

    def label(self, candidate: Candidate) -> str:
        return _LABELS[self.account.label(candidate)]

    def items(self, candidate: Candidate, *, talks: bool = True) -> Report:
        """No item is marked as unseen: a run folder does not record what Feedback was shown."""
        found = super().items(candidate, talks=talks)
        return replace(found, cases=tuple(replace(case, unseen=False) for case in found.cases))

    def _generation(self, n: int, folder: Path) -> Experiment:
        notes = folder / "improvement.md"
        blank = Experiment(
            n=n,
            generation=n,
            parent=None,
            author=Author.MODEL,
            hypothesis=first_paragraph(self.read(notes)) if os.path.lexists(notes) else "",
            version=folder.name,
            status=Status.CRASHED,
        )
        try:
            score = read_score(task_from(folder), folder, None)
        except NoScore as why:
            return replace(blank, reason=str(why))
        counts = {name: getattr(score, name) for name in ("correct", "attempted", "total")}
        others = {name: count for name, count in counts.items() if count is not None}
        reason = ", ".join(f"{count} {name}" for name, count in others.items())
        return replace(
            blank, metric=score.value, others=others, reason=reason, status=Status.DISCARDED
        )

    def _build_archive(self, generations: list[Experiment]) -> None:
        header = self.read(self._path / "context.md").partition("\n## ")[0]
        facts = {key.lower(): one_line(text) for key, text in _FACT.findall(header)}
        self.began = facts.get("started", "")[:16]
        started = Started(
            session=self.name,
            targets=(),
            direction=Direction.MAXIMIZE,
            review=Review.NONE,
            max_iterations=0,
            proposer=facts.get("meta model", ""),
            sandbox="",
            settings={"task": facts.get("task", "an unknown task")},
        )
        archive = Archive([started, Calibrated(evaluator="", exit_code=0, seconds={})])
        best = parent = None
        for generation in generations:
            score = generation.metric
            if score is not None and (best is None or score > best):
                status = Status.BASELINE if best is None else Status.KEPT
                generation, best = replace(generation, status=status, adopted=True), score
            archive.apply(Decided(replace(generation, parent=parent, best=best)))
            parent = generation.n
        self.account = Account(archive, journaled=False)
