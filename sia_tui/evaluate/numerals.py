"""Reading the number that a pattern points at: the whole of it, or a refusal with the cause."""

import math
import re
from itertools import islice, takewhile
from typing import NamedTuple, TypeAlias

import regex

Match: TypeAlias = "re.Match[str] | regex.Match[str]"

NOT_FINITE = r"(?<!\w)[-+]?(?i:nan|inf(?:inity)?)\b"
NUMBER = r"[-+\u2212]?\.?\d+(?:\.\d+)?"  # `read` finds any more of it

_PLAIN = re.compile(r"(?<=[ \t=])-?\d{1,40}(?:\.\d+)?(?=[ \t\n])")
_TOKEN = re.compile(
    r"(?:(?<![\w.)\]-])[-\u2212])?"  # after a word, a dash is a hyphen
    r"(?:\d+|(?<![\w.])\.\d+)(?:(?:[.,_'\u00a0\u202f]|\.?[eE][-+]?)\d+)*"
)
_IN_A_TOKEN = "0123456789.,_'\u00a0\u202feE+-\u2212"
_LONGEST = 400
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(?:[,'\u00a0\u202f]\d{3})+(?:\.\d+)?")
_EITHER = re.compile(r"-?[1-9]\d{0,2},\d{3}")
_DECIMAL_COMMA = re.compile(r"-?(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+),\d+(?:[eE][-+]?\d+)?")
_GOES_ON = re.compile(r"[:hm]\d[\d:.ms]*|D[-+]\d+|(?<=\b0)x[\da-fA-F]+")
_BEGAN = re.compile(r"(?<![\w.])(?:\d+[:hm])+\Z")
_DURATION = re.compile(
    r"(?<![\w.])(?=\d+(?:h|m|min) ?\d)(?:(\d+)h ?)?(?:(\d+)m(?:in)?)?(?: ?(\d+(?:\.\d+)?)s)?(?!\w)"
)
# A number as its type prints it: np.float64(0.42), tensor([0.42], device='cpu'), Some(3).
_TYPED = re.compile(
    r"((?<=[:=])[ \t]*+|(?<![\w.])(?=[\w.]{1,40}\(\[*-?\d+\.))(?![\w.]{0,40}(?i:err|fail|exit))"
    rf"(?:[A-Za-z][\w.]{{0,40}}\(|\[){{1,3}}'?(-?\d[\d.]*+(?:e[-+]?\d+)?|{NOT_FINITE})'?\]*+"
    r"(?:, ?\w+=(?:[^()\n]|\(\)){0,200}+)?(?:\)+|(?<=\]))(?![:=])"
)
_MAY_BE_TYPED = re.compile(r"\([\['-]*[\dni]|\[(?<=[:= ]\[)[\[-]*\d[\d.e-]*\]")


class Numeral(NamedTuple):
    value: float | None
    problem: str
    start: int
    end: int
    unit: str = ""  # if it is a part of the number, as in 1m23s


def without_types(text: str) -> str:
    """Turns np.float64(0.42) and the like into 0.42."""
    return _TYPED.sub(r"\1\2", text) if _MAY_BE_TYPED.search(text) else text


def read(match: Match, group: int = 1, *, commas: bool = False) -> Numeral:
    """Widen a captured group to the whole number. With `commas`, 1,234 is read as 1234."""
    text, (start, end) = match.string, match.span(group)
    if (plain := _PLAIN.match(text, start)) and plain.end() == end:  # the usual case, and quick
        return Numeral(float(plain[0]), "", start, end)
    for span in _DURATION.finditer(text, max(0, start - 20), end + 30):
        if span.start() < end and start < span.end() and sum(map(bool, span.groups())) > 1:
            hours, minutes, seconds = (float(part or 0) for part in span.groups())
            return Numeral(hours * 3600 + minutes * 60 + seconds, "", *span.span(), "s")
    tokens = _tokens_over(text, start, end)
    if len(tokens) != 1:
        return Numeral(None, _why_not(match[group], several=bool(tokens)), start, end)
    start, end = _item(tokens[0], match, group)
    if rest := _GOES_ON.match(text, end) if match.end() <= end else None:
        return Numeral(None, _part_of(text[start : rest.end()]), start, rest.end())
    if first := _BEGAN.search(text, max(0, start - 12), start) if match.start() >= start else None:
        return Numeral(None, _part_of(text[first.start() : end]), start, end)
    if start > match.start(group) and text[start - 1] == "-":
        start -= 1  # the pattern took this dash for a sign
    return Numeral(*_value(text[start:end].replace("\u2212", "-"), commas), start, end)


def _tokens_over(text: str, start: int, end: int) -> list[re.Match[str]]:
    """The first two numbers that overlap this span, with all their digits and separators."""
    before = text[max(0, start - _LONGEST) : start]
    left = start - len(before) + len(before.rstrip(_IN_A_TOKEN))
    tokens = takewhile(lambda t: t.start() < end, _TOKEN.finditer(text, left, end + _LONGEST))
    return list(islice((token for token in tokens if token.end() > start), 2))


def _item(token: re.Match[str], match: Match, group: int) -> tuple[int, int]:
    """The token's span; or, if its commas separate a list, that of the captured item."""
    text, (start, end) = token.string, match.span(group)
    word = token[0].replace("\u2212", "-")
    if "," not in word or "," in match[group] or _THOUSANDS.fullmatch(word):
        return token.span()
    spelled_out = "," in text[max(match.start(), token.start()) : min(match.end(), token.end())]
    if _DECIMAL_COMMA.fullmatch(word) and not spelled_out:
        return token.span()
    after = text.find(",", end, token.end())
    first = max(token.start(), text.rfind(",", token.start(), start) + 1)
    return first, token.end() if after < 0 else after


def _value(word: str, commas: bool) -> tuple[float | None, str]:
    if _THOUSANDS.fullmatch(word) and (commas or not _EITHER.fullmatch(word)):
        word = re.sub(r"[^-\d.]", "", word)
    try:
        value = float(word)
    except ValueError:
        if "," in word:
            return None, (
                f"{word[:60]} is ambiguous: the comma could mark decimals, thousands or a list;"
                " print the number with a decimal point and no commas"
            )
        return None, f"{word[:60]} is not one number"
    return (value, "") if math.isfinite(value) else (None, f"{word[:60]} is not a finite number")


def _why_not(captured: str, several: bool) -> str:
    shown = captured.strip()[:60]
    if several:
        return f"the pattern captured {shown!r}, which holds several numbers"
    if re.fullmatch(NOT_FINITE, shown):
        return f"the metric is {'NaN' if 'nan' in shown.lower() else shown}, not a finite number"
    return f"the metric is {shown!r}, not a number"


def _part_of(whole: str) -> str:
    return f"the match is only a part of {whole[:60]}; print one plain number"
