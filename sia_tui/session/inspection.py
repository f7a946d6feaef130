"""Reads a generation's per-item results and conversations for display. It takes no lock."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

from sia_tui.config.schema import Config
from sia_tui.core.display import clip
from sia_tui.core.experiment import Experiment
from sia_tui.core.secrets import Secrets
from sia_tui.generations.folders import NoScore, RunFolder, UnreadableFile, read_json
from sia_tui.generations.results import MAX_BYTES, NAMES, Item, read_score
from sia_tui.generations.task import Record, Task, item_id, task_of
from sia_tui.generations.trajectories import (
    Message,
    item_asked_in,
    question_of,
    questions_by_item,
    read_trajectories,
)

MAX_SHOWN = 100_000  # characters of one item's messages

_FEN = re.compile(r"(?:[1-8pnbrqkPNBRQK]{1,8}/){7}[1-8pnbrqkPNBRQK]{1,8} [wb]\b")


class ItemGrade(StrEnum):
    RIGHT = "right"
    WRONG = "wrong"
    UNANSWERED = "unanswered"
    UNGRADED = "not graded"


@dataclass(frozen=True)
class Case:
    """An item, or a conversation that belongs to none."""

    name: str
    messages: tuple[Message, ...]
    grade: ItemGrade = ItemGrade.UNGRADED
    domain: str = ""
    unseen: bool = False
    question: str = ""
    answer: str = ""  # the agent's
    position: str = ""  # of a chess item: a FEN's pieces and its side to move


@dataclass(frozen=True)
class Report:
    cases: tuple[Case, ...] = ()
    problem: str = ""

    @property
    def domains(self) -> dict[str, tuple[int, int]]:
        """For each domain, the number of right answers and of graded items."""
        marks: dict[str, list[bool]] = defaultdict(list)
        for case in self.cases:
            if case.domain and case.grade is not ItemGrade.UNGRADED:
                marks[case.domain].append(case.grade is ItemGrade.RIGHT)
        return {domain: (sum(right), len(right)) for domain, right in sorted(marks.items())}


class Inspection:
    def __init__(self, config: Config, session: str) -> None:
        """Raises ConfigError if the task is no longer there."""
        self._session = session
        self._task = task_of(config)
        self._run = RunFolder.at(config.root, config.run_id or "")
        self._metric = config.metric
        self._questions = questions_by_item(self._task)
        self.total = self._task.total

    def item_in(self, message: str) -> str | None:
        """The id of the item that a message asks about."""
        return item_asked_in(" ".join(message.split()), self._questions)

    def report(self, experiment: Experiment) -> Report:
        if self._run.owner not in (None, self._session):
            return Report(problem=f"Its folder is gone, and {self._run.path} is another run's.")
        folder = self._run.generation(experiment.generation or 0)
        return inspect(folder, self._task, self._metric, scored=experiment.metric is not None)


def inspect(
    folder: Path, task: Task, metric: str | None, *, scored: bool, talks: bool = True
) -> Report:
    """With `talks=False`, skips reading the trajectories, which is most of the work."""
    if not folder.is_dir():
        return Report(problem=f"{folder} is gone, and its trajectories with it.")
    trajectories, problem = read_trajectories(folder, task) if talks else ([], "")
    items: Sequence[Item] = ()
    if scored:  # an unscored generation's results file was written by the agent
        try:
            items = read_score(task, folder, metric).items
        except NoScore as why:
            problem = f"{why} {problem}".strip()
    said: dict[str, list[Message]] = {item.id: [] for item in items}
    for number, trajectory in enumerate(trajectories, 1):
        said.setdefault(trajectory.item or f"talk {number}", []).extend(trajectory.messages)
    graded, secrets = {item.id: item for item in items}, Secrets(os.environ)
    cases = (
        _case(name, messages, graded.get(name), task.records.get(name, {}), secrets)
        for name, messages in said.items()
    )
    return Report(tuple(cases), problem)


def task_from(folder: Path) -> Task:
    """Reconstructs a task's items from a generation's results, when the task is unavailable."""
    blank = Task(name="", folder=folder, public=folder, private=folder)
    domains: dict[str, object] = {}
    # Our summary has every item, where the evaluator's file may have only those with an answer.
    with suppress(UnreadableFile, TypeError, KeyError, AttributeError):
        rows = read_json(folder / NAMES[1], MAX_BYTES)["details"]
        domains = {key: row.get("domain") for row in rows if (key := item_id(row))}
    with suppress(NoScore):
        domains = domains or {i.id: i.domain for i in read_score(blank, folder, None).items}
    records = {key: {"domain": domain} for key, domain in domains.items()}
    return replace(blank, ids=tuple(records), records=records)


def _case(
    name: str, messages: Sequence[Message], item: Item | None, record: Record, secrets: Secrets
) -> Case:
    room = max(MAX_SHOWN // max(len(messages), 1), 100)
    position = _FEN.search(json.dumps(record))
    return Case(
        name,
        tuple(Message(m.role, clip(secrets.mask(m.text), room)) for m in messages),
        _grade(item),
        domain=item.domain if item else "",
        unseen=bool(item and not item.seen),
        question=clip(secrets.mask("\n".join(_wording(record))), MAX_SHOWN),
        answer=secrets.mask(item.answer) if item else "",
        position=position[0] if position else "",
    )


def _grade(item: Item | None) -> ItemGrade:
    if item is None:
        return ItemGrade.UNGRADED
    if item.correct:
        return ItemGrade.RIGHT
    return ItemGrade.WRONG if item.attempted else ItemGrade.UNANSWERED


def _wording(record: Record) -> Iterator[str]:
    if record.keys() - {"domain"}:
        yield question_of(record) or json.dumps(record, ensure_ascii=False)
    if question_of(record) and isinstance(options := record.get("options"), dict):
        yield from (f"{letter}) {text}" for letter, text in options.items())
