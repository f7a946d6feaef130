from pathlib import Path

import click

from sia_tui.cli import flags
from sia_tui.cli.console import say
from sia_tui.cli.project import project_of
from sia_tui.core.errors import ConfigError


@click.command()
@flags.session_option
@click.option(
    "--output",
    "-o",
    type=click.Path(path_type=Path, readable=False),
    metavar="FILE",
    help="sia-report-ID.html by default; - prints it.",
)
@click.option(
    "--format",
    "kind",
    type=click.Choice(["html", "markdown"], case_sensitive=False),
    help="By default, markdown for FILE.md and otherwise html.",
)
@flags.config_option
def report(session: str | None, output: Path | None, kind: str | None, config: Path | None) -> None:
    """Write a session as one file: the gain, the chart and every experiment."""
    from sia_tui.report.document import document
    from sia_tui.report.journal_source import JournalSource
    from sia_tui.store.journal import read

    output = (output or Path()).expanduser()
    markdown = kind == "markdown" if kind else output.suffix.lower() in (".md", ".markdown")
    project = project_of(config)
    with read(project) as journal:
        name = journal.find(session)
        text = document(JournalSource(project, journal, name), markdown=markdown)
    if str(output) == "-":
        say(text)
        return
    try:
        if output.is_dir():
            output /= f"sia-report-{name}.{'md' if markdown else 'html'}"
        output.write_text(f"{text}\n", "utf-8")
    except OSError as error:
        raise ConfigError(
            f"Cannot write {output}: {error.strerror}.", "Give another --output."
        ) from error
    say(f"Wrote {output}")
