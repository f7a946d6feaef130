"""Commands on a session's past: list it, show an experiment or the notebook, or go back."""

import sys
from pathlib import Path

import click

from sia_tui.account.account import Account
from sia_tui.cli import flags
from sia_tui.cli.console import print_notice, say
from sia_tui.cli.project import project_of
from sia_tui.core.display import number
from sia_tui.core.errors import ConfigError
from sia_tui.core.events import NotebookChanged
from sia_tui.core.notebook import to_text
from sia_tui.report import jsonl, plain, tsv
from sia_tui.store.archive import Archive


@click.command()
@flags.session_options
@click.option("--last", type=click.IntRange(min=1), metavar="N", help="Only the last N.")
@click.option("--sessions", is_flag=True, help="List the sessions instead.")
@flags.json_option
@click.option("--tsv", "as_tsv", is_flag=True, help="Print a table for a spreadsheet.")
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
                account = Account(Archive(journal.events(name)))
                say(jsonl.overview(account, at) if as_json else plain.overview(account, at))
            return
        account = Account(Archive(journal.events(journal.find(session))))
    shown = sorted(account.archive.history, key=lambda experiment: experiment.n)[-(last or 0) :]
    if as_tsv:
        say(tsv.table(account, shown))
    elif as_json:
        for experiment in shown:
            say(jsonl.experiment(account, experiment))
    else:
        rows = [plain.experiment(account, e, account.sequels.get(e.n, "")) for e in shown]
        say("\n".join([*rows, "", f"Session {account.session}", *plain.summary(account)]))


@click.command()
@click.argument("n", type=int)
@flags.session_options
@click.option("--diff", "as_patch", is_flag=True, help="Print just a patch for `git apply`.")
def show(n: int, session: str | None, as_patch: bool, config: Path | None) -> None:
    """Show experiment N: hypothesis, verdicts, diff and log."""
    from sia_tui.store.files import patch
    from sia_tui.store.journal import no_experiment, read

    with read(project_of(config)) as journal:
        name = journal.find(session)
        archive = Archive(journal.events(name))
        experiments = {**archive.open, **archive.experiments}
        if n not in experiments:
            raise no_experiment(name, n)
        experiment = experiments[n]
        if not as_patch:
            say("\n".join(plain.details(Account(archive), experiment, journal.record(name, n))))
            return
        if not experiment.version:
            raise ConfigError(
                f"Experiment {n} was {Account(archive).label(experiment)}, so it has no patch.",
                f"`sia show {n}` shows what was proposed.",
            )
        parent = experiment if experiment.parent is None else experiments[experiment.parent]
        data = patch(journal.version(parent.version or ""), journal.version(experiment.version))
    if sys.stdout.isatty():
        say(data.decode(errors="replace").removesuffix("\n"))
    else:
        sys.stdout.buffer.write(data)


@click.command()
@flags.session_options
def notebook(session: str | None, config: Path | None) -> None:
    """Print the model's notebook: what works, what does not, and its ideas."""
    from sia_tui.store.journal import read

    with read(project_of(config)) as journal:
        name = journal.find(session)
        entries = Archive(journal.events_of_kind(name, NotebookChanged)).notebook
    say(to_text(entries).rstrip() if entries else f"The notebook of session {name} is empty.")


@click.command()
@flags.session_options
@click.option("--to", type=int, default=0, metavar="N", help="An experiment, kept or not.")
def rollback(session: str | None, to: int, config: Path | None) -> None:
    """Restore the targets to before the session, or to experiment N. Nothing is deleted."""
    from sia_tui.session.access import roll_back

    done = roll_back(project_of(config), session, to, print_notice)
    score = "" if done.after.metric is None else f", which scored {number(done.after.metric)}"
    say(f"The targets are those of #{done.after.n} in session {done.session}{score}.")
    say(f"Changed: {', '.join(done.changed) or 'nothing'}.")
    if done.before and done.before.n != done.after.n:
        say(f"To undo this: sia rollback --session {done.session} --to {done.before.n}")
