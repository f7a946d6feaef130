"""`sia status`, for people and for scripts."""

from collections.abc import Iterator
from dataclasses import asdict

from sia_tui.account.account import Account
from sia_tui.account.steps import next_steps
from sia_tui.core.commands import Choice
from sia_tui.core.display import counted, duration, one_line
from sia_tui.core.events import Phase
from sia_tui.core.experiment import Level
from sia_tui.report import jsonl, plain
from sia_tui.session.channel.wire import SessionInfo
from sia_tui.session.public_events import usage_fields
from sia_tui.session.status import SessionStatus

UNREPAIRED = "A target may still hold a candidate. `sia resume` or `sia rollback` takes it out."

_STATES = {
    "running": "is running",
    "waiting": "is waiting for you",
    "paused": "is paused",
    "finished": "has reached a limit, and ends when its last screen closes",
    "ended": "has ended",
    "failed": "ended with an error",
    "unreachable": "has not ended, and the sia that holds the project cannot be reached",
    "cut_off": "has no result: it was cut off",
}


def lines(status: SessionStatus) -> Iterator[str]:
    account, live = status.account, status.live
    said = _STATES[_state(status)]
    if status.unreachable and status.unreachable.elsewhere:
        said = f"is running on another machine: {status.unreachable.name}"
    if live:
        screens = f", {counted(live.screens, 'screen')} attached" if live.screens else ""
        said += f" ({'detached, ' if live.detached else ''}process {live.pid}{screens})"
    yield f"Session {status.session} {said}."
    yield from plain.summary(account)
    facts = [*_current_work(account, live)] if live else []
    facts += [("Log", str(status.log or "")), ("Warning", UNREPAIRED if status.unrepaired else "")]
    if failure := account.failure:
        facts += [("Error", failure.cause), ("Hint", failure.hint)]
    yield from (plain.labelled(name, text) for name, text in facts if text)


def commands(account: Account, live: SessionInfo | None) -> dict[str, str]:
    """What to do next, each with its purpose."""
    if not live:
        return next_steps(account)
    question, deciding = live.question, {}
    if question and question.n is not None and Choice.REJECT in question.choices:
        deciding = {
            f"sia show {question.n}": "read its diff",
            f"sia approve {question.n}": "let it go ahead",
            f"sia reject {question.n} REASON": "drop it; the model reads the reason",
        }
    answer = ", and answer there" if question and not deciding else ""
    return deciding | {
        "sia attach": f"open its screen{answer}",
        "sia stop": "end it, with the current version in the files",
    }


def live_state(live: SessionInfo) -> str:
    phase = live.working[-1].phase if live.working else Phase.STARTING
    idle = {Phase.PAUSED: "paused", Phase.FINISHED: "finished"}
    return "waiting" if live.question else idle.get(phase, "running")


def as_json(status: SessionStatus) -> str:
    account, archive, live = status.account, status.account.archive, status.live
    started, best, failure = archive.started, archive.best, account.failure
    question = live.question if live else None
    fields = {
        "session": status.session,
        "state": _state(status),
        "running": bool(live or status.unreachable),
        "pid": live and live.pid,
        "detached": live and live.detached,
        "screens": live and live.screens,
        "working": [vars(working) for working in live.working] if live else [],
        "question": question
        and {"n": question.n, "text": question.text, "choices": question.choices},
        "review": started and archive.review,
        "notes": archive.notes,
        "baseline": archive.start and archive.start.metric,
        "best": best and best.metric,
        "best_n": best and best.n,
        "verified": account.fresh and asdict(account.fresh),
        "iterations": archive.iterations,
        "max_iterations": started and started.max_iterations,
        "kept": account.kept,
        "near_misses": [each.n for each in archive.near_misses],
        **usage_fields(archive.usage),
        "stop_reason": archive.summary.stop_reason if archive.summary and not live else None,
        "error": failure and failure.cause,
        "hint": failure and failure.hint,
        "log": status.log and str(status.log),
    }
    return jsonl.line("status", **fields)


def _state(status: SessionStatus) -> str:
    if status.live:
        return live_state(status.live)
    if status.account.archive.summary:
        return "failed" if status.account.failure else "ended"
    return "unreachable" if status.unreachable else "cut_off"


def _current_work(account: Account, live: SessionInfo) -> Iterator[tuple[str, str]]:
    archive, since = account.archive, f" ({duration(live.waited)})"
    if question := live.question:
        yield "Waiting", question.text + since
        if candidate := archive.open.get(-1 if question.n is None else question.n):
            yield "", one_line(candidate.hypothesis)
            yield from (("Warning", str(v)) for v in candidate.verdicts if v.level != Level.PASS)
    others = [working.detail for working in live.working]
    yield "Now", "; ".join(others) + (since if len(others) == 1 and not question else "")
    yield "Then", "a pause" if live.paused and live_state(live) != "paused" else ""
    done = archive.generations if account.task else archive.iterations
    yield "Done", f"{done:,} of {account.limit}" if archive.started else ""
    yield "Review", archive.review if archive.started else ""
    yield from (("Note", one_line(note)) for note in archive.notes)
