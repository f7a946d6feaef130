"""What the Feedback agent is shown of a generation's results.

It never includes expected answers, the evaluator's log, or results on unseen items.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from sia_tui.generations.folders import NoScore
from sia_tui.generations.results import Item, read_score, seen_ids
from sia_tui.generations.task import Task
from sia_tui.generations.trajectories import Trajectory, read_trajectories

_WRONG_SHOWN, _OTHER_SHOWN = 4, 2


@dataclass(frozen=True)
class Evidence:
    right: tuple[str, ...] = ()
    wrong: tuple[str, ...] = ()
    conversations: tuple[tuple[str, str], ...] = ()  # (title, text); wrong answers first


def read_evidence(
    task: Task, folder: Path, metric: str | None, hide: Callable[[str], str]
) -> Evidence:
    try:
        items = read_score(task, folder, metric).items
    except NoScore:
        items = ()
    seen = {item.id: item for item in items if item.seen}
    unseen = {item.id for item in items if not item.seen} | set(task.ids) - seen_ids(task)
    trajectories, problem = read_trajectories(folder, task)
    wrong: list[tuple[str, str]] = []
    other = [("A fault in its record of model calls", problem)] if problem else []
    for trajectory in trajectories:
        if trajectory.item not in unseen:
            item = seen.get(trajectory.item or "")
            group = wrong if item and not item.correct else other
            group.append((_title(item), _text(trajectory)))
    chosen = wrong[:_WRONG_SHOWN] + other[:_OTHER_SHOWN]
    return Evidence(
        right=tuple(hide(item.id) for item in seen.values() if item.correct),
        wrong=tuple(
            hide(item.id) + ("" if item.attempted else " (unanswered)")
            for item in seen.values()
            if not item.correct
        ),
        conversations=tuple((hide(title), hide(text)) for title, text in chosen),
    )


def _title(item: Item | None) -> str:
    if item is None:
        return "Its talk with the model"
    outcome = "right" if item.correct else "wrong"
    return f"Its talk with the model on item {item.id}, which it got {outcome}"


def _text(trajectory: Trajectory) -> str:
    return "\n".join(f"[{message.role}] {message.text}" for message in trajectory.messages)
