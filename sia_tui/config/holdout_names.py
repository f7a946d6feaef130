"""Finding the files that the hold-out command names, and no other command does."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from sia_tui.config.schema import Config
from sia_tui.config.scripts import executed_scripts

_WORD = re.compile(r"""(?<=")[^"]+(?=")|(?<=')[^']+(?=')|[^\s"'=;|&<>()]+""")
_THIS_FOLDER = re.compile(r"\$PWD\b|\$\{PWD\}|\$\(pwd\)|`pwd`")


def named_only_by_holdout(config: Config) -> Iterator[Path]:
    """The files and folders, with links resolved. Programs and system folders are left out."""
    if not config.holdout:
        return
    root = config.root
    settings = (config.build, config.evaluate, config.benchmark, config.recover, *config.checks)
    others = list(filter(None, settings))
    needed = {path for command in others for path in _named(command, root)}
    needed |= {Path(os.path.realpath(root / name)) for name in config.target}
    # A Makefile may run the hold-out's script on other data. It would not name the data itself.
    mentions = "\n".join([*config.context, *_texts_of_scripts(others, root)])
    scripts = executed_scripts(config.holdout, root)
    needed |= {root / script for script in scripts if Path(script).name in mentions}
    for path in _named(config.holdout, root):
        is_own = path.is_relative_to(root) or _is_data(path)
        if is_own and not _is_program(path) and not any(p.is_relative_to(path) for p in needed):
            yield path


def matches(pattern: str, folder: Path) -> list[Path]:
    pattern = os.path.expanduser(pattern)  # noqa: PTH111 - Path's raises for an unknown user
    names = {pattern, *glob.glob(pattern, root_dir=folder, recursive=True)}  # noqa: PTH207
    found = (folder / name for name in names if os.access(folder / name, os.F_OK))
    return [Path(os.path.realpath(path)) for path in found]


def _texts_of_scripts(commands: list[str], root: Path) -> Iterator[str]:
    for script in {script for command in commands for script in executed_scripts(command, root)}:
        with suppress(OSError), (root / script).open(errors="replace") as file:
            yield file.read(1 << 20)


def _is_data(path: Path) -> bool:
    """False for such paths as /usr/bin/python, /dev/null and /tmp, which every command needs."""
    return len(path.parts) > 2 if path.is_dir() else path.is_file() and not os.access(path, os.X_OK)


def _is_program(path: Path) -> bool:
    """Part of a Python environment, which other commands may use without naming it."""
    return any((folder / "pyvenv.cfg").exists() for folder in (path, *path.parents))


def _named(command: str, root: Path) -> Iterator[Path]:
    yield from (root / script for script in executed_scripts(command, root))
    command = _THIS_FOLDER.sub(".", command)
    folders = [root, *(root / name for name in re.findall(r"\bcd\s+([^\s;&|]+)", command))]
    for word in _WORD.findall(re.sub(r"\bcd\s+[^\s;&|]+|\d*>>?\s*\S+", " ", command)):
        for name in filter(None, {word, *re.split("[,:=]", word)}):
            for folder in folders:
                yield from matches(name, folder)
