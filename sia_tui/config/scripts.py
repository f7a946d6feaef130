"""Finding the project's scripts that a shell command executes, as opposed to reads."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Iterator
from contextlib import suppress
from itertools import dropwhile
from pathlib import Path

IMPORTED_SCRIPT = "sia_evaluate.py"  # `sia init --from` writes it; it tells a model nothing
_WRAPPER = re.compile(
    r"\w+=.*|-.*|[\d.,]+[smh]?|env|exec|time|timeout|nice|taskset|uv|poetry|pipenv|run|npx"
    r"|if|then|else|do|!|\{"
)
_INTERPRETER = re.compile(
    r"(python|pypy)[\d.]*|\$\{?SIA_PYTHON\}?|pytest|node|deno|bun|tsx|ts-node|(ba|da|z)?sh"
    r"|source|\.|ruby|perl|php|lua|julia|Rscript"
)
_OPTIONS_WITH_VALUE = ("-W", "-X", "-k", "-p", "-r", "--require", "--import", "--loader")


def project_python(root: Path) -> str:
    """The interpreter to write into a command for this project."""
    own = (name for name in (".venv/bin/python", "venv/bin/python") if (root / name).exists())
    return next(own, "python" if shutil.which("python") else "python3")


def executed_scripts(command: str, root: Path, folder: Path | None = None) -> Iterator[str]:
    folder = folder or root
    for words in _simple_commands(command):
        if words[0] == "cd" and len(words) > 1:
            folder = folder / words[1]
        if words[0] in ("npm", "yarn", "pnpm") and folder.is_relative_to(root):
            yield from _package_scripts(folder, words[1:], root)
        for name in _scripts(words):
            path = Path(os.path.realpath(folder / name))
            if path.is_relative_to(root) and os.path.isfile(path):  # noqa: PTH113 - never raises
                yield path.relative_to(root).as_posix()
                break


def _package_scripts(folder: Path, arguments: list[str], root: Path) -> Iterator[str]:
    """package.json, and the files that the named script runs. Nested npm calls are not followed."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        manifest = (folder / "package.json").resolve()
        scripts = json.loads(manifest.read_bytes())["scripts"]
        yield manifest.relative_to(root).as_posix()
        for name in scripts.keys() & set(arguments):
            yield from executed_scripts(
                re.sub(r"\b(npm|yarn|pnpm)\b", ":", scripts[name]), root, folder
            )


def _simple_commands(command: str) -> Iterator[list[str]]:
    lexer = shlex.shlex(command.replace("\\\n", " "), posix=True, punctuation_chars="();|&\n")
    lexer.whitespace, lexer.whitespace_split = " \t\r", True
    try:
        tokens = [*lexer, ";"]
    except ValueError:
        return  # an open quote, which the shell will report
    words: list[str] = []
    for token in tokens:
        if token.strip("();|&\n"):
            words.append(token)
        else:
            if words := list(dropwhile(_WRAPPER.fullmatch, words)):
                yield words
            words = []


def _scripts(words: list[str]) -> list[str]:
    """Possible paths of a simple command's script. The first that exists is the script."""
    program, *arguments = words
    if program == "make":
        return ["GNUmakefile", "makefile", "Makefile"]
    if not _INTERPRETER.fullmatch(program.rsplit("/", 1)[-1]):
        return [program] if "/" in program or "." in program else []  # as after `uv run`
    for index, argument in enumerate(arguments):
        rest = arguments[index + 1 :]
        if argument == "-m" and rest:
            module = rest[0].replace(".", "/")
            return [f"{module}.py", f"{module}/__main__.py", *_scripts(rest)]
        if argument == "-c" and rest and program.endswith("sh"):
            return [name for inner in _simple_commands(rest[0]) for name in _scripts(inner)]
        is_value = words[index] in _OPTIONS_WITH_VALUE
        if not argument.startswith("-") and not is_value and argument != "run":
            return [argument]
    return []
