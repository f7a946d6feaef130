"""Finding the files that the `target` setting names."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches

from sia_tui.config.scope import Scope
from sia_tui.core import jupyter
from sia_tui.core.errors import ConfigError
from sia_tui.core.evolve_blocks import Blocks
from sia_tui.core.secrets import is_sensitive_path
from sia_tui.core.text import decode, encoding_notes, is_text, shown
from sia_tui.store.project import Project

MAX_FILE_BYTES = 4 << 20
MAX_TOTAL_BYTES = 32 << 20
MAX_FILES = 2000
_FEWER = "Name the folders or files that matter."


def find_targets(project: Project, scope: Scope) -> list[str]:
    """A named file must be fit to edit; a folder or glob gives those of its files that are."""
    if not scope.targets:
        raise ConfigError(
            "No target is set.",
            "Name the file to improve with --target, or `target:` in sia.yaml."
            " Only `sia run` takes a task instead.",
        )
    targets: dict[str, int] = {}  # with their sizes
    for pattern in scope.targets:
        is_file = (project.root / pattern).is_file()
        if is_file and (problem := _problem(project, pattern)):
            raise ConfigError(f"The target {pattern} {problem}.")
        for path in [pattern] if is_file else _gather(project, scope, pattern):
            targets[path] = (project.root / path).stat().st_size
        _require_few(targets.values())
    for path in sorted(targets):
        _require_paired_markers(project, path)
    return sorted(targets)


def target_encodings(project: Project, targets: Iterable[str]) -> list[str]:
    """Says which targets are not UTF-8, and what they are read as."""
    present = (path for path in sorted(targets) if (project.root / path).is_file())
    return encoding_notes({path: (project.root / path).read_bytes() for path in present})


def size_limit(path: str) -> int:
    """Most of a notebook may be pictures, which no model is shown."""
    return MAX_TOTAL_BYTES if jupyter.is_named(path) else MAX_FILE_BYTES


def _require_few(sizes: Collection[int]) -> None:
    if len(sizes) > MAX_FILES:
        raise ConfigError(
            f"The targets are {len(sizes):,} files; the limit is {MAX_FILES:,}.", _FEWER
        )
    if sum(sizes) > MAX_TOTAL_BYTES:
        raise ConfigError(
            f"The targets exceed the limit of {MAX_TOTAL_BYTES >> 20} MB in all.", _FEWER
        )


def _require_paired_markers(project: Project, path: str) -> None:
    text = shown(path, (project.root / path).read_bytes())
    if line := "EVOLVE-BLOCK-" in text and Blocks.of(text).unpaired:
        raise ConfigError(
            f"{path}, line {line}: this EVOLVE-BLOCK marker has no partner.",
            "Give each START an END, remove the marker, or name the file in `protect`.",
        )


def _gather(project: Project, scope: Scope, pattern: str) -> list[str]:
    paths = scope.expand(pattern)
    if not paths:
        raise _missing(project, pattern)
    paths = [path for path in paths if not (scope.is_protected(path) or is_sensitive_path(path))]
    ignored = project.ignored(paths)
    paths = [path for path in paths if path not in ignored] or paths
    if len(paths) > MAX_FILES:
        raise ConfigError(
            f"The target {pattern} holds {len(paths):,} files; the limit is {MAX_FILES:,}.",
            _FEWER,
        )
    fit, total = [], 0
    for path in paths:
        if total <= MAX_TOTAL_BYTES and not _problem(project, path):  # no need to read the rest
            fit.append(path)
            total += (project.root / path).stat().st_size
    if not fit:
        raise ConfigError(
            f"The target {pattern} holds no text file that may be edited.",
            "A script that a command runs is protected, unless you name it as a target.",
        )
    return fit


def _problem(project: Project, path: str) -> str:
    file = project.root / path
    if path != path.encode(errors="replace").decode():
        return "has a name that is not UTF-8"
    try:
        if file.stat().st_size > size_limit(path):
            return f"is larger than the limit of {size_limit(path) >> 20} MB"
        if jupyter.is_named(path):
            jupyter.to_text(decode(file.read_bytes()))
        return "" if is_text(file.read_bytes()) else "is not a text file"
    except jupyter.InvalidNotebook as error:
        return str(error)
    except OSError as error:
        return f"cannot be read: {error.strerror}"


def _missing(project: Project, pattern: str) -> ConfigError:
    path = project.root / pattern
    siblings = [str(other.relative_to(project.root)) for other in path.parent.glob("*")]
    nearest = get_close_matches(pattern, set(siblings) - {pattern}, n=1)
    return ConfigError(
        f"The target {pattern} matches no file in {project.root}.",
        f"Did you mean {nearest[0]}?" if nearest else "Paths start at the folder of sia.yaml.",
    )
