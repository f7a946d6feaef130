"""The steps of the set-up: what each asks, the rows that it offers, and what it shows below."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from textual.content import Content

from sia_tui.config.direction import default_direction
from sia_tui.config.schema import Config
from sia_tui.config.starter import yaml_value
from sia_tui.core.display import number
from sia_tui.core.errors import SiaError
from sia_tui.core.experiment import Direction
from sia_tui.core.text import is_text
from sia_tui.evaluate.suggest import reports_among, suggest_metrics, with_report
from sia_tui.sandbox import CommandResult, sandbox_hint
from sia_tui.session import setup
from sia_tui.session.parts import secrets_of
from sia_tui.tui.formatting import inline_text, spaced
from sia_tui.tui.home.base import error_text, facts, text_block

_MAX_ROWS = 200

RowAction = Literal["next", "try", "start", "write", "refuse"]


@dataclass(frozen=True)
class MenuRow:
    label: str
    note: str = ""
    settings: dict[str, Any] = field(default_factory=dict)  # what choosing it sets
    then: RowAction = "next"
    tone: str = "$muted"  # of the note


@dataclass
class TestRun:
    """The last run of the command."""

    output: str = ""
    result: CommandResult | None = None  # None while it runs, or if it was stopped
    error: SiaError | None = None
    results: TemporaryDirectory[str] = field(default_factory=TemporaryDirectory)  # its JSON files

    @property
    def worked(self) -> bool:
        return bool(self.result and self.result.exit_code == 0 and not self.error)


@dataclass
class Draft:
    user_config: Config  # the user's settings for every project
    files: list[str]
    settings: dict[str, Any] = field(default_factory=dict)
    marked: list[str] = field(default_factory=list)
    targets: list[str] = field(default_factory=list)
    tunable: bool = False
    offers: list[setup.Offer] = field(default_factory=list)
    test_run: TestRun | None = None

    def accept(self, settings: dict[str, Any]) -> None:
        """Merge in settings. Raises SiaError, changing nothing, if no target can be edited."""
        merged = {name: value for name, value in (self.settings | settings).items() if value}
        if "target" in settings:
            self.targets = setup.targets_of(self.config(merged))
            self.tunable = setup.has_constants(self.user_config.root, self.targets)
        self.settings = merged

    def config(self, settings: dict[str, Any]) -> Config:
        return Config(root=self.user_config.root, **settings)

    @property
    def provider_problem(self) -> str:
        """Why the chosen provider could not run now, or ""."""
        chosen = self.settings.get("llm", {}).get("provider")
        return next((o.note for o in self.offers if o.provider == chosen and not o.ready), "")


def _targets(draft: Draft, typed: str) -> Iterator[MenuRow]:
    words = typed.lower().split()
    paths = (path for path in draft.files if all(word in path.lower() for word in words))
    found = list(islice(paths, _MAX_ROWS))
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


def _commands(draft: Draft, typed: str) -> Iterator[MenuRow]:
    last = draft.settings.get("evaluate", "")
    if draft.test_run and draft.test_run.worked and typed in ("", last):
        yield MenuRow("Go on", "with the output below")
    likely = setup.likely_commands(draft.user_config.root, draft.files, draft.targets)
    first = typed or last
    if first:
        again = "try again" if first == last else ""
        yield MenuRow(first, again, {"evaluate": first}, "try")
    if draft.test_run and not draft.test_run.worked and first == last:
        yield from _sandbox_fixes(draft.test_run, draft.settings.get("sandbox", {}))
    others = (command for command in likely if typed in command and command != first)
    yield from (MenuRow(command, "", {"evaluate": command}, "try") for command in others)


def _sandbox_fixes(test_run: TestRun, sandbox: dict[str, Any]) -> Iterator[MenuRow]:
    """Rows that loosen the sandbox. They never come first, so Enter alone cannot pick one."""

    def loosen(label: str, note: str, **change: object) -> MenuRow:
        return MenuRow(label, note, {"sandbox": sandbox | change}, "try", "$warning")

    if isinstance(test_run.error, setup.NoSandbox):
        yield loosen(
            "Use no sandbox", "it can then read and write all that you can", backend="none"
        )
        return
    hint = sandbox_hint(test_run.output)
    if "sandbox.network" in hint and not sandbox.get("network"):
        yield loosen("Allow the network", "and try again", network=True)
    if (name := re.search(r"--env (\w+)", hint)) and name[1] not in sandbox.get("env", ()):
        yield loosen(f"Pass {name[1]} on", "and try again", env=[*sandbox.get("env", ()), name[1]])
    yield MenuRow("Go on anyway", "if tests may fail, or it is too slow to try")


def _metrics(draft: Draft, typed: str) -> Iterator[MenuRow]:
    assert draft.test_run
    output, command = draft.test_run.output, draft.settings.get("evaluate", "")
    folder = Path(draft.test_run.results.name)
    reports = reports_among(sorted(str(p.relative_to(folder)) for p in folder.rglob("*")), folder)
    found = [spec for spec, _ in reports + suggest_metrics(output)]
    if not (typed or reports) and (offer := with_report(command, output)):
        settings = {"evaluate": offer[0], "metric": offer[1]}
        yield MenuRow(offer[1], f"the report of `{offer[0]}`", settings, tone="$secondary")
    for spec in dict.fromkeys([*filter(None, [typed]), *found, "@seconds"]):
        if spec == typed or typed in spec:
            yield _metric(draft, draft.test_run, spec)


def _metric(draft: Draft, test_run: TestRun, spec: str) -> MenuRow:
    partial = CommandResult(None, log=test_run.output)
    try:
        reading = setup.read_metric(spec, Path(test_run.results.name), test_run.result or partial)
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
    guess = default_direction(draft.settings["metric"])
    for direction in sorted(Direction, key=lambda direction: direction != guess):
        label = "Higher" if direction == Direction.MAXIMIZE else "Lower"
        yield MenuRow(f"{label} is better", direction.value, {"direction": direction.value})


def _goals(draft: Draft, typed: str) -> Iterator[MenuRow]:
    yield MenuRow(typed or "No goal", "" if typed else "just improve the metric", {"goal": typed})


def _providers(draft: Draft, typed: str) -> Iterator[MenuRow]:
    def offered(ready: bool) -> Iterator[MenuRow]:
        for offer in draft.offers:
            model = offer.model if typed in offer.model else typed
            if offer.ready == ready and (offer.provider != "ollama" or typed in offer.model):
                llm = {"provider": offer.provider} | ({"model": model} if model else {})
                mark, tone = ("●", "$success") if ready else ("○", "$muted")
                note = f"{mark} {offer.note}"
                yield MenuRow(f"{offer.provider:<10} {model}", note, {"llm": llm}, tone=tone)

    yield from offered(ready=True)
    if typed in "tuner":
        note, tone = "● needs no model; changes only numbers", "$success"
        if not draft.tunable:
            note, tone = "○ needs no model; finds no numbers here", "$warning"
        yield MenuRow("tuner", note, {"llm": {"provider": "tuner"}}, tone=tone)
    yield from offered(ready=False)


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
    text = "\n".join(setup.head(draft.user_config.root / row.label).splitlines()[:_MAX_ROWS])
    if not is_text(text.encode(errors="replace")):
        return row.label, text_block("This is not a text file.", "$muted")
    return row.label, text_block(secrets_of(draft.user_config).mask(text))


def _output(draft: Draft, row: MenuRow | None) -> tuple[str, Content]:
    if not (test_run := draft.test_run):
        text = "It runs once in the sandbox, and what it prints appears here."
        return "Output", text_block(text, "$muted")
    failed = test_run.result and not test_run.worked
    parts = [
        inline_text(f"$ {draft.settings['evaluate']}", "$muted"),
        text_block("\n".join(test_run.output.rstrip().split("\n")[-_MAX_ROWS:])),
        text_block(sandbox_hint(test_run.output) if failed else "", "$warning"),
        error_text(test_run.error) if test_run.error else Content(),
    ]
    return "Output", spaced(parts, "\n")


def _settings(draft: Draft, row: MenuRow | None) -> tuple[str, Content]:
    settings = draft.settings | (row.settings if row else {})
    return "sia.yaml", facts((f"{name}:", yaml_value(v)) for name, v in settings.items() if v)


@dataclass(frozen=True)
class SetupStep:
    title: str
    question: str
    hint: str
    placeholder: str  # "" if nothing can be typed
    rows: Callable[[Draft, str], Iterator[MenuRow]]
    details: Callable[[Draft, MenuRow | None], tuple[str, Content]]
    tab: Literal["Mark", "Edit", ""] = ""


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
        _commands,
        _output,
        "Edit",
    ),
    SetupStep(
        "Metric",
        "Which number should get better?",
        "A change is kept only if it moves this number the right way.",
        "Or type a name, a regex with one group, or FILE.json:key",
        _metrics,
        _output,
        "Edit",
    ),
    SetupStep(
        "Direction",
        "Which way is better?",
        "The first is a guess from the metric's name.",
        "",
        _directions,
        _settings,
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
        "Or type the name of another model",
        _providers,
        _settings,
    ),
    SetupStep(
        "Start",
        "Ready?",
        "The file also lists the other settings, as comments.",
        "",
        _final_choices,
        _settings,
    ),
)
