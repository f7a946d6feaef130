"""Bare `sia`: set a project up, or choose one of its sessions."""

from contextlib import ExitStack, nullcontext

from sia_tui.cli.console import say
from sia_tui.cli.launch import LaunchRequest, follow
from sia_tui.cli.watch import watch
from sia_tui.config.files import UiSettings
from sia_tui.config.load import load_config
from sia_tui.core.errors import SiaError
from sia_tui.importers import read_task, recognise
from sia_tui.session.channel.client import running
from sia_tui.session.recording import Recording
from sia_tui.session.run import Session
from sia_tui.session.setup import Overview
from sia_tui.tui import browse
from sia_tui.tui.home import ImportApp, SessionChoice, SessionsApp, SetupApp


def home() -> int:
    """Returns the exit code. An error in opening a session is shown in the session list."""
    problem = None
    while True:
        overview = Overview.read()
        known = overview.config.file or overview.sessions
        live = running(overview.config.root)
        pick = SessionsApp(overview, problem, live).ask() if known else SessionChoice("new")
        if pick is None:
            return 0
        if pick.action == "attach":
            return follow(None, pick.session, screen=True, as_json=False)
        if pick.action == "new" and not overview.config.file:
            if (imported := _offer_import()) is None:
                return 0
            if imported:
                continue
            return _set_up()
        with ExitStack() as stack:
            try:
                if pick.action == "browse":
                    browse(stack.enter_context(Recording.open(None, pick.session, {})))
                    problem = None
                    continue
                session = stack.enter_context(
                    Session.resume(None, pick.session, {}, attended=True)
                    if pick.session
                    else Session.new(load_config(), attended=True)
                )
            except SiaError as error:
                problem = error
                continue
            looks = UiSettings(session.config.theme, session.config.keymap)
            return watch(lambda: nullcontext(session), looks, screen=True, as_json=False)  # noqa: B023


def _offer_import() -> bool | None:
    """Whether another tool's task was imported. None if the person quit."""
    config = load_config()
    if not (tool := recognise(config.root)):
        return False
    try:
        task = read_task(tool, config.root, (), {})
    except SiaError as error:
        return ImportApp(config, tool, error).ask()
    if answer := ImportApp(config, tool, task).ask():
        say(f"{task.summary()}\n\nWrote {' and '.join(task.write(config.root / 'sia.yaml'))}.")
    return answer


def _set_up() -> int:
    app = SetupApp(load_config())
    ending = app.ask()
    if ending == "write":
        problem = app.draft.provider_problem
        first = f"{problem.rstrip('.')}: mend that first. " if problem else ""
        say(f"Wrote sia.yaml. {first}`sia run` starts a session.")
    return LaunchRequest(None, {}).run() if ending == "start" else 0
