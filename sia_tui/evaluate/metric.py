"""The `metric` setting: which form it is, and what to look for."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

import regex

from sia_tui.config.values import LINES, SECONDS
from sia_tui.core.errors import ConfigError
from sia_tui.evaluate.numerals import NOT_FINITE
from sia_tui.evaluate.printed import VALUE
from sia_tui.evaluate.readers import Clock, Line, Pick, Scanner, Search, Success, WithOthers
from sia_tui.evaluate.result_files import ResultFile
from sia_tui.sandbox.reader import Reader

_NAME = re.compile(r"\w(?:[\w./@ -]*\w)?")
_FILE = re.compile(r"([^()\\]+\.(?i:json|xml$))(?::([^()\\]*))?")
_SYNTAX = re.compile(
    r"\\N\{.*?\}|\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\{[\d,]*\}|\(\?P<\w+>|\(\?\(\w+\)|\(\??|.", re.S
)
_LONGEST, _MOST_REPEATS = 2000, 100_000
# What `[\d.]+` does not expect: a sign, an exponent or thousands.
_UNUSUAL = (
    r"(?<![\w.])(?:[-+\u2212]?\d[\d.]{0,40}[eE][-+]?\d+"
    r"|[-+\u2212]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?(?!\d)|[-+\u2212]\d+(?:\.\d+)?)"
)
_FORMS = (
    "A metric is a regex with one group, such as 'score: ([\\d.]+)'; a printed name, such as"
    " score; FILE.json:key; a tool's report, FILE.json or FILE.xml; @seconds; or @lines."
)


@dataclass(frozen=True)
class Metric:
    """With no `spec`, it reads only the other printed numbers. A bad one raises ConfigError."""

    spec: str | None
    pick: Pick = "last"
    usual: tuple[Line, ...] = ()  # the lines that counted for the baseline

    def __post_init__(self) -> None:
        self.reader(Path())

    def reader(self, root: Path) -> Reader:
        """A fresh one, for one measurement in `root`."""
        return WithOthers(self._reader_of(self.spec, root) if self.spec else Reader())

    def _reader_of(self, spec: str, root: Path) -> Reader:
        if len(spec) > _LONGEST:
            raise ConfigError(f"metric is longer than {_LONGEST:,} characters.", _FORMS)
        if spec == SECONDS:
            return Clock()
        if spec == LINES:
            return Success()
        if file := _FILE.fullmatch(spec):
            return ResultFile(root, file[1], (file[2] or "").strip())
        try:
            search = _for_name(spec) if _NAME.fullmatch(spec) else _for_regex(spec)
        except (re.error, regex.error, OverflowError, RecursionError, ValueError) as error:
            raise ConfigError(f"metric: {spec} is not a valid regex: {error}.", _FORMS) from error
        return Scanner(search, self.pick, self.usual)


def _for_name(name: str) -> Search:
    word = re.escape(name)
    pattern = rf"""{word}(?<![\w./@-]{word})["']?[ \t]*[:=][ \t]*{VALUE}"""
    return Search(name, regex.compile(pattern), needle=name)


def _for_regex(spec: str) -> Search:
    """`re` says what is valid, and `regex` searches, since it can be given a time limit."""
    plain = re.compile(spec, re.MULTILINE)
    # `regex` writes out every repeat that must match, and nested ones multiply.
    if math.prod(int(count) for count in re.findall(r"\{0*([1-9]\d+)[,}]", spec)) > _MOST_REPEATS:
        raise ConfigError(f"metric: {spec} counts too many repeats.", "Use + or * instead.")
    if plain.groups == 0:
        raise ConfigError(f"metric: {spec} has no group around the number.", _FORMS)
    if plain.groups > 1:
        raise ConfigError(
            f"metric: {spec} has {plain.groups} groups, and must have one.",
            "Keep the one around the number, and write the others as (?:...).",
        )
    if plain.flags & re.VERBOSE or "(?#" in spec:  # a comment may hold anything
        return Search(spec, regex.compile(spec, regex.MULTILINE))
    # To `regex`, a bare {s} or {e} asks for a fuzzy match.
    parts = [r"\{" if part == "{" else part for part in _SYNTAX.findall(spec)]
    before, group, after = _split(parts)
    # The group also takes `nan` and `-3`. Otherwise a run that ends on one of them would be
    # scored by an earlier line. With no text around the group, its shape is all that selects.
    also = f"{NOT_FINITE}|{_UNUSUAL}" if before[:-1] or after[1:] else NOT_FINITE
    inside = "".join(group)
    pattern = regex.compile(f"{''.join(before)}{also}|{inside}{''.join(after)}", regex.MULTILINE)
    typed = bool(re.search(r"[\w+*]\\\(|\\\[|float\d|(?i:tensor|array)", spec))
    return Search(spec, pattern, _needle([*before[:-1], ".", *after[1:]]), "," in inside, typed)


def _split(parts: list[str]) -> tuple[list[str], list[str], list[str]]:
    """Up to and with the group's opening bracket, what is inside, and the rest."""
    start = next(i for i, part in enumerate(parts) if part == "(" or part.startswith("(?P<")) + 1
    end, depth = start, 0
    while depth or parts[end] != ")":
        depth += parts[end].startswith("(") - (parts[end] == ")")
        end += 1
    return parts[:start], parts[start:end], parts[end:]


def _needle(parts: list[str]) -> str:
    """A word that every match contains, or "" if we cannot be sure of one."""
    if any(part.startswith(("|", r"\x", r"\u", r"\U", "(?(")) or part == "(?" for part in parts):
        return ""
    certain = "".join(
        part if part.isalpha() and following[0] not in "?*{" else " "
        for part, following in zip(parts, [*parts[1:], " "], strict=True)
    )
    return max(certain.split(), key=len, default="")
