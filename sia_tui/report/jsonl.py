"""The JSON lines of `--json`. Scripts depend on them: add fields, and rename none."""

import json
from dataclasses import asdict
from datetime import UTC, datetime

from sia_tui.core.errors import SiaError
from sia_tui.core.events import Started, Summary
from sia_tui.core.experiment import Experiment, Level, Verdict
from sia_tui.session.public_events import (
    public_experiment,
    public_started,
    public_summary,
    usage_fields,
    verdict_fields,
)
from sia_tui.store.archive import Archive


def session(started: Started) -> str:
    return line("session", **asdict(public_started(started)))


def experiment(session: str, of: Experiment) -> str:
    return line("experiment", **asdict(public_experiment(session, of)))


def summary(of: Summary) -> str:
    return line("summary", **asdict(public_summary(of)))


def overview(state: Archive, started_at: float) -> str:
    assert state.started
    return line(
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
        **usage_fields(state.usage),
    )


def guard(worst: Level, verdicts: tuple[Verdict, ...], judged: dict[str, str]) -> str:
    guards = [
        verdict_fields(verdict) | {"finding": verdict.finding or None} for verdict in verdicts
    ]
    return line("guard", verdict=worst, guards=guards, files=judged)


def error(of: SiaError) -> str:
    return line("error", message=of.message, hint=of.hint)


def line(event: str, **fields: object) -> str:
    return json.dumps({"event": event, **fields}, allow_nan=False)
