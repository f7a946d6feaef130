"""The process that `--detach` starts.

It reads its launch request from standard input, and reports on standard output until its session
is running.
"""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Lock, Timer
from typing import IO, TYPE_CHECKING

from sia_tui.cli.console import warn
from sia_tui.cli.launch import LaunchRequest
from sia_tui.cli.watch import run_headless
from sia_tui.core.errors import SiaError
from sia_tui.core.events import Asked, Decided, Event, Notice, Said, Started, Summary, Voice
from sia_tui.core.experiment import Author
from sia_tui.session.channel import wire
from sia_tui.session.channel.wire import Done, Ended
from sia_tui.session.status import log_path
from sia_tui.store.project import Project

if TYPE_CHECKING:
    from sia_tui.session import Session

# How long `--detach` waits for a baseline and a first reply, so that it can show an early error.
GRACE_SECONDS = 10


class _StartupReporter:
    """Reports the start-up to the parent process, and stops at the first `Done` or `Ended`."""

    def __init__(self) -> None:
        self._pipe: IO[bytes] | None = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
        self._mutex = Lock()
        self._grace = Timer(GRACE_SECONDS, self.report, [Done(False)])
        self._grace.daemon = True
        self.session = ""  # once the log is open

    def on_event(self, event: Event) -> None:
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
    request, reporter = json.load(sys.stdin), _StartupReporter()
    launch = LaunchRequest(**request | {"config": request["config"] and Path(request["config"])})

    @contextmanager
    def detached() -> Iterator["Session"]:
        with launch.open(attended=True) as session:
            _log_to(log_path(Project.at(session.config.root), session.id))
            reporter.session = session.id
            session.detach()
            yield session

    try:
        return run_headless(detached, as_json=False, also=reporter.on_event)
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
