"""The flags that commands share, each tied to the setting that it overrides."""

import glob
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import click

from sia_tui.cli.completion import one_of, sessions, themes
from sia_tui.cli.console import warn

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Flag:
    names: str
    value: str  # shown in the help. "" is a switch, and a trailing "..." may be repeated
    setting: str
    help: str

    @property
    def key(self) -> str:
        return self.setting.replace(".", "__")


TASK = (
    Flag("--target", "PATH...", "target", "A file, folder or glob to improve."),
    Flag("--evaluate", "COMMAND", "evaluate", "The shell command that measures it."),
    Flag(
        "--metric",
        "METRIC",
        "metric",
        "A regex with one group, a name, FILE.json:a.b, @seconds or @lines.",
    ),
    Flag(
        "--direction",
        "maximize|minimize",
        "direction",
        "Which way is better; by default, from the name.",
    ),
    Flag(
        "--holdout", "COMMAND", "holdout", "Measures each keep on data that the model never sees."
    ),
    Flag("--build", "COMMAND", "build", "Run once for each version, before it is measured."),
    Flag("--diagnose", "COMMAND", "diagnose", "Run on each parent; the model reads its output."),
    Flag("--check", "COMMAND...", "checks", "Must exit 0 before a keep."),
    Flag("--protect", "PATH...", "protect", "May be neither edited nor written by an evaluation."),
    Flag("--benchmark", "COMMAND", "benchmark", "Gate mode: run this, then let --evaluate decide."),
    Flag("--recover", "COMMAND", "recover", "Gate mode: run this after a crash."),
)
GENERATIONS = (
    Flag("--task", "NAME", "task", "Evolve an agent on a bundled task; `sia tasks` lists them."),
    Flag("--task-dir", "DIR", "task_dir", "The same, on any task folder."),
    Flag(
        "--run-id",
        "ID",
        "run_id",
        "Generations go to runs/run_ID; the next free number by default.",
    ),
    Flag("--focus", "harness|weights", "focus", "Improve the agent's code, or train its weights."),
)
EVOLUTION = (
    Flag("--max-gen", "N", "max_gen", "Generations; 3 by default."),
    Flag("--keep", "best|always", "keep", "Build on the best generation, or always on the latest."),
)
METHOD = (
    Flag("--goal", "TEXT", "goal", "What to aim for, in words."),
    Flag("--constraint", "TEXT...", "constraints", "A rule for the model."),
    Flag("--provider", "NAME", "llm.provider", "anthropic, openai, ollama, or tuner (no model)."),
    Flag("--model", "NAME", "llm.model", "The provider's name for the model."),
    Flag("--strong-model", "NAME", "llm.strong_model", "Of the same provider, asked on a stall."),
    Flag("--base-url", "URL", "llm.base_url", "Another server for that provider."),
    Flag("--api-key-env", "NAME", "llm.api_key_env", "The variable with that server's key."),
    Flag(
        "--agent-impl",
        "NAME",
        "llm.agent_impl",
        "How it proposes: direct, tools, command, claude, openhands or pydantic-ai.",
    ),
    Flag("--agent-command", "COMMAND", "llm.agent_command", "Your coding agent, for `command`."),
    Flag(
        "--meta-agent-profile",
        "PROFILE",
        "meta_agent_profile",
        "The model that proposes, by name or path.",
    ),
    Flag(
        "--target-agent-profile",
        "PROFILE",
        "target_agent_profile",
        "The model that the measured code may call.",
    ),
    Flag("--review", "MODE", "review", "What waits for you: each, keeps, risky or none."),
    Flag("--repeats", "N", "judge.repeats", "auto, or a number; 1 is plain keep-if-better."),
    Flag(
        "--max-iterations --max-experiments",
        "N",
        "limits.max_iterations",
        "Proposals; 50 by default.",
    ),
    Flag("--max-measurements", "N", "limits.max_measurements", "Runs of the main command."),
    Flag("--timeout", "DURATION", "limits.timeout_seconds", "For the whole run: 90s, 5m, 1h30m."),
    Flag(
        "--max-cost", "DOLLARS", "limits.max_cost", "No model call may take the session past this."
    ),
    Flag("--max-eval-seconds", "DURATION", "limits.max_eval_seconds", "For one measurement."),
    Flag(
        "--workspace", "copy|project", "workspace", "Measure in a private copy, or in your files."
    ),
    Flag("--workers", "N|ray", "workers", "Measurements at once, in copies or on a Ray cluster."),
    Flag("--sandbox", "BACKEND", "sandbox.backend", "auto, bubblewrap, landlock or none."),
    Flag("--allow-network", "", "sandbox.network", "Let evaluations use the network."),
    Flag("--env", "NAME...", "sandbox.env", "Pass a secret variable on to evaluations."),
    Flag("--theme", "NAME", "theme", "The screen's colours."),
)
_VALUES = {
    "direction": one_of("maximize", "minimize"),
    "llm.provider": one_of("anthropic", "openai", "ollama", "tuner"),
    "llm.agent_impl": one_of("direct", "tools", "command", "claude", "openhands", "pydantic-ai"),
    "workspace": one_of("copy", "project"),
    "focus": one_of("harness", "weights"),
    "review": one_of("each", "keeps", "risky", "none"),
    "sandbox.backend": one_of("auto", "bubblewrap", "landlock", "none"),
    "theme": themes,
}

config_option = click.option(
    "--config",
    type=click.Path(path_type=Path),
    help="The project's sia.yaml; by default, the nearest one from here upwards.",
)
_session_option = click.option(
    "--session",
    metavar="ID",
    shell_complete=sessions,
    help="Any unique prefix; the latest session by default.",
)
json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print JSON, one object to a line."
)
headless_option = click.option(
    "--headless", is_flag=True, help="Print plain lines, with no screen."
)
_detach_option = click.option(
    "--detach", is_flag=True, help="Run in the background, past this terminal; see `sia attach`."
)


def session_options(command: F) -> F:
    """Which session, of which project."""
    return _session_option(config_option(command))


def launch_options(command: F) -> F:
    return _detach_option(headless_option(json_option(command)))


def options(flags: Iterable[Flag]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for flag in reversed(list(flags)):
            command = click.option(
                *flag.names.split(),
                flag.key,
                metavar=flag.value.removesuffix("..."),
                multiple=flag.value.endswith("..."),
                is_flag=None if flag.value else True,  # False would make the value optional
                type=click.Path(readable=False) if flag.value == "PATH..." else None,
                shell_complete=_VALUES.get(flag.setting),
                help=f"{flag.help} Repeats." if flag.value.endswith("...") else flag.help,
            )(command)
        return command

    return decorate


def settings(given: dict[str, Any]) -> dict[str, Any]:
    """The flags that were given, nested as in sia.yaml."""
    nested: dict[str, Any] = {}
    for key, value in given.items():
        if value in (None, (), False):
            continue
        if key in ("target", "protect"):
            value = list(value)
        if key == "sandbox__backend" and value.lower() == "docker":
            warn("note: Docker is not used. sia's own sandbox, named below, stands in for it.")
            value = "auto"
        section, _, name = key.rpartition("__")
        (nested.setdefault(section, {}) if section else nested)[name] = value
    return nested


def project_settings(given: dict[str, Any], config: Path | None) -> dict[str, Any]:
    """As `settings`. A path starts at the current folder if it names something there."""
    from sia_tui.config.files import locate

    nested = settings(given)
    root = locate(config, nested)[0]
    if root != Path.cwd().resolve():
        for key in nested.keys() & {"target", "protect"}:
            nested[key] = [os.path.relpath(p, root) if _is_here(p) else p for p in nested[key]]
        for key in nested.keys() & {"task_dir", "meta_agent_profile", "target_agent_profile"}:
            if _is_here(nested[key]):
                nested[key] = str(Path(nested[key]).absolute())
    return nested


def _is_here(pattern: str) -> bool:
    return os.path.lexists(pattern) or any(glob.iglob(pattern, recursive=True))  # noqa: PTH207
