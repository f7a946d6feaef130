"""Bare `sia`: set a project up, or choose one of its sessions."""

from sia_tui.cli.console import say, warn
from sia_tui.cli.run import start
from sia_tui.cli.watch import watch
from sia_tui.core.errors import SiaError


def home() -> int:
    """Returns the exit code. What goes wrong with a choice is shown in the list of sessions."""
    from sia_tui.session import Recording, Session
    from sia_tui.session.setup import Overview
    from sia_tui.tui import browse
    from sia_tui.tui.home import Pick, SessionsApp

    problem = None
    while True:
        overview = Overview.read()
        known = overview.config.file or overview.sessions
        pick = SessionsApp(overview, problem).ask() if known else Pick("new")
        problem = None
        try:
            match pick:
                case Pick("browse", session):
                    with Recording.open(None, session, {}) as recording:
                        browse(recording)
                case Pick("resume", session):
                    with Session.resume(None, session, {}, attended=True) as resumed:
                        return watch(resumed, screen=True, as_json=False)
                case Pick("new") if overview.config.file or _set_up():
                    return start(None, {}, headless=False, as_json=False)
                case _:
                    return 0
        except SiaError as error:
            if not known:
                raise
            problem = error


def _set_up() -> bool:
    """Whether to start a run."""
    from sia_tui.config.load import load_config
    from sia_tui.tui.home import SetupApp

    app = SetupApp(load_config())
    try:
        ending = app.ask()
    finally:
        for warning in app.warnings:
            warn(f"warning: {warning}")
    if ending == "write":
        first = app.draft.obstacle and f"{app.draft.obstacle.rstrip('.')}: mend that first. "
        say(f"Wrote sia.yaml. {first}`sia run` starts a session.")
    return ending == "start"
