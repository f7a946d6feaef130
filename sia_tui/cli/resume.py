from pathlib import Path
from typing import Any

import click

from sia_tui.cli import flags
from sia_tui.cli.launch import LaunchRequest, detach_option


@click.command()
@flags.session_option
@flags.options(flags.EVOLUTION + flags.METHOD)
@flags.config_option
@detach_option
@flags.headless_option
@flags.json_option
def resume(
    session: str | None,
    config: Path | None,
    detach: bool,
    headless: bool,
    as_json: bool,
    **given: Any,
) -> int:
    """Go on with a session. Flags beat the settings that it stored."""
    launch = LaunchRequest(config, flags.settings(given), resume=True, session=session)
    return launch.run(headless=headless, as_json=as_json, detach=detach)
