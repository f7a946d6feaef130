"""Starting or resuming a session, in this process or detached."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sia_tui.cli.watch import has_screen, watch

if TYPE_CHECKING:
    from sia_tui.session import Session

detach_option = click.option(
    "--detach", is_flag=True, help="Run in the background, past this terminal; see `sia attach`."
)


@dataclass(frozen=True)
class LaunchRequest:
    config: Path | None
    settings: dict[str, Any]  # from flags
    resume: bool = False
    session: str | None = None

    def open(self, *, attended: bool) -> AbstractContextManager["Session"]:
        from sia_tui.config.load import load_config
        from sia_tui.session import Session

        if self.resume:
            return Session.resume(self.config, self.session, self.settings, attended=attended)
        return Session.new(load_config(self.config, self.settings), attended=attended)

    def run(self, *, headless: bool = False, as_json: bool = False, detach: bool = False) -> int:
        """Returns the exit code."""
        from sia_tui.config.files import ui_settings

        if detach:
            from sia_tui.cli.detach import start_detached

            return start_detached(vars(self), as_json=as_json)
        screen = has_screen(headless=headless, as_json=as_json)
        looks = ui_settings(self.config, self.settings)
        return watch(partial(self.open, attended=screen), looks, screen=screen, as_json=as_json)
