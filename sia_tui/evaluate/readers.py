"""Reading one measurement's metric: from its output, from a result file, or from the clock."""

import asyncio
import json
import math
import re
import stat
import time
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

import regex

from sia_tui.core.display import one_line
from sia_tui.evaluate import numerals
from sia_tui.evaluate.printed import MAX_NAMES, printed_metrics
from sia_tui.sandbox.reader import Reader, Reading

Pick = Literal["last", "first", "sum"]

_WINDOW, _OVERLAP, _CONTEXT = 256_000, 64_000, 1_000
_SEEN = 8
_SEARCH_SECONDS = 1  # of processor time for one window, during which the engine hears nothing
_MAX_FILE_BYTES = 16_000_000


class WithOthers(Reader):
    """Adds every name that was printed with a number to another reader's reading."""

    def __init__(self, inner: Reader) -> None:
        self._inner = inner

    async def prepare(self) -> None:
        await self._inner.prepare()

    def feed(self, text: str) -> None:
        self._inner.feed(text)

    def finish(self, exit_code: int | None, seconds: float, tail: str) -> Reading:
        reading = self._inner.finish(exit_code, seconds, tail)
        return replace(reading, others={**printed_metrics(tail), **reading.others})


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
    commas: bool = False


class Scanner(Reader):
    """Searches the output in overlapping windows, so that memory stays flat."""

    def __init__(self, search: Search, pick: Pick) -> None:
        self._search = search
        self._pick = pick
        self._pieces: list[str] = []
        self._size = 0
        self._resume = 0  # where the search goes on
        self._taken = 0  # where the last number ended
        self._matches = 0
        self._seen: list[float] = []
        self._value: float | None = None
        self._problem = ""
        self._unit = ""
        self._too_slow = False

    def feed(self, text: str) -> None:
        self._pieces.append(text)
        self._size += len(text)
        if self._size < _WINDOW + _OVERLAP:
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
        if self._too_slow:
            return Reading(
                problem=f"searching the output for {self._search.spec} took over {_SEARCH_SECONDS}"
                " s; start the regex with fixed text, and avoid nested repeats and several .*"
            )
        problem = self._problem if self._matches else self._no_match(tail)
        return Reading(self._value, problem, self._matches, tuple(self._seen), unit=self._unit)

    def _scan(self, window: str, limit: int) -> None:
        if self._too_slow or self._search.needle not in window:
            return
        try:  # all at once, or the time that we take over each match would count too
            found = [*self._search.pattern.finditer(window, self._resume, timeout=_SEARCH_SECONDS)]
        except (TimeoutError, MemoryError):
            found, self._too_slow = [], True
        counted = 0  # where the number that counts ends, if it is in this window
        for match in found:
            if match.start() >= limit:
                break
            self._resume = match.end()
            # `[\d.]+` also matches a full stop, and the exponent of a number already read.
            if (match[1] or "").strip("., ") and match.end(1) > self._taken:
                self._take(numerals.read(match, commas=self._search.commas))
                if self._matches == 1 or self._pick == "last":
                    counted = self._taken
        if counted:
            self._unit = numerals.unit(window, counted)

    def _take(self, numeral: numerals.Numeral) -> None:
        value, problem, self._taken = numeral
        self._matches += 1
        if value is not None and len(self._seen) < _SEEN:
            self._seen.append(value)
        if self._matches == 1 or self._pick == "last":
            self._value, self._problem = value, problem
        elif self._pick == "sum" and self._value is not None:
            if value is not None and math.isfinite(self._value + value):
                self._value += value
            else:
                self._value, self._problem = None, problem or "the sum is not a finite number"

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


class _Stamp(NamedTuple):
    inode: int
    size: int
    modified: int
    changed: int


class ResultFile(Reader):
    def __init__(self, root: Path, name: str, key: str) -> None:
        self._path = root / name
        self._name = name
        self._key = key
        self._before: _Stamp | None = None

    async def prepare(self) -> None:
        self._before = self._stamp()
        if self._before:
            # A write within the same tick of the file system's clock would not show.
            changed = self._before.changed
            tick = 0.011 if changed % 10**9 else 2
            await asyncio.sleep(min(tick, changed / 1e9 + tick - time.time()))

    def finish(self, exit_code: int | None, seconds: float, tail: str) -> Reading:
        after = self._stamp()
        if after is None:
            return Reading(problem=f"the command did not write the file {self._name}")
        if after == self._before:
            return Reading(problem=f"{self._name} is old: it was not written by this measurement")
        if after.size > _MAX_FILE_BYTES:
            return Reading(problem=f"{self._name} is larger than {_MAX_FILE_BYTES:,} bytes")
        try:
            document = json.loads(self._path.read_bytes(), parse_int=float)
            found = _follow(document, self._key)
        except (OSError, ValueError, RecursionError) as error:
            return Reading(problem=f"{self._name} cannot be read as JSON: {error}")
        except LookupError as error:
            return Reading(problem=f"{self._name} has no key {self._key}{error}")
        if not isinstance(found, float) or not math.isfinite(found):
            shown = json.dumps(found) if not isinstance(found, dict | list) else "a collection"
            return Reading(problem=f"{self._key} in {self._name} is {shown}, not a finite number")
        parent = self._key.rpartition(".")[0]
        return Reading(found, "", 1, (found,), _numbers(document, parent))

    def _stamp(self) -> _Stamp | None:
        try:
            # sia reads this outside the sandbox, so it must not be a link or a pipe.
            info = self._path.lstat()
        except (OSError, ValueError):
            return None
        stamp = _Stamp(info.st_ino, info.st_size, info.st_mtime_ns, info.st_ctime_ns)
        return stamp if stat.S_ISREG(info.st_mode) else None


def _follow(node: object, path: str) -> object:
    if isinstance(node, dict) and path in node:  # a key may have dots of its own
        return node[path]
    step, _, rest = path.partition(".")
    if isinstance(node, dict):
        if step not in node:
            raise LookupError(f"; the keys there are {', '.join(islice(node, _SEEN))}")
        child = node[step]
    elif isinstance(node, list) and re.fullmatch(r"-?\d+", step):
        if not -len(node) <= int(step) < len(node):
            raise LookupError(f"; the list there has {len(node)} items")
        child = node[int(step)]
    else:
        raise LookupError
    return _follow(child, rest) if rest else child


def _numbers(document: object, parent: str) -> dict[str, float]:
    """Those at the top of the document, and beside the metric."""
    try:
        beside = _follow(document, parent)
    except LookupError:
        beside = None
    pairs = (
        (name, value)
        for node in (beside, document)
        if isinstance(node, dict)
        for name, value in node.items()
        if isinstance(value, float) and math.isfinite(value) and len(name) <= 60
    )
    return dict(reversed(list(islice(pairs, MAX_NAMES))))
