"""Shell completion: the script, and completers for session ids, tasks and themes."""

from collections.abc import Callable, Iterable
from contextlib import suppress

import click
from click.shell_completion import get_completion_class

from sia_tui.cli.project import project_of
from sia_tui.core.bundled import bundled
from sia_tui.core.errors import SiaError

Completer = Callable[[click.Context, click.Parameter, str], list[str]]


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes commands in a shell.

    \b
    In ~/.bashrc:                  eval "$(sia completion bash)"
    In ~/.zshrc, after compinit:   eval "$(sia completion zsh)"
    In ~/.config/fish/config.fish: sia completion fish | source
    """
    script = get_completion_class(shell)
    assert script
    for name in ("sia", "sia-tui"):
        click.echo(script(context.find_root().command, {}, name, "_SIA_COMPLETE").source())


def completer(words: Callable[[click.Context], Iterable[str]]) -> Completer:
    def complete(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
        with suppress(SiaError, OSError):  # an error would garble the command line
            return [word for word in words(context) if word.startswith(typed)]
        return []

    return complete


@completer
def sessions(context: click.Context) -> list[str]:
    from sia_tui.store.journal import read

    with read(project_of(context.params.get("config"))) as journal:
        return list(journal.sessions())[::-1]


@completer
def tasks(context: click.Context) -> list[str]:
    from sia_tui.generations.task import bundled_tasks

    return list(bundled_tasks())


@completer
def themes(context: click.Context) -> list[str]:
    from sia_tui.config.files import user_folder

    folders = bundled("themes"), user_folder() / "themes"
    return sorted({file.stem for folder in folders for file in folder.glob("*.yaml")})
