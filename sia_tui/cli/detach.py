"""`--detach`: runs a session in a background process, and waits until it is under way.

That process reads how to open the session from its standard input. It sends every event to its
standard output, a socket, until the other end is closed.
"""

import os
import pickle
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING

from sia_tui.cli.console import print_commands, print_notice, say, warn
from sia_tui.cli.signals import INTERRUPTED
from sia_tui.cli.watch import run_headless
from sia_tui.core.errors import SiaError
from sia_tui.core.events import Asked, Decided, Notice, Said, Started, Summary, Voice
from sia_tui.core.experiment import Author, Review
from sia_tui.report import jsonl, plain
from sia_tui.session.channel import wire
from sia_tui.session.status import log_path
from sia_tui.store.project import Project

if TYPE_CHECKING:
    from sia_tui.session.run import Session
    from sia_tui.tui.engine_thread import Opener

# How long `--detach` waits for a baseline and a first reply, so that it can show an early error.
GRACE_SECONDS = 10


def start_detached(opener: "Opener", root: Path, *, as_json: bool) -> int:
    ours, theirs = socket.socketpair()
    # Not a fork, which breaks macOS's system libraries. -P: no project module shadows ours.
    command = [sys.executable, "-P", "-m", __name__]
    with theirs:
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=theirs.fileno(), start_new_session=True
        )
    assert process.stdin
    try:
        with ours:
            with process.stdin as request:
                pickle.dump(opener, request)
            started, under_way = _wait_for_start(ours)
    except BaseException as error:
        if not isinstance(error, SiaError):  # a process that reported an error is exiting already
            process.terminate()
        process.wait()
        if isinstance(error, KeyboardInterrupt):
            warn("Interrupted before it had detached, so nothing is left running.")
            return INTERRUPTED
        raise
    process.returncode = 0  # or Popen would warn that it is still running
    log = log_path(Project.at(root), started.session)
    if as_json:
        say(jsonl.event(started))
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
        "sia attach": "open its screen; quitting that leaves it going",
        "sia status": "see how it is doing",
        **({"sia approve": "say yes to the proposal that waits; or `sia reject`"} if waits else {}),
        "sia stop": "end it, with the current version in the files",
    }
    print_commands(commands, root)
    return 0


def _wait_for_start(connection: socket.socket) -> tuple[Started, bool]:
    """The `Started` event, and whether a proposal has begun. Raises the session's error."""
    started, deadline = None, 0.0
    with connection.makefile("rb") as lines, suppress(TimeoutError):
        while not started or (left := deadline - monotonic()) > 0:
            connection.settimeout(left if started else None)
            try:
                message = wire.read(lines)
            except EOFError:
                raise SiaError("The background process ended as it started.") from None
            match message:
                case Started() if not started:
                    started, deadline = message, monotonic() + GRACE_SECONDS
                case Notice():
                    print_notice(message)
                case wire.Ended():
                    message.check()
                case _ if started and _is_under_way(message):
                    return started, True
    assert started
    return started, False


def _is_under_way(message: wire.Message) -> bool:
    match message:
        case Said(voice=Voice.THINKING | Voice.REPLY | Voice.TOOL) | Asked():
            return True
        case Decided(experiment, late=False):
            return experiment.author != Author.HUMAN
    return isinstance(message, Summary) and message.stop_reason != "error"


def _run_in_background() -> int:
    opener, parent = pickle.load(sys.stdin.buffer), socket.socket(fileno=os.dup(1))
    log = None

    def report(message: wire.Message) -> None:
        try:
            if parent.fileno() >= 0:
                parent.sendall(wire.encode(message))
        except OSError:  # it has stopped waiting
            parent.close()

    @contextmanager
    def detached() -> Iterator["Session"]:
        nonlocal log
        with opener() as session:
            path = log_path(Project.at(session.config.root), session.id)
            path.parent.mkdir(exist_ok=True)
            with path.open("ab") as log:
                for stream in (sys.stdout, sys.stderr):
                    os.dup2(log.fileno(), stream.fileno())
            session.detach()
            yield session

    try:
        return run_headless(detached, as_json=False, also=report)
    except Exception as error:
        ended = wire.Ended.by(error)
        if log:
            warn(f"error: {ended.message}\n{ended.hint}")
        report(ended)
        return SiaError.of(error).exit_code


if __name__ == "__main__":
    sys.exit(_run_in_background())
