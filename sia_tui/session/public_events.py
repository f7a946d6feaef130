"""The public events: what the Python API delivers, and what `--json` prints.

Programs depend on them: add fields, and rename none. This module is outside `api` so that
commands can import it without loading the engine.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from enum import Enum
from typing import Any, TypeVar

from sia_tui.core import events, experiment


@dataclass(frozen=True, kw_only=True)
class Started:
    """The session has begun. It comes once."""

    session: str
    sandbox: str
    targets: tuple[str, ...]
    direction: str
    review: str
    max_iterations: int
    proposer: str


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """An experiment is decided, and in the journal."""

    session: str
    n: int
    parent: int | None
    parents: tuple[int, ...]
    generation: int | None
    status: str
    undone: bool  # a keep that the current version does not descend from
    metric: float | None
    best: float | None
    holdout: float | None
    noise: float | None
    metrics: Mapping[str, float]
    author: str
    hypothesis: str
    reason: str
    flag: str | None
    failed_check: str | None
    commit: str | None
    measurements: int
    seconds: float
    tokens: Mapping[str, int]
    cached_tokens: int
    cost: float | None
    guards: tuple[Mapping[str, Any], ...] = field(repr=False)  # long: one for each rule


@dataclass(frozen=True, kw_only=True)
class Notice:
    """Something for a person to read. Its wording may change."""

    text: str
    warning: bool


@dataclass(frozen=True, kw_only=True)
class Summary:
    """The run has ended."""

    session: str
    stop_reason: str
    improved: bool
    baseline: float | None
    best: float | None
    best_n: int | None
    ahead: float | None
    ahead_n: int | None
    iterations: int
    kept: int
    near_misses: tuple[int, ...]
    measurements: int
    seconds: float
    tokens: Mapping[str, int]
    cached_tokens: int
    cost: float | None
    cost_per_keep: float | None
    holdout: Mapping[str, Any] | None
    verified: Mapping[str, float] | None


Event = Started | Experiment | Notice | Summary
_Public = TypeVar("_Public", Started, Experiment, Summary)


def to_public(session: str, event: events.Event) -> Event | None:
    """None for an event that is internal."""
    match event:
        case events.Started():
            return to_started(event)
        case events.Decided(decided):
            return to_experiment(session, decided)
        case events.Notice(text, warning):
            return Notice(text=text, warning=warning)
        case events.Summary():
            return to_summary(event)
    return None


def to_started(started: events.Started) -> Started:
    return _like(Started, started)


def to_experiment(session: str, decided: experiment.Experiment, undone: bool = False) -> Experiment:
    return _like(
        Experiment,
        decided,
        session=session,
        parents=decided.parents or (() if decided.parent is None else (decided.parent,)),
        undone=undone,
        noise=None if decided.metric is None else decided.noise,
        metrics=dict(decided.others),
        flag=decided.flag or None,
        failed_check=decided.failed_check or None,
        guards=tuple(map(verdict_fields, decided.verdicts)),
        **usage_fields(decided.usage),
    )


def to_summary(summary: events.Summary) -> Summary:
    holdout = {
        "baseline": summary.baseline_holdout,
        "best": summary.best_holdout,
        "improved": summary.holdout_rose,
    }
    return _like(
        Summary,
        summary,
        seconds=summary.elapsed,
        **usage_fields(summary.usage),
        cost_per_keep=_rounded(summary.usage.cost_of_each(summary.kept)),
        holdout=None if summary.baseline_holdout is None else holdout,
        verified=asdict(summary.interval) if summary.interval else None,
    )


def verdict_fields(verdict: experiment.Verdict) -> dict[str, Any]:
    place = {"file": verdict.file, "line": verdict.line}
    return {"rule": verdict.rule, "verdict": verdict.level.value, "detail": verdict.detail, **place}


def usage_fields(usage: experiment.Usage) -> dict[str, Any]:
    tokens = {"input": usage.input, "output": usage.output}
    return {"tokens": tokens, "cached_tokens": usage.cached, "cost": _rounded(usage.cost)}


def _like(kind: type[_Public], internal: object, **others: Any) -> _Public:
    """The fields that `others` lacks are the internal event's of the same name."""
    same = {f.name: getattr(internal, f.name) for f in fields(kind) if f.name not in others}
    plain = {name: value.value for name, value in same.items() if isinstance(value, Enum)}
    return kind(**same | plain | others)


def _rounded(dollars: float | None) -> float | None:
    return None if dollars is None else round(dollars, 8)
