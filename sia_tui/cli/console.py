"""Printing to stdout and stderr, with control characters in untrusted text made visible."""

import shlex
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TextIO

import click

from sia_tui.core.display import duration, one_line, visible
from sia_tui.core.events import Asked, Event, Notice, Phase, StillProposing, Working

LEVELS = ("DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL")


def set_level(level: str) -> None:
    """How much `print_notice` prints, until this command ends."""
    click.get_current_context().meta["level"] = level


def say(text: str) -> None:
    _write(sys.stdout, text)


def warn(text: str) -> None:
    with suppress(OSError):
        _write(sys.stderr, text)


def print_notice(event: Event) -> None:
    context = click.get_current_context(silent=True)
    shown = LEVELS[LEVELS.index(context.meta.get("level", "INFO") if context else "INFO") :]
    if isinstance(event, Notice):
        if ("WARNING" if event.warning else "INFO") in shown:
            warn(f"{'warning' if event.warning else 'note'}: {event.text}")
    elif isinstance(event, Working):
        is_news = event.phase in (Phase.COPYING, Phase.RETRYING, Phase.FINISHED)
        if event.detail and ("INFO" if is_news else "DEBUG") in shown:
            warn(event.detail)
    elif isinstance(event, StillProposing):
        written = f"{event.characters:,} characters" if event.characters else "nothing"
        waited = duration(event.seconds)
        warn(f"#{event.n}: {event.proposer} is at work, and has written {written} in {waited}")
    elif isinstance(event, Asked):
        warn(f"waiting: {one_line(event.question.text)} See `sia status`.")


def print_commands(commands: Mapping[str, str], root: Path) -> None:
    """Print suggested commands, each with its purpose as a shell comment."""
    if not commands:
        return
    width = max(map(len, commands))
    lines = [] if root == Path.cwd().resolve() else [f"cd {shlex.quote(str(root))}"]
    lines += [f"{command:<{width}}  # {purpose}" for command, purpose in commands.items()]
    say("\n".join(["", *lines]))


def _write(stream: TextIO, text: str) -> None:
    printable = visible(text).encode(stream.encoding, "backslashreplace").decode(stream.encoding)
    print(printable, file=stream, flush=True)
