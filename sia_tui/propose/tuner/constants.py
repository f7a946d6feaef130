"""Finds and names the numbers in a text that are worth tuning.

This reads any language roughly rather than a few exactly. A wrong guess costs one measurement.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import NamedTuple

from sia_tui.core.evolve_blocks import Blocks
from sia_tui.propose.tuner.outline import Outline

# A number on its own: no part of a name, version, date, time, path, address or placeholder.
NUMBER = re.compile(
    r"""(?=[-.\d])(?<![\w.$#@\\])(?<!\d[-:/])(?<![A-Za-z]-)
    ((?:(?<![)\]-])-)?(?:(?:0|[1-9]\d*(?:_\d+)*)(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?)
    (?!\w|\.\w|[-:/]\d)""",
    re.VERBOSE | re.ASCII,
)
LARGEST = 1e12  # beyond it, a number is a hash, a mask or an infinity

_PROSE = {"", ".md", ".markdown", ".txt", ".rst", ".prompt", ".j2", ".jinja", ".html", ".xml"}
_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_FIXED = re.compile(  # names, as lower-case words, of what only looks like a setting
    r"\b(\w*seed(s|ed)?|p?rng|srand|random state|mulberry|version|port|year|date|id|exit)\b"
)
_FIXED_CALLS = {"Random", "print", "println", "printf", "toFixed", "toPrecision", "format"}
_LOGIC = {"0", "1", "2", "0.0", "1.0"}  # inside code these are rarely tunable
_OPENS = re.compile(r"(^\s*-?|[=:,(\[{]|--[\w-]+)\s*$")
_CLOSES = re.compile(r"[ \t]*([,;)\]}#\n\\]|/[/*]|--|$)")
_EXACT = re.compile(r"(\*\*|[=!]=|%|\bcase)\s*$")  # a power, or a value that is matched
_TAKES_SIGN = re.compile(r"(^|[=:,(\[{*]|[-+<>] |\breturn)\s*$")
_NEXT_WORD = re.compile(r"%? ([^\W\d]+)")
_NOT_PROSE = re.compile(
    r"<!--[\s\S]*?-->|\w+://\S+|(?<=\])\([^)]*\)|\[\^?\d+\]|\{[^{}\s]*\}|%[-\d.]+[a-z]|\d+(?:,\d{3})+"
    r"|^[ \t>#*]*\(?\d+(?:\.\d+)*[.):](?!\d)|^#+ *[\d.]+|\b(?:19|20)\d\d\b(?![.]\d)"
    r"|\b(?:step|section|chapter|figure|table|example|part|rule|page|python|version) +[\d.]+"
    r"|\b(?:\d\d? +)?(?:jan|feb|mar|apr|jun|jul|aug|sep|oct|nov|dec)"
    r"(?:uary|ruary|ch|il|e|y|ust|tember|ober|ember)?\b\.?(?: +\d\d?\b)?",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass(frozen=True)
class Constant:
    index: int  # among the text's matches of NUMBER
    name: str  # unique in its file
    line: int
    signed: bool  # a minus sign may come or go here
    setting: bool  # it has a name of its own, unlike a number inside a formula


class _Number(NamedTuple):
    place: int
    literal: str
    line: int
    before: str  # what stands just before it on its line


def is_integer(literal: str) -> bool:
    return not set(literal) & set(".eE")


def find_constants(path: str, text: str) -> list[Constant]:
    suffix = PurePath(path).suffix.lower()
    fixed = Blocks.of(text).fixed
    numbers = {at: number for at, number in _numbers(text).items() if number.line not in fixed}
    if suffix in _PROSE and not text.startswith("#!"):
        found = _in_prose(text, numbers)
    else:
        found = _in_code(text, numbers, suffix)
    seen: Counter[str] = Counter()
    constants = []
    for constant in found:
        seen[name := constant.name] += 1
        constants.append(replace(constant, name=f"{name}#{seen[name]}" if seen[name] > 1 else name))
    return constants


def _is_fixed(name: str) -> bool:
    return bool(_FIXED.search(" ".join(_WORDS.findall(name)).lower()))


def _numbers(text: str) -> dict[int, _Number]:
    """By where they start."""
    numbers, line, last = {}, 1, 0
    for index, match in enumerate(NUMBER.finditer(text)):
        start = match.start()
        line, last = line + text.count("\n", last, start), start
        if abs(float(match[0])) < LARGEST:
            before = text[max(0, start - 60) : start].rpartition("\n")[2]
            numbers[start] = _Number(index, match[0], line, before)
    return numbers


def _in_prose(text: str, numbers: dict[int, _Number]) -> Iterator[Constant]:
    skipped = {at for match in _NOT_PROSE.finditer(text) for at in range(*match.span())}
    for start, (index, literal, line, before) in numbers.items():
        words = re.findall(r"[^\W\d][\w-]*", re.split(r"[.,;] ", before)[-1])[-3:]
        if start in skipped or _is_fixed(" ".join(words)):
            continue
        setting = bool(words and re.search(r"[:=]\s*$", before))
        after = _NEXT_WORD.match(text, start + len(literal))
        name = after[1] if after and not setting else " ".join(words[-2:]) or f"line {line}"
        yield Constant(index, name, line, setting, setting)


def _in_code(text: str, numbers: dict[int, _Number], suffix: str) -> Iterator[Constant]:
    outline = Outline(suffix)
    for start in outline.numbers(text):
        if start not in numbers and text[start] == "-":
            start += 1  # a subtraction
        if start not in numbers:
            continue
        index, literal, line, before = numbers[start]
        frames = outline.frames
        if (
            any(map(_is_fixed, outline.names))
            or any(frame.subscript or frame.call in _FIXED_CALLS for frame in frames)
            or (frames[-1].call == "round" and frames[-1].item > 0)
            or _EXACT.search(before)
        ):
            continue
        alone = _OPENS.search(before) and _CLOSES.match(text, start + len(literal))
        setting = bool(alone) and outline.declares
        if define := re.match(r"#define (\w+)\s+$", before):
            if not _is_fixed(define[1]):
                yield Constant(index, define[1], line, signed=True, setting=True)
        elif setting or literal.lstrip("-") not in _LOGIC:
            name = outline.label or f"line {line}"
            yield Constant(index, name, line, bool(_TAKES_SIGN.search(before)), setting)
