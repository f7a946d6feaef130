"""The events that a program hears: the lines of `--json`, apart from the engine's own types."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from sia_tui.core import events
from sia_tui.core.experiment import Usage, Verdict


@dataclass(frozen=True, kw_only=True)
class Started:
    """The session has begun. It comes once."""

    session: str
    sandbox: str
    targets: tuple[str, ...]
    direction: str
    proposer: str


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """An experiment is decided, and in the journal."""

    session: str
    n: int
    parent: int | None
    generation: int | None
    status: str
    metric: float | None
    best: float | None
    holdout: float | None
    noise: float | None
    metrics: Mapping[str, float]
    author: str
    hypothesis: str
    reason: str
    commit: str | None
    measurements: int
    seconds: float
    tokens: Mapping[str, int]
    cost: float | None
    guards: tuple[Mapping[str, Any], ...] = field(repr=False)  # one for each rule, so they are long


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
    iterations: int
    kept: int
    measurements: int
    seconds: float
    tokens: Mapping[str, int]
    cost: float | None
    holdout: Mapping[str, Any] | None
    verified: Mapping[str, float] | None


Event = Started | Experiment | Notice | Summary


def public(session: str, event: events.Event) -> Event | None:
    match event:
        case events.Started():
            return Started(
                session=session,
                sandbox=event.sandbox,
                targets=event.targets,
                direction=event.direction.value,
                proposer=event.proposer,
            )
        case events.Decided(of):
            return Experiment(
                session=session,
                n=of.n,
                parent=of.parent,
                generation=of.generation,
                status=of.status.value,
                metric=of.metric,
                best=of.best,
                holdout=of.holdout,
                noise=None if of.metric is None else of.noise,
                metrics=dict(of.others),
                author=of.author.value,
                hypothesis=of.hypothesis,
                reason=of.reason,
                commit=of.commit,
                measurements=of.measurements,
                seconds=of.seconds,
                tokens=_tokens(of.usage),
                cost=of.usage.cost,
                guards=tuple(map(_guard, of.verdicts)),
            )
        case events.Notice(text, warning):
            return Notice(text=text, warning=warning)
        case events.Summary():
            return summary(event)
    return None


def summary(of: events.Summary) -> Summary:
    holdout = {"baseline": of.baseline_holdout, "best": of.best_holdout}
    return Summary(
        session=of.session,
        stop_reason=of.stop_reason,
        improved=of.improved,
        baseline=of.baseline,
        best=of.best,
        best_n=of.best_n,
        iterations=of.iterations,
        kept=of.kept,
        measurements=of.measurements,
        seconds=of.elapsed,
        tokens=_tokens(of.usage),
        cost=of.usage.cost,
        holdout=None if of.baseline_holdout is None else {**holdout, "improved": of.holdout_rose},
        verified=asdict(of.interval) if of.interval else None,
    )


def _guard(of: Verdict) -> dict[str, Any]:
    place = {"file": of.file, "line": of.line}
    return {"rule": of.rule, "verdict": of.level.value, "detail": of.detail, **place}


def _tokens(usage: Usage) -> dict[str, int]:
    return {"input": usage.input, "output": usage.output}
