from pathlib import Path
from typing import Any

import click

from sia_tui.cli import flags
from sia_tui.cli.launch import LaunchRequest, detach_option


@click.command()
@flags.options(flags.TASK + flags.GENERATIONS + flags.EVOLUTION + flags.METHOD)
@flags.ignored_options
@flags.config_option
@detach_option
@flags.headless_option
@flags.json_option
def run(config: Path | None, detach: bool, headless: bool, as_json: bool, **given: Any) -> int:
    """Run the loop on this project. Flags beat sia.yaml."""
    launch = LaunchRequest(config, flags.settings(given, config))
    return launch.run(headless=headless, as_json=as_json, detach=detach)
