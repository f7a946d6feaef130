"""Advice drawn from a command's output."""

import re
from pathlib import Path

from sia_tui.config.schema import SandboxSettings
from sia_tui.core.errors import ConfigError
from sia_tui.core.secrets import is_secret_name
from sia_tui.measure.metric import Metric
from sia_tui.measure.printed import printed_metrics

_MAX_SUGGESTIONS = 8
_NUMBER = r"-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?"
_UNIT = re.compile(r"\d( ?)(passed|passing|[nuµm]?s|seconds|[KMG]i?B|%|\w+/s(?:ec)?)(?![\w/])")
_LABEL = re.compile(rf"(?<![\w-])([A-Za-z][\w-]{{2,40}})[ \t]+{_NUMBER}(?![\d:/-])")
_LIKELY = (
    re.compile(r"score|metric|acc|success|reward|f1|fitness|pass|result", re.I),
    re.compile(r"loss|error|bpb|rate|mse|mae|time|elapsed|took|latency|throughput|^\^", re.I),
)
_UNLIKELY = re.compile(r"\b(?:step|epoch|iter\w*|seed|lr|n|batch\w*|running|python)\b", re.I)

_NETWORK = re.compile(
    r"network is unreachable|name resolution|name or service not known|could(?: not|n't) resolve"
    r"|ENETUNREACH|EAI_AGAIN|ENOTFOUND|ECONNREFUSED|connection refused|dns error"
    r"|failed to connect|couldn't connect|APIConnectionError|nodename nor servname",
    re.I,
)
_MISSING = re.compile(r"KeyError|not set|unset|unbound|missing|must be set|required|environ", re.I)
_REFUSED = re.compile(
    r"read-only file system|permission denied|not permitted|EROFS|EACCES|EPERM", re.I
)
_UNIX_SOCKET = re.compile(r"Protocol not available|ENOPROTOOPT")  # as our seccomp filter fails
_PATH = re.compile(r"(?<![\w.])/[^\s'\"`:,)\u2019]+")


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


def sandbox_hint(log: str, settings: SandboxSettings | None = None) -> str:
    """Which setting may mend a failure that looks like the sandbox's doing, or ""."""
    settings = settings or SandboxSettings()
    confined, hints = settings.backend != "none", []
    if confined and not settings.network and _NETWORK.search(log):
        hints.append(
            "The sandbox has no network: allow it with --allow-network, or sandbox.network: true."
        )
    if confined and not settings.unix_sockets and _UNIX_SOCKET.search(log):
        hints.append(
            "The sandbox refuses Unix sockets on this kernel: allow them, and so the host's too,"
            " with sandbox.unix_sockets: true."
        )
    lines = log.splitlines()[::-1]
    for line in filter(_MISSING.search, lines):
        names = filter(is_secret_name, re.findall(r"\b[A-Z]+_[A-Z\d_]+\b", line))
        if name := next((name for name in names if name not in settings.env), None):
            hints.append(
                f"The sandbox withholds secret variables: pass this one with --env {name},"
                f" or sandbox.env: [{name}]."
            )
            break
    if confined and (line := next(filter(_REFUSED.search, lines), "")):
        hints.append(_about_writing(line))
    if "cross-device link" in log:
        hints.append(
            "Landlock before Linux 5.19 refuses to rename a file into another folder: install"
            " bubblewrap. Under bubblewrap, $TMPDIR and the project are separate mounts."
        )
    return " ".join(filter(None, hints))


def _about_writing(line: str) -> str:
    if paths := [path for path in _PATH.findall(line) if path != "/bin/sh"]:
        return (
            "The sandbox allows writes only to the project, $TMPDIR and tool caches: if the"
            f" command has to write {paths[-1]}, add it or its folder to sandbox.writable."
        )
    if re.search(r"read-only|EROFS", line, re.I):
        return (
            "The targets, protected files and .git are read-only during a measurement, and so is"
            " everything outside the project that sandbox.writable does not name."
        )
    return ""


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
