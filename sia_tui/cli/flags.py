"""The flags that commands share, each tied to the setting that it overrides."""

import glob
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any

import click

from sia_tui.cli.completion import completer, sessions, tasks, themes
from sia_tui.cli.console import warn
from sia_tui.config.agents import IMPLS
from sia_tui.config.flat import nested

Command = Callable[..., Any]


@dataclass(frozen=True)
class Flag:
    names: str
    value: str  # for the help. "" is a switch, "a|b" lists choices, and "X..." may be repeated
    setting: str
    help: str

    @property
    def key(self) -> str:
        return self.setting.replace(".", "__")

    def option(self, command: Command) -> Command:
        repeats, choices = self.value.endswith("..."), re.findall("[a-z-]+", self.value)
        words = {"theme": themes, "task": tasks}.get(self.setting, completer(lambda _: choices))
        is_path = self.value in ("PATH...", "DIR")
        return click.option(
            *self.names.split(),
            self.key,
            metavar=self.value.removesuffix("..."),
            multiple=repeats,
            is_flag=None if self.value else True,  # False would make the value optional
            type=click.Path(readable=False) if is_path else None,
            shell_complete=None if is_path else words,
            help=f"{self.help} Repeats." if repeats else self.help,
        )(command)


TASK = (
    Flag("--target", "PATH...", "target", "A file, folder or glob to improve."),
    Flag("--evaluate", "COMMAND", "evaluate", "The shell command that measures it."),
    Flag(
        "--metric",
        "METRIC",
        "metric",
        "A regex with one group, a name, FILE.json:a.b, @seconds or @lines.",
    ),
    Flag("--direction", "maximize|minimize", "direction", "Which way the metric should go."),
    Flag("--holdout", "COMMAND", "holdout", "Measures each keep on data that no model sees."),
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
    Flag(
        "--provider", "anthropic|openai|ollama|tuner", "llm.provider", "The tuner needs no model."
    ),
    Flag("--model", "NAME", "llm.model", "The provider's name for the model."),
    Flag("--strong-model", "NAME", "llm.strong_model", "Of the same provider, asked on a stall."),
    Flag("--base-url", "URL", "llm.base_url", "Another server for that provider."),
    Flag("--api-key-env", "NAME", "llm.api_key_env", "The variable with that server's key."),
    Flag("--agent-impl", "|".join(IMPLS), "llm.agent_impl", "How it proposes."),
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
    Flag("--review", "each|keeps|risky|none", "review", "Which proposals wait for you."),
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
    Flag("--sandbox", "auto|bubblewrap|landlock|none", "sandbox.backend", "Confines commands."),
    Flag("--allow-network", "", "sandbox.network", "Let evaluations use the network."),
    Flag("--env", "NAME...", "sandbox.env", "Pass a secret variable on to evaluations."),
    Flag("--theme", "NAME", "theme", "The screen's colours."),
)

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


def session_options(command: Command) -> Command:
    """Which session, of which project."""
    return _session_option(config_option(command))


def launch_options(command: Command) -> Command:
    return _detach_option(headless_option(json_option(command)))


def options(flags: Sequence[Flag]) -> Callable[[Command], Command]:
    """The command gets those that were given as one argument, `settings`, nested as in sia.yaml."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_settings(**arguments: Any) -> object:
            values = {flag.setting: arguments.pop(flag.key) for flag in flags}
            given = {name: v for name, v in values.items() if v not in (None, (), False)}
            if given.get("sandbox.backend", "").lower() == "docker":
                warn("note: Docker is not used. sia's own sandbox, named below, stands in for it.")
                given["sandbox.backend"] = "auto"
            if "config" in arguments:
                _start_paths_at_root(given, arguments["config"])
            return command(settings=nested(given), **arguments)

        for flag in reversed(flags):
            flag.option(with_settings)
        return with_settings

    return decorate


def _start_paths_at_root(given: dict[str, Any], config: Path | None) -> None:
    """As it was typed, a path starts at the current folder if it names something there."""
    from sia_tui.config.files import locate

    root = locate(config, given)[0]
    if root != Path.cwd().resolve():
        for key in given.keys() & {"target", "protect"}:
            given[key] = [os.path.relpath(p, root) if _is_here(p) else p for p in given[key]]
        for key in given.keys() & {"task_dir", "meta_agent_profile", "target_agent_profile"}:
            if _is_here(given[key]):
                given[key] = str(Path(given[key]).absolute())


def _is_here(pattern: str) -> bool:
    return os.path.lexists(pattern) or any(glob.iglob(pattern, recursive=True))  # noqa: PTH207
