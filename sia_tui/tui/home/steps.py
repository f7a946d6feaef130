"""The steps of the set-up: what each asks, the rows that it offers, and what it shows below."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Literal

from textual.content import Content

from sia_tui.config.schema import Config
from sia_tui.config.starter import spell
from sia_tui.core.display import number
from sia_tui.core.errors import SiaError
from sia_tui.core.experiment import Direction
from sia_tui.core.text import is_text
from sia_tui.evaluate.suggest import suggest_metrics
from sia_tui.sandbox import CommandResult, sandbox_hint
from sia_tui.session import setup
from sia_tui.session.parts import secrets_of
from sia_tui.tui.home.frame import block, explained, facts
from sia_tui.tui.words import phrase, spaced

_MAX_ROWS = 200

Then = Literal["next", "try", "start", "write", "refuse"]


@dataclass(frozen=True)
class Row:
    label: str
    note: str = ""
    settings: dict[str, Any] = field(default_factory=dict)  # what choosing it sets
    then: Then = "next"
    tone: str = "$muted"  # of the note


@dataclass
class Try:
    """The last run of the command."""

    output: str = ""
    result: CommandResult | None = None  # None while it runs, or if it was stopped
    error: SiaError | None = None

    @property
    def worked(self) -> bool:
        return bool(self.result and self.result.exit_code == 0 and not self.error)


@dataclass
class Draft:
    own: Config  # the user's settings for every project
    files: list[str]
    settings: dict[str, Any] = field(default_factory=dict)
    marked: list[str] = field(default_factory=list)
    targets: list[str] = field(default_factory=list)
    tunable: bool = False
    offers: list[setup.Offer] = field(default_factory=list)
    tried: Try | None = None

    def accept(self, settings: dict[str, Any]) -> None:
        """Merge in settings. Raises SiaError, changing nothing, if no target can be edited."""
        merged = {name: value for name, value in (self.settings | settings).items() if value}
        if "target" in settings:
            self.targets = setup.targets_of(self.config(merged))
            self.tunable = setup.has_constants(self.own.root, self.targets)
        self.settings = merged

    def config(self, settings: dict[str, Any]) -> Config:
        return Config(root=self.own.root, **settings)

    @property
    def obstacle(self) -> str:
        """Why the chosen provider could not run now, or ""."""
        chosen = self.settings.get("llm", {}).get("provider")
        return next((o.note for o in self.offers if o.provider == chosen and not o.ready), "")


def _targets(draft: Draft, typed: str) -> Iterator[Row]:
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
        yield Row(
            path, "● marked" if path in draft.marked else "", {"target": target}, tone="$success"
        )


def _commands(draft: Draft, typed: str) -> Iterator[Row]:
    last = draft.settings.get("evaluate", "")
    if draft.tried and draft.tried.worked and typed in ("", last):
        yield Row("Go on", "with the output below")
    likely = setup.likely_commands(draft.own.root, draft.files, draft.targets)
    first = typed or last
    if first:
        again = "try again" if first == last else ""
        yield Row(first, again, {"evaluate": first}, "try")
    if draft.tried and not draft.tried.worked and first == last:
        yield from _remedies(draft.tried, draft.settings.get("sandbox", {}))
    others = (command for command in likely if typed in command and command != first)
    yield from (Row(command, "", {"evaluate": command}, "try") for command in others)


def _remedies(tried: Try, sandbox: dict[str, Any]) -> Iterator[Row]:
    """Rows that loosen the sandbox. They never come first, so Enter alone cannot pick one."""

    def loosen(label: str, note: str, **change: object) -> Row:
        return Row(label, note, {"sandbox": sandbox | change}, "try", "$warning")

    if isinstance(tried.error, setup.NoSandbox):
        yield loosen(
            "Use no sandbox", "it can then read and write all that you can", backend="none"
        )
        return
    hint = sandbox_hint(tried.output)
    if "sandbox.network" in hint and not sandbox.get("network"):
        yield loosen("Allow the network", "and try again", network=True)
    if (name := re.search(r"--env (\w+)", hint)) and name[1] not in sandbox.get("env", ()):
        yield loosen(f"Pass {name[1]} on", "and try again", env=[*sandbox.get("env", ()), name[1]])
    yield Row("Go on anyway", "if tests may fail, or it is too slow to try")


def _metrics(draft: Draft, typed: str) -> Iterator[Row]:
    assert draft.tried
    found = [spec for spec, _ in suggest_metrics(draft.tried.output)]
    for spec in dict.fromkeys([*filter(None, [typed]), *found, "@seconds"]):
        if spec == typed or typed in spec:
            yield _metric(draft, draft.tried, spec)


def _metric(draft: Draft, tried: Try, spec: str) -> Row:
    partial = CommandResult(None, 0, None, "", 0, (), {}, tried.output)
    try:
        reading = setup.read_metric(spec, draft.own.root, tried.result or partial)
    except SiaError as error:
        return Row(spec, error.message.removeprefix("metric: "), {}, "refuse", "$error")
    if not tried.result and (reading.value is None or spec == "@seconds"):
        return Row(spec, "not checked, as the try was stopped", {"metric": spec}, tone="$warning")
    if reading.value is None:
        return Row(spec, reading.problem, {}, "refuse", "$error")
    note = number(reading.value)
    if spec == "@seconds":
        note = f"{reading.value:.3g}, the time that the command takes"
    elif reading.matches > 1:
        note += ", the last of several"
    return Row(spec, note, {"metric": spec}, tone="$secondary")


def _directions(draft: Draft, typed: str) -> Iterator[Row]:
    guess = setup.likely_direction(draft.settings["metric"])
    for direction in sorted(Direction, key=lambda direction: direction != guess):
        label = "Higher" if direction == Direction.MAXIMIZE else "Lower"
        yield Row(f"{label} is better", direction.value, {"direction": direction.value})


def _goals(draft: Draft, typed: str) -> Iterator[Row]:
    yield Row(typed or "No goal", "" if typed else "just improve the metric", {"goal": typed})


def _providers(draft: Draft, typed: str) -> Iterator[Row]:
    def offered(ready: bool) -> Iterator[Row]:
        for offer in draft.offers:
            model = offer.model if typed in offer.model else typed
            if offer.ready == ready and (offer.provider != "ollama" or typed in offer.model):
                llm = {"provider": offer.provider} | ({"model": model} if model else {})
                mark, tone = ("●", "$success") if ready else ("○", "$muted")
                note = f"{mark} {offer.note}"
                yield Row(f"{offer.provider:<10} {model}", note, {"llm": llm}, tone=tone)

    yield from offered(ready=True)
    if typed in "tuner":
        note, tone = "● needs no model; changes only numbers", "$success"
        if not draft.tunable:
            note, tone = "○ needs no model; finds no numbers here", "$warning"
        yield Row("tuner", note, {"llm": {"provider": "tuner"}}, tone=tone)
    yield from offered(ready=False)


def _endings(draft: Draft, typed: str) -> Iterator[Row]:
    if draft.obstacle:
        yield Row("Write sia.yaml and quit", draft.obstacle, then="write", tone="$warning")
    else:
        yield Row("Write sia.yaml and start", "you review each change", then="start")
        yield Row("Write sia.yaml and quit", "start later with `sia run`", then="write")


def _file(draft: Draft, row: Row | None) -> tuple[str, Content]:
    if row is None:
        return "No files", block("Run sia in your project's folder, or try `sia demo`.", "$muted")
    if row.label not in draft.files:
        return "A path, folder or glob", block("Enter checks what it names.", "$muted")
    text = "\n".join(setup.head(draft.own.root / row.label).splitlines()[:_MAX_ROWS])
    if not is_text(text.encode(errors="replace")):
        return row.label, block("This is not a text file.", "$muted")
    return row.label, block(secrets_of(draft.own).mask(text))


def _output(draft: Draft, row: Row | None) -> tuple[str, Content]:
    if not (tried := draft.tried):
        text = "It runs once in the sandbox, and what it prints appears here."
        return "Output", block(text, "$muted")
    failed = tried.result and not tried.worked
    parts = [
        phrase(f"$ {draft.settings['evaluate']}", "$muted"),
        block("\n".join(tried.output.rstrip().split("\n")[-_MAX_ROWS:])),
        block(sandbox_hint(tried.output) if failed else "", "$warning"),
        explained(tried.error) if tried.error else Content(),
    ]
    return "Output", spaced(parts, "\n")


def _settings(draft: Draft, row: Row | None) -> tuple[str, Content]:
    settings = draft.settings | (row.settings if row else {})
    return "sia.yaml", facts((f"{name}:", spell(v)) for name, v in settings.items() if v)


@dataclass(frozen=True)
class Step:
    title: str
    question: str
    hint: str
    placeholder: str  # "" if nothing can be typed
    rows: Callable[[Draft, str], Iterator[Row]]
    evidence: Callable[[Draft, Row | None], tuple[str, Content]]
    tab: Literal["Mark", "Edit", ""] = ""


STEPS = (
    Step(
        "Target",
        "Which file should sia improve?",
        "It edits nothing else, and every change can be undone.",
        "Type to filter, or give a folder/ or a glob",
        _targets,
        _file,
        "Mark",
    ),
    Step(
        "Command",
        "Which command measures it?",
        "A benchmark, a test suite or any script that prints a number.",
        "Type a shell command",
        _commands,
        _output,
        "Edit",
    ),
    Step(
        "Metric",
        "Which number should get better?",
        "A change is kept only if it moves this number the right way.",
        "Or type a name, a regex with one group, or FILE.json:key",
        _metrics,
        _output,
        "Edit",
    ),
    Step(
        "Direction",
        "Which way is better?",
        "The first is a guess from the metric's name.",
        "",
        _directions,
        _settings,
    ),
    Step(
        "Goal",
        "What should a model know about your aim?",
        "This is optional. For example: faster, with the same results.",
        "Type a sentence",
        _goals,
        _settings,
    ),
    Step(
        "Provider",
        "Who proposes the changes?",
        "A model is sent the targets and the command's output.",
        "Or type the name of another model",
        _providers,
        _settings,
    ),
    Step(
        "Start",
        "Ready?",
        "The file also lists the other settings, as comments.",
        "",
        _endings,
        _settings,
    ),
)
