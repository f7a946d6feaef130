"""Commands for before a first run."""

from pathlib import Path
from textwrap import indent
from typing import Any

import click

from sia_tui.cli import flags, sia_agent
from sia_tui.cli.console import print_notice, say, warn
from sia_tui.cli.signals import INTERRUPTED, run_interruptibly
from sia_tui.core.display import spend
from sia_tui.core.events import Notice
from sia_tui.report import plain


@click.command()
@flags.options(flags.TASK + flags.METHOD)
@click.option("--force", is_flag=True, help="Replace the sia.yaml that is there.")
@click.option(
    "--from",
    "tool",
    type=click.Choice(["openevolve", "shinka", "pi-autoresearch"], case_sensitive=False),
    help="Import the task that this folder holds for that tool.",
)
@click.argument("files", nargs=-1, type=click.Path(dir_okay=False, exists=True, path_type=Path))
def init(force: bool, tool: str | None, files: tuple[Path, ...], settings: dict[str, Any]) -> None:
    """Write a commented sia.yaml. Flags fill in its values.

    The project's own tests become a check if they pass within a minute. --check names others, and
    --check none sets none.

    With --from, FILES are the task's program, evaluator or settings, if their names are unusual.
    """
    from sia_tui.cli.init_checks import with_model, with_tests
    from sia_tui.config import starter
    from sia_tui.config.direction import direction_in_name
    from sia_tui.config.load import starting_config
    from sia_tui.config.root import settings_file
    from sia_tui.evaluate.metric import Metric
    from sia_tui.importers import read_task
    from sia_tui.session.project_files import likely_targets, likely_tests, profiler_of

    if declines_tests := settings.get("checks") == ("none",):
        del settings["checks"]
    config = starting_config(settings)  # checks the flags, without the file they replace
    if config.metric:
        Metric(config.metric)
    root = config.root  # never a project above this folder
    file = settings_file(root) or root / "sia.yaml"
    if tool:
        task = read_task(tool, root, files, settings)
        written = " and ".join(task.write(file, overwrite=force))
        say(f"{task.summary()}\n\nWrote {written}. Next, run `sia check` and `sia run`.")
        return
    if files:
        raise click.UsageError(f"Got {files[0]}, but files are named only with --from.")
    if not force:
        starter.require_absent(file)
    found = likely_tests(root, likely_targets(root))
    settings |= {} if declines_tests else with_tests(config, found)
    if {"model", "base_url"} & settings.get("llm", {}).keys() and config.llm.provider != "tuner":
        settings["llm"] |= with_model(config)
    profiler = profiler_of(config.main_command)
    examples = {"checks": found[:1], "diagnose": profiler, "direction": config.direction.value}
    starter.write(file, settings, examples, overwrite=force)
    needed = ["target", "evaluate", *([] if config.benchmark else ["metric"])]
    missing = ", ".join(name for name in needed if name not in settings)
    first = f"Set {missing} in it, then run" if missing else "Next, run"
    say(f"Wrote {file.name}. {first} `sia check` and `sia run`.")
    if profiler and not config.diagnose and config.llm.provider != "tuner":
        say("To show the model where the time goes, switch on its `diagnose` line.")
    if config.metric and not ("direction" in settings or direction_in_name(config.metric)):
        warn(
            f"warning: sia will keep changes that raise `{config.metric}`, as its name does not say"
            " which way is better. If lower is better, set `direction: minimize`."
        )


@click.command()
@flags.options(flags.TASK + flags.GENERATIONS + flags.METHOD)
@flags.config_option
def check(config: Path | None, settings: dict[str, Any]) -> int:
    """Test the evaluation, the sandbox and the provider. Exits 1 on a problem.

    It breaks each target for one measurement, to see the score react.
    """
    from sia_tui.session.preflight import Grade, preflight
    from sia_tui.session.task_check import check_task

    grades = set()

    def tell(topic: str, grade: Grade, text: str) -> None:
        grades.add(grade)
        say(f"{grade.upper():<9}{topic:<10}{text}".replace("\n", "\n" + " " * 19))

    async def run() -> int:
        loaded, notes = sia_agent.load_with_variables(config, settings)
        for note in notes:
            print_notice(Notice(note))
        if loaded.has_task:
            await check_task(loaded, tell)
        else:
            await preflight(loaded, tell, print_notice)
        return int(Grade.PROBLEM in grades)

    code = run_interruptibly(run())
    return INTERRUPTED if code is None else code


@click.command()
@flags.options(flags.TASK + flags.METHOD)
@flags.config_option
def plan(config: Path | None, settings: dict[str, Any]) -> None:
    """A dry run: the model's ideas, and a first diff. Measures nothing and writes nothing."""
    import yaml

    from sia_tui.config.load import load_config
    from sia_tui.session.plan import Planner

    planner = Planner(load_config(config, settings))
    shown = planner.config.model_dump(mode="json", exclude_defaults=True)
    shown |= {"target": planner.targets, "direction": planner.config.direction.value}
    say("Settings\n" + indent(yaml.safe_dump(shown, sort_keys=False, allow_unicode=True), "  "))
    result = planner.run(print_notice)
    say("Ideas\n" + indent(result.ideas.strip(), "  "))
    if result.problem:
        say(f"\nNo usable diff: {result.problem}")
    else:
        say(f"\nFirst diff\n{result.diff}\nGuards\n{plain.verdicts(result.verdicts)}")
    ran = "measured" if planner.config.diagnose else "run"
    say(f"\nNothing was {ran} or written. Spent {spend(result.usage)}.")
