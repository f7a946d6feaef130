import re
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sia_tui.cli import flags
from sia_tui.cli.completion import sessions
from sia_tui.cli.console import print_notice, say, warn
from sia_tui.cli.project import project_of
from sia_tui.core.display import counted
from sia_tui.core.errors import ConfigError

if TYPE_CHECKING:
    from sia_tui.session.prune import ChosenSession

_DAY = 86_400
_UNITS = {"second": 1, "minute": 60, "hour": 3600, "day": _DAY, "week": 7 * _DAY}
_UNITS |= {"month": 30 * _DAY, "year": 365 * _DAY}
_AGE = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?) *([a-z]+?)s?")


@click.command()
@click.argument("named", metavar="[SESSION]...", nargs=-1, shell_complete=sessions)
@click.option("--session", "also_named", multiple=True, hidden=True)  # as other commands have it
@click.option("--older-than", metavar="AGE", help="Delete those not used for 12h, 30d, 6 months.")
@click.option("--yes", "-y", is_flag=True, help="Delete without asking first.")
@flags.config_option
def prune(
    named: tuple[str, ...],
    also_named: tuple[str, ...],
    older_than: str | None,
    yes: bool,
    config: Path | None,
) -> int:
    """Delete sessions that you name or that are old, and pack the rest.

    With no SESSION and no --older-than, it only packs. Your files stay as they are.
    """
    from sia_tui.session.prune import Pruner

    prefixes = [*named, *also_named]
    if "" in prefixes:  # an unset variable, which would match a project's only session
        raise ConfigError("A session's name is empty.", "`sia history --sessions` lists them.")
    age = None if older_than is None else _seconds(older_than)
    with Pruner.open(project_of(config), print_notice) as pruner:
        if chosen := pruner.choose(prefixes, age):
            say("These sessions will be deleted, and can no longer be resumed or rolled back:")
            say("\n".join(map(_describe, chosen)))
            if not (yes or _confirm()):
                warn("Nothing was deleted.")
                return 1
        done = pruner.run(chosen)
    say(f"Deleted {counted(len(chosen), 'session')}, and packed the rest.")
    freed = _megabytes(max(done.before - done.after, 0) + done.copies)
    sizes = f"from {_megabytes(done.before)} to {_megabytes(done.after)}"
    copies = f", and leftover copies held {_megabytes(done.copies)}" if done.copies else ""
    say(f"Freed {freed}: sia's state and git's objects went {sizes}{copies}.")
    if done.awaits_gc:
        say("A later `git gc` drops the deleted checkpoints from your repository.")
    return 0


def _seconds(age: str) -> float:
    """A unit is needed, and `m` is none: a wrong guess would delete too much."""
    if age.strip() == "0":
        return 0
    found = _AGE.fullmatch(age.strip().lower())
    units = [size for name, size in _UNITS.items() if found and name.startswith(found[2])]
    if not found or len(units) != 1:
        hint = "Give a number and a unit, as in 12h, 30d, 2w or '6 months'."
        raise ConfigError(f"--older-than: {age[:80]!r} is not an age.", hint)
    return float(found[1]) * units[0]


def _describe(chosen: "ChosenSession") -> str:
    used = time.strftime("%Y-%m-%d %H:%M", time.localtime(chosen.last_used))
    branch = {
        None: "",
        True: f", and the branch sia/{chosen.session}",
        False: f"; the branch sia/{chosen.session} stays, as you have worked on it",
    }[chosen.branch_goes]
    held = counted(chosen.experiments, "experiment")
    return f"  {chosen.session}  last used {used}  {held}{branch}"


def _confirm() -> bool:
    if not (sys.stdin and sys.stdin.isatty()):
        raise ConfigError("There is no terminal to ask in, so nothing was deleted.", "Add --yes.")
    return click.confirm("Delete them?", err=True)


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"
