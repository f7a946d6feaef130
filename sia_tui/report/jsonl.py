"""The JSON lines of `--json`. Scripts depend on them: add fields, and rename none."""

import json
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from sia_tui.core.errors import SiaError
from sia_tui.core.events import Started, Summary
from sia_tui.core.experiment import Experiment, Level, Usage, Verdict
from sia_tui.store.archive import Archive


def session(started: Started) -> str:
    return _line(
        "session",
        session=started.session,
        sandbox=started.sandbox,
        targets=started.targets,
        direction=started.direction,
        review=started.review,
        max_iterations=started.max_iterations,
        proposer=started.proposer,
    )


def experiment(session: str, of: Experiment) -> str:
    return _line(
        "experiment",
        session=session,
        n=of.n,
        status=of.status,
        metric=of.metric,
        best=of.best,
        author=of.author,
        hypothesis=of.hypothesis,
        reason=of.reason,
        commit=of.commit,
        measurements=of.measurements,
        seconds=of.seconds,
        **_spend(of.usage),
        guards=[_verdict(verdict) for verdict in of.verdicts],
        parent=of.parent,
        generation=of.generation,
        holdout=of.holdout,
        noise=of.noise if of.metric is not None else None,
        metrics=dict(of.others),
    )


def summary(of: Summary) -> str:
    return _line(
        "summary",
        session=of.session,
        stop_reason=of.stop_reason,
        baseline=of.baseline,
        best=of.best,
        best_n=of.best_n,
        iterations=of.iterations,
        kept=of.kept,
        measurements=of.measurements,
        **_spend(of.usage),
        seconds=of.elapsed,
        holdout=None
        if of.baseline_holdout is None
        else {
            "baseline": of.baseline_holdout,
            "best": of.best_holdout,
            "improved": of.holdout_rose,
        },
        verified=asdict(of.interval) if of.interval else None,
    )


def overview(state: Archive, started_at: float) -> str:
    assert state.started
    return _line(
        "session",
        session=state.started.session,
        sandbox=state.started.sandbox,
        targets=state.started.targets,
        started=datetime.fromtimestamp(started_at, UTC).isoformat(timespec="seconds"),
        stop_reason=state.summary.stop_reason if state.summary else None,
        baseline=state.start.metric if state.start else None,
        best=state.best.metric if state.best else None,
        iterations=state.iterations,
        kept=state.kept,
        **_spend(state.usage),
    )


def guard(worst: Level, verdicts: tuple[Verdict, ...], judged: dict[str, str]) -> str:
    guards = [_verdict(verdict) | {"finding": verdict.finding or None} for verdict in verdicts]
    return _line("guard", verdict=worst, guards=guards, files=judged)


def error(of: SiaError) -> str:
    return _line("error", message=of.message, hint=of.hint)


def _verdict(v: Verdict) -> dict[str, Any]:
    return {"rule": v.rule, "verdict": v.level, "detail": v.detail, "file": v.file, "line": v.line}


def _spend(usage: Usage) -> dict[str, Any]:
    cost = None if usage.cost is None else round(usage.cost, 8)
    return {"tokens": {"input": usage.input, "output": usage.output}, "cost": cost}


def _line(event: str, **fields: object) -> str:
    return json.dumps({"event": event, **fields}, allow_nan=False)
