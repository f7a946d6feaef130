"""Which files only the hold-out command may read."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path

from sia_tui.config.schema import Config
from sia_tui.config.scope import Scope
from sia_tui.config.scripts import executed_scripts
from sia_tui.core.errors import ConfigError

_WORD = re.compile(r"""(?<=")[^"]+(?=")|(?<=')[^']+(?=')|[^\s"'=;|&<>()]+""")


def held_out(config: Config) -> list[Path]:
    """`holdout_data`, and what only the hold-out command names. Links are resolved."""
    paths = list(_named_only_by_holdout(config))
    for pattern in config.holdout_data:
        if not (found := _matches(pattern, config.root)):
            raise ConfigError(f"holdout_data: {pattern} matches no file.", "Check the path.")
        paths += found
    return sorted(set(paths))


def hidden_from_candidates(config: Config) -> list[Path]:
    """The same without the targets, which a model is shown in any case."""
    scope = Scope.of(config)

    def is_editable(path: Path) -> bool:
        name = os.path.relpath(path, config.root)
        inside = path.is_relative_to(config.root)
        return inside and scope.is_target(name) and not scope.is_protected(name)

    return [path for path in held_out(config) if not is_editable(path)]


def _named_only_by_holdout(config: Config) -> Iterator[Path]:
    if not config.holdout:
        return
    others = (config.build, config.evaluate, config.benchmark, config.recover, *config.checks)
    needed = {path for command in others if command for path in _named(command, config.root)}
    needed |= {config.root / name for name in (*Scope.of(config).targets, *config.context)}
    for path in _named(config.holdout, config.root):
        is_own = path.is_relative_to(config.root) or _is_data(path)
        if is_own and not _is_program(path) and not any(p.is_relative_to(path) for p in needed):
            yield path


def _is_data(path: Path) -> bool:
    """As opposed to /usr/bin/python, /dev/null or /tmp, which every command needs."""
    return len(path.parts) > 2 if path.is_dir() else path.is_file() and not os.access(path, os.X_OK)


def _is_program(path: Path) -> bool:
    """Part of a Python environment, which other commands may use without naming it."""
    return any((folder / "pyvenv.cfg").exists() for folder in (path, *path.parents))


def _named(command: str, root: Path) -> Iterator[Path]:
    yield from (root / script for script in executed_scripts(command, root))
    folders = [root, *(root / name for name in re.findall(r"\bcd\s+([^\s;&|]+)", command))]
    for word in _WORD.findall(re.sub(r"\bcd\s+[^\s;&|]+|\d*>>?\s*\S+", " ", command)):
        for folder in folders:
            yield from _matches(word, folder)


def _matches(pattern: str, folder: Path) -> list[Path]:
    pattern = os.path.expanduser(pattern)  # noqa: PTH111 - Path's raises for an unknown user
    names = {pattern, *glob.glob(pattern, root_dir=folder, recursive=True)}  # noqa: PTH207
    found = (folder / name for name in names if os.access(folder / name, os.F_OK))
    return [Path(os.path.realpath(path)) for path in found]
