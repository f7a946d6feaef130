"""A pi-autoresearch session: .auto/prompt.md and measure.sh, or the older autoresearch.* files."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from sia_tui.config.scope import Scope, fixed_part
from sia_tui.config.scripts import executed_scripts
from sia_tui.core.errors import ConfigError
from sia_tui.importers.task import ImportedTask, Request, ToolSettings

_OLDER_NAMES = {
    "prompt.md": "autoresearch.md",
    "measure.sh": "autoresearch.sh",
    "checks.sh": "autoresearch.checks.sh",
    "ideas.md": "autoresearch.ideas.md",
    "config.json": "autoresearch.config.json",
    "log.jsonl": "autoresearch.jsonl",
    "hooks": "autoresearch.hooks",
}
_TESTS = re.compile(r"(^|/)(tests?|spec|__tests__)(/|$)|(^|/)test_|[._](test|spec)\.")
_COMMENT = re.compile(r"\s[-\u2013\u2014]+\s|\u2014|:\s|\s\(|\|")  # what follows an item's paths


def recognises(root: Path) -> bool:
    return {"prompt.md", "measure.sh"} <= _files(root).keys()


def read(request: Request) -> ImportedTask:
    if request.files:
        raise ConfigError("pi-autoresearch's files have fixed names.", "Name files with --target.")
    files = _files(request.root)
    config = _config(request, files.get("config.json"))
    if "prompt.md" not in files:
        raise ConfigError(
            "There is no .auto/prompt.md here, nor an autoresearch.md.",
            "Run this in the folder that holds .auto.",
        )
    if not ("measure.sh" in files or request.flags.get("evaluate")):
        raise ConfigError("There is no .auto/measure.sh here.", "Give a command with --evaluate.")
    prompt = request.text(files["prompt.md"]).replace("\xa0", " ")
    scripts = [files[name] for name in ("measure.sh", "checks.sh") if name in files]
    targets, protected, notes = _scope(request, prompt, scripts)
    name, direction = _metric(request, files.get("log.jsonl"), prompt)
    settings = {
        "target": targets,
        "evaluate": f"bash {files.get('measure.sh')}",
        "metric": rf"^METRIC\s+{re.escape(name)}=(\S+)",
        "direction": direction,
        "goal": prompt.strip(),
        "context": [files["ideas.md"]] if "ideas.md" in files else [],
        "protect": [*files.values(), *protected],
        "checks": [f"bash {files['checks.sh']}"] if "checks.sh" in files else [],
        "limits": {"max_iterations": config.take("maxIterations", int)},
    }
    unused = {"hooks": "{}", "log.jsonl": "the earlier experiments in {}"}
    left_out = [text.format(files[name]) for name, text in unused.items() if name in files]
    return ImportedTask(
        "pi-autoresearch", request.root, settings, config.left_out() + left_out, notes
    )


def _files(root: Path) -> dict[str, str]:
    """Those that exist. Any file in .auto makes the older ones stale."""
    for layout in ({name: f".auto/{name}" for name in _OLDER_NAMES}, _OLDER_NAMES):
        if found := {name: path for name, path in layout.items() if (root / path).exists()}:
            return found
    return {}


def _config(request: Request, name: str | None) -> ToolSettings:
    try:
        config = ToolSettings(name or "", json.loads(request.text(name)) if name else None)
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{name} is not valid JSON: {error}.", "Mend it first.") from error
    folder = request.root / config.take("workingDir", str, ".")
    if not recognises(request.root) and os.path.realpath(folder) != str(request.root):
        raise ConfigError(f"{name} says that the work is in {folder}.", "Run this there.")
    return config


def _metric(request: Request, log: str | None, prompt: str) -> tuple[str, str]:
    """Its name and direction: the log's latest, or else the prompt's."""
    for line in reversed(request.text(log).split("\n") if log else []):
        with suppress(ValueError, RecursionError, LookupError, TypeError):
            if (entry := json.loads(line))["type"] == "config":
                higher = entry.get("bestDirection") == "higher"
                return str(entry["metricName"]), "maximize" if higher else "minimize"
    primary = re.search(r"(?im)^\W*primary(?: metric)?\W*?[:|][^\w\n]*([\w.]*\w)(.*)", prompt)
    name, rest = primary.groups() if primary else ("", "")
    way = re.search(r"(?i)\b(?:(higher|maximi[sz]e)|lower|minimi[sz]e)\b", rest)
    if not (primary or request.flags.get("metric")):
        raise ConfigError("The task names no primary metric.", "Give it with --metric.")
    if not (way or request.flags.get("direction")):
        raise ConfigError("The task does not say which way is better.", "Give --direction.")
    return name, "maximize" if way and way[1] else "minimize"


def _scope(
    request: Request, prompt: str, scripts: list[str]
) -> tuple[list[str], list[str], list[str]]:
    """The targets, the protected paths, and notes on those."""
    has_checks = len(scripts) > 1  # beside measure.sh
    items = (_COMMENT.split(item, 1)[0] for item in _items(prompt, r"in.scope"))
    listed = [path for item in items for path in _paths(request.root, item)]
    listed = [path for path in listed if not path.startswith((".auto", "autoresearch."))]
    # A change that may edit the tests can pass the checks by weakening them.
    tests = [path for path in listed if _TESTS.search(path) and has_checks]
    run = [path for name in scripts for path in executed_scripts(request.text(name), request.root)]
    targets = request.flags.get("target") or [path for path in listed if path not in tests]
    if not targets:
        raise ConfigError(
            "The task's `Files in Scope` names no file to improve here.", "Name one with --target."
        )
    barred = [p for item in _items(prompt, r"off.limits") for p in _paths(request.root, item)]
    # No proposal can edit the rest anyway, and the evaluation may have to write it.
    folders = tuple(f"{fixed_part(target)}/".lstrip("/").removeprefix("./") for target in targets)
    barred = [path for path in barred if path.startswith(folders) or _TESTS.search(path)]
    protected = [
        path
        for path in dict.fromkeys([*tests, *run, *barred])
        if not path.startswith((".auto", "autoresearch."))
        and not any(f"{target}/".startswith(f"{path}/") for target in targets)
    ]
    held = ", ".join(path for path in tests if path in protected)
    notes = [f"The checks rely on the tests, so these may not change: {held}."] if held else []
    return list(dict.fromkeys(targets)), protected, notes


def _items(prompt: str, heading: str) -> Iterator[str]:
    """The lines of a section and of its subsections, without their bullets."""
    section = re.search(rf"(?ims)^(#+) [^\n]*{heading}[^\n]*\n(.*?)(?=^(?!\1#)#+ |\Z)", prompt)
    for line in section[2].split("\n") if section else ():
        yield re.sub(r"^\s*([-*+|]|\d+\.)\s+", "", line)


def _paths(root: Path, item: str) -> Iterator[str]:
    """Those in backticks, or else the bare words that look like paths, if they exist."""
    words = re.findall(r"`([^`]+)`", item) or re.findall(r"[\w.][\w.*-]*[./][\w./*-]*(?<!\.)", item)
    for word in words:
        path = os.path.normpath(re.sub(r"(?<=/)\*\*$", "", word))
        inside = path != "." and not path.startswith(("/", "..", "~"))
        if inside and (os.path.lexists(root / path) or Scope(root, (), ()).expand(path)):
            yield path
