"""Brings the many spellings of a command to one, in whatever language it is embedded.

A shell parser would not do: most commands sit in the strings and argument lists of other
languages, or in prose. The result is not valid in any language, but patterns can read it.
"""

import re
from collections.abc import Callable

SOFT_END = "\r"  # a line end inside a command, kept so that lines can still be counted


def _soft(match: re.Match[str]) -> str:
    return " " + SOFT_END * match[0].count("\n")


def _character(match: re.Match[str]) -> str:
    character = chr(int(match[1], 16))
    return character if character.isprintable() else " "


_STEPS: tuple[tuple[str, str | Callable[[re.Match[str]], str]], ...] = (
    (r"\r|\$\{IFS\}|\$IFS\b|\\t", " "),
    (r"\\(?:x|u00)([0-7][0-9a-fA-F])", _character),
    (r"\\\n", _soft),
    (r"\\n", ";"),
    (r"\\(?=[\w\"'])", ""),  # \rm, r\m, \"
    (r"\"", "'"),
    (r"' ?\+ ?'", ""),  # "r" + "m"
    (r"'(?<=\b[rbfu]')(?!'\w|m')", " '"),  # f"rm ...": no quote inside a word, unlike r''m
    (r"'(?<=\w')'?(?=\w)", ""),  # r''m, "su"do
    (r"\)\s*+\.args?\(", _soft),  # Command::new("rm").arg("-rf")
    (r"\n(?<=[\[(|]\n)|\n(?<=',\n)", SOFT_END),  # an argument list or a pipe that goes on
    (r"\n(?<!\n\n)(?=[ \t]*+- '?-)", SOFT_END),  # a flag in a YAML argument list
)
_COMPILED = [(re.compile(pattern), replacement) for pattern, replacement in _STEPS]


def plain(text: str) -> str:
    """The text with one kind of quote, no escapes, and "\\n" only where a command ends."""
    for pattern, replacement in _COMPILED:
        text = pattern.sub(replacement, text)
    return text


def words(command: str) -> list[str]:
    """The words of a plain command, be it a shell line or an argument list."""
    return re.findall(r"[^\s',()\[\]]+", command)
