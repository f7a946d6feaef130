from pathlib import Path

import click

from sia_tui.cli import flags
from sia_tui.cli.console import print_notice, say
from sia_tui.cli.project import project_of
from sia_tui.core.display import number


@click.command()
@flags.session_option
@click.option("--to", type=int, default=0, metavar="N", help="An experiment, kept or not.")
@flags.config_option
def rollback(session: str | None, to: int, config: Path | None) -> None:
    """Restore the targets to before the session, or to experiment N. Nothing is deleted."""
    from sia_tui.session.access import roll_back

    done = roll_back(project_of(config), session, to, print_notice)
    score = "" if done.after.metric is None else f", which scored {number(done.after.metric)}"
    say(f"The targets are those of #{done.after.n} in session {done.session}{score}.")
    say(f"Changed: {', '.join(done.changed) or 'nothing'}.")
    if done.before and done.before.n != done.after.n:
        say(f"To undo this: sia rollback --session {done.session} --to {done.before.n}")
