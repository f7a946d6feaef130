from pathlib import Path

import click

from sia_tui.cli import flags
from sia_tui.cli.console import say
from sia_tui.cli.project import project_of
from sia_tui.core.display import number
from sia_tui.core.errors import ConfigError
from sia_tui.report import jsonl, plain
from sia_tui.store.archive import Archive


@click.command()
@flags.session_option
@click.option("--last", type=click.IntRange(min=1), metavar="N", help="Only the last N.")
@click.option("--sessions", is_flag=True, help="List the sessions instead.")
@flags.json_option
@click.option("--tsv", "as_tsv", is_flag=True, help="Print a table for a spreadsheet.")
@flags.config_option
def history(
    session: str | None,
    last: int | None,
    sessions: bool,
    as_json: bool,
    as_tsv: bool,
    config: Path | None,
) -> None:
    """List a session's experiments, oldest first."""
    from sia_tui.store.journal import read

    if as_tsv and (as_json or sessions):
        other = "--json" if as_json else "--sessions"
        raise ConfigError(f"--tsv cannot be used with {other}.", "Leave one of them out.")
    with read(project_of(config)) as journal:
        if sessions:
            for name, at in list(journal.sessions().items())[-(last or 0) :]:
                archive = Archive(journal.events(name))
                say(jsonl.overview(archive, at) if as_json else plain.overview(archive, at))
            return
        name = journal.find(session)
        archive = Archive(journal.events(name))
    shown = sorted(archive.history, key=lambda experiment: experiment.n)[-(last or 0) :]
    if as_tsv:
        from sia_tui.report import tsv

        assert archive.started
        say(tsv.table(plain.metric_name(archive.started), shown))
        return
    for experiment in shown:
        say(jsonl.experiment(name, experiment) if as_json else plain.experiment(experiment))
    if not as_json:
        current = archive.best
        where = f"at #{current.n}, {number(current.metric)}" if current else "without a baseline"
        say("\n".join([f"Session {name} is {where}.", *plain.file_warnings(archive)]))
