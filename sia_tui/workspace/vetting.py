"""Finding out whether a command in a copy uses the project's own targets instead."""

import asyncio
import os
import re
import statistics
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from sia_tui.core.display import one_line
from sia_tui.core.errors import SiaError
from sia_tui.core.events import Emit, Notice
from sia_tui.sandbox import CommandResult
from sia_tui.store.files import Files
from sia_tui.workspace.pool import Order

_BROKEN = b"} sia broke this file on purpose, for one measurement, to see the score react (\n"
_ALONE = 5  # with more targets than this, all are broken at once
REPEATS = 3  # one measurement of a noisy score lands far off too often
_SHUT_OUT = re.compile(r"permission denied|not permitted|no such file|EACCES|EPERM|ENOENT", re.I)
_POINTERS = ("*.pth", "*.egg-link", "__editable__*.py")
_GUESS = "An editable install or an absolute path may lead to the project's own files."
_FIX = (
    "Have the command use paths from the folder that it starts in, as in `PYTHONPATH=src python"
    " ...`. Or install bubblewrap, which shows each copy at the project's own"
    " path. Or use --workers 1."
)

UNCHECKED = Notice(
    "The current version has no metric, so it cannot be checked that a copy measures its own"
    " targets. `sia check` with the same --workers does that, once it has one.",
    warning=True,
)

Measure = Callable[[Order], Awaitable[CommandResult]]


class Untrusted(SiaError):
    """Measurements in copies would not be of the candidates."""

    def __init__(self, message: str, hint: str = _FIX) -> None:
        super().__init__(message, hint)


def groups(files: Files) -> dict[str, list[str]]:
    """The targets to break together, under a name for a person."""
    if len(files) <= _ALONE:
        return {path: [path] for path in sorted(files)}
    return {"every target": sorted(files)}


def broken(files: Files, paths: list[str]) -> Files:
    return {**files, **{path: replace(files[path], data=_BROKEN) for path in paths}}


def refuse_if_shut_out(order: Order, result: CommandResult) -> None:
    """For the user's own version, in a copy that is not at the project's path."""
    if result.exit_code == 0 and not result.problem:
        return
    inside = _mention(order.workspace.root)
    for line in reversed(result.log.splitlines()):
        if inside.search(line) and _SHUT_OUT.search(line):
            raise Untrusted(
                "Workers cannot be used: in a copy, the command reaches for the project itself"
                f" ({one_line(line)}). {_cause(order) or _GUESS}"
            )


async def vet(measure: Measure, order: Order, intact: CommandResult, emit: Emit) -> None:
    """Break the targets in a copy, which a command that reads the project's own cannot notice."""
    if intact.value is None:
        emit(UNCHECKED)
        return
    parts, values = groups(order.files), [intact.value]
    tops = sorted({path.split("/")[0] for path in order.files})
    # Broken together, a script at the root would react for a package that is installed.
    if len(tops) <= _ALONE < len(order.files):
        parts = {top: [path for path in order.files if path.split("/")[0] == top] for top in tops}
    ignored = [
        name
        for name, paths in parts.items()
        if not await _reacts(measure, order, paths, intact.exit_code, values)
    ]
    if not ignored:
        return
    finding = f"with {', '.join(ignored)} broken in a copy, the result is the same"
    cause = await asyncio.to_thread(_cause, order)
    if cause or len(ignored) == len(parts):
        raise Untrusted(f"Workers cannot be used: {finding}. {cause or _GUESS}")
    text = f"Check that the evaluation reads no target by its full path: {finding}."
    emit(Notice(text, warning=True))


async def _reacts(
    measure: Measure, order: Order, paths: list[str], exit_code: int | None, values: list[float]
) -> bool:
    """`values` are the intact version's. More are added if the noise has to be known."""
    for _ in range(REPEATS):
        result = await measure(replace(order, files=broken(order.files, paths)))
        if result.value is None or result.exit_code != exit_code:
            return True
        if result.value in values:
            return False
        for _ in range(REPEATS - len(values)):
            if (again := (await measure(order)).value) is not None:
                values.append(again)
        if len(set(values)) < 2:
            return True
        if abs(result.value - statistics.mean(values)) <= 3 * statistics.stdev(values):
            return False
    return True


def _cause(order: Order) -> str:
    """What leads from a copy back to the project, if that can be found."""
    root = order.workspace.root
    inside = _mention(root)
    for file in _installs(root):
        if inside.search(_start_of(file)):
            return f"The editable install {file} points at the project."
    if inside.search(order.command):
        return "The command names the project by its full path."
    for file in order.workspace.read_only:
        if inside.search(_start_of(file)):
            return f"{os.path.relpath(file, root)} names the project by its full path."
    return ""


def _installs(root: Path) -> Iterator[Path]:
    """The files by which the Python environments in reach can point at a project."""
    programs = (Path(part).parent for part in os.environ.get("PATH", "").split(":") if part)
    own = (mark.parent for mark in root.glob("*/pyvenv.cfg"))
    for prefix in dict.fromkeys([*own, *programs, Path(sys.prefix), Path.home() / ".local"]):
        for pattern in _POINTERS:
            with suppress(OSError):
                yield from sorted(prefix.glob(f"lib/python*/*-packages/{pattern}"))


def _mention(root: Path) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w.-]){re.escape(str(root))}(?![\w.-])")


def _start_of(file: Path) -> str:
    with suppress(OSError):
        if file.is_file():
            with file.open(errors="replace") as text:
                return text.read(100_000)
    return ""
