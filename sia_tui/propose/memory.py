"""The part of the session's history that goes into a prompt."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, takewhile

from sia_tui.core.display import number
from sia_tui.core.experiment import (
    Author,
    Direction,
    Experiment,
    Status,
    carriers,
    included,
    lineage,
)
from sia_tui.propose.proposer import Brief
from sia_tui.search.cases import movements

_RECENT, _OLDER_KEEPS = 20, 6
_STUCK_AFTER = 5
_RAN = (Status.CRASHED, Status.DISCARDED, Status.HELD)


@dataclass(frozen=True)
class Attempt:
    n: int
    outcome: str
    hypothesis: str
    reason: str
    held: bool = False  # and not kept since


@dataclass(frozen=True)
class Miss:
    """A measured change to the best version, which was not kept."""

    n: int
    crashed: bool
    held: bool
    diff: str
    output: str
    fixed: Sequence[str]  # the cases on which it beats the best version
    broke: Sequence[str]


@dataclass(frozen=True)
class Memory:
    """The history for the templates. It has no hold-out values, so a prompt cannot leak one."""

    metric: float | None = None
    beside: str = ""  # its secondary objectives and the like, each after a comma
    reference: Mapping[str, float] = field(default_factory=dict)  # see `Archive`
    base: Miss | None = None  # the current version, if that is not the best
    to_beat: float | None = None  # the best version's metric
    beside_best: str = ""
    step: int = 0  # as in `Candidate`
    output: str = ""  # of the current version's evaluation
    keeps: Sequence[Attempt] = ()  # older steps towards the best version, oldest first
    recent: Sequence[Attempt] = ()  # oldest first
    held: Sequence[Attempt] = ()  # the recent ones, and all that wait to be combined
    combining: bool = False  # some of those do
    waiting: Sequence[Attempt] = ()  # not decided yet
    rank: int = 0  # how many other proposals are being written in parallel
    miss: Miss | None = None  # the latest, apart from `base`
    stuck: bool = False
    notes: Sequence[str] = ()


def recall(
    brief: Brief, direction: Direction, hide: Callable[[str], str], beside: Sequence[str]
) -> Memory:
    """`hide` removes what a model must not see from a text. `beside`: other metrics to show."""
    current, notes = brief.current, [hide(note) for note in brief.notes]
    if current is None:
        failed = brief.history[-_RECENT:]  # proposals for a first version
        return Memory(recent=[_attempt(each, "", hide, beside) for each in failed], notes=notes)
    best, known = brief.best or current, brief.experiments
    latest = list(islice(reversed(brief.history), _RECENT))
    ancestors = list(islice(lineage(best, known), _RECENT + _OLDER_KEEPS))
    promising = {e.n: e for held in brief.held for e in (*included(held, known), held)}
    fates = _fates(brief, latest, ancestors, promising)
    line = [each for kept in ancestors for each in (kept, *reversed(included(kept, known)))]
    recent = {experiment.n for experiment in latest}
    older = _proposals(each for each in line if each.n not in recent)[:_OLDER_KEEPS]
    kept = {each.n for each in line}
    in_view = promising | {each.n: each for each in latest}
    held = {n for n, e in in_view.items() if e.status == Status.HELD and n not in kept}
    misses = _proposals(takewhile(lambda experiment: not experiment.adopted, latest))
    fruitless = takewhile(lambda miss: miss.n not in promising, misses)
    ideas = [miss for miss in fruitless if miss.status != Status.VOID and not miss.cut_off]
    measured = (m for m in misses if m.parent == best.n and m.n != current.n and m.status in _RAN)

    def attempts(experiments: Iterable[Experiment]) -> list[Attempt]:
        return [
            _attempt(each, fates.get(each.n, ""), hide, beside, held=each.n in held)
            for each in experiments
            if each.status != Status.BASELINE
        ]

    return Memory(
        metric=current.metric,
        beside=_values(current, beside),
        reference=brief.reference,
        base=_miss(brief, current, direction, hide) if brief.best else None,
        to_beat=best.metric,
        beside_best=_values(best, beside),
        step=brief.step,
        output=hide(brief.record(current.n).log),
        keeps=attempts(reversed(older)),
        recent=attempts(reversed(latest)),
        held=attempts(_proposals(in_view[n] for n in sorted(held))[-_RECENT:]),
        combining=bool(promising),
        waiting=[
            Attempt(each.n, "", hide(each.hypothesis), "")
            for each in islice(brief.waiting, _RECENT)
        ],
        rank=brief.rank,
        miss=next((_miss(brief, miss, direction, hide) for miss in measured), None),
        stuck=len(ideas) >= _STUCK_AFTER,
        notes=notes,
    )


def _proposals(experiments: Iterable[Experiment]) -> list[Experiment]:
    """A combination has no idea of its own."""
    return [each for each in experiments if each.author != Author.SIA]


def _fates(
    brief: Brief, latest: list[Experiment], ancestors: list[Experiment], promising: Iterable[int]
) -> dict[int, str]:
    """What has become of experiments since they were decided. A later line overrides."""
    known, current = brief.experiments, brief.current
    shown = [*included(current, known), current] if current and brief.best else []
    line = {each.n for each in ancestors}
    return {
        **{e.n: "kept, then undone by the user" for e in latest if e.adopted and e.n not in line},
        **dict.fromkeys(promising, "promising"),
        **{e.n: "in the files above" for e in shown},
        **{part: f"kept with #{n}" for part, n in carriers(ancestors, known).items()},
    }


def _attempt(
    experiment: Experiment,
    fate: str,
    hide: Callable[[str], str],
    beside: Sequence[str],
    *,
    held: bool = False,
) -> Attempt:
    unmeasured = experiment.status in (Status.INVALID, Status.VOID)
    outcome = fate or ("not measured" if unmeasured else experiment.status.value)
    if experiment.metric is not None:
        outcome += f", {number(experiment.metric)}{_values(experiment, beside)}"
    return Attempt(
        experiment.n, outcome, hide(experiment.hypothesis), hide(experiment.reason), held
    )


def _values(of: Experiment, names: Sequence[str]) -> str:
    return "".join(f", {name} {number(of.others[name])}" for name in names if name in of.others)


def _miss(brief: Brief, miss: Experiment, direction: Direction, hide: Callable[[str], str]) -> Miss:
    record, best = brief.record(miss.n), brief.best or brief.current
    signs = movements(direction, brief.cases(miss), brief.cases(best)) if best else {}
    fixed, broke = ([hide(name) for name in signs if signs[name] == sign] for sign in (1, -1))
    crashed, held = miss.status == Status.CRASHED, miss.status == Status.HELD
    return Miss(miss.n, crashed, held, hide(record.diff), hide(record.log), fixed, broke)
