import re
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from sia_tui.cli.console import say
from sia_tui.cli.demo import examples
from sia_tui.core.bundled import bundled

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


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
    for name in examples():
        # An example's README opens with a title, then a clause on what it does.
        opening = (root / name / "README.md").read_text("utf-8").split("\n\n")[1]
        say(f"  {name:<12}{re.split('[:.]', opening)[0]}")
    say(f"\nTheir files are in {root}")


@tasks.command()
@click.argument("name", type=click.Path(path_type=Path))
def new(name: Path) -> None:
    """Write a small working task into a new folder, NAME."""
    from sia_tui.generations.scaffold import STARTER, copy_task

    copy_task(STARTER, name)
    first = name / "data/public/task.md"
    _say_how_to_run(name, f"Wrote {name}. Make it yours, starting with {first}.")


@tasks.group("import", no_args_is_help=False)
def import_() -> None:
    """Build a task from a table, from your copy of GPQA, or from an MLE-bench competition."""


def _dir_option(default: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    help = f"A new or empty folder for the task.  [default: {default}]"
    return click.option("--dir", "folder", type=click.Path(path_type=Path), help=help)


@import_.command()
@click.argument("file", type=_FILE)
@_dir_option("gpqa-imported")
def gpqa(file: Path, folder: Path | None) -> None:
    """Build the real GPQA task from FILE, your copy of one of its CSV files."""
    from sia_tui.generations.scaffold.gpqa_import import import_gpqa

    folder = folder or Path("gpqa-imported")
    _say_how_to_run(folder, *import_gpqa(file, folder))


@import_.command()
@click.argument("file", type=_FILE)
@_dir_option("FILE's name, with -task")
@click.option(
    "--label",
    metavar="COLUMN",
    help="What to predict.  [default: one named label, target, class or y, else the last]",
)
@click.option(
    "--metric",
    type=click.Choice(["accuracy", "f1", "rmse", "mae"], case_sensitive=False),
    help="The first two are for classes, the others for amounts.  [default: by the labels]",
)
@click.option(
    "--test-share",
    type=click.FloatRange(0.01, 0.5),
    default=0.2,
    show_default=True,
    help="The share of the rows whose labels are hidden.",
)
@click.option("--seed", type=int, default=0, show_default=True, help="Chooses the split.")
@click.option("--drop", multiple=True, metavar="COLUMN", help="Leave it out. Repeats.")
@click.option(
    "--keep", multiple=True, metavar="COLUMN", help="Keep what looks like an id. Repeats."
)
@click.option(
    "--decimal",
    type=click.Choice(["point", "comma"], case_sensitive=False),
    help="The mark before decimals, where the file leaves it in doubt.",
)
@click.option(
    "--missing",
    multiple=True,
    metavar="LABEL",
    help="What means no label, besides an empty cell. Repeats.  [default: by the labels]",
)
def csv(file: Path, folder: Path | None, **choices: Any) -> None:
    """Turn FILE, a table with a header and a label in each row, into a prediction task."""
    from sia_tui.generations.scaffold.csv_import import CsvOptions, import_csv

    folder = folder or Path(f"{file.stem}-task")
    _say_how_to_run(folder, *import_csv(file, folder, CsvOptions(**choices)))


@import_.command()
@click.argument(
    "source", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@_dir_option("the competition's name, with -task")
@click.option("--python", type=_FILE, help="The Python that has MLE-bench, if sia cannot find it.")
@click.option(
    "--metric",
    type=click.Choice(
        ["accuracy", "f1", "auc", "log-loss", "rmse", "mae", "rmsle"], case_sensitive=False
    ),
    help="Score by this, in place of MLE-bench's grader.",
)
@click.option("--answers", metavar="NAME", help="With --metric: the file in prepared/private.")
@click.option("--id", metavar="COLUMN", help="With --metric.  [default: the sample's first]")
@click.option(
    "--label",
    "labels",
    multiple=True,
    metavar="COLUMN",
    help="With --metric. Repeats.  [default: the sample's others]",
)
@click.option("--sample", metavar="NAME", help="The sample submission, if it has an odd name.")
def mlebench(source: Path, folder: Path | None, **grading: Any) -> None:
    """Link a task to DIR, a competition that `mlebench prepare` has made ready."""
    from sia_tui.generations.scaffold.mlebench_import import (
        Grading,
        competition_at,
        import_mlebench,
    )

    source = competition_at(source)
    folder = folder or Path(f"{source.name}-task")
    _say_how_to_run(folder, *import_mlebench(source, folder, Grading(**grading)))


def _say_how_to_run(folder: Path, *first: str) -> None:
    say("\n".join([*first, f"Run it with: sia run --task_dir {shlex.quote(str(folder))}"]))
