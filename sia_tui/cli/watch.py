"""Following a session to its end: on the screen, as plain lines, or as JSON."""

import sys
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from sia_tui.account.account import Account
from sia_tui.account.steps import next_steps
from sia_tui.cli.console import print_commands, print_notice, say
from sia_tui.cli.finish import finish_session
from sia_tui.cli.signals import INTERRUPTED, on_signals
from sia_tui.core.commands import Stop
from sia_tui.core.events import Decided, Emit, Event, Started, Summary
from sia_tui.report import jsonl, plain
from sia_tui.store.archive import Archive

if TYPE_CHECKING:
    from sia_tui.config.files import UiSettings
    from sia_tui.session.status import SessionStatus
    from sia_tui.tui.engine_thread import Opener, OpenSession


def has_screen(*, headless: bool, as_json: bool) -> bool:
    return not (headless or as_json) and sys.stdin.isatty() and sys.stdout.isatty()


def watch(
    opener: "Opener", looks: "UiSettings", *, screen: bool, as_json: bool, attached: bool = False
) -> int:
    """Open a session and run it, or attach to one. Returns the exit code."""
    if not screen:
        return run_headless(opener, as_json=as_json)
    from sia_tui.tui import EngineThread, run_screen

    engine_thread, interrupted = EngineThread(opener, attached=attached), False

    def interrupt() -> None:
        nonlocal interrupted
        interrupted = True
        engine_thread.send(Stop("interrupted"))

    with on_signals(interrupt):
        try:
            summary = run_screen(engine_thread, looks)
        finally:
            if (session := engine_thread.session) and session.archive.summary:
                try:
                    print_event(session, session.archive.summary, as_json=False)
                except OSError:  # the terminal is closed
                    interrupt()
    if interrupted or not session:
        return INTERRUPTED if interrupted else 0 if attached else 1
    if not summary:
        _print_after_detaching(session)
    elif engine_thread.then_finish:
        say("")
        if (code := finish_session(session.config.file, session.id)) > 1:
            return code
    return _exit_code(summary)


def _print_after_detaching(session: "OpenSession") -> None:
    """Print the session's status after its attached screen was quit."""
    from sia_tui.session.status import SessionStatus
    from sia_tui.store.project import Project

    status = SessionStatus.after_detaching(Project.at(session.config.root), session.id)
    if status.live:
        say("Detached from it: the session goes on.")
    print_status(status, session.config.root)


def run_headless(opener: "Opener", *, as_json: bool, also: Emit = lambda _: None) -> int:
    interrupted = announced = False

    def interrupt() -> None:
        nonlocal interrupted
        interrupted = True
        session.send(Stop("interrupted"))

    def emit(event: Event) -> None:
        nonlocal announced
        also(event)
        if isinstance(event, Started):  # repeated after each change of settings
            if announced:
                return
            announced = True
        try:
            print_event(session, event, as_json=as_json)
        except OSError:  # the pipe or the terminal is closed
            interrupt()

    with opener() as session, on_signals(interrupt):
        summary = session.run(emit)
    return INTERRUPTED if interrupted else _exit_code(summary)


def _exit_code(summary: Summary | None) -> int:
    return 1 if summary and not summary.improved else 0


def print_status(status: "SessionStatus", root: Path) -> None:
    from sia_tui.report import status as report

    say("\n".join(report.lines(status)))
    if not status.unreachable:
        print_commands(report.commands(status.account, status.live), root)


@lru_cache(maxsize=1)
def _account_at(archive: Archive, decisions: int) -> Account:
    """One for each decision, and one for all those that an attached session replays."""
    return Account(archive)


def print_event(session: "OpenSession", event: Event, *, as_json: bool) -> None:
    match event:
        case Started() | Summary() if as_json:
            say(jsonl.event(event))
        case Started():
            say(plain.session(event))
        case Decided(experiment):
            account = _account_at(session.archive, len(session.archive.history))
            say((jsonl if as_json else plain).experiment(account, experiment))
        case Summary():
            account = Account(session.archive)
            say("\n".join(["", *plain.summary(account)]))
            history = {f"sia history --session {session.id}": "list the experiments"}
            print_commands(next_steps(account) | history, session.config.root)
        case _:
            print_notice(event)
