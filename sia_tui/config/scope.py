"""Which files of a project may be edited, and which must stay as they are."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import chain
from pathlib import Path

from sia_tui.config.holdout_names import named_only_by_holdout
from sia_tui.config.schema import Config
from sia_tui.config.scripts import executed_scripts
from sia_tui.core.errors import ConfigError

CACHE_FOLDERS = frozenset(
    {".git", ".sia", ".venv", "node_modules", "__pycache__"}
    | {".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"}
)
_SOURCE = re.compile(r"\.(py|pyx|[cm]?[jt]sx?|[ch](c|pp)?|cu|rs|go|java|kt|rb|jl|lua|R|sh|sql|md)$")

_OURS = frozenset({".git", ".sia"})  # a copy has its own, which must never replace the project's


@dataclass(frozen=True)
class Scope:
    """Patterns are files, folders or globs, relative to `root`, with links resolved."""

    root: Path
    targets: tuple[str, ...]
    protected: tuple[str, ...]
    outputs: tuple[str, ...] = ()

    @classmethod
    def of(cls, config: Config) -> "Scope":
        root = config.root
        targets = tuple(_inside(root, pattern, "target") for pattern in config.target)
        named = [_inside(root, pattern, "protect") for pattern in config.protect]
        held = (os.path.relpath(root / os.path.expanduser(p), root) for p in config.holdout_data)  # noqa: PTH111
        named += (path for path in held if not path.startswith("../"))
        named += {"sia.yaml", config.file.name if config.file else "sia.yaml"}
        for target in targets:
            if any(_covers(pattern, target) for pattern in named):
                raise ConfigError(f"{target} is a target, but it is protected.", "Choose one.")
        named += _holdout_data_among(targets, config)
        executed = (path for line in config.commands for path in executed_scripts(line, root))
        scripts = (path for path in executed if not _is_built(root / path))
        outputs = tuple(_inside(root, pattern, "outputs") for pattern in config.outputs)
        return cls(root, targets, tuple(sorted({*named, *(set(scripts) - set(targets))})), outputs)

    def is_target(self, path: str) -> bool:
        return any(self._names(pattern, path) for pattern in self.targets)

    def is_protected(self, path: str) -> bool:
        # Letter case is ignored, as some file systems do.
        return any(_covers(pattern.lower(), path.lower()) for pattern in self.protected)

    def is_output(self, path: str) -> bool:
        named = any(self._names(pattern, path) for pattern in self.outputs)
        return named and not self.is_protected(path) and _OURS.isdisjoint(path.split("/"))

    def protected_paths(self) -> list[str]:
        """The protected files and folders that exist now."""
        return [
            path
            for pattern in self.protected
            for path in ([pattern] if (self.root / pattern).exists() else self.expand(pattern))
        ]

    def expand(self, pattern: str) -> list[str]:
        """The files that a pattern names now, caches and links aside."""
        if Path(self.root, pattern).is_file():
            return [pattern]
        found = self._walk(self.root / fixed_part(pattern))
        return sorted(path for path in found if self._names(pattern, path))

    def names_a_file(self, setting: str) -> bool:
        return bool(self.expand(_inside(self.root, setting, "protect")))

    def _names(self, pattern: str, path: str) -> bool:
        """A name that exists, such as app/[id], is not a glob as well."""
        if "[" in pattern and os.path.lexists(self.root / pattern):
            pattern = glob.escape(pattern)
        return _covers(pattern, path)

    def _walk(self, top: Path) -> Iterator[str]:
        for folder, subfolders, names in os.walk(top):
            subfolders[:] = [name for name in subfolders if name not in CACHE_FOLDERS]
            for path in (Path(folder, name) for name in names):
                if path.is_file() and not path.is_symlink():
                    yield path.relative_to(self.root).as_posix()


def fixed_part(pattern: str) -> str:
    """The folders before a pattern's first wildcard, or all of it if it has none."""
    return re.split(r"[^/]*[*?[]", pattern)[0].rstrip("/")


def _holdout_data_among(targets: tuple[str, ...], config: Config) -> Iterator[str]:
    """Paths under a target that only the hold-out command names, unless they hold source code."""
    for path in named_only_by_holdout(config):
        name = os.path.relpath(path, config.root)
        if not name.startswith("../") and any(_covers(fixed_part(t) or ".", name) for t in targets):
            files = chain([path], path.rglob("*"))
            if not any(_SOURCE.search(file.name) for file in files):
                yield name


def _is_built(program: Path) -> bool:
    """A binary, or CMake's Makefile. A build has to replace it, as in `make && ./bench`."""
    with suppress(OSError), program.open("rb") as file:
        return b"\0" in (start := file.read(256)) or start.startswith(b"# CMAKE generated")
    return False


def _inside(root: Path, pattern: str, setting: str) -> str:
    try:
        path = (root / Path(pattern).expanduser()).resolve()
        path.exists()  # raises for a name that is too long
    except (OSError, RuntimeError, ValueError) as error:  # also a loop of links, or ~nobody
        raise ConfigError(
            f"{setting}: {pattern[:200]!r} is not a usable path.", "Check it."
        ) from error
    if not path.is_relative_to(root):
        raise ConfigError(
            f"{setting}: {pattern} is outside the project, {root}.",
            "Run sia, or put sia.yaml, in a folder that holds it.",
        )
    return path.relative_to(root).as_posix()


def _covers(pattern: str, path: str) -> bool:
    """Whether the pattern matches the path, or a folder above it."""
    return pattern == "." or _match(pattern.split("/"), path.split("/"))


def _match(pattern: list[str], path: list[str]) -> bool:
    if not pattern or not path:
        return not pattern
    if pattern[0] == "**":
        return _match(pattern[1:], path) or _match(pattern, path[1:])
    same = path[0] == pattern[0] or fnmatchcase(path[0], pattern[0])
    return same and _match(pattern[1:], path[1:])
