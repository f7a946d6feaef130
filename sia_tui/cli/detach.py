"""`--detach`: starts the background process, and waits until its session is running."""

import json
import subprocess
import sys
from contextlib import suppress
from typing import IO, Any

from sia_tui.cli.console import print_commands, print_notice, say, warn
from sia_tui.cli.signals import INTERRUPTED
from sia_tui.config.files import locate
from sia_tui.core.errors import SiaError
from sia_tui.core.events import Notice, Started
from sia_tui.core.experiment import Review
from sia_tui.report import jsonl, plain
from sia_tui.session.channel import wire
from sia_tui.session.channel.wire import Done, Ended
from sia_tui.session.status import log_path
from sia_tui.store.project import Project


def start_detached(launch: dict[str, Any], *, as_json: bool) -> int:
    """`launch` has the fields of a `LaunchRequest`."""
    root = locate(launch["config"])[0]
    # Not a fork, which breaks macOS's system libraries. -P: no project module shadows ours.
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "sia_tui.cli.background"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    )
    assert process.stdin and process.stdout
    try:
        with process.stdin as request:
            request.write(json.dumps(launch, default=str).encode())
        with process.stdout as reports:
            started, under_way = _wait_for_start(reports)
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
        say(jsonl.event(started.session, started))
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


def _wait_for_start(reports: IO[bytes]) -> tuple[Started, bool]:
    """The `Started` event, and whether a proposal has begun. Raises the session's error."""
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
