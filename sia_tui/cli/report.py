"""Commands that show sessions as pages."""

import os
import sys
from pathlib import Path
from queue import SimpleQueue

import click

from sia_tui.cli import flags, sia_agent
from sia_tui.cli.console import print_notice, say
from sia_tui.cli.project import project_of
from sia_tui.cli.signals import on_signals
from sia_tui.core.errors import ConfigError


@click.command()
@flags.session_options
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


@click.command()
@click.option("--host", default="127.0.0.1", help="127.0.0.1 by default; others need a token.")
@click.option("--port", type=click.IntRange(0, 65535), help="8000 or the next free one by default.")
@click.option(
    "--runs-dir",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Where run folders are, sia-agent's too; ./runs by default.",
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@sia_agent.log_level_option
@flags.config_option
def web(
    host: str, port: int | None, runs_dir: Path | None, no_browser: bool, config: Path | None
) -> None:
    """Watch every session and run in a browser. The pages are live, and change nothing."""
    from sia_tui.report.serving import cautions, serving

    project = project_of(config)
    runs = runs_dir.expanduser().resolve() if runs_dir else project.root / "runs"
    if runs_dir and not runs.is_dir():
        raise ConfigError(f"There is no folder {runs_dir}.", "Check --runs-dir.")
    stops: SimpleQueue[None] = SimpleQueue()  # safe to use from a signal handler
    with on_signals(lambda: stops.put(None)), serving(project, runs, host, port) as endpoint:
        say(f"sia web is at {endpoint.url}\nCtrl+C stops it.")
        for caution in cautions(endpoint):
            print_notice(caution)
        if not no_browser:
            _open(endpoint.url)
        stops.get()


def _open(url: str) -> None:
    import webbrowser
    from threading import Thread

    # With no desktop, Python would start a text browser in this terminal.
    if sys.platform == "darwin" or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & set(os.environ):
        Thread(target=webbrowser.open, args=(url,), daemon=True).start()
