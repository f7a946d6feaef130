"""Computes a generation's score from the evaluator's results file, reading only known fields."""

import hashlib
import json
import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from sia_tui.core.accuracy import wilson
from sia_tui.core.display import number, one_line
from sia_tui.generations.folders import (
    MB,
    NoScore,
    UnreadableFile,
    checked_files,
    read_json,
    write_file,
)
from sia_tui.generations.task import Record, Task, item_id
from sia_tui.workspace.tree import erase

NAMES = ("results.json", "evaluation_results.json")
MAX_BYTES = 32 * MB
SEEN_SHARE = 0.7
COUNTS = ("correct", "attempted", "total")  # of items, recorded beside the metric

_ACCURACY = ("accuracy", "accuracy_percent")
_CORRECT = ("correct", "n_correct", "num_correct", "correct_count")
_TOTAL = ("total_questions", "total", "n_total", "num_total", "total_items")
# Not `answer` or `solution`: some evaluators mean the expected one by those.
_ANSWER = ("model_answer", "predicted", "prediction", "predicted_answer")
_UNANSWERED = ("missing", "unanswered", "failed_inference", "error", "skipped")
_INTEGER = re.compile(r"0|[1-9][0-9]{0,14}")  # an id that is still the same as a number


@dataclass(frozen=True)
class Item:
    id: str
    correct: bool
    attempted: bool
    domain: str
    seen: bool  # whether the Feedback agent may see its result
    answer: str  # the agent's answer, never the expected one


@dataclass(frozen=True)
class TaskResult:
    value: float
    correct: int | None = None
    attempted: int | None = None
    total: int | None = None
    unseen: float | None = None  # accuracy on the items that are not `seen`
    items: tuple[Item, ...] = ()
    others: Mapping[str, float] = field(default_factory=dict)  # the COUNTS, and any that are named

    @property
    def summary(self) -> str:
        if self.correct is None or self.total is None:
            return f"a score of {number(self.value)}"
        low, high = wilson(self.correct, self.total)
        attempted = "" if self.attempted is None else f" ({self.attempted} attempted)"
        right = f"{self.correct} of {self.total} right{attempted}"
        return f"{right}, 95% interval {low:.0%} to {high:.0%}"


def prepare_for_scoring(folder: Path) -> None:
    """Removes results files that the agent wrote, and rejects links out of its folder."""
    try:
        for name in NAMES:
            erase(folder / name)
    except (OSError, RecursionError):
        raise NoScore("The agent left results that cannot be removed.") from None
    list(checked_files(folder, "the agent"))


def read_score(
    task: Task, folder: Path, metric: str | None, named: Iterable[str] = ()
) -> TaskResult:
    name = next((name for name in NAMES if os.path.lexists(folder / name)), None)
    if name is None:
        raise NoScore(f"The evaluator wrote no {NAMES[0]}.")
    try:
        data = read_json(folder / name, MAX_BYTES)
    except UnreadableFile as error:
        raise NoScore(f"{error}.") from None
    if not isinstance(data, dict):
        raise NoScore(f"{name} must hold a JSON object.")
    metric = metric or task.metric or "accuracy"
    if metric.lower() in _ACCURACY:
        result = _accuracy(task, data)
    elif (value := _number(data, metric)) is not None:
        result = TaskResult(value, items=_items(task, _rows(data)))
    else:
        raise NoScore(f"{name} has no finite number `{metric}`, at the top or under `summary`.")
    counts = {key: count for key in COUNTS if (count := getattr(result, key)) is not None}
    found = {key: value for key in named if (value := _number(data, key)) is not None}
    return replace(result, others=found | counts)


def write_summary(folder: Path, score: TaskResult) -> None:
    """Writes the recomputed accuracy to the file that sia-agent's `sia web` reads first."""
    if None in (score.correct, score.total) or not (folder / NAMES[0]).exists():
        return
    details = [
        {
            "question_id": int(item.id) if _INTEGER.fullmatch(item.id) else item.id,
            "domain": item.domain,
            "model_answer": item.answer,
            "is_correct": item.correct,
            "status": "correct" if item.correct else "incorrect" if item.attempted else "missing",
        }
        for item in score.items
    ]
    summary = {"accuracy": score.value, "correct": score.correct, "total": score.total}
    write_file(folder, NAMES[1], json.dumps({**summary, "details": details}, indent=1))


def _accuracy(task: Task, data: Record) -> TaskResult:
    """Uses the per-item rows if complete, else the counts, else the reported accuracy."""
    rows = _rows(data)
    right = sum(bool(_verdict(row)) for row in rows)
    correct, counted = _count(data, *_CORRECT), _count(data, *_TOTAL)
    items = _items(task, rows)
    if rows and correct in (None, right):  # else the rows are only a sample, or only the misses
        if items:
            return _by_item(task, items, counted)
        correct, counted = right, counted or len(rows)
    if correct is None:
        share = _share(data)
        if not counted:
            return TaskResult(share, total=task.total)
        correct = round(share * counted)
        if not math.isclose(correct / counted, share, abs_tol=0.005):  # partial credit
            return TaskResult(share * min(1, counted / (task.total or counted)), total=task.total)
    total = task.total or counted
    if not total:
        return TaskResult(_share(data), correct)
    if (counted or 0) > total:
        raise NoScore(f"The evaluator counted more than the task's {total} items: some repeat.")
    return _counted(correct, _count(data, "attempted", "n_attempted"), total)


def _by_item(task: Task, items: tuple[Item, ...], counted: int | None) -> TaskResult:
    total = task.total or max(len(items), counted or 0)
    score = _counted(sum(i.correct for i in items), sum(i.attempted for i in items), total)
    unseen = [item.correct for item in items if not item.seen]
    size = len(unseen) + max(0, total - len(items)) * (1 - SEEN_SHARE)
    return replace(score, unseen=sum(unseen) / size if unseen else None, items=items)


def _counted(correct: int, attempted: int | None, total: int) -> TaskResult:
    if max(correct, attempted or 0) > total:
        raise NoScore(f"The evaluator counted more answers than the task's {total} items.")
    return TaskResult(correct / total, correct, attempted, total)


def _share(data: Record) -> float:
    if (percent := _number(data, "accuracy_percent")) is not None:
        share = percent / 100
    elif (value := _number(data, "accuracy")) is not None:
        share = value / 100 if value > 1 else value
    else:
        raise NoScore(
            "The results have no number `accuracy`, at the top or under `summary`."
            " Name the score's key with --metric, or `metric:` in task.yaml."
        )
    if not 0 <= share <= 1:
        raise NoScore("The results' `accuracy` is neither a fraction nor a percentage.")
    return share


def _number(data: Record, key: str) -> float | None:
    """The number under a key or a dotted path, in any letter case."""
    for start in (data, data.get("summary")):
        for path in ([key], key.split(".")):
            value = start
            for part in path:
                fields = value.items() if isinstance(value, dict) else ()
                value = next((v for name, v in fields if name.lower() == part.lower()), None)
            if (
                isinstance(value, int | float)
                and not isinstance(value, bool)
                and abs(value) < 1e300
            ):
                return float(value)
    return None


def _count(data: Record, *keys: str) -> int | None:
    values = (_number(data, key) for key in keys)
    return next((int(v) for v in values if v is not None and v >= 0 and v.is_integer()), None)


def _rows(data: Record) -> list[Record]:
    """The per-item rows of the results, if any of them is marked right or wrong."""
    for key in ("details", "results"):
        if isinstance(rows := data.get(key), list):
            rows = [row for row in rows if isinstance(row, dict)]
            if any(_verdict(row) is not None for row in rows):
                return list(rows)
    return []


def _verdict(row: Record) -> bool | None:
    for key in ("is_correct", "correct"):
        if row.get(key) in (True, False):
            return bool(row[key])
    status = str(row.get("status")).lower()
    return status == "correct" if status in ("correct", "incorrect", "wrong") else None


def _items(task: Task, rows: Sequence[Record]) -> tuple[Item, ...]:
    # Only an item's first answer counts, so submitting every option gains nothing.
    by_id: dict[str, Record] = {}
    for row in rows:
        if (key := item_id(row)) is not None:
            by_id.setdefault(key, row)
    if not by_id:
        return ()
    if not task.ids:
        return tuple(_item(one_line(k), row, {}, _rank(k) < SEEN_SHARE) for k, row in by_id.items())
    if 2 * len(by_id.keys() & set(task.ids)) < len(by_id) and any(map(_verdict, rows)):
        raise NoScore("Most of the ids in the results are not in the task's public list of items.")
    seen = seen_ids(task)
    whole = len(task.ids) <= (task.total or 0)  # else task.yaml says that only some are scored
    return tuple(
        _item(key, by_id.get(key), task.records.get(key, {}), key in seen)
        for key in task.ids
        if whole or key in by_id
    )


def seen_ids(task: Task) -> set[str]:
    """The fixed subset of items whose results the Feedback agent may see."""
    return set(sorted(task.ids, key=_rank)[: round(len(task.ids) * SEEN_SHARE)])


def _rank(key: str) -> float:
    return int.from_bytes(hashlib.sha256(key.encode(errors="replace")).digest()[:6]) / 2**48


def _item(key: str, row: Record | None, record: Record, seen: bool) -> Item:
    domain = _domain(record or row or {})
    if row is None:
        return Item(key, False, False, domain, seen, "")
    answers = [row[name] for name in _ANSWER if name in row]
    answer = answers[0] if answers and answers[0] is not None else ""
    text = one_line(answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False))
    skipped = str(row.get("status")).lower() in _UNANSWERED or bool(answers and not text)
    correct = bool(_verdict(row))
    return Item(key, correct, correct or not skipped, domain, seen, text)


def _domain(record: Mapping[str, Any]) -> str:
    problem = record.get("problem")
    template = problem.get("template") if isinstance(problem, dict) else None
    domain = record.get("domain") or template
    return one_line(domain, 60) if isinstance(domain, str) else ""
