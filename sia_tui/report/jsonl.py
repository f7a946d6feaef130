"""The JSON lines of `--json`. Scripts depend on them: add fields, and rename none."""

import json
from dataclasses import asdict
from datetime import UTC, datetime

from sia_tui.core.errors import SiaError
from sia_tui.core.events import Started, Summary
from sia_tui.core.experiment import Experiment, Level, Verdict
from sia_tui.session import public_events
from sia_tui.store.archive import Archive


def session(started: Started) -> str:
    return line("session", **asdict(public_events.to_started(started)))


def experiment(session: str, experiment: Experiment) -> str:
    return line("experiment", **asdict(public_events.to_experiment(session, experiment)))


def summary(summary: Summary) -> str:
    return line("summary", **asdict(public_events.to_summary(summary)))


def overview(archive: Archive, started_at: float) -> str:
    assert archive.started
    return line(
        "session",
        session=archive.started.session,
        sandbox=archive.started.sandbox,
        targets=archive.started.targets,
        started=datetime.fromtimestamp(started_at, UTC).isoformat(timespec="seconds"),
        stop_reason=archive.summary.stop_reason if archive.summary else None,
        baseline=archive.start.metric if archive.start else None,
        best=archive.best.metric if archive.best else None,
        iterations=archive.iterations,
        kept=archive.kept,
        **public_events.usage_fields(archive.usage),
    )


def guard(worst: Level, verdicts: tuple[Verdict, ...], judged: dict[str, str]) -> str:
    guards = [public_events.verdict_fields(v) | {"finding": v.finding or None} for v in verdicts]
    return line("guard", verdict=worst, guards=guards, files=judged)


def error(error: SiaError) -> str:
    return line("error", message=error.message, hint=error.hint)


def line(event: str, **fields: object) -> str:
    return json.dumps({"event": event, **fields}, allow_nan=False)
