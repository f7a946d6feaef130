"""Metrics that would work for a command, given its output."""

import re
from pathlib import Path

from sia_tui.core.errors import ConfigError
from sia_tui.evaluate.metric import Metric
from sia_tui.evaluate.printed import printed_metrics

_MAX_SUGGESTIONS = 8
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
    ranked = sorted(dict.fromkeys(specs), key=_rank)
    found: dict[str, float] = {}
    for spec in ranked[: 5 * _MAX_SUGGESTIONS]:
        value = _value(spec, log)
        if value is not None and ("(" not in spec or value not in found.values()):
            found[spec] = value
    return list(found.items())[:_MAX_SUGGESTIONS]


def _rank(spec: str) -> tuple[int, bool]:
    likely = next((i for i, words in enumerate(_LIKELY) if words.search(spec)), len(_LIKELY))
    return likely + 3 * bool(_UNLIKELY.search(spec)), "(" in spec


def _value(spec: str, log: str) -> float | None:
    try:
        reader = Metric(spec).reader(Path())
    except ConfigError:  # a printed name that reads as another form, such as out.json
        return None
    reader.feed(log)
    return reader.finish(0, 0, "").value
