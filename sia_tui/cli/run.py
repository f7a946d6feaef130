from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sia_tui.cli import flags
from sia_tui.cli.watch import has_screen, watch

if TYPE_CHECKING:
    from sia_tui.session import Session


@click.command()
@flags.options(flags.TASK + flags.GENERATIONS + flags.EVOLUTION + flags.METHOD)
@flags.ignored_options
@flags.config_option
@flags.headless_option
@flags.json_option
def run(config: Path | None, headless: bool, as_json: bool, **given: Any) -> int:
    """Run the loop on this project. Flags beat sia.yaml."""
    return start(config, flags.settings(given, config), headless=headless, as_json=as_json)


def start(config: Path | None, settings: dict[str, Any], *, headless: bool, as_json: bool) -> int:
    from sia_tui.config.files import glance

    screen = has_screen(headless=headless, as_json=as_json)

    def new() -> AbstractContextManager["Session"]:
        from sia_tui.config.load import load_config
        from sia_tui.session import Session

        return Session.new(load_config(config, settings), attended=screen)

    return watch(new, glance(config, settings), screen=screen, as_json=as_json)
