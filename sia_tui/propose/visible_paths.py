"""What an agent may see of a project, and what it may not."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from sia_tui.config.holdout import held_out, hidden_from_candidates
from sia_tui.config.schema import Config
from sia_tui.core.secrets import is_sensitive_path
from sia_tui.sandbox.policy import CREDENTIALS, within
from sia_tui.store.project import Project
from sia_tui.workspace.copies_dir import copies_home

_INSTALLED = re.compile(r"(^|/)(site-packages|node_modules)/")


@dataclass(frozen=True)
class VisiblePaths:
    """All paths are absolute, with links resolved. The deepest that covers a path decides."""

    project: Path
    root: Path  # the folder that an agent gets a copy of
    hidden: tuple[Path, ...]
    beside: tuple[Path, ...]  # readable too, where they are
    stems: tuple[Path, ...]  # hidden too is whatever begins so

    @classmethod
    def of(
        cls,
        config: Config,
        folder: Path | None = None,
        hidden: Collection[Path] = (),
        beside: Iterable[Path] = (),
    ) -> "VisiblePaths":
        """Of the project, or of a `folder` in it, with the rest of the project then hidden."""
        root, project = config.root, Project.at(config.root)
        # git has every old text of a target, unmasked, and sia's state has the hold-out's values.
        closed = [project.state, project.git_dir, project.common_dir, copies_home(), *hidden]
        closed += [Path.home() / name for name in CREDENTIALS]
        above = root.parents[: project.prefix.count("/")]  # in the same repository
        closed += [file for top in above for file in top.glob(".env*") if file.is_file()]
        closed += _hidden(config)
        # The results of generations that were run here hold expected answers.
        closed += [root] if folder else [f.parent for f in root.glob("runs/run_*/profiles.json")]
        stems = []
        if config.holdout:
            held = hidden_from_candidates(config)
            closed += [root / "sia.yaml", config.file, *held]
            stems = [path.parent / "__pycache__" / f"{path.stem}." for path in held]
            stems += [root / ".pytest_cache", root / "sia-report-"]  # its cases, and its values
        every = _each(filter(None, closed))
        return cls(root, Path(os.path.realpath(folder or root)), every, _each(beside), _each(stems))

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

    def withholds(self, name: str) -> bool:
        """`name` is relative to `root`."""
        return not self.shows(f"{self.root}/{name}")

    @cached_property
    def _rules(self) -> list[tuple[str, bool]]:
        rules = [(f"{path}/", True) for path in (self.root, *self.beside)]
        tops = tuple(top.casefold() for top, _ in rules)
        starts = (*(f"{path}/" for path in self.hidden), *map(str, self.stems))
        hidden = map(str.casefold, starts)
        rules += [(top, False) for top in hidden if top.startswith(tops)]
        return sorted(rules, key=lambda rule: (-rule[0].count("/"), rule[1]))


def exposed(config: Config, targets: Collection[str]) -> Iterator[str]:
    """Warnings about what seems meant to be private, and is not, as a target is in the prompt."""
    for setting, paths in (("holdout", held_out(config)), ("sandbox.hidden", _hidden(config))):
        for path in _each(paths):
            if any(within(config.root / target, [path]) for target in targets):
                yield (
                    f"`{setting}` names {os.path.relpath(path, config.root)}, which is among the"
                    " targets. To keep it from the model, list it under `protect` too."
                )


def _is_sensitive(top: str, name: str) -> bool:
    """Not a package named `credentials`, a library's cacert.pem, or a venv named .env."""
    if not is_sensitive_path(name) or _INSTALLED.search(name):
        return False
    if os.access(Path(top, name.partition("/")[0], "pyvenv.cfg"), os.F_OK):
        return False
    return is_sensitive_path(f"{name}/") or not os.path.isdir(top + name)  # noqa: PTH112


def _hidden(config: Config) -> list[Path]:
    # Path.expanduser raises for an unknown user.
    return [config.root / os.path.expanduser(name) for name in config.sandbox.hidden]  # noqa: PTH111


def _each(paths: Iterable[Path]) -> tuple[Path, ...]:
    return tuple(dict.fromkeys(Path(os.path.realpath(path)) for path in paths))
