"""`--detach`: the command that the user typed, and the process that it leaves running.

That is a new interpreter, as macOS's system libraries do not survive a fork. It gets its Launch on
standard input, and reports on standard output until it is under way.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Lock, Timer
from typing import IO, TYPE_CHECKING

from sia_tui.cli.console import say, warn
from sia_tui.cli.launch import Launch
from sia_tui.cli.watch import INTERRUPTED, in_lines, print_commands, print_notice
from sia_tui.config.files import locate
from sia_tui.core.errors import SiaError
from sia_tui.core.events import Asked, Decided, Event, Notice, Said, Started, Summary, Voice
from sia_tui.core.experiment import Author, Review
from sia_tui.report import jsonl, plain
from sia_tui.session.channel import wire
from sia_tui.session.channel.wire import Done, Ended
from sia_tui.session.status import log_of
from sia_tui.store.project import Project

if TYPE_CHECKING:
    from sia_tui.session import Session

# How long the terminal waits for a baseline and a first reply, to show a wrong command or key.
GRACE_SECONDS = 10


def start_detached(launch: Launch, *, as_json: bool) -> int:
    root = locate(launch.config)[0]
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],  # -P: no module of the project's shadows ours
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    )
    assert process.stdin and process.stdout
    try:
        with process.stdin as order:
            order.write(json.dumps(vars(launch), default=str).encode())
        with process.stdout as reports:
            started, under_way = _await_start(reports)
    except BaseException as error:
        if not isinstance(error, SiaError):  # after an error of its own it is on its way out
            process.terminate()
        process.wait()
        if isinstance(error, KeyboardInterrupt):
            warn("Interrupted before it had detached, so nothing is left running.")
            return INTERRUPTED
        raise
    process.returncode = 0  # or Popen would warn that it is still running
    log = log_of(Project.at(root), started.session)
    if as_json:
        say(jsonl.session(started))
        paths = {"root": str(root), "log": str(log)}
        say(jsonl.line("detached", session=started.session, pid=process.pid, **paths))
        return 0
    say(plain.session(started))
    say(f"It runs in the background, as process {process.pid}. Log: {log}")
    if not under_way:
        say(
            "No proposal has come yet. If the baseline or the provider fails, `sia status` says so."
        )
    waits = started.review != Review.NONE
    consequence = "it will wait for your yes" if waits else "nothing waits for you"
    say(f"Review is {started.review}, so {consequence}.")
    commands = {
        "attach": "open its screen; quitting that leaves it going",
        "status": "see how it is doing",
        **({"approve": "say yes to the proposal that waits; or `sia reject`"} if waits else {}),
        "stop": "end it, with the current version in the files",
    }
    print_commands(commands, root)
    return 0


def _await_start(reports: IO[bytes]) -> tuple[Started, bool]:
    """Also whether it got as far as a proposal. Raises the error that ended it."""
    started = None
    with suppress(EOFError):
        while True:
            match report := wire.read(reports):
                case Started():
                    started = report
                case Notice():
                    print_notice(report)
                case Ended():
                    report.check()
                case Done(under_way) if started:
                    return started, under_way
    raise SiaError("The background process ended before its session was under way.")


class _Reporter:
    """The detached process's end. After its last word, the terminal may be gone."""

    def __init__(self) -> None:
        self._pipe: IO[bytes] | None = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
        self._mutex = Lock()
        self._grace = Timer(GRACE_SECONDS, self.report, [Done(False)])
        self._grace.daemon = True
        self.session = ""  # once the log is open

    def hear(self, event: Event) -> None:
        if not self._pipe:
            return
        match event:
            case Started() if not self._grace.ident:
                self.report(event)
                self._grace.start()
            case Notice():
                self.report(event)
            case Said(voice=Voice.THINKING | Voice.REPLY | Voice.TOOL) | Asked():
                self.report(Done(True))
            case Decided(experiment, late=False) if experiment.author != Author.HUMAN:
                self.report(Done(True))
            case Summary() if event.stop_reason != "error":
                self.report(Done(True))

    def report(self, message: wire.Message) -> None:
        with self._mutex, suppress(OSError):
            if pipe := self._pipe:
                self._pipe = None if isinstance(message, Done | Ended) else pipe
                pipe.write(wire.encode(message))
                pipe.flush()


def _main() -> int:
    order, reporter = json.load(sys.stdin), _Reporter()
    launch = Launch(**order | {"config": order["config"] and Path(order["config"])})

    @contextmanager
    def detached() -> Iterator["Session"]:
        with launch.open(attended=True) as session:
            _log_to(log_of(Project.at(session.config.root), session.id))
            reporter.session = session.id
            session.detach()
            yield session

    try:
        return in_lines(detached, as_json=False, also=reporter.hear)
    except Exception as error:
        ended = Ended.by(error)
        if reporter.session:
            warn(f"error: {ended.message}\n{ended.hint}")
        reporter.report(ended)
        return error.exit_code if isinstance(error, SiaError) else SiaError.exit_code


def _log_to(log: Path) -> None:
    log.parent.mkdir(exist_ok=True)
    with log.open("ab") as file:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(file.fileno(), stream.fileno())


if __name__ == "__main__":
    sys.exit(_main())
