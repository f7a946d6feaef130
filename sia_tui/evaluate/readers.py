"""Reading one measurement's metric: from its output, or from the clock."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

import regex

from sia_tui.core.display import one_line
from sia_tui.evaluate import numerals, units
from sia_tui.evaluate.printed import VALUE, printed_metrics, printed_quantities
from sia_tui.sandbox.reader import CASES, Reader, Reading

Pick = Literal["last", "first", "sum"]
Line = tuple[str, str]  # see `Reading.lines`

_WINDOW = 256_000  # characters that are searched at once
_OVERLAP = 64_000  # after a window, so that a match can end there
_CONTEXT = 128_000  # before a window, where a table's head may give the unit
_SEEN = 8  # values or names that a message lists
_SEARCH_SECONDS = 1  # of processor time for one window, during which the engine is blocked
_MAX_CASES, _MAX_LINES, _MAX_LABEL = 20_000, 30, 300
_MOST_NANS = 3  # in a row
_CASE = re.compile(rf"CASE(?<![^\n]CASE)[ \t]+(\S{{1,200}})[ \t]+{VALUE}")
_VALUE = re.compile(rf"[ \t]*{VALUE}")


class WithOthers(Reader):
    """Adds the CASE lines, and every name that was printed with a number, to another's reading."""

    def __init__(self, inner: Reader) -> None:
        self._inner = inner
        self._cases: dict[str, float] = {}
        self._case_unit: str | None = None

    async def prepare(self) -> None:
        await self._inner.prepare()

    def feed(self, text: str) -> None:
        self._inner.feed(text)
        self.hopeless = self._inner.hopeless
        if "CASE" in text and len(self._cases) < _MAX_CASES:
            for match in _CASE.finditer(numerals.without_types(text)):
                self._take_case(match)

    def finish(self, exit_code: int | None, seconds: float, tail: str) -> Reading:
        reading, printed = self._inner.finish(exit_code, seconds, tail), printed_quantities(tail)
        found = {name: unit for name, (_, unit) in printed.items() if name not in reading.others}
        return replace(
            reading,
            others={**{name: value for name, (value, _) in printed.items()}, **reading.others},
            units={**found, CASES: self._case_unit or "", **reading.units},
            cases=reading.cases or self._cases,
        )

    def _take_case(self, match: re.Match[str]) -> None:
        value, _, _, end, unit = numerals.read(match, 2)
        unit = unit or units.after(match.string, end)[0]
        if self._case_unit is None:
            self._case_unit = unit
        if value is not None:
            with suppress(units.Unconvertible):  # it is the first word of the note
                value = units.convert(value, unit or self._case_unit, self._case_unit)
            self._cases[match[1]] = value


class Success(Reader):
    """For @lines, which the evaluator counts: they are a metric only if the command succeeds."""

    def finish(self, exit_code: int | None, seconds: float, tail: str) -> Reading:
        if exit_code:
            return Reading(problem=f"the command exited with {exit_code}, so @lines is no metric")
        return Reading(0, matches=1)


class Clock(Reader):
    def finish(self, exit_code: int | None, seconds: float, tail: str) -> Reading:
        if exit_code:  # failing early is not being fast
            return Reading(problem=f"the command exited with {exit_code}, so its time is no metric")
        return Reading(seconds, matches=1, seen=(seconds,))


@dataclass(frozen=True)
class Search:
    spec: str
    pattern: regex.Pattern[str]
    needle: str = ""  # text without it is skipped, which is many times faster than the pattern
    commas: bool = False  # the group has a comma, so 1,234 is one number
    typed: bool = False  # the pattern spells out brackets around a number, so they must stay


class Scanner(Reader):
    """Searches the output in overlapping windows, so that memory stays flat."""

    def __init__(self, search: Search, pick: Pick, usual: tuple[Line, ...] = ()) -> None:
        self._search, self._pick, self._usual = search, pick, usual
        self._pieces: list[str] = []
        self._size = 0
        self._resume = 0  # where the search goes on
        self._taken = 0  # where the last number ended
        self._matches = 0
        self._seen: list[float] = []
        self._value: float | None = None
        self._problem = ""
        self._unit = ""
        self._lines: list[Line] = []
        self._nans = 0
        self._too_slow = False

    def feed(self, text: str) -> None:
        text = self._plain(text)
        if self._pick != "first" and self._search.needle in text:
            self._count_nans(text)
        self._pieces.append(text)
        self._size += len(text)
        if self._size < _CONTEXT + _WINDOW + _OVERLAP:
            return
        window = "".join(self._pieces)
        limit = len(window) - _OVERLAP
        self._scan(window, limit)
        dropped = limit - _CONTEXT
        self._pieces, self._size = [window[dropped:]], len(window) - dropped
        self._resume = max(self._resume, limit) - dropped
        self._taken -= dropped

    def finish(self, exit_code: int | None, seconds: float, tail: str) -> Reading:
        self._scan("".join(self._pieces), self._size)
        self._take_near_misses(self._plain(tail))
        if self._too_slow:
            return Reading(
                problem=f"searching the output for {self._search.spec} took over {_SEARCH_SECONDS}"
                " s; start the regex with fixed text, and avoid nested repeats and several .*"
            )
        problem = self._problem if self._matches else self._no_match(tail)
        return Reading(
            self._value,
            problem,
            self._matches,
            tuple(self._seen),
            units={"": self._unit} if self._value is not None else {},
            lines=tuple(self._lines),
        )

    def _plain(self, text: str) -> str:
        return text if self._search.typed else numerals.without_types(text)

    def _find(self, text: str, start: int = 0) -> list[regex.Match[str]]:
        """A list and no iterator, or our own work between matches would count as its time."""
        if self._too_slow or self._search.needle not in text:
            return []
        try:
            return [*self._search.pattern.finditer(text, start, timeout=_SEARCH_SECONDS)]
        except (TimeoutError, MemoryError):
            self._too_slow = True
            return []

    def _count_nans(self, text: str) -> None:
        """As the output comes, so that a run that has diverged does not go on for hours."""
        for match in self._find(text) if self._nans or "nan" in text.lower() else ():
            self._nans = self._nans + 1 if "nan" in (match[1] or "").lower() else 0
            if self._nans == _MOST_NANS:
                self.hopeless = f"the metric was NaN {_MOST_NANS} times running"

    def _scan(self, window: str, limit: int) -> None:
        finder, last = units.Finder(window), None
        for match in self._find(window, self._resume):
            if match.start() >= limit:
                break
            self._resume = match.end()
            # `[\d.]+` also matches a full stop, and the exponent of a number already read.
            if (match[1] or "").strip("., ") and match.end(1) > self._taken:
                last = numerals.read(match, commas=self._search.commas)
                self._taken = last.end
                self._count(last)
                if self._pick == "sum" or (self._matches == 1 and self._pick == "first"):
                    self._take(last, window, finder)
        if last and self._pick == "last":
            self._take(last, window, finder)

    def _count(self, numeral: numerals.Numeral) -> None:
        self._matches += 1
        if numeral.value is not None and len(self._seen) < _SEEN:
            self._seen.append(numeral.value)

    def _take(self, numeral: numerals.Numeral, text: str, finder: units.Finder) -> None:
        """Make this number the metric, or add it to the sum."""
        value, problem, start, end, unit = numeral
        unit = unit or finder.unit(start, end)
        label = text[max(0, start - _MAX_LABEL) : start].rpartition("\n")[2]
        self._lines[_MAX_LINES if self._pick == "sum" else 0 :] = [
            (label, text[start : units.after(text, end)[1]])
        ]
        if self._matches == 1 or self._pick != "sum":
            self._value, self._problem, self._unit = value, problem, unit
        elif self._value is not None:
            try:
                total = math.inf if value is None else units.convert(value, unit, self._unit)
            except units.Unconvertible as error:
                total, problem = math.inf, f"the matches cannot be summed: {error}"
            self._value += total
            if not math.isfinite(self._value):
                self._value, self._problem = None, problem or "the sum is not a finite number"

    def _take_near_misses(self, tail: str) -> None:
        """Also count lines that the pattern misses, but that look like one that counted.

        Otherwise, when `900 usec` becomes `1.1 msec`, an earlier line would give the metric.
        """
        if self._lines and self._pick == "first":
            return
        if self._lines and self._pick == "last":
            tail = tail.rpartition("".join(self._lines[-1]))[2].partition("\n")[2]
        known = {_like(label): (label, value) for label, value in (*self._usual, *self._lines)}
        finder = units.Finder(tail)
        for numeral in sorted(self._near_misses(tail, known), key=lambda found: found.start):
            self._count(numeral)
            if self._pick != "first" or self._matches == 1:
                self._take(numeral, tail, finder)

    def _near_misses(self, text: str, known: dict[str, Line]) -> Iterator[numerals.Numeral]:
        for like, (label, written) in known.items():
            usual_unit = units.after(written.lstrip("-+.,0123456789e"), 0)[0]
            for line in re.finditer(rf"(?m)^{like}(.{{0,2000}})", text):
                if self._find(line[0]):
                    continue
                if not (value := _VALUE.match(text, line.start(1))):
                    if label.rstrip().endswith((":", "=")) and line[1].strip():
                        why = f"the line that counts has no number: {one_line(line[0], 200)}"
                        yield numerals.Numeral(None, why, line.start(1), line.start(1))
                    continue
                numeral = numerals.read(value)
                unit, end = units.after(text, numeral.end)
                would_match = self._find(label + written + text[end : line.end()])
                if would_match and units.is_convertible(numeral.unit or unit, usual_unit):
                    yield numeral

    def _no_match(self, tail: str) -> str:
        if not tail:
            return "the command printed nothing"
        if not tail.strip():
            return (
                "the command printed only a blank line; `| tail -1` does that when the output"
                " ends with an empty line, so leave it out"
            )
        problem = f"nothing in the output matches {self._search.spec}"
        word = re.escape(self._search.needle)
        if word and (near := re.findall(rf"(?im)^.{{0,200}}{word}.{{0,200}}$", tail[-_OVERLAP:])):
            return f"{problem}; the closest line is: {one_line(near[-1], 500)}"
        if names := list(printed_metrics(tail))[-_SEEN:]:
            return f"{problem}; it has numbers for {', '.join(names)}"
        return problem


def _like(label: str) -> str:
    """A pattern for the same words, with any numbers, spacing and progress bar between them."""
    parts = re.findall(r"([^\W\d]+)|(\d[\d.,]*(?:e[-+]?\d+)?)|([:=])", label)
    gap = r"[^\w\n:=]*+"
    patterns = (
        rf"{word.removesuffix('s')}s?" if word else r"\d[\d.,]*+(?:e[-+]?\d+)?" if digits else mark
        for word, digits, mark in parts
    )
    last = re.escape("".join(re.findall(r"[^\w:=]*$", label)))  # such as a bracket or a bar
    return "".join(gap + pattern for pattern in patterns) + rf"[ \t{last}]*+"
