"""Guesses from a project's files: what to improve, and what measures, tests and profiles it."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from glob import escape
from itertools import islice
from pathlib import Path, PurePosixPath

from sia_tui.config.scope import CACHE_FOLDERS
from sia_tui.config.scripts import project_python
from sia_tui.core.secrets import is_sensitive_path
from sia_tui.core.text import decode
from sia_tui.store.project import git

_MAX_FILES = 20_000  # sia may be started in a home folder
_MAX_SCRIPTS = 6
_HEAD_BYTES = 32_000
_MEASURES = re.compile(r"bench|eval(?:uate)?(?![a-z])|measure|score|verify|grade", re.I)
_TESTS = re.compile(r"(?<![a-z])(?:conftest|tests?|spec)(?![a-z])", re.I)
_TEST_FILES = ("test_*.py", "*_test.py", "conftest.py", "*_test.go", "*.test.*", "*.spec.*")
_TEST_FOLDERS = ("test", "tests", "__tests__", "testdata")
_PROMISING = re.compile(r"prompt|optimi|solution|solver|train|model|agent|param|main|lib\.", re.I)
_CHORES = re.compile(
    r"(?:^|/)(?:\.|readme|licen[sc]e|changelog|makefile|__init__|__main__|setup\.|pyproject|package"
    r"|cargo\.|requirements|docs/)|\.lock$",
    re.I,
)
_SOURCE = re.compile(r"\.(?:py|rs|[jt]sx?|mjs|c|cc|cpp|cu|go|java|rb|jl|sql|md|txt|ya?ml|toml)$")
_PYTHON_TEST = re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*_test|tests)\.py$")
_TEST_SCRIPT = re.compile(r"(?:scripts/)?(?:run[-_]?)?tests?(?:\.(?:sh|py|m?js|rb))?")
_TEST_TOOLS = {
    "Cargo.toml": "cargo test",
    "go.mod": "go test ./...",
    "pom.xml": "mvn --offline -q test",
    "gradlew": "./gradlew --offline test",
}
_MAX_LEFT_OUT = 10
_ARGUMENTS = r"(?: [^|&;<>]*)?"


def likely_targets(root: Path) -> list[str]:
    """The project's files, with those first that a measuring script mentions."""
    found = git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    listed = os.fsdecode(found.stdout).split("\0")[:-1] or _walk(root)
    files = {path for path in islice(listed, _MAX_FILES) if _is_offered(root, path)}
    mentioned = {
        word for script in _scripts(files) for word in re.findall(r"[\w-]+", head(root / script))
    }

    def rank(path: str) -> tuple[object, ...]:
        return (
            bool(_CHORES.search(path)),
            bool(_MEASURES.search(path) or _TESTS.search(path)),
            not _SOURCE.search(path),
            PurePosixPath(path).stem not in mentioned,
            not _PROMISING.search(path),
            path.count("/"),
            path,
        )

    return sorted(files, key=rank)


def likely_commands(root: Path, files: list[str], targets: list[str]) -> list[str]:
    jobs = r"((?:bench|eval|measure|score)[\w-]*)"
    commands = [
        *_running(root, (path for path in _scripts(set(files)) if path not in targets)),
        *(f"make {job}" for job in re.findall(rf"(?m)^{jobs}:", head(root / "Makefile"))),
        *(f"npm run {job}" for job in re.findall(rf'"{jobs}": *"', head(root / "package.json"))),
        *(["cargo bench"] if "Cargo.toml" in files else []),
        *(["go test -bench=. ./..."] if "go.mod" in files else []),
        *likely_tests(root, files),
        *_running(root, targets[:2]),
    ]
    return list(dict.fromkeys(commands))


def likely_tests(root: Path, files: list[str]) -> list[str]:
    """A language's own runner comes first, since a make target often installs or lints too."""
    commands = [*_python_tests(root, files)]
    commands += (command for file, command in _TEST_TOOLS.items() if file in files)
    if re.search(r'"test": *"(?!echo .*no test)', head(root / "package.json")):
        locks = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn"}
        commands.append(next((locks[f] for f in locks if f in files), "npm") + " test")
    jobs = re.findall(r"(?m)^(tests?|check) *:(?!=)", head(root / "Makefile"))
    commands += (f"make {job}" for job in sorted(jobs, reverse=True))
    commands += _running(root, filter(_TEST_SCRIPT.fullmatch, files))
    return list(dict.fromkeys(commands))


def _python_tests(root: Path, files: list[str]) -> list[str]:
    named = islice(filter(_PYTHON_TEST.search, files), 20)
    tests = {path: text for path in named if "def test" in (text := head(root / path))}
    if not tests:
        return []
    python = project_python(root)
    if "/" not in python and "poetry.lock" in files:
        python = "poetry run python"
    commands = [f"{python} -m pytest -q"]
    if cases := [path for path, text in tests.items() if "TestCase" in text]:
        folder = os.path.commonpath([PurePosixPath(path).parent for path in cases])
        is_found = not folder or f"{folder}/__init__.py" in files
        where = "" if is_found else f" discover -s {shlex.quote(folder)}"
        lacks_pytest = "/" in python and not (root / python).with_name("pytest").exists()
        commands.insert(0 if lacks_pytest else 1, f"{python} -m unittest{where}")
    return commands


def without_failing_tests(command: str, output: str) -> str:
    """The pytest command without the few tests that fail in its output, or "" if there is none."""
    failed = re.findall(r"(?m)^(?:FAILED|ERROR) (\S+::.*?)(?: - .*)?$", output)
    if not (0 < len(failed) <= _MAX_LEFT_OUT and re.search(rf"pytest{_ARGUMENTS}$", command)):
        return ""
    return " ".join([command, *(f"--deselect {shlex.quote(t)}" for t in dict.fromkeys(failed))])


def tests_among(targets: list[str], named: Iterable[str]) -> list[str]:
    """Patterns for the test files that a folder or a glob made targets. None if all are tests."""

    def pattern(path: PurePosixPath) -> str:
        for folder in reversed(path.parents):  # not the folder itself, as tests may write there
            if folder.name in _TEST_FOLDERS and path.suffix:
                return f"{escape(str(folder))}/**/*{escape(path.suffix)}"
        kind = next((kind for kind in _TEST_FILES if fnmatchcase(path.name, kind)), "")
        return kind and str(PurePosixPath(escape(str(path.parent)), kind))

    patterns = {pattern(PurePosixPath(path)) for path in targets}
    wanted = {pattern(PurePosixPath(path)) for path in named}
    return sorted(patterns - wanted - {""}) if "" in patterns else []


def profiler_of(command: str) -> str:
    """The command under a profiler, or "" if it is not one plain script."""
    if run := re.fullmatch(rf"([^|&;<>]*?python[\d.]*) ((?:-m \S+|\S+\.py){_ARGUMENTS})", command):
        return f'{run[1]} "$SIA_PROFILER" {run[2]}'
    if run := re.fullmatch(rf"node (\S+\.[cm]?js{_ARGUMENTS})", command):
        return f"node --prof {run[1]} > /dev/null && node --prof-process isolate-*.log | head -n 40"
    return ""


def _running(root: Path, paths: Iterable[str]) -> Iterator[str]:
    programs = {
        ".py": project_python(root),
        ".js": "node",
        ".mjs": "node",
        ".sh": "sh",
        ".rb": "ruby",
    }
    for path in paths:
        suffix = PurePosixPath(path).suffix
        is_in_environment = suffix == ".py" and "/" in programs[".py"]  # a #! line would miss it
        is_program = os.access(root / path, os.X_OK) and head(root / path).startswith("#!")
        if is_program and not is_in_environment:
            yield shlex.quote(f"./{path}")
        elif suffix in programs:
            yield f"{programs[suffix]} {shlex.quote(path)}"


def head(path: Path) -> str:
    """The start of a file, or "" if it is none that can be read."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return decode(file.read(_HEAD_BYTES))
    return ""


def _walk(root: Path) -> Iterator[str]:
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = sorted(n for n in subfolders if n[0] != "." and n not in CACHE_FOLDERS)
        yield from (os.path.relpath(f"{folder}/{name}", root) for name in names)


def _is_offered(root: Path, path: str) -> bool:
    unfit = CACHE_FOLDERS.intersection(path.split("/")) or not path.isprintable()
    # Unlike Path's own, this never raises.
    return not (unfit or is_sensitive_path(path)) and os.path.isfile(root / path)  # noqa: PTH113


def _scripts(files: set[str]) -> list[str]:
    """The files whose names say that they measure something."""
    named = (
        path
        for path in files
        if PurePosixPath(path).suffix in ("", ".py", ".sh", ".js", ".mjs", ".rb")
        if _MEASURES.search(PurePosixPath(path).name) or (_TESTS.match(path) and "/" not in path)
    )
    ranked = sorted(named, key=lambda path: (not _MEASURES.search(path), path.count("/"), path))
    return ranked[:_MAX_SCRIPTS]
