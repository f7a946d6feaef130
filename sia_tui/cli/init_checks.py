"""What `sia init` finds out before it writes: which tests pass, and if the model exists.

Scripts call it, so it asks nothing, and what it cannot find out is only a warning.
"""

import asyncio
from contextlib import suppress
from typing import Any

from sia_tui.cli.console import say, warn
from sia_tui.cli.signals import run_interruptibly
from sia_tui.config.schema import Config
from sia_tui.core.display import duration, one_line
from sia_tui.core.errors import SiaError
from sia_tui.evaluate.context import end_of
from sia_tui.sandbox import sandbox_hint
from sia_tui.session import project_files, setup
from sia_tui.session.model_offers import ServerModels

_TRY_SECONDS = 60  # for all commands together


def with_tests(config: Config, found: list[str]) -> dict[str, Any]:
    """The settings for the tests: those given, or else the project's own if they pass."""
    checks = list(config.checks)
    if not checks and config.target:
        checks = run_interruptibly(_first_that_passes(config, found)) or []
    if not checks:
        own = f" The project's own may be `{found[0]}`." if found else ""
        warn(f"warning: Without `checks`, a change that breaks the program may be kept.{own}")
        return {}
    protect = list(config.protect)
    with suppress(SiaError):  # there is no target yet
        protect += project_files.tests_among(setup.targets_of(config), config.target)
    return {"checks": checks} | ({"protect": protect} if protect else {})


async def _first_that_passes(config: Config, found: list[str]) -> list[str]:
    try:
        async with asyncio.timeout(_TRY_SECONDS):
            for command in found:
                if (output := await _failure(config, command)) is None:
                    return [command]
                rest = project_files.without_failing_tests(command, output)
                if rest and await _failure(config, rest) is None:
                    return [rest]
    except TimeoutError:
        warn(f"note: It was stopped after {duration(_TRY_SECONDS)}.")
    except SiaError as error:
        warn(f"note: It could not be tried: {error.message}")
    return []


async def _failure(config: Config, command: str) -> str | None:
    """The output, if the command fails."""
    say(f"Trying `{command}` on a copy of the project. Ctrl+C skips that.")
    result = await setup.try_command(config, command)
    if result.exit_code == 0:
        say(f"It passes, in {duration(result.seconds)}.")
        return None
    hint = sandbox_hint(result.log, config.sandbox)
    warn(f"It fails.{end_of(result.log)}\n{hint}".strip())
    return result.log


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
