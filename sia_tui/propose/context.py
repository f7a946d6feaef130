"""What a model is shown but may not edit: reference files, and how it is measured."""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from sia_tui.config.holdout import hidden_from_candidates
from sia_tui.config.schema import Config
from sia_tui.config.scope import Scope
from sia_tui.config.scripts import IMPORTED_SCRIPT, executed_scripts
from sia_tui.core.errors import ConfigError
from sia_tui.core.secrets import is_sensitive_path
from sia_tui.core.text import is_text, shown
from sia_tui.propose.visible_paths import VisiblePaths
from sia_tui.sandbox.policy import within
from sia_tui.store.targets import size_limit

_SHELL = re.compile(r"\.(ba|z)?sh$|(^|/)[^./]+$")
_FOLLOWED_LINES = 500
_PYTHON = re.compile(r"uv run (?=\w)|(\S*python[\d.]*) ")


def read_context(config: Config, scope: Scope) -> dict[str, str]:
    texts: dict[str, str] = {}
    held = hidden_from_candidates(config)
    for pattern in config.context:
        paths = scope.expand(os.path.normpath(Path(pattern).expanduser()))
        if not paths:
            raise ConfigError(f"context: {pattern} names no file in {config.root}.", "Check it.")
        paths = [path for path in paths if not within((config.root / path).resolve(), held)]
        try:
            found = {path: text for path in paths if (text := _read(config.root, path)) is not None}
        except OSError as error:
            why = f"context: cannot read {error.filename}: {error.strerror}."
            raise ConfigError(why, "Check it.") from error
        if not found:
            raise ConfigError(
                f"context: {pattern} is not text, is the hold-out's, or holds credentials.",
                "Such files are never sent to a model. Take it out of `context`.",
            )
        texts |= found
    return texts


def read_scripts(config: Config, visible: VisiblePaths) -> dict[str, str]:
    """The scripts that the evaluation runs, less those that are hidden or may hold the hold-out.

    One that the hold-out runs too is shown only if the hold-out's data is in other files.
    """
    root, commands = config.root, [c for c in (config.benchmark, config.evaluate) if c]
    shared = set(_scripts([config.holdout or ""], root))
    if any(os.path.relpath(path, root) not in shared for path in hidden_from_candidates(config)):
        shared -= {path for command in commands for path in executed_scripts(command, root)}
    return {
        path: text
        for path, text in _scripts(commands, root).items()
        if path not in (*shared, IMPORTED_SCRIPT) and visible.shows(str(root / path))
    }


def python_version(config: Config) -> str:
    """Such as "3.12", if the command begins with an interpreter whose file's name tells."""
    if isinstance(config.workers, str) or not (named := _PYTHON.match(config.main_command)):
        return ""  # a cluster has its own
    name = named[1] or ".venv/bin/python"
    program = shutil.which(config.root / name if "/" in name else name)
    found = program and re.search(r"python(3\.\d+)$", os.path.realpath(program))
    return found[1] if found else ""


def _scripts(commands: list[str], root: Path) -> dict[str, str]:
    """What the commands run, and what the shell scripts and makefiles among those run in turn."""
    found: dict[str, str] = {}
    paths = [path for command in commands for path in executed_scripts(command, root)]
    for path in paths:
        with suppress(OSError):
            if path not in found and (text := _read(root, path)):
                found[path] = text
                lines = text.split("\n")[:_FOLLOWED_LINES] if _SHELL.search(path) else []
                paths += (p for line in lines for p in executed_scripts(line.lstrip("\t@"), root))
    return found


def _read(root: Path, path: str) -> str | None:
    if is_sensitive_path(path) or is_sensitive_path(os.path.relpath((root / path).resolve(), root)):
        return None
    with (root / path).open("rb") as file:
        data = file.read(size_limit(path))
    return shown(path, data) if is_text(data) else None
