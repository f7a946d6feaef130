import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from sia_tui.cli import flags
from sia_tui.cli.console import print_notice, say, warn
from sia_tui.cli.signals import INTERRUPTED, run_interruptibly
from sia_tui.core.errors import ConfigError
from sia_tui.core.events import Event, Notice, Working


@click.command()
@click.option(
    "--patch", type=click.Path(path_type=Path), metavar="FILE", help="Write a new patch file."
)
@click.option("--branch", metavar="NAME", help="Make a new branch; sia-finish-SESSION by default.")
@click.option("--yes", "-y", is_flag=True, help="Measure without asking first.")
@flags.session_options
@flags.json_option
def finish(**given: Any) -> int:
    """Write the smallest patch that holds the gain, and a summary for a pull request.

    It measures the start and the best afresh, leaves out each kept change in turn, and restores
    the working files. The summary goes to standard output. Exits 1 if there is no gain.
    """
    return finish_session(**given)


def finish_session(
    config: Path | None,
    session: str | None,
    patch: Path | None = None,
    branch: str | None = None,
    *,
    yes: bool = False,
    as_json: bool = False,
) -> int:
    from sia_tui.report import finish as report
    from sia_tui.session.finish.job import Finish

    with Finish.open(config, session, patch and patch.expanduser(), branch, _show_event) as job:
        if forecast := job.forecast:
            warn(report.forecast(job.id, job.config, forecast))
            if not (yes or _confirm(as_json=as_json)):
                warn("Nothing was measured or written.")
                return 1
        try:
            finished = run_interruptibly(job.run())
        finally:
            _show_progress("")
        if not finished:
            warn("Interrupted. The working files are as they were, and nothing was written.")
            return INTERRUPTED
        summary = job.mask(report.markdown(finished))
        saved = job.save(summary)
    say(report.line(finished, summary) if as_json else summary.rstrip())
    warn("\n".join(["", *report.next_steps(finished, saved)]))
    return int(finished.findings.failed)


def _confirm(*, as_json: bool) -> bool:
    answer = ""
    if sys.stdin and not as_json:
        print("Go on? [Y/n] ", end="", file=sys.stderr, flush=True)
        with suppress(OSError):
            answer = sys.stdin.readline()
        if not answer.endswith("\n") or not sys.stdin.isatty():
            warn("")
    if not answer:
        raise ConfigError("Nobody is here to agree to the measurements.", "Add --yes.")
    return answer.strip().lower() in ("", "y", "yes")


def _show_event(event: Event) -> None:
    if isinstance(event, Working) and event.n is None:  # skip the progress of single measurements
        _show_progress(event.detail)
    elif isinstance(event, Notice):
        _show_progress("")
        print_notice(event)


def _show_progress(text: str) -> None:
    """On a terminal, each line overwrites the previous one."""
    if sys.stderr.isatty():
        with suppress(OSError):
            line = text[: shutil.get_terminal_size().columns - 1]
            print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)
    elif text:
        warn(text)
