"""sia-agent's own flags and variables. Each does what it does there, or is refused by name."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sia_tui.cli.console import LEVELS, set_level
from sia_tui.cli.flags import Command
from sia_tui.core.errors import ConfigError

if TYPE_CHECKING:
    from sia_tui.config.schema import Config

_SETTINGS = {
    "SIA_META_AGENT_PROFILE": "meta_agent_profile",
    "SIA_TARGET_AGENT_PROFILE": "target_agent_profile",
    "SIA_MAX_GENERATIONS": "max_gen",
    "SIA_MAX_TURNS": "limits.max_agent_turns",
    "SIA_AGENT_IMPL": "llm.agent_impl",
    "SIA_SANDBOX_MODE": "sandbox.backend",
}
_REFUSED = {"SIA_META_MODEL": "--model", "SIA_TASK_MODEL": "--target-agent-profile"}

log_level_option = click.option(
    "--log-level",
    type=click.Choice(LEVELS, case_sensitive=False),
    envvar="SIA_LOG_LEVEL",
    show_envvar=True,
    expose_value=False,
    callback=lambda context, option, level: set_level(level or "INFO"),
    help="With no screen: debug adds each step, warning hides notes, and error warnings too.",
)


def _refuse_training_sandbox(context: click.Context, option: object, name: str | None) -> None:
    if name is not None and not context.resilient_parsing:
        raise ConfigError(
            f"--training_sandbox {name} cannot be used: sia trains only on this machine.",
            "Leave the flag out to train here, in sia's own sandbox.",
        )


def run_options(command: Command) -> Command:
    for option in (
        log_level_option,
        click.option("--no-web", is_flag=True, hidden=True),
        click.option("--web-host", metavar="HOST", help="The same, on this address."),
        click.option(
            "--web-port",
            type=click.IntRange(0, 65535),
            metavar="PORT",
            help="Serve the pages of `sia web` on this port during the run.",
        ),
        click.option(
            "--training-sandbox", hidden=True, expose_value=False, callback=_refuse_training_sandbox
        ),
    ):
        command = option(command)
    return command


def load_with_variables(path: Path | None, flags: dict[str, Any]) -> tuple["Config", list[str]]:
    """The settings, and a note on each variable that is set. They beat sia.yaml, but no flag.

    They count only for a task, so that one left in a shell's profile changes no other run.
    """
    from sia_tui.config.flat import nested
    from sia_tui.config.load import amend, load_config

    config, notes = load_config(path, flags), []
    for name in (*_REFUSED, *_SETTINGS):
        if not (value := os.environ.get(name, "").strip()):
            continue
        if not config.has_task:
            notes.append(f"{name} is not used, as it is for runs with --task or --task_dir.")
            continue
        if name in _REFUSED:
            raise ConfigError(f"{name} cannot be used.", f"Unset it, and give {_REFUSED[name]}.")
        section, _, key = (setting := _SETTINGS[name]).rpartition(".")
        if key in (flags.get(section, {}) if section else flags):
            continue
        if setting == "sandbox.backend" and value.lower() == "docker":
            value = "auto"
        try:
            config = amend(config, nested({setting: value}))
        except ConfigError as error:
            raise ConfigError(error.message.replace("The command line", name), error.hint) from None
        notes.append(f"{name} sets {setting} to {value}.")
    return config, notes
