"""The command that prints the model's notebook."""

from pathlib import Path

import click

from sia_tui.cli import flags
from sia_tui.cli.console import say
from sia_tui.cli.project import project_of
from sia_tui.core.notebook import to_text
from sia_tui.store.archive import Archive


@click.command()
@flags.session_options
def notebook(session: str | None, config: Path | None) -> None:
    """Print the model's notebook: what works, what does not, and its ideas."""
    from sia_tui.store.journal import read

    with read(project_of(config)) as journal:
        name = journal.find(session)
        entries = Archive(journal.events(name)).notebook
    say(to_text(entries).rstrip() if entries else f"The notebook of session {name} is empty.")
