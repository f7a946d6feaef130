"""The reports of benchmark tools and test runners, as a metric and a score for each case."""

import math
import re
from collections.abc import Iterable, Iterator
from statistics import fmean, geometric_mean
from typing import Any
from xml.etree import ElementTree

from sia_tui.evaluate.units import Unconvertible, convert
from sia_tui.sandbox.reader import CASES, Reading

_NOT_PASSED = {"failure", "error", "skipped"}


def benchmark(document: Any) -> Reading:
    """The geometric mean of the times, in seconds. Raises ValueError with the cause."""
    try:
        cases = _by_name(_times(document))
    except (LookupError, TypeError, AttributeError, Unconvertible) as error:
        raise ValueError(
            "is no report of pytest-benchmark, hyperfine or Google Benchmark; for any other"
            " file, name the key, as in FILE.json:key"
        ) from error
    if not cases:
        raise ValueError("has no benchmarks")
    for name, time in cases.items():
        if not 0 < time < math.inf:
            raise ValueError(f"gives {name} a time of {time:g}")
    mean = geometric_mean(cases.values())
    return Reading(mean, matches=1, units={"": "s", CASES: "s"}, cases=cases, summed_by="geomean")


def _times(document: Any) -> Iterator[tuple[str, float]]:
    if "benchmarks" not in document:  # hyperfine
        for entry in document["results"]:
            if any(code != 0 for code in entry.get("exit_codes", ())):
                raise ValueError(f"says that {entry['command']} failed")
            yield entry["command"], float(entry["mean"])
        return
    repeats: dict[tuple[str, str], list[float]] = {}
    for entry in document["benchmarks"]:
        if "stats" in entry:  # pytest-benchmark
            yield entry.get("fullname") or entry["name"], float(entry["stats"]["mean"])
        elif entry.get("error_occurred") or entry.get("skipped"):
            raise ValueError(f"says that {entry['name']} failed or was skipped")
        elif entry.get("aggregate_name", "mean") == "mean":
            time = convert(float(entry["real_time"]), entry["time_unit"], "s")
            key = entry.get("run_name") or entry["name"], entry.get("run_type", "")
            repeats.setdefault(key, []).append(time)
    yield from {name: fmean(times) for (name, _), times in repeats.items()}.items()


def junit(data: bytes) -> Reading:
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
