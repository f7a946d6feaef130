"""Turns a task that was written for another tool into sia's settings."""

from collections.abc import Sequence
from pathlib import Path

from sia_tui.config.load import Settings
from sia_tui.importers import openevolve, pi_autoresearch, shinka
from sia_tui.importers.task import ImportedTask, Request

__all__ = ["ImportedTask", "read_task", "recognise"]

_TOOLS = {"openevolve": openevolve, "shinka": shinka, "pi-autoresearch": pi_autoresearch}


def recognise(root: Path) -> str | None:
    """The tool that this folder's task is for, as `sia init --from` names it."""
    return next((name for name, tool in _TOOLS.items() if tool.recognises(root)), None)


def read_task(tool: str, root: Path, files: Sequence[Path], flags: Settings) -> ImportedTask:
    """`files` are the task's, where they have unusual names. It runs and writes nothing."""
    task: ImportedTask = _TOOLS[tool].read(Request.of(root, files, flags))
    return task.with_flags(flags)
