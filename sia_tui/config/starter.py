"""Writes a first sia.yaml by filling the user's values into the bundled example."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from sia_tui.config.load import Settings
from sia_tui.core.bundled import bundled
from sia_tui.core.errors import ConfigError

_LINE = re.compile(r"( *)(?:# )?(\w+):(?: (?! *#)(.*?))?(?: +(# .*))?")
_EXAMPLE_ITEM = "#   - "
_DEFAULTS = ("max_iterations",)  # the only value of the example that suits any project
_PLAIN = re.compile(r"(?!(?i:null|true|false|yes|no|on|off)\Z)\.{0,2}[\w/][\w./ -]*(?<! )")
_ESCAPES = {"\n": r"\n", "\t": r"\t", '"': r"\"", "\\": r"\\"}
_COMMENT_COLUMN = 34


def write(
    path: Path, settings: Settings, examples: Settings | None = None, *, overwrite: bool = False
) -> None:
    """`examples` are values to show, switched off, for settings that are not set."""
    data = render(settings, examples or {}).encode()
    try:
        with path.open("wb" if overwrite else "xb") as file:
            file.write(data)
    except OSError as error:
        if not overwrite:
            require_absent(path)
        raise ConfigError(f"Cannot write {path}: {error.strerror}.") from error


def require_absent(path: Path) -> None:
    if path.exists():
        raise ConfigError(
            f"{path.name} exists already.", "Edit it, or replace it with `sia init --force`."
        )


def render(settings: Settings, examples: Settings) -> str:
    example = bundled("sia.yaml.example").read_text(encoding="utf-8")
    example = example.replace("Copy this to sia.yaml in your project, and run", "Run")
    lines = [_with_example(line, examples) for line in example.splitlines()]
    return "\n".join(_fill(lines, settings, "")) + "\n"


def _with_example(line: str, examples: Settings) -> str:
    if (match := _LINE.fullmatch(line)) and (value := examples.get(match[2])):
        return _commented(f"# {match[2]}: {yaml_value(value)}", match[4])
    return line


def yaml_value(value: object) -> str:
    """Formats a value on one line, so that both YAML and `Document` read it back exactly."""
    match value:
        case Mapping():
            return "{" + ", ".join(f"{name}: {yaml_value(v)}" for name, v in value.items()) + "}"
        case list() | tuple():
            return f"[{', '.join(map(yaml_value, value))}]"
        case bool():
            return str(value).lower()
    text = str(value)
    if _PLAIN.fullmatch(text):
        return text
    if text.isprintable():
        return "'" + text.replace("'", "''") + "'"
    escaped = (_ESCAPES.get(c) or (c if c.isprintable() else f"\\U{ord(c):08x}") for c in text)
    return f'"{"".join(escaped)}"'


def _fill(lines: list[str], settings: Settings, indent: str) -> Iterator[str]:
    left = dict(settings)
    while lines:
        line = lines.pop(0)
        if not (match := _LINE.fullmatch(line)):
            yield line
            continue
        name, active = match[2], not line.lstrip().startswith("#")
        below = []
        while lines and lines[0].startswith((f"{indent} ", _EXAMPLE_ITEM)):
            below.append(lines.pop(0))
        if active and not match[3]:  # a section
            yield line
            yield from _fill(below, left.pop(name, {}), indent + "  ")
        elif _is_paragraphs(left.get(name)):
            yield f"{indent}{name}: |-"
            yield from (row and f"{indent}  {row}" for row in left.pop(name).split("\n"))
        elif name in left:
            yield _commented(f"{indent}{name}: {yaml_value(left.pop(name))}", match[4])
        elif active and name not in _DEFAULTS:
            yield _commented(f"{indent}# {name}: {match[3]}", match[4])
        else:
            yield from (line, *below)
    yield from (f"{indent}{name}: {yaml_value(value)}" for name, value in left.items())


def _is_paragraphs(value: object) -> bool:
    """Whether it is a text of several lines that a YAML block holds exactly."""
    is_text = isinstance(value, str) and "\n" in value and value == value.strip()
    return is_text and re.sub("[\n\t]", "", str(value)).isprintable()


def _commented(setting: str, comment: str | None) -> str:
    return f"{setting:<{_COMMENT_COLUMN - 2}}  {comment}" if comment else setting
