"""The `sia` command. A command's module imports the heavy parts only when it runs."""

import gc
import os
import shutil
import sys
import traceback
from contextlib import suppress

import click

from sia_tui.cli.completion import completion
from sia_tui.cli.console import warn
from sia_tui.cli.demo import demo
from sia_tui.cli.finish import finish
from sia_tui.cli.guard import guard
from sia_tui.cli.history import history, notebook, rollback, show
from sia_tui.cli.launch import attach, resume, run
from sia_tui.cli.prepare import check, init, plan
from sia_tui.cli.profiles import profiles
from sia_tui.cli.prune import prune
from sia_tui.cli.report import report, web
from sia_tui.cli.signals import INTERRUPTED
from sia_tui.cli.steer import approve, note, reject, status, stop
from sia_tui.cli.tasks import tasks
from sia_tui.cli.watch import has_screen
from sia_tui.core.errors import ConfigError, SiaError, require_unix
from sia_tui.report import jsonl

GC_THRESHOLD = 50_000  # at Python's own, collecting takes over half the time to read a journal


@click.group(
    commands=[
        *(run, demo, init, check, plan, guard, resume, history, show, rollback),
        *(attach, status, stop, note, approve, reject),
        *(notebook, finish, report, web, prune, tasks, profiles, completion),
    ],
    invoke_without_command=True,
    context_settings={
        "help_option_names": ["-h", "--help"],
        "token_normalize_func": lambda name: name.replace("_", "-"),
        "max_content_width": 100,
    },
    epilog="Start with `sia demo`. Add --debug to any command to see an error's traceback.",
)
@click.version_option(package_name="sia-tui")
@click.pass_context
def sia(context: click.Context) -> int:
    """Improve anything measurable: a model proposes changes, and those that measure better stay.

    With no command, it sets this project up on the screen, or lists its sessions.
    """
    require_unix()
    bare = context.invoked_subcommand is None
    if bare and not has_screen(headless=False, as_json=False):
        click.echo(context.get_help())
        return 0
    if not shutil.which("git"):
        raise SiaError(
            "sia needs git, and there is none on PATH.",
            "Install it: `apt install git`, or `xcode-select --install` on macOS.",
        )
    if not bare:
        return 0
    from sia_tui.cli.home import home

    return home()


def main() -> None:
    gc.set_threshold(GC_THRESHOLD)
    arguments = [argument for argument in sys.argv[1:] if argument != "--debug"]
    if any(a.startswith("--task") for a in arguments) and arguments[0].startswith("--"):
        arguments.insert(0, "run")  # as sia-agent is called
    try:
        code = sia.main(arguments, "sia", standalone_mode=False) or 0
    except (click.Abort, KeyboardInterrupt):
        code = INTERRUPTED
    except Exception as error:
        if "--debug" in sys.argv:
            traceback.print_exc()
        code = _report(error, as_json="--json" in arguments)
    try:
        sys.stdout.flush()
    except OSError:  # a closed pipe, which Python would report again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(code)


def _report(cause: Exception, *, as_json: bool) -> int:
    error = SiaError.of(cause)
    if isinstance(cause, click.UsageError):
        command = cause.ctx.command_path if cause.ctx else "sia"
        error = ConfigError(cause.format_message(), f"See `{command} --help`.")
    if as_json:
        with suppress(OSError):
            print(jsonl.line("error", message=error.message, hint=error.hint), flush=True)
    warn(f"error: {error.message}" + (f"\n{error.hint}" if error.hint else ""))
    return error.exit_code
