from functools import partial
from pathlib import Path

import click

from sia_tui.cli import flags
from sia_tui.cli.watch import has_screen, watch


@click.command()
@flags.session_option
@flags.config_option
@flags.headless_option
@flags.json_option
def attach(session: str | None, config: Path | None, headless: bool, as_json: bool) -> int:
    """Open the screen of a session that is running. Quitting leaves it going."""
    screen = has_screen(headless=headless, as_json=as_json)
    return follow(config, session, screen=screen, as_json=as_json)


def follow(config: Path | None, session: str | None, *, screen: bool, as_json: bool) -> int:
    from sia_tui.config.files import ui_settings
    from sia_tui.session.attached import Attached

    opener = partial(Attached.to, config, session, screen=screen, replay=not screen)
    return watch(opener, ui_settings(config, {}), screen=screen, as_json=as_json, attached=True)
