import re
import shlex
from pathlib import Path

import click

from sia_tui.cli.console import say
from sia_tui.core.bundled import bundled


@click.group(invoke_without_command=True)
@click.pass_context
def tasks(context: click.Context) -> None:
    """List the bundled tasks and examples, or make a task of your own."""
    if context.invoked_subcommand:
        return
    import yaml

    from sia_tui.generations.task import bundled_tasks

    root = bundled("tasks")
    say("Tasks, for `sia run --task NAME`:")
    for name, folder in bundled_tasks().items():
        say(f"  {name:<12}{yaml.safe_load((folder / 'task.yaml').read_bytes())['description']}")
    say("\nExamples, for `sia demo NAME`:")
    for folder in sorted(file.parent for file in root.glob("*/sia.yaml")):
        # An example's README opens with a title, then a clause on what it does.
        opening = (folder / "README.md").read_text("utf-8").split("\n\n")[1]
        say(f"  {folder.name:<12}{re.split('[:.]', opening)[0]}")
    say(f"\nTheir files are in {root}")


@tasks.command()
@click.argument("name", type=click.Path(path_type=Path))
def new(name: Path) -> None:
    """Write a small working task into a new folder, NAME."""
    from sia_tui.generations.scaffold import STARTER, copy_task

    copy_task(STARTER, name)
    say(f"Wrote {name}. Make it yours, starting with {name / 'data/public/task.md'}.")
    _say_how_to_run(name)


@tasks.command("import")
@click.argument("benchmark", type=click.Choice(["gpqa"]))
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--dir",
    "folder",
    type=click.Path(path_type=Path),
    default="gpqa-imported",
    show_default=True,
    help="A new or empty folder for the task.",
)
def import_(benchmark: str, file: Path, folder: Path) -> None:
    """Build the real GPQA task from FILE, your copy of one of its CSV files."""
    from sia_tui.generations.gpqa_import import import_gpqa

    count = import_gpqa(file, folder)
    say(f"Wrote {count} {benchmark} question{'s' * (count != 1)} to {folder}.")
    say("Its authors ask that they not be published, and a run's trajectories hold them too.")
    _say_how_to_run(folder)


def _say_how_to_run(folder: Path) -> None:
    say(f"Run it with: sia run --task_dir {shlex.quote(str(folder))}")
