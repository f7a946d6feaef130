from pathlib import Path
from typing import Any

import click

from sia_tui.cli import flags
from sia_tui.cli.watch import has_screen, watch


@click.command()
@flags.session_option
@flags.options(flags.EVOLUTION + flags.METHOD)
@flags.config_option
@flags.headless_option
@flags.json_option
def resume(
    session: str | None, config: Path | None, headless: bool, as_json: bool, **given: Any
) -> int:
    """Go on with a session. Flags beat the settings that it stored."""
    from sia_tui.session import Session

    screen = has_screen(headless=headless, as_json=as_json)
    with Session.resume(config, session, flags.settings(given), attended=screen) as resumed:
        return watch(resumed, screen=screen, as_json=as_json)
