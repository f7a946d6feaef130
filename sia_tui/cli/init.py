from typing import Any

import click

from sia_tui.cli import flags
from sia_tui.cli.console import say


@click.command()
@flags.options(flags.TASK + flags.METHOD)
@click.option("--force", is_flag=True, help="Replace the sia.yaml that is there.")
def init(force: bool, **given: Any) -> None:
    """Write a commented sia.yaml. Flags fill in its values."""
    from sia_tui.config import starter
    from sia_tui.config.files import locate
    from sia_tui.config.load import restore_config
    from sia_tui.evaluate.metric import Metric

    settings = flags.settings(given)
    config = restore_config(None, {}, settings)  # checks the flags, without the file they replace
    if config.metric:
        Metric(config.metric)
    root, file = locate(None)
    file = file or root / "sia.yaml"
    starter.write(file, settings, overwrite=force)
    needed = ["target", "evaluate", *([] if config.benchmark else ["metric"])]
    missing = ", ".join(name for name in needed if name not in settings)
    first = f"Set {missing} in it, then run" if missing else "Next, run"
    say(f"Wrote {file.name}. {first} `sia check` and `sia run`.")
