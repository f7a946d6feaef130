"""The JSON lines of `--json`. Scripts depend on them: add fields, and rename none."""

import json
from dataclasses import asdict
from datetime import UTC, datetime

from sia_tui.account.account import Account
from sia_tui.core.events import Started, Summary
from sia_tui.core.experiment import Experiment, Level, Verdict
from sia_tui.session import public_events


def event(event: Started | Summary) -> str:
    if isinstance(event, Started):
        return line("session", **asdict(public_events.to_started(event)))
    return line("summary", **asdict(public_events.to_summary(event)))


def experiment(account: Account, decided: Experiment) -> str:
    public = public_events.to_experiment(account.session, decided, account.is_undone(decided))
    return line("experiment", **asdict(public))


def overview(account: Account, started_at: float) -> str:
    archive = account.archive
    assert archive.started
    return line(
        "session",
        session=account.session,
        sandbox=archive.started.sandbox,
        targets=archive.started.targets,
        started=datetime.fromtimestamp(started_at, UTC).isoformat(timespec="seconds"),
        stop_reason=archive.summary.stop_reason if archive.summary else None,
        baseline=archive.start.metric if archive.start else None,
        best=archive.best.metric if archive.best else None,
        iterations=archive.iterations,
        kept=account.kept,
        **public_events.usage_fields(archive.usage),
    )


def guard(worst: Level, verdicts: tuple[Verdict, ...], judged: dict[str, str]) -> str:
    guards = [public_events.verdict_fields(v) | {"finding": v.finding or None} for v in verdicts]
    return line("guard", verdict=worst, guards=guards, files=judged)


def line(event: str, **fields: object) -> str:
    return json.dumps({"event": event, **fields}, allow_nan=False)
