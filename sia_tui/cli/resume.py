from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sia_tui.cli import flags
from sia_tui.cli.watch import has_screen, watch

if TYPE_CHECKING:
    from sia_tui.session import Session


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
    from sia_tui.config.files import glance

    screen, settings = has_screen(headless=headless, as_json=as_json), flags.settings(given)

    def stored() -> AbstractContextManager["Session"]:
        from sia_tui.session import Session

        return Session.resume(config, session, settings, attended=screen)

    return watch(stored, glance(config, settings), screen=screen, as_json=as_json)
