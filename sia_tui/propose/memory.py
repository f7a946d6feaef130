"""The part of the session's history that goes into a prompt."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile

from sia_tui.core.display import number
from sia_tui.core.experiment import Experiment, Status, lineage
from sia_tui.propose.proposer import Brief

_RECENT, _OLDER_KEEPS = 20, 6
_STUCK_AFTER = 5


@dataclass(frozen=True)
class Attempt:
    n: int
    outcome: str
    hypothesis: str
    reason: str


@dataclass(frozen=True)
class Miss:
    """The latest measured change to the current version, which was not kept."""

    n: int
    crashed: bool
    diff: str
    output: str


@dataclass(frozen=True)
class Memory:
    """The history for the templates. It has no hold-out values, so a prompt cannot leak one."""

    metric: float | None = None
    output: str = ""  # of the current version's evaluation
    keeps: Sequence[Attempt] = ()  # older steps towards the current version, oldest first
    recent: Sequence[Attempt] = ()  # oldest first
    waiting: Sequence[Attempt] = ()  # not decided yet
    rank: int = 0  # how many other proposals are being written in parallel
    miss: Miss | None = None
    stuck: bool = False
    notes: Sequence[str] = ()


def recall(brief: Brief, hide: Callable[[str], str]) -> Memory:
    """`hide` removes what a model must not see from a text."""
    current, notes = brief.current, [hide(note) for note in brief.notes]
    if current is None:
        failed = brief.history[-_RECENT:]  # proposals for a first version
        return Memory(recent=[_attempt(each, False, hide) for each in failed], notes=notes)
    latest = list(islice(reversed(brief.history), _RECENT))
    ancestors = islice(lineage(current, brief.experiments), _RECENT + _OLDER_KEEPS)
    line = {kept.n: kept for kept in ancestors}
    recent = {experiment.n for experiment in latest}
    older = [kept for kept in line.values() if kept.n not in recent][:_OLDER_KEEPS]
    misses = list(takewhile(lambda experiment: not experiment.adopted, latest))
    ideas = [miss for miss in misses if miss.status != Status.VOID and not miss.cut_off]

    def attempts(experiments: list[Experiment]) -> list[Attempt]:
        return [
            _attempt(each, each.n in line, hide)
            for each in reversed(experiments)
            if each.status != Status.BASELINE
        ]

    return Memory(
        metric=current.metric,
        output=hide(brief.record(current.n).log),
        keeps=attempts(older),
        recent=attempts(latest),
        waiting=[
            Attempt(each.n, "", hide(each.hypothesis), "")
            for each in islice(brief.waiting, _RECENT)
        ],
        rank=brief.rank,
        miss=_latest_miss(brief, [miss for miss in misses if miss.parent == current.n], hide),
        stuck=len(ideas) >= _STUCK_AFTER,
        notes=notes,
    )


def _attempt(experiment: Experiment, in_line: bool, hide: Callable[[str], str]) -> Attempt:
    outcome = experiment.status.value
    if experiment.status in (Status.INVALID, Status.VOID):
        outcome = "not measured"
    elif experiment.adopted and not in_line:
        outcome = "kept, then undone by the user"
    if experiment.metric is not None:
        outcome += f", {number(experiment.metric)}"
    return Attempt(experiment.n, outcome, hide(experiment.hypothesis), hide(experiment.reason))


def _latest_miss(brief: Brief, misses: list[Experiment], hide: Callable[[str], str]) -> Miss | None:
    for miss in misses:
        if miss.status in (Status.CRASHED, Status.DISCARDED):
            record = brief.record(miss.n)
            return Miss(miss.n, miss.status == Status.CRASHED, hide(record.diff), hide(record.log))
    return None
