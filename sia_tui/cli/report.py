"""Commands that show sessions as pages."""

import os
import sys
from contextlib import closing
from pathlib import Path

import click

from sia_tui.cli import flags
from sia_tui.cli.console import say, warn
from sia_tui.cli.project import project_of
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
@flags.config_option
def web(
    host: str, port: int | None, runs_dir: Path | None, no_browser: bool, config: Path | None
) -> None:
    """Watch every session and run in a browser. The pages are live, and change nothing."""
    from aiohttp.web import run_app

    from sia_tui.report.server import TOKEN_VARIABLE, WebEndpoint, application, listen
    from sia_tui.report.site import Site

    project = project_of(config)
    runs = runs_dir.expanduser().resolve() if runs_dir else project.root / "runs"
    if runs_dir and not runs.is_dir():
        raise ConfigError(f"There is no folder {runs_dir}.", "Check --runs-dir.")
    with listen(host.strip() or "127.0.0.1", port) as listener:
        address, number = listener.getsockname()[:2]
        endpoint = WebEndpoint.at(address, number, os.environ.get(TOKEN_VARIABLE, "").strip())
        say(f"sia web is at {endpoint.url}\nCtrl+C stops it.")
        if endpoint.token:
            warn("note: whoever has that link can read every session, and HTTP is not encrypted.")
        if not no_browser:
            _open(endpoint.url)
        with closing(Site(project, runs)) as site:
            app = application(site, endpoint)
            run_app(app, sock=listener, shutdown_timeout=0.1, print=None)


def _open(url: str) -> None:
    import webbrowser
    from threading import Thread

    # With no desktop, Python would start a text browser in this terminal.
    if sys.platform == "darwin" or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & set(os.environ):
        Thread(target=webbrowser.open, args=(url,), daemon=True).start()
