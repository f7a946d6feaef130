"""A metric from a file: a key in JSON, or the report of a benchmark tool or a test runner."""

import asyncio
import json
import math
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any
from xml.etree import ElementTree

from sia_tui.evaluate import units
from sia_tui.evaluate.printed import MAX_NAMES
from sia_tui.sandbox.reader import CASES, Reader, Reading
from sia_tui.workspace.tree import Entry, look_at

_MAX_FILE_BYTES = 16_000_000
_KEYS_SHOWN = 8
_NOT_PASSED = {"failure", "error", "skipped"}


class ResultFile(Reader):
    """With no key, it is a tool's report."""

    def __init__(self, root: Path, name: str, key: str) -> None:
        self._root = root
        self._name = name
        self._key = key
        self._before: Entry | None = None

    async def prepare(self) -> None:
        self._before = self._look()
        if self._before:
            # A write within the same tick of the file system's clock would not show.
            changed = self._before.ctime
            tick = 0.011 if changed % 10**9 else 2
            await asyncio.sleep(min(tick, changed / 1e9 + tick - time.time()))

    def finish(self, exit_code: int | None, seconds: float, tail: str) -> Reading:
        after = self._look()
        if after is None:
            return Reading(problem=f"the command did not write the file {self._name}")
        if after == self._before:
            return Reading(problem=f"{self._name} is old: it was not written by this measurement")
        if after.size > _MAX_FILE_BYTES:
            return Reading(problem=f"{self._name} is larger than {_MAX_FILE_BYTES:,} bytes")
        try:
            return self._read((self._root / self._name).read_bytes())
        except OSError as error:
            return Reading(problem=f"{self._name} cannot be read: {error.strerror}")
        except ValueError as error:
            return Reading(problem=f"{self._name} {error}")

    def _read(self, data: bytes) -> Reading:
        if self._name.lower().endswith(".xml"):
            return _junit(data)
        try:
            document = json.loads(data, parse_int=float)
        except (ValueError, RecursionError) as error:
            raise ValueError(f"cannot be read as JSON: {error}") from error
        if not self._key:
            return _benchmark(document)
        try:
            found = _follow(document, self._key)
        except LookupError as error:
            raise ValueError(f"has no key {self._key}{error}") from error
        if not isinstance(found, float) or not math.isfinite(found):
            shown = json.dumps(found) if not isinstance(found, dict | list) else "a collection"
            return Reading(problem=f"{self._key} in {self._name} is {shown}, not a finite number")
        parent, unit = self._key.rpartition(".")[0], ""
        for name in ("unit", "time_unit") if self._key.endswith("time") else ("unit",):
            with suppress(LookupError):
                unit = units.after(str(_follow(document, f"{parent}.{name}".lstrip("."))), 0)[0]
        return Reading(found, "", 1, (found,), _numbers(document, parent), {"": unit})

    def _look(self) -> Entry | None:
        """sia reads it outside the sandbox, so it must not be a link or a pipe."""
        try:
            entry = look_at(self._root, [self._name])[self._name]
        except (KeyError, ValueError):
            return None
        return entry if entry.is_file else None


def _follow(node: object, path: str) -> object:
    if isinstance(node, dict) and path in node:  # a key may have dots of its own
        return node[path]
    step, _, rest = path.partition(".")
    if isinstance(node, dict):
        if step not in node:
            raise LookupError(f"; the keys there are {', '.join(islice(node, _KEYS_SHOWN))}")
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


def _benchmark(document: Any) -> Reading:
    """The geometric mean of the times, in seconds. Raises ValueError with the cause."""
    try:
        cases = _by_name(_times(document))
    except (LookupError, TypeError, AttributeError, units.Unconvertible) as error:
        raise ValueError(
            "is no report of pytest-benchmark, hyperfine or Google Benchmark; for any other"
            " file, name the key, as in FILE.json:key"
        ) from error
    if not cases:
        raise ValueError("has no benchmarks")
    for name, seconds in cases.items():
        if not 0 < seconds < math.inf:
            raise ValueError(f"gives {name} a time of {seconds:g}")
    mean = geometric_mean(cases.values())
    return Reading(mean, matches=1, units={"": "s", CASES: "s"}, cases=cases, summed_by="geomean")


def _times(document: Any) -> Iterator[tuple[str, float]]:
    if "benchmarks" not in document:  # hyperfine
        for entry in document["results"]:
            if any(code not in (0, "0") for code in entry.get("exit_codes", ())):
                raise ValueError(f"says that {entry['command']} failed")
            yield entry["command"], _number(entry["mean"])
        return
    repeats: dict[tuple[str, str], list[float]] = {}
    for entry in document["benchmarks"]:
        if "stats" in entry:  # pytest-benchmark
            yield entry.get("fullname") or entry["name"], _number(entry["stats"]["mean"])
        elif entry.get("error_occurred") or entry.get("skipped"):
            raise ValueError(f"says that {entry['name']} failed or was skipped")
        elif entry.get("aggregate_name", "mean") == "mean":
            seconds = units.convert(_number(entry["real_time"]), entry["time_unit"], "s")
            key = entry.get("run_name") or entry["name"], entry.get("run_type", "")
            repeats.setdefault(key, []).append(seconds)
    yield from {name: fmean(times) for (name, _), times in repeats.items()}.items()


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        raise ValueError(f"has {json.dumps(value)[:60]} for a time") from None


def _junit(data: bytes) -> Reading:
    """How many tests passed. Raises ValueError with the cause."""
    try:
        root = ElementTree.fromstring(data)
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise ValueError(f"cannot be read as XML: {error}") from error
    cases = _by_name(
        (".".join(filter(None, map(test.get, ("classname", "name")))), float(_passed(test)))
        for test in root.iterfind(".//{*}testcase")
    )
    if not cases:
        raise ValueError("has no test cases, so it is no JUnit report of a run")
    return Reading(sum(cases.values()), matches=1, cases=cases, summed_by="count")


def _passed(test: ElementTree.Element) -> bool:
    ran = not re.fullmatch("notrun|disabled|skipped|fail(ed)?", test.get("status", ""))
    return ran and not any(child.tag.rpartition("}")[2] in _NOT_PASSED for child in test)


def _by_name(entries: Iterable[tuple[str, float]]) -> dict[str, float]:
    """Entries that share a name are numbered."""
    cases: dict[str, float] = {}
    counts: dict[str, int] = {}
    for name, value in entries:
        counts[name] = count = counts.get(name, 0) + 1
        cases[f"{name} ({count})" if count > 1 else str(name)] = value
    return cases
