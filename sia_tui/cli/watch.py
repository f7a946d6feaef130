"""Running a session in the foreground: on the screen, as plain lines, or as JSON."""

import gc
import shlex
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from sia_tui.cli.console import say, warn
from sia_tui.core.commands import Stop
from sia_tui.core.events import Decided, Event, Notice, Phase, Started, Summary, Working
from sia_tui.report import jsonl, plain

if TYPE_CHECKING:
    from sia_tui.config.files import Looks
    from sia_tui.session import Session
    from sia_tui.tui.worker import Opener

INTERRUPTED = 130


def has_screen(*, headless: bool, as_json: bool) -> bool:
    return not (headless or as_json) and sys.stdin.isatty() and sys.stdout.isatty()


def watch(opener: "Opener", looks: "Looks", *, screen: bool, as_json: bool) -> int:
    """Open a session and run it. Returns the exit code."""
    return _on_screen(opener, looks) if screen else _in_lines(opener, as_json=as_json)


def _on_screen(opener: "Opener", looks: "Looks") -> int:
    gc.disable()  # until the session is open: imports leave no garbage, and looking costs 60 ms
    from sia_tui.tui import Worker, run_screen

    worker, interrupted = Worker(opener), False

    def interrupt() -> None:
        nonlocal interrupted
        interrupted = True
        worker.send(Stop("interrupted"))

    with on_signals(interrupt):
        try:
            summary = run_screen(worker, looks)
        finally:
            if (session := worker.session) and session.state.summary:
                try:
                    _print(session, session.state.summary, as_json=False)
                except OSError:  # the terminal is closed
                    interrupt()
    return _exit_code(summary, interrupted)


def _in_lines(opener: "Opener", *, as_json: bool) -> int:
    interrupted = announced = False

    def interrupt() -> None:
        nonlocal interrupted
        interrupted = True
        session.send(Stop("interrupted"))

    def emit(event: Event) -> None:
        nonlocal announced
        if isinstance(event, Started):  # it comes again with each change of settings
            if announced:
                return
            announced = True
        try:
            _print(session, event, as_json=as_json)
        except OSError:  # the pipe or the terminal is closed
            interrupt()

    with opener() as session, on_signals(interrupt):
        summary = session.run(emit)
    return _exit_code(summary, interrupted)


def _exit_code(summary: Summary | None, interrupted: bool) -> int:
    return INTERRUPTED if interrupted else 0 if summary and summary.improved else 1


@contextmanager
def on_signals(handle: Callable[[], object]) -> Iterator[None]:
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup asks us to outlive the terminal
        numbers.append(signal.SIGHUP)
    before = {number: signal.signal(number, lambda *_: handle()) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def print_notice(event: Event) -> None:
    if isinstance(event, Notice):
        warn(f"{'warning' if event.warning else 'note'}: {event.text}")
    elif isinstance(event, Working) and event.phase in (Phase.RETRYING, Phase.FINISHED):
        warn(event.detail)


def _print(session: "Session", event: Event, *, as_json: bool) -> None:
    match event:
        case Started():
            say(jsonl.session(event) if as_json else plain.session(event))
        case Decided(experiment):
            say(
                jsonl.experiment(session.id, experiment)
                if as_json
                else plain.experiment(experiment)
            )
        case Summary() if as_json:
            say(jsonl.summary(event))
        case Summary():
            say(
                "\n".join(
                    [
                        "",
                        *plain.summary(event),
                        *plain.doubts(session.state),
                        "",
                        *_next_steps(session),
                    ]
                )
            )
        case _:
            print_notice(event)


def _next_steps(session: "Session") -> Iterator[str]:
    if session.config.root != Path.cwd().resolve():
        yield f"cd {shlex.quote(str(session.config.root))}"
    done = session.state.iterations
    more = f" --max-iterations {done * 2 or 50}" * (done >= session.config.limits.max_iterations)
    if session.config.has_task:
        generations = session.state.generations
        more = f" --max_gen {generations * 2}" * (generations >= session.config.max_gen)
    for command, purpose in {
        f"resume --session {session.id}{more}": "go on",
        f"history --session {session.id}": "list the experiments",
        f"rollback --session {session.id}": "restore the files to before this session",
    }.items():
        yield f"sia {command:<{max(25, 23 + len(more))}}  # {purpose}"
