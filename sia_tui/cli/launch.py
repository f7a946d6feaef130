"""Starting, resuming or attaching to a session, in this process or detached."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sia_tui.cli import flags
from sia_tui.cli.watch import has_screen, watch

if TYPE_CHECKING:
    from sia_tui.session.run import Session


@dataclass(frozen=True)
class LaunchRequest:
    config: Path | None
    settings: dict[str, Any]  # from flags
    resume: bool = False
    session: str | None = None

    def open(self, *, attended: bool) -> AbstractContextManager["Session"]:
        from sia_tui.config.load import load_config
        from sia_tui.session.run import Session

        if self.resume:
            return Session.resume(self.config, self.session, self.settings, attended=attended)
        return Session.new(load_config(self.config, self.settings), attended=attended)

    def run(self, *, headless: bool = False, as_json: bool = False, detach: bool = False) -> int:
        """Returns the exit code."""
        from sia_tui.config.files import locate, ui_settings

        if detach:
            from sia_tui.cli.detach import start_detached

            root = locate(self.config)[0]
            return start_detached(partial(self.open, attended=True), root, as_json=as_json)
        screen = has_screen(headless=headless, as_json=as_json)
        looks = ui_settings(self.config, self.settings)
        return watch(partial(self.open, attended=screen), looks, screen=screen, as_json=as_json)


@click.command()
@flags.options(flags.TASK + flags.GENERATIONS + flags.EVOLUTION + flags.METHOD)
@flags.ignored_options
@flags.config_option
@flags.launch_options
def run(config: Path | None, detach: bool, headless: bool, as_json: bool, **given: Any) -> int:
    """Run the loop on this project. Flags beat sia.yaml."""
    launch = LaunchRequest(config, flags.settings(given, config))
    return launch.run(headless=headless, as_json=as_json, detach=detach)


@click.command()
@flags.session_options
@flags.options(flags.EVOLUTION + flags.METHOD)
@flags.launch_options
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


@click.command()
@flags.session_options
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
