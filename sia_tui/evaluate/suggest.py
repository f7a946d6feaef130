"""Metrics that would work for a command, given its output."""

import re
from collections.abc import Iterable
from pathlib import Path

from sia_tui.core.errors import ConfigError
from sia_tui.evaluate.metric import Metric
from sia_tui.evaluate.printed import printed_metrics
from sia_tui.sandbox.reader import Reader, Reading

REPORTS = (".json", ".xml")
_MAX_SUGGESTIONS = 8
# How a tool's output looks, the flag that makes it write a report, and a name for that.
_TOOLS = (
    (r"^Name \(time in \w+\)", "--benchmark-json=", "bench.json"),
    (r"^ +Time \((?:mean|abs) ", "--export-json=", "bench.json"),
    (r"^Benchmark +Time +CPU +Iterations", "--benchmark_out=", "bench.json"),
    (r"^=* ?(?:\d+ \w+, )*\d+ (?:passed|failed).* in [\d.]+s", "--junitxml=", "tests.xml"),
)
# The lines of tools that write no report.
_LINES = (
    r"best of \d+: ([\d.]+) \w?sec",
    r"time: +\[\S+ \S+ ([\d.]+)",
    r"([\d.]+) ns/op",
)
_NUMBER = r"-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?"
_UNIT = re.compile(r"\d( ?)(passed|passing|[nuµm]?s|seconds|[KMG]i?B|%|\w+/s(?:ec)?)(?![\w/])")
_LABEL = re.compile(rf"(?<![\w-])([A-Za-z][\w-]{{2,40}})[ \t]+{_NUMBER}(?![\d:/-])")
_LIKELY = (
    re.compile(r"score|metric|acc|success|reward|f1|fitness|pass|result", re.I),
    re.compile(r"loss|error|bpb|rate|mse|mae|time|elapsed|took|latency|throughput|^\^", re.I),
)
_UNLIKELY = re.compile(r"\b(?:step|epoch|iter\w*|seed|lr|n|batch\w*|running|python)\b", re.I)


def suggest_metrics(log: str) -> list[tuple[str, float]]:
    """Working specs for the numbers in `log`, each with its value, likeliest first."""
    specs = list(printed_metrics(log))[::-1]
    if re.search(rf"(?m)^{_NUMBER}$", log):
        specs.append(r"^([\d.]+)$")
    specs += [rf"{word}\s+([\d.]+)" for word in reversed(_LABEL.findall(log))]
    specs += [rf"([\d.]+){space}{unit}" for space, unit in reversed(_UNIT.findall(log))]
    if _value(r"(\d+) passed", log) == 0:  # cargo test ends with its doc-tests
        specs.insert(0, r"([1-9]\d*) passed")
    ranked = [*_LINES, *sorted(dict.fromkeys(specs), key=_rank)]
    found: dict[str, float] = {}
    for spec in ranked[: 5 * _MAX_SUGGESTIONS]:
        value = _value(spec, log)
        if value is not None and ("(" not in spec or value not in found.values()):
            found[spec] = value
    return list(found.items())[:_MAX_SUGGESTIONS]


class ReportFinder(Reader):
    """Reads those of these files that are reports, as its `others`."""

    def __init__(self, names: Iterable[str], folder: Path) -> None:
        self._names, self._folder = names, folder

    def finish(self, exit_code: int | None, seconds: float, tail: str) -> Reading:
        return Reading(others=dict(reports_among(self._names, self._folder)))


def reports_among(names: Iterable[str], folder: Path) -> list[tuple[str, float]]:
    found = ((name, _value(name, "", folder)) for name in names if name.endswith(REPORTS))
    return [(name, value) for name, value in found if value is not None][:_MAX_SUGGESTIONS]


def report_flag(log: str) -> tuple[str, str] | None:
    """If a known tool printed this: its flag for writing a report, and that file."""
    found = ((flag + file, file) for looks, flag, file in _TOOLS if re.search(looks, log, re.M))
    return next(found, None)


def with_report(command: str, log: str) -> tuple[str, str] | None:
    """The command with that flag, and the file. None unless the command is the tool itself."""
    unquoted = re.sub(r"""'[^']*'|"[^"]*\"""", "", command)
    is_tool = re.fullmatch(r"(?:[^|&;<>]*(?:pytest|hyperfine)|\./[\w/-]+)(?: [^|&;<>]*)?", unquoted)
    offer = report_flag(log)
    return (f"{command} {offer[0]}", offer[1]) if is_tool and offer else None


def _rank(spec: str) -> tuple[int, bool]:
    likely = next((i for i, words in enumerate(_LIKELY) if words.search(spec)), len(_LIKELY))
    return likely + 3 * bool(_UNLIKELY.search(spec)), "(" in spec


def _value(spec: str, log: str, folder: Path = Path()) -> float | None:
    try:
        reader = Metric(spec).reader(folder)
    except ConfigError:  # a printed name that reads as another form, such as out.json
        return None
    reader.feed(log)
    return reader.finish(0, 0, "").value
