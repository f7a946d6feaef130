"""What an agent may see of a project, and what it may not."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from sia_tui.config.schema import Config
from sia_tui.config.scope import Scope
from sia_tui.config.scripts import executed_scripts
from sia_tui.core.secrets import is_sensitive_path
from sia_tui.measure.policy import CREDENTIALS
from sia_tui.store.project import Project
from sia_tui.workers.yard import yards

_INSTALLED = re.compile(r"(^|/)(site-packages|node_modules)/")
_WORD = re.compile(r"""(?<=")[^"]+(?=")|(?<=')[^']+(?=')|[^\s"'=;|&<>()]+""")


@dataclass(frozen=True)
class Sight:
    """All paths are absolute, with links resolved. The deepest that covers a path decides."""

    project: Path
    root: Path  # the folder that an agent gets a copy of
    hidden: tuple[Path, ...]
    beside: tuple[Path, ...]  # readable too, where they are

    @classmethod
    def of(
        cls,
        config: Config,
        folder: Path | None = None,
        hidden: Iterable[Path] = (),
        beside: Iterable[Path] = (),
    ) -> "Sight":
        """Of the project, or of a `folder` in it, with the rest of the project then hidden."""
        root, project = config.root, Project.at(config.root)
        # git has every old text of a target, unmasked, and sia's state has the hold-out's values.
        closed = [project.state, project.git_dir, project.common_dir, yards(), *hidden]
        closed += [Path.home() / name for name in CREDENTIALS]
        closed += [root / _expanded(name) for name in config.sandbox.hidden]
        closed += [root] if folder else [*_held_out(config), *_runs(root)]
        return cls(root, _real(folder or root), _each(filter(None, closed)), _each(beside))

    def shows(self, path: str) -> bool:
        """`path` is absolute, and its links are resolved."""
        text = f"{path}/"
        folded = text.casefold()  # some file systems find a hidden file under any case
        for top, is_shown in self._rules:
            if is_shown and text.startswith(top):
                return not _is_sensitive(top, text[len(top) : -1])
            if not is_shown and folded.startswith(top):
                return False
        return False

    @cached_property
    def _rules(self) -> list[tuple[str, bool]]:
        rules = [(f"{path}/", True) for path in (self.root, *self.beside)]
        tops = tuple(top.casefold() for top, _ in rules)
        hidden = (f"{path}/".casefold() for path in self.hidden)
        rules += [(top, False) for top in hidden if top.startswith(tops)]
        return sorted(rules, key=lambda rule: (-rule[0].count("/"), rule[1]))


def _is_sensitive(top: str, name: str) -> bool:
    """Not a package named `credentials`, a library's cacert.pem, or a venv named .env."""
    if not is_sensitive_path(name) or _INSTALLED.search(name):
        return False
    if os.access(Path(top, name.partition("/")[0], "pyvenv.cfg"), os.F_OK):
        return False
    return is_sensitive_path(f"{name}/") or not os.path.isdir(top + name)  # noqa: PTH112


def _held_out(config: Config) -> Iterator[Path]:
    """The settings, which name the hold-out's command, and the paths that only that names."""
    if not config.holdout:
        return
    yield from filter(None, (config.root / "sia.yaml", config.file))
    scope = Scope.of(config)
    others = (config.evaluate, config.benchmark, config.recover, *config.checks)
    needed = {path for command in others if command for path in _named(command, config.root)}
    needed |= {config.root / name for name in (*scope.targets, *config.context)}
    for path in _named(config.holdout, config.root):
        is_target = scope.is_target(name := os.path.relpath(path, config.root))
        if is_target and not scope.is_protected(name):
            continue  # it is part of every candidate, and so of the prompt
        is_own = path.is_relative_to(config.root) or _is_data(path)
        if is_own and not any(other.is_relative_to(path) for other in needed):
            yield path


def _is_data(path: Path) -> bool:
    """As opposed to /usr/bin/python, /dev/null or /tmp, which every command needs."""
    return len(path.parts) > 2 if path.is_dir() else path.is_file() and not os.access(path, os.X_OK)


def _named(command: str, root: Path) -> Iterator[Path]:
    yield from (root / script for script in executed_scripts(command, root))
    folders = [root, *(root / name for name in re.findall(r"\bcd\s+([^\s;&|]+)", command))]
    for word in _WORD.findall(re.sub(r"\bcd\s+[^\s;&|]+|\d*>>?\s*\S+", " ", command)):
        for folder in folders:
            for name in {_expanded(word), *glob.glob(_expanded(word), root_dir=folder)}:  # noqa: PTH207
                if os.access(folder / name, os.F_OK):
                    yield _real(folder / name)


def _expanded(name: str) -> str:
    return os.path.expanduser(name)  # noqa: PTH111 - Path's raises for an unknown user


def _runs(root: Path) -> Iterator[Path]:
    """Generations that were run here. Their results hold expected answers."""
    return (file.parent for file in root.glob("runs/run_*/profiles.json"))


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _each(paths: Iterable[Path]) -> tuple[Path, ...]:
    return tuple(dict.fromkeys(map(_real, paths)))
