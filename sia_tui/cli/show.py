import sys
from pathlib import Path

import click

from sia_tui.cli import flags
from sia_tui.cli.console import say
from sia_tui.cli.project import project_of
from sia_tui.core.errors import ConfigError
from sia_tui.report import plain
from sia_tui.store.archive import Archive


@click.command()
@click.argument("n", type=int)
@flags.session_option
@click.option("--diff", "as_patch", is_flag=True, help="Print just a patch for `git apply`.")
@flags.config_option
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
            say("\n".join(plain.details(experiment, journal.record(name, n))))
            return
        if not experiment.version:
            raise ConfigError(
                f"Experiment {n} was {plain.status(experiment)}, so it has no patch.",
                f"`sia show {n}` shows what was proposed.",
            )
        parent = experiment if experiment.parent is None else experiments[experiment.parent]
        data = patch(journal.version(parent.version or ""), journal.version(experiment.version))
    if sys.stdout.isatty():
        say(data.decode(errors="replace").removesuffix("\n"))
    else:
        sys.stdout.buffer.write(data)
