"""Starting, resuming or attaching to a session, in this process or detached."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sia_tui.cli import flags, sia_agent
from sia_tui.cli.project import project_of
from sia_tui.cli.watch import has_screen, watch
from sia_tui.core.events import Notice

if TYPE_CHECKING:
    from sia_tui.session.run import Session


@dataclass(frozen=True)
class LaunchRequest:
    config: Path | None
    settings: dict[str, Any]  # from flags
    resume: bool = False
    session: str | None = None
    headless: bool = False
    as_json: bool = False
    detach: bool = False
    pages: tuple[str, int | None] | None = None  # the host and the port to serve them on

    @contextmanager
    def open(self, *, attended: bool) -> Iterator["Session"]:
        from sia_tui.session.run import Session

        with ExitStack() as stack:
            notices = self._serve_pages(stack)
            if self.resume:
                opened = Session.resume(self.config, self.session, self.settings, attended=attended)
            else:
                config, notes = sia_agent.load_with_variables(self.config, self.settings)
                notices += map(Notice, notes)
                opened = Session.new(config, attended=attended)
            session = stack.enter_context(opened)
            session.opening_notices += notices
            yield session

    def _serve_pages(self, stack: ExitStack) -> list[Notice]:
        if not self.pages:
            return []
        from sia_tui.report.serving import cautions, serving

        project = project_of(self.config, self.settings)
        endpoint = stack.enter_context(serving(project, project.root / "runs", *self.pages))
        return [Notice(f"While this runs, its pages are at {endpoint.url}"), *cautions(endpoint)]

    def run(self) -> int:
        """Returns the exit code."""
        from sia_tui.config.files import locate, ui_settings

        as_json = self.as_json
        if self.detach:
            from sia_tui.cli.detach import start_detached

            root = locate(self.config, self.settings)[0]
            return start_detached(partial(self.open, attended=True), root, as_json=as_json)
        screen = has_screen(headless=self.headless, as_json=as_json)
        looks = ui_settings(self.config, self.settings)
        return watch(partial(self.open, attended=screen), looks, screen=screen, as_json=as_json)


@click.command()
@flags.options(flags.TASK + flags.GENERATIONS + flags.EVOLUTION + flags.METHOD)
@sia_agent.run_options
@flags.config_option
@flags.launch_options
def run(web_host: str | None, web_port: int | None, no_web: bool, **request: Any) -> int:
    """Run the loop on this project. Flags beat sia.yaml."""
    serves = (web_host, web_port) != (None, None) and not no_web
    return LaunchRequest(pages=(web_host or "", web_port) if serves else None, **request).run()


@click.command()
@flags.session_options
@flags.options(flags.EVOLUTION + flags.METHOD)
@flags.launch_options
def resume(**request: Any) -> int:
    """Go on with a session. Flags beat the settings that it stored."""
    return LaunchRequest(resume=True, **request).run()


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
