"""Normalises the quoting and escaping of commands, in whatever language they are embedded.

A shell parser would not do: most commands sit in the strings and argument lists of other
languages, or in prose. The result is not valid in any language, but patterns can read it.
"""

import re
from collections.abc import Callable

_PLUS = r"' ?\+ ?'"
SOFT_END = "\r"  # a line end inside a command, kept so that lines can still be counted


def _soft(match: re.Match[str]) -> str:
    return " " + SOFT_END * match[0].count("\n")


def _character(match: re.Match[str]) -> str:
    character = chr(int(match[1], 16))
    return character if character.isprintable() else " "


def _program(match: re.Match[str]) -> str:
    name = match[1].lower()
    return {"rm": "rm -f", "shell": "sh"}.get(name, name)  # as make defines them


_STEPS: tuple[tuple[str, str | Callable[[re.Match[str]], str]], ...] = (
    (r"\r|\$\{IFS\}|\$IFS\b|\\t", " "),
    (r"\\(?:x|u00)([0-7][0-9a-fA-F])", _character),
    (r"\\\n", _soft),
    (r"\\n", ";"),
    (r"\\(?=[\w\"'])", ""),  # \rm, r\m, \"
    (r"\"", "'"),
    (_PLUS, ""),  # "r" + "m"
    (r"\$[({]?(RM|SHELL|SUDO|CURL|WGET|CHMOD|DD)\b(?::?[-=]\w++)?[)}]?", _program),
    (r"`(?<=[{(\[]`)(\w++)`(?=[,}])", r"'\1'"),  # Go's raw strings
    (r"\.?\b(rm|sudo|dd|curl|wget)\((?=')", r" ['\1', "),  # sh.rm("-rf"), connection.sudo("x")
    (r"' ?\+?\n[ \t]*+(?:\+ )?[rbf]?'", _soft),  # a string that goes on in the next line
    (r":(?<![^ (,\[]:)(\w++)(?=,)|(?<=\[)([\w./-]++)(?=,)", r"'\1\2'"),  # :rm, :x and [rm, x]
    (r"'(?<=\b[rbfu]')(?!'\w|m')", " '"),  # f"rm ...": no quote inside a word, unlike r''m
    (r"'(?<=\w')'?(?=\w)", ""),  # r''m, "su"do
    (r"\)\s*+\.args?\(", _soft),  # Command::new("rm").arg("-rf")
    (r"\n(?<=[\[(|]\n)|\n(?<=',\n|\),\n|&&\n)", SOFT_END),  # a list or a chain goes on
    (r"\n(?<!\n\n)(?=[ \t]*+- '?[-/\d])", SOFT_END),  # more of a YAML argument list
)
_COMPILED = [(re.compile(pattern), replacement) for pattern, replacement in _STEPS]
_VALUE = r"'?(?:/dev/[\w/]{1,40}+|(?:0o?)?777|-[rRf]{2}|rm|sudo)'?(?![^\s;])"
_NAME = re.compile(
    rf"(?<![\w$-])(?P<set>[A-Za-z_]\w*+) ?[:?]?=(?!=) ?(?=(?P<value>{_VALUE})?)"
    r"|(?:\$\{|\$\(|#\{|\{)(?P<inside>\w++)[})]|\$?(?<!\w)(?P<bare>\w++)"
)
_ASSIGNS_VALUE = re.compile(rf"= ?{_VALUE}")


def normalize(text: str) -> str:
    """The text with one kind of quote, no escapes, and "\\n" only where a command ends."""
    for pattern, replacement in _COMPILED:
        text = pattern.sub(replacement, text)
    return _with_values(text) if _ASSIGNS_VALUE.search(text) else text


def _with_values(text: str) -> str:
    """Substitutes variables that hold a device, a file mode, a flag or a command."""
    values: dict[str, str | None] = {}

    def value(match: re.Match[str]) -> str:
        if match["set"]:
            values[match["set"]] = match["value"]
        elif known := values.get(match["inside"] or match["bare"]):
            return known if match[0] == match["bare"] else known.strip("'")
        return match[0]

    return re.sub(_PLUS, "", _NAME.sub(value, text))


def words(command: str) -> list[str]:
    """The words of a normalised shell line or argument list."""
    return re.findall(r"[^\s',()\[\]]+", command)
