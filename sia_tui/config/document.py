"""Reads a YAML settings file leniently, and records the line of each key."""

import re
import string
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml

from sia_tui.core.errors import ConfigError
from sia_tui.core.text import decode, encoding_notes

MAX_BYTES = 256 * 1024
MAX_VALUES = 20_000  # with aliases expanded
MAX_DEPTH = 8
_LONGEST_NAME = 1024  # as in YAML itself, for a key on one line
_THOUSANDS, _NUMBER_SIGN = re.compile(r"\d,\d"), re.compile(r" #\d")
_NEXT_ENTRY = re.compile(r"\n *(- |\w+:(?!//))")
_QUOTE = "Put quotes around the value."

Key = tuple[str | int, ...]


class _Loader(yaml.SafeLoader):
    # People write regexes in double quotes, where YAML refuses `\d` and makes `\b` a backspace.
    ESCAPE_REPLACEMENTS = {  # type: ignore[misc]  # noqa: RUF012
        **{char: f"\\{char}" for char in string.printable.strip() if char not in "xuU"},
        **{char: yaml.SafeLoader.ESCAPE_REPLACEMENTS[char] for char in 'nrt"\\/ '},
    }


@dataclass
class Document:
    """Scalars stay strings: the schema knows their types, and YAML's guesses are often wrong."""

    path: Path
    notes: list[str]  # on how it was read
    values: dict[str, Any] = field(default_factory=dict)
    lines: dict[Key, int] = field(default_factory=dict)
    empty: dict[Key, bool] = field(default_factory=dict)  # True if `null`, False if blank
    _size: int = 0  # characters so far, with aliases expanded

    @classmethod
    def read(cls, path: Path) -> "Document":
        data = read_settings_file(path)
        document = cls(path, encoding_notes({path.name: data}))
        # Text pasted from a web page has no-break spaces, which neither YAML nor sh splits at.
        text = decode(data).replace("\xa0", " ")
        try:
            nodes = [node for node in yaml.compose_all(text, _Loader) if node.value]
        except (yaml.YAMLError, ValueError, OverflowError, RecursionError) as error:
            raise _syntax_error(path, error) from error
        for token, following in pairwise(yaml.scan(text, _Loader)):
            if loss := _silent_loss(token, following, text):
                raise document._error(token, *loss)
        node = nodes[0] if nodes else None
        if nodes[1:]:
            raise document._error(nodes[1], "a second document starts", "Remove the `---` above.")
        if node and not isinstance(node, yaml.MappingNode):
            raise ConfigError(f"{path} must hold settings, one `name: value` to a line.")
        document.values = document._plain(node, ()) if node else {}
        return document

    def where(self, key: Key) -> str:
        return f"{self.path.name}, line {self.lines[key]}"

    def _error(self, at: Any, problem: str, hint: str = "") -> ConfigError:
        return ConfigError(f"{self.path.name}, line {at.start_mark.line + 1}: {problem}.", hint)

    def _plain(self, node: yaml.Node, key: Key) -> Any:
        if len(self.lines) > MAX_VALUES or len(key) > MAX_DEPTH:
            raise ConfigError(f"{self.path} has over {MAX_VALUES} values, or nests too deeply.")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, key)
        if isinstance(node, yaml.SequenceNode):
            self.lines |= {(*key, i): item.start_mark.line + 1 for i, item in enumerate(node.value)}
            items = enumerate(node.value)
            return [
                self._plain(item, (*key, i)) for i, item in items if item.value != "" or item.style
            ]
        self._size += len(node.value)
        if self._size > MAX_BYTES:
            raise ConfigError(f"{self.path} is over {MAX_BYTES // 1024} KB with aliases expanded.")
        return node.value

    def _mapping(self, node: yaml.MappingNode, key: Key) -> dict[str, Any]:
        values = {}
        for name_node, value_node in node.value:
            line = name_node.start_mark.line + 1
            if not isinstance(name_node, yaml.ScalarNode) or len(name_node.value) > _LONGEST_NAME:
                raise self._error(name_node, "a key must be a plain name", _QUOTE)
            if name_node.value == "<<":
                raise self._error(name_node, "`<<` is not supported", "Write the settings out.")
            if found := re.match("(.*?)[:=]", name_node.value):  # what follows may be a secret
                hint = "Put a space after the colon, as in {name: value, name: value}."
                raise self._error(name_node, f"`{found[1]}` is not followed by `: `", hint)
            name = name_node.value.strip()
            if key != ("secondary",):  # those are names that a command prints
                name = re.sub(r"[- ]", "_", name.lower())
            inner = (*key, name)
            if inner in self.lines:
                raise ConfigError(f"{self.where(inner)}: `{name}` is set again on line {line}.")
            self.lines[inner] = line
            if value_node.tag.endswith(":null"):
                self.empty[inner] = bool(value_node.value)
            else:
                values[name] = self._plain(value_node, inner)
        return values


def _silent_loss(token: Any, following: Any, text: str) -> tuple[str, str] | None:
    """Valid YAML that would silently lose a part of what was written, and what to do."""
    if isinstance(token, yaml.TagToken) and token.value[0] != "!!":
        return "YAML drops a `!` that starts a value", _QUOTE
    if not (isinstance(token, yaml.ScalarToken) and token.plain):
        return None
    assert token.start_mark and token.end_mark
    end = token.end_mark.index
    if isinstance(following, yaml.FlowEntryToken) and _THOUSANDS.match(text, end - 1):
        return "the comma in a number ends the value", "Write the number like 1000 or 0.5."
    if " " in token.value and _NUMBER_SIGN.match(text, end):
        return "YAML takes ` #` for the start of a comment", f"{_QUOTE} Or put a space after `#`."
    if _NEXT_ENTRY.search(text, token.start_mark.index, end):
        return "the line below is read as a part of this value", "Check its indentation."
    return None


def read_settings_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from error
    if len(data) > MAX_BYTES:
        raise ConfigError(f"{path} is larger than {MAX_BYTES // 1024} KB.")
    return data


def _syntax_error(path: Path, error: Exception) -> ConfigError:
    if not isinstance(error, yaml.MarkedYAMLError) or not error.problem_mark:
        return ConfigError(f"{path.name} is not valid YAML: {error}")
    where = f"{path.name}, line {error.problem_mark.line + 1}"
    problem = error.problem or ""
    if error.context and error.context_mark:
        problem += f" ({error.context} from line {error.context_mark.line + 1})"
    if "'\\t'" in problem:
        return ConfigError(f"{where}: YAML allows no tab here.", "Use spaces.")
    return ConfigError(
        f"{where}: {problem}.",
        "Check the indentation, and the space after each `name:`. Put quotes around a value that"
        " holds `: ` or starts with a symbol such as @, * or %.",
    )
