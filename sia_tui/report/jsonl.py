"""The JSON lines of `--json`. Scripts depend on them: add fields, and rename none."""

import json
from dataclasses import asdict
from datetime import UTC, datetime

from sia_tui.core.events import Decided, Started, Summary
from sia_tui.core.experiment import Level, Verdict
from sia_tui.session import public_events
from sia_tui.store.archive import Archive

_NAMES = {Started: "session", Decided: "experiment", Summary: "summary"}


def event(session: str, event: Started | Decided | Summary) -> str:
    public = public_events.to_public(session, event)
    assert public
    return line(_NAMES[type(event)], **asdict(public))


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


def line(event: str, **fields: object) -> str:
    return json.dumps({"event": event, **fields}, allow_nan=False)
