"""The steps of the set-up: what each asks, the rows that it offers, and what it shows below."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Literal

from textual.content import Content

from sia_tui.config.direction import default_direction, direction_in_name
from sia_tui.config.starter import yaml_value
from sia_tui.core.display import number
from sia_tui.core.errors import SiaError
from sia_tui.core.experiment import Direction
from sia_tui.core.text import is_text
from sia_tui.evaluate.suggest import reports_among, suggest_metrics, with_report
from sia_tui.sandbox import CommandResult
from sia_tui.session import project_files, setup
from sia_tui.session.parts import secrets_of
from sia_tui.tui.formatting import inline_text, spaced
from sia_tui.tui.home import command_rows, model_rows
from sia_tui.tui.home.base import error_text, facts, text_block
from sia_tui.tui.home.draft import MAX_ROWS, Draft, MenuRow, TestRun


def _targets(draft: Draft, typed: str) -> Iterator[MenuRow]:
    words = typed.lower().split()
    paths = (path for path in draft.files if all(word in path.lower() for word in words))
    found = list(islice(paths, MAX_ROWS))
    several = typed.endswith("/") or "*" in typed
    if typed and not typed.startswith("~") and (several or not found):
        found.insert(0, typed)
    elif not typed:
        found += [path for path in draft.marked if path not in found]
    for path in found:
        chosen = draft.marked or [path]
        target = chosen if len(chosen) > 1 else chosen[0]
        yield MenuRow(
            path, "● marked" if path in draft.marked else "", {"target": target}, tone="$success"
        )


def _metrics(draft: Draft, typed: str) -> Iterator[MenuRow]:
    test_run = draft.runs["evaluate"]
    output, command, folder = test_run.output, test_run.command, Path(test_run.results.name)
    reports = reports_among(sorted(str(p.relative_to(folder)) for p in folder.rglob("*")), folder)
    found = [spec for spec, _ in reports + suggest_metrics(output)]
    if not (typed or reports) and (offer := with_report(command, output)):
        settings = {"evaluate": offer[0], "metric": offer[1]}
        yield MenuRow(offer[1], f"the report of `{offer[0]}`", settings, tone="$secondary")
    for spec in dict.fromkeys([*filter(None, [typed]), *found, "@seconds"]):
        if spec == typed or typed in spec:
            yield _metric(test_run, spec)


def _metric(test_run: TestRun, spec: str) -> MenuRow:
    so_far = CommandResult(None, log=test_run.output)
    try:
        reading = setup.read_metric(spec, Path(test_run.results.name), test_run.result or so_far)
    except SiaError as error:
        return MenuRow(spec, error.message.removeprefix("metric: "), {}, "refuse", "$error")
    if not test_run.result and (reading.value is None or spec == "@seconds"):
        return MenuRow(
            spec, "not checked, as the try was stopped", {"metric": spec}, tone="$warning"
        )
    if reading.value is None:
        return MenuRow(spec, reading.problem, {}, "refuse", "$error")
    note = number(reading.value)
    if spec == "@seconds":
        note = f"{reading.value:.3g}, the time that the command takes"
    elif spec == "@lines":
        note = "the number of lines in the targets"
    elif reading.matches > 1:
        note += ", the last of several"
    return MenuRow(spec, note, {"metric": spec}, tone="$secondary")


def _directions(draft: Draft, typed: str) -> Iterator[MenuRow]:
    metric = draft.settings["metric"]
    for direction in sorted(Direction, key=lambda each: each != default_direction(metric)):
        label, verb = ("Higher", "raise") if direction == Direction.MAXIMIZE else ("Lower", "lower")
        note = f"keep the changes that {verb} {metric}"
        yield MenuRow(f"{label} is better", note, {"direction": direction.value})


def _goals(draft: Draft, typed: str) -> Iterator[MenuRow]:
    yield MenuRow(typed or "No goal", "" if typed else "just improve the metric", {"goal": typed})


def _final_choices(draft: Draft, typed: str) -> Iterator[MenuRow]:
    if draft.provider_problem:
        yield MenuRow(
            "Write sia.yaml and quit", draft.provider_problem, then="write", tone="$warning"
        )
    else:
        yield MenuRow("Write sia.yaml and start", "you review each change", then="start")
        yield MenuRow("Write sia.yaml and quit", "start later with `sia run`", then="write")


def _file(draft: Draft, row: MenuRow | None) -> tuple[str, Content]:
    if row is None:
        return "No files", text_block(
            "Run sia in your project's folder, or try `sia demo`.", "$muted"
        )
    if row.label not in draft.files:
        return "A path, folder or glob", text_block("Enter checks what it names.", "$muted")
    text = "\n".join(project_files.head(draft.user_config.root / row.label).splitlines()[:MAX_ROWS])
    if not is_text(text.encode(errors="replace")):
        return row.label, text_block("This is not a text file.", "$muted")
    return row.label, text_block(secrets_of(draft.user_config).mask(text))


def _output(setting: str, draft: Draft, row: MenuRow | None) -> tuple[str, Content]:
    if not (test_run := draft.runs.get(setting)):
        text = "It runs once in the sandbox, and what it prints appears here."
        return "Output", text_block(text, "$muted")
    failed = test_run.result and not test_run.worked
    parts = [
        inline_text(f"$ {test_run.command}", "$muted"),
        text_block("\n".join(test_run.output.rstrip().split("\n")[-MAX_ROWS:])),
        text_block(draft.sandbox_hint(test_run) if failed else "", "$warning"),
        error_text(test_run.error) if test_run.error else Content(),
    ]
    return "Output", spaced(parts, "\n")


def _settings(draft: Draft, row: MenuRow | None) -> tuple[str, Content]:
    settings = draft.merged(row.settings if row else {})
    lines = facts((f"{name}:", yaml_value(value)) for name, value in settings.items())
    if (tests := draft.runs.get("checks")) and tests.worked and "checks" in settings:
        last = tests.output.strip().rpartition("\n")[2]
        lines = spaced([lines, inline_text(f"✓ The tests pass now. {last}", "$success")], "\n")
    return "sia.yaml", lines


def _server(draft: Draft, row: MenuRow | None) -> tuple[str, Content]:
    if draft.models and draft.models.error:
        return "The server's answer", error_text(draft.models.error)
    return _settings(draft, row)


def _has_model(draft: Draft) -> bool:
    return draft.llm.get("provider") != "tuner"


@dataclass(frozen=True)
class SetupStep:
    title: str
    question: str
    hint: str
    placeholder: str  # "" if nothing can be typed
    rows: Callable[[Draft, str], Iterator[MenuRow]]
    details: Callable[[Draft, MenuRow | None], tuple[str, Content]]
    tab: Literal["Mark", "Edit", ""] = ""
    tries: str = ""  # the setting whose command it tries
    applies: Callable[[Draft], bool] = lambda draft: True
    has_default: Callable[[Draft], bool] = lambda draft: True  # else, Enter alone does nothing


STEPS = (
    SetupStep(
        "Target",
        "Which file should sia improve?",
        "It edits nothing else, and every change can be undone.",
        "Type to filter, or give a folder/ or a glob",
        _targets,
        _file,
        "Mark",
    ),
    SetupStep(
        "Command",
        "Which command measures it?",
        "A benchmark, a test suite or any script that prints a number.",
        "Type a shell command",
        command_rows.commands,
        partial(_output, "evaluate"),
        "Edit",
        tries="evaluate",
    ),
    SetupStep(
        "Metric",
        "Which number should get better?",
        "A change is kept only if it moves this number the right way.",
        "Or type a name, a regex with one group, or FILE.json:key",
        _metrics,
        partial(_output, "evaluate"),
        "Edit",
    ),
    SetupStep(
        "Direction",
        "Which way is better?",
        "The first is a guess from the metric's name.",
        "",
        _directions,
        _settings,
        has_default=lambda draft: bool(direction_in_name(draft.settings["metric"])),
    ),
    SetupStep(
        "Tests",
        "Which tests must keep passing?",
        "A change that fails them is never kept, however well it measures.",
        "Type a shell command",
        command_rows.tests,
        partial(_output, "checks"),
        "Edit",
        tries="checks",
    ),
    SetupStep(
        "Goal",
        "What should a model know about your aim?",
        "This is optional. For example: faster, with the same results.",
        "Type a sentence",
        _goals,
        _settings,
    ),
    SetupStep(
        "Provider",
        "Who proposes the changes?",
        "A model is sent the targets and the command's output.",
        "Or type a server's address, such as http://localhost:8000/v1",
        model_rows.providers,
        _settings,
    ),
    SetupStep(
        "Model",
        "Which model?",
        "These are the names that the server lists.",
        "Type to filter, or give another name",
        model_rows.models,
        _server,
        applies=lambda draft: _has_model(draft) and not draft.provider_problem,
    ),
    SetupStep(
        "Profiler",
        "Should the model see a profile?",
        "It shows where the time goes, and runs once for each version that is built on.",
        "Or type any command whose output would help",
        command_rows.profilers,
        partial(_output, "diagnose"),
        "Edit",
        tries="diagnose",
        applies=lambda draft: _has_model(draft) and bool(command_rows.profiler(draft)),
    ),
    SetupStep(
        "Start",
        "Ready?",
        "The file also lists other useful settings, as comments.",
        "",
        _final_choices,
        _settings,
    ),
)
