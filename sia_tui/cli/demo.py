import tempfile
from pathlib import Path
from typing import Any

import click

from sia_tui.cli import flags
from sia_tui.cli.completion import completer
from sia_tui.cli.console import warn
from sia_tui.cli.launch import LaunchRequest
from sia_tui.core.bundled import bundled
from sia_tui.core.errors import ConfigError, SiaError

_NEED_A_MODEL = ("primes", "primes-js")  # their gains are in the algorithm, not in its numbers


def examples() -> list[str]:
    return sorted(file.parent.name for file in bundled("tasks").glob("*/sia.yaml"))


@click.command()
@click.argument("name", default="chess-eval", shell_complete=completer(lambda _: examples()))
@click.option(
    "--dir", "folder", type=click.Path(path_type=Path), help="A new or empty folder for it."
)
@flags.options(flags.TASK + flags.METHOD)
@flags.launch_options
def demo(name: str, folder: Path | None, settings: dict[str, Any], **request: Any) -> int:
    """Run a bundled example in a new git repository.

    NAME is chess-eval (the default), circles, primes, primes-js or prompt. The tuner proposes,
    with no model, key or network, unless you name a provider.
    """
    names = examples()
    if name not in names:
        raise ConfigError(f"There is no example {name!r}.", f"Choose from: {', '.join(names)}.")
    if "llm" not in settings:
        settings["llm"] = {"provider": "tuner"}
        if name in _NEED_A_MODEL:
            warn(f"warning: {name} needs a model to gain much. Name one with --provider.")
    folder = _copy(name, folder or _fresh_folder(name))
    warn(f"The example is in {folder}")
    return LaunchRequest(folder / "sia.yaml", settings, **request).run()


def _fresh_folder(name: str) -> Path:
    from sia_tui.store.project import Project

    temp = Path(tempfile.gettempdir())
    return Path(
        tempfile.mkdtemp(prefix=f"sia-{name}-", dir="/tmp" if Project.at(temp).git_dir else temp)
    )


def _copy(name: str, folder: Path) -> Path:
    from sia_tui.generations.scaffold import copy_task
    from sia_tui.store.project import git

    copy_task(bundled("tasks") / name, folder)
    plain = (
        "user.name=sia",
        "user.email=sia@localhost",
        "commit.gpgSign=false",
        "core.hooksPath=/dev/null",
    )
    options = [part for setting in plain for part in ("-c", setting)]
    for command in (["init"], ["add", "."], ["commit", "--message", f"The {name} example"]):
        done = git(folder, *options, *command)
        if done.returncode:
            raise SiaError(f"git {command[0]} failed in {folder}: {done.stderr.decode().strip()}")
    return folder.resolve()
