"""`sia status`, for people and for scripts."""

from collections.abc import Iterator

from sia_tui.core.commands import Choice
from sia_tui.core.display import change, counted, duration, number, one_line, spend_in_full
from sia_tui.core.events import Phase
from sia_tui.core.experiment import Level
from sia_tui.report import jsonl, plain
from sia_tui.session.channel.wire import SessionInfo
from sia_tui.session.public_events import usage_fields
from sia_tui.session.status import SessionStatus


def lines(status: SessionStatus) -> Iterator[str]:
    archive, live = status.archive, status.live
    yield f"Session {status.session} {_describe_state(status)}"
    if archive.summary and not live:
        yield from plain.summary(archive.summary, archive)
        yield from plain.file_warnings(archive)
    else:
        facts = [*(_current_work(status, live) if live else ()), *_progress(status)]
        yield from (f"{name:<10}{text}" for name, text in facts if text)
    if status.log:
        yield f"Log:      {status.log}"
    if failure := status.failure:
        told = {"Error:": failure.cause, "Hint:": failure.hint}
        yield from (f"{name:<10}{text}" for name, text in told.items() if text)
    if status.unrepaired:
        yield "Warning: a target may still hold a candidate. Either command below restores it."


def commands(status: SessionStatus) -> dict[str, str]:
    """Suggested next commands, each with its purpose."""
    live, session = status.live, f"--session {status.session}"
    if not live:
        ended = {
            f"resume {session}{plain.higher_limit(status.archive)}": "go on",
            f"rollback {session}": "restore the files to before this session",
        }
        return {} if status.unreachable else ended
    question = live.question
    deciding = {}
    if question and question.n is not None and Choice.REJECT in question.choices:
        deciding = {
            f"show {question.n}": "read its diff",
            f"approve {question.n}": "let it go ahead",
            f"reject {question.n} REASON": "drop it; the model reads the reason",
        }
    return deciding | {
        "attach": "open its screen" + (", and answer there" if question and not deciding else ""),
        "stop": "end it, with the current version in the files",
    }


def as_json(status: SessionStatus) -> str:
    archive, live = status.archive, status.live
    started, best = archive.started, archive.best
    question = live.question if live else None
    fields = {
        "session": status.session,
        "state": _state_name(status),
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
        "iterations": archive.iterations,
        "max_iterations": started and started.max_iterations,
        "kept": archive.kept,
        "near_misses": [each.n for each in archive.near_misses],
        **usage_fields(archive.usage),
        "stop_reason": archive.summary.stop_reason if archive.summary and not live else None,
        "error": status.failure and status.failure.cause,
        "hint": status.failure and status.failure.hint,
        "log": status.log and str(status.log),
    }
    return jsonl.line("status", **fields)


def _state_name(status: SessionStatus) -> str:
    live, summary = status.live, status.archive.summary
    if live:
        phase = live.working[-1].phase if live.working else Phase.STARTING
        idle = {Phase.PAUSED: "paused", Phase.FINISHED: "finished"}
        return "waiting" if live.question else idle.get(phase, "running")
    if status.failure:
        return "failed"
    return "ended" if summary else "unreachable" if status.unreachable else "cut_off"


def _describe_state(status: SessionStatus) -> str:
    if status.unreachable and status.unreachable.elsewhere:
        return f"is running on another machine: {status.unreachable.name}."
    said = {
        "running": "is running",
        "waiting": "is waiting for you",
        "paused": "is paused",
        "finished": "has reached a limit, and ends when its last screen closes",
        "ended": "has ended",
        "failed": "ended with an error",
        "unreachable": "has not ended, and the sia that holds the project cannot be reached",
        "cut_off": "has no result: it was cut off",
    }[_state_name(status)]
    if live := status.live:
        screens = f", {counted(live.screens, 'screen')} attached" if live.screens else ""
        said += f" ({'detached, ' if live.detached else ''}process {live.pid}{screens})"
    return f"{said}."


def _current_work(status: SessionStatus, live: SessionInfo) -> Iterator[tuple[str, str]]:
    since = f" ({duration(live.waited)})"
    if question := live.question:
        yield "Waiting:", question.text.replace("\n", "\n" + " " * 10) + since
        if candidate := status.archive.open.get(-1 if question.n is None else question.n):
            yield "", one_line(candidate.hypothesis)
            yield from (("Warning:", str(v)) for v in candidate.verdicts if v.level != Level.PASS)
    others = [working.detail for working in live.working]
    yield "Now:", "; ".join(others) + (since if len(others) == 1 and not question else "")
    if live.paused and _state_name(status) != "paused":
        yield "Then:", "a pause"


def _progress(status: SessionStatus) -> Iterator[tuple[str, str]]:
    archive = status.archive
    start, best = archive.start, archive.best
    if best and best.metric is not None:
        before = start.metric if start and start is not best else None
        gain = "" if before is None else f" ({change(best.metric, before)} on {number(before)})"
        yield "Best:", f"{number(best.metric)}{gain}, at #{best.n}"
    if started := archive.started:
        done = f"{archive.iterations} of {started.max_iterations} iterations"
        if plain.task_setting(started):
            done = f"{archive.generations} of {started.settings['max_gen']} generations"
        yield "Done:", f"{done}, {archive.kept} kept"
        yield "Held:", plain.still_held(each.n for each in archive.near_misses)
        yield "Spent:", spend_in_full(archive.usage, archive.kept) if archive.usage.tokens else ""
        yield "Review:", archive.review
    yield from (("Note:", one_line(note)) for note in archive.notes)
