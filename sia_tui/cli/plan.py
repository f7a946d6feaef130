from pathlib import Path
from typing import Any

import click

from sia_tui.cli import flags
from sia_tui.cli.console import print_notice, say
from sia_tui.core.display import spend
from sia_tui.report import plain


@click.command()
@flags.options(flags.TASK + flags.METHOD)
@flags.config_option
def plan(config: Path | None, **given: Any) -> None:
    """A dry run: the model's ideas, and a first diff. Runs no command and writes nothing."""
    import yaml

    from sia_tui.config.load import load_config
    from sia_tui.session.plan import Planner

    planner = Planner(load_config(config, flags.settings(given, config)))
    settings = planner.config.model_dump(mode="json", exclude_defaults=True)
    shown = settings | {"target": planner.targets, "direction": planner.config.direction.value}
    say(f"Settings\n{_indent(yaml.safe_dump(shown, sort_keys=False, allow_unicode=True))}")
    result = planner.run(print_notice)
    say(f"\nIdeas\n{_indent(result.ideas)}")
    if result.problem:
        say(f"\nNo usable diff: {result.problem}")
    else:
        say(f"\nFirst diff\n{result.diff}\nGuards\n{plain.verdicts(result.verdicts)}")
    say(f"\nNothing was run or written. Spent {spend(result.usage)}.")


def _indent(text: str) -> str:
    return "\n".join(f"  {line}" for line in text.strip().splitlines())
