"""What `sia init` finds out before it writes: which tests must pass, and if the model exists."""

from typing import Any

import click

from sia_tui.cli.console import say, warn
from sia_tui.cli.signals import run_interruptibly
from sia_tui.cli.watch import has_screen
from sia_tui.config.schema import Config
from sia_tui.core.display import duration, one_line
from sia_tui.core.errors import SiaError
from sia_tui.evaluate.context import end_of
from sia_tui.sandbox import sandbox_hint
from sia_tui.session import project_files, setup
from sia_tui.session.model_offers import ServerModels

_TRY_SECONDS = 60
_RISK = "Without `checks`, a change that breaks the program may be kept."


def with_tests(config: Config, found: list[str]) -> dict[str, Any]:
    """The settings for the tests. With nobody to ask, the project's own are taken if they pass."""
    if config.checks:
        checks = list(config.checks)
        if not all(_failure(config, command) is None for command in checks):
            warn("warning: No change is kept until the checks pass.")
    elif has_screen(headless=False, as_json=False):
        checks = _ask(config, found)
    else:
        checks = _first_that_passes(config, found if config.target else [])
    if not checks:
        warn(f"warning: {_RISK}" + (f" The project's own may be `{found[0]}`." if found else ""))
        return {}
    try:
        tests = project_files.tests_among(setup.targets_of(config), config.target)
    except SiaError:  # there is no target yet
        tests = []
    return {"checks": checks} | ({"protect": [*config.protect, *tests]} if tests else {})


def _ask(config: Config, found: list[str]) -> list[str]:
    offers = [*found, "none"]
    while True:
        question = "Which tests must keep passing? Give a command, or none"
        command = click.prompt(question, offers.pop(0) if offers else "none").strip()
        if command.lower() in ("none", ""):
            return []
        if (output := _failure(config, command)) is None:
            return [command]
        if rest := project_files.without_failing_tests(command, output):
            offers.insert(0, rest)
        elif click.confirm("Use it anyway? No change is kept until it passes"):
            return [command]


def _first_that_passes(config: Config, found: list[str]) -> list[str]:
    for command in found:
        if (output := _failure(config, command)) is None:
            return [command]
        rest = project_files.without_failing_tests(command, output)
        if rest and _failure(config, rest) is None:
            return [rest]
    return []


def _failure(config: Config, command: str) -> str | None:
    """The output, if the command fails. One that cannot be tried to its end counts as passing."""
    say(f"Trying `{command}` on a copy of the project. Ctrl+C skips that.")
    try:
        result = run_interruptibly(setup.try_command(config, command, timeout=_TRY_SECONDS))
    except SiaError as error:
        warn(f"note: It could not be tried: {error.message}")
        return None
    if not result or result.exit_code is None:
        warn("note: It was stopped before its end. A run tries it again on the baseline.")
    elif result.exit_code == 0:
        say(f"It passes, in {duration(result.seconds)}.")
    else:
        hint = sandbox_hint(result.log, config.sandbox)
        warn(f"It fails, with exit code {result.exit_code}.{end_of(result.log)}\n{hint}".strip())
        return result.log
    return None


def with_model(config: Config) -> dict[str, Any]:
    """What the server's list adds to `llm`. It warns of a name that is not on the list."""
    if not (server := run_interruptibly(ServerModels.ask(config.llm))):
        return {}
    if server.error or not server.names:
        why = server.error.message if server.error else "The server lists no models."
        warn(f"note: The model's name was not checked. {why}")
        return {}
    found = {"base_url": server.llm.base_url} if config.llm.base_url else {}
    if not config.llm.model and len(server.names) == 1:
        return found | {"model": server.names[0]}
    for name in (config.llm.model or "", *filter(None, [config.llm.strong_model])):
        if not server.has(name):
            names = one_line(", ".join(server.like(name) or server.names), 400)
            problem = f"The server lists no model {name}" if name else "No llm.model is set"
            warn(f"warning: {problem}. It has: {names}")
    return found
