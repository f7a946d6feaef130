"""The `metric` setting: which of its four forms it is, and what to look for."""

import re
from collections.abc import Callable
from pathlib import Path

from sia_tui.core.errors import ConfigError
from sia_tui.measure.numerals import NOT_FINITE
from sia_tui.measure.printed import VALUE
from sia_tui.measure.readers import Clock, Pick, Reader, ResultFile, Scanner, Search

_NAME = re.compile(r"\w(?:[\w./@ -]*\w)?")
_FILE = re.compile(r"([^()\\]+\.json)(?::([^()\\]*))?")
_SYNTAX = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\{[\d,]*\}|\(\?P<\w+>|\(\??|.", re.DOTALL)
# What `[\d.]+` does not expect: a sign, an exponent or thousands.
_UNUSUAL = (
    r"(?<![\w.])(?:[-+\u2212]?\d[\d.]{0,40}[eE][-+]?\d+"
    r"|[-+\u2212]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?(?!\d)|[-+\u2212]\d+(?:\.\d+)?)"
)
_FORMS = (
    "A metric is a regex with one group, such as 'score: ([\\d.]+)'; a printed name, such as"
    " score; FILE.json:key; or @seconds."
)


class Metric:
    def __init__(self, spec: str, pick: Pick = "last") -> None:
        self.spec = spec
        self.pick = pick
        self._reader = _parse(spec, pick)

    def reader(self, root: Path) -> Reader:
        """A fresh one, for one measurement in `root`."""
        return self._reader(root)


def _parse(spec: str, pick: Pick) -> Callable[[Path], Reader]:
    if spec == "@seconds":
        return lambda root: Clock()
    if file := _FILE.fullmatch(spec):
        if not (key := (file[2] or "").strip()):
            raise ConfigError(f"metric: {spec} names a file, but no key in it.", _FORMS)
        return lambda root: ResultFile(root, file[1], key)
    search = _for_name(spec) if _NAME.fullmatch(spec) else _for_regex(spec)
    return lambda root: Scanner(search, pick)


def _for_name(name: str) -> Search:
    word = re.escape(name)
    pattern = rf"""{word}(?<![\w./@-]{word})["']?[ \t]*[:=][ \t]*{VALUE}"""
    return Search(name, re.compile(pattern), needle=name)


def _for_regex(spec: str) -> Search:
    try:
        plain = re.compile(spec, re.MULTILINE)
    except (re.error, OverflowError, RecursionError) as error:
        raise ConfigError(f"metric: {spec} is not a valid regex: {error}.", _FORMS) from error
    if plain.groups == 0:
        raise ConfigError(f"metric: {spec} has no group around the number.", _FORMS)
    if plain.groups > 1:
        raise ConfigError(
            f"metric: {spec} has {plain.groups} groups, and must have one.",
            "Keep the one around the number, and write the others as (?:...).",
        )
    if plain.flags & re.VERBOSE or "(?#" in spec:  # a comment may hold anything
        return Search(spec, plain)
    before, group, after = _split(_SYNTAX.findall(spec))
    # The group also takes `nan` and `-3`. Otherwise a run that ends on one of them would be
    # scored by an earlier line. With no text around the group, its shape is all that selects.
    also = f"{NOT_FINITE}|{_UNUSUAL}" if before[:-1] or after[1:] else NOT_FINITE
    inside = "".join(group)
    pattern = re.compile(f"{''.join(before)}{also}|{inside}{''.join(after)}", re.MULTILINE)
    return Search(spec, pattern, _needle([*before[:-1], ".", *after[1:]]), commas="," in inside)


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
    if any(part in ("|", "(?", r"\x", r"\u", r"\U", r"\N") for part in parts):
        return ""
    certain = "".join(
        part if part.isalpha() and following[0] not in "?*{" else " "
        for part, following in zip(parts, [*parts[1:], " "], strict=True)
    )
    return max(certain.split(), key=len, default="")
