"""The answers that the set-up has so far, and the rows that give them."""

from dataclasses import dataclass, field
from tempfile import TemporaryDirectory
from typing import Any, Literal

from sia_tui.config.load import amend
from sia_tui.config.schema import Config
from sia_tui.core.errors import SiaError
from sia_tui.sandbox import CommandResult, sandbox_hint
from sia_tui.session import setup
from sia_tui.session.model_offers import Offer, ServerModels
from sia_tui.session.project_files import tests_among

MAX_ROWS = 200

RowAction = Literal["next", "try", "ask", "start", "write", "refuse"]


@dataclass(frozen=True)
class MenuRow:
    label: str
    note: str = ""
    settings: dict[str, Any] = field(default_factory=dict)  # what choosing it sets
    then: RowAction = "next"
    tone: str = "$muted"  # of the note


@dataclass
class TestRun:
    command: str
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
    offers: list[Offer] = field(default_factory=list)
    models: ServerModels | None = None  # None until the chosen provider has answered
    runs: dict[str, TestRun] = field(default_factory=dict)  # the last, by its command's setting

    def accept(self, settings: dict[str, Any]) -> None:
        """Merge in settings. Raises SiaError, changing nothing, if they cannot be used."""
        merged = self.merged(settings)
        config = self.config(merged)
        if "target" in settings:
            self.targets = setup.targets_of(config)
            self.tunable = setup.has_constants(self.user_config.root, self.targets)
        self.settings = merged

    def merged(self, changes: dict[str, Any]) -> dict[str, Any]:
        """The settings that these changes would leave."""
        new = self.settings | changes
        is_tuner = new.get("llm", {}).get("provider") == "tuner"
        if is_tuner or new.get("evaluate") != self.settings.get("evaluate"):
            new["diagnose"] = ""
        if new.get("metric") != self.settings.get("metric"):
            new["direction"] = ""
        has_tests = new.get("checks") and "target" not in changes
        named = self.config({"target": new.get("target", ())}).target
        new["protect"] = tests_among(self.targets, named) if has_tests else []
        return {name: value for name, value in new.items() if value}

    def config(self, settings: dict[str, Any]) -> Config:
        return amend(self.user_config, settings)

    def sandbox_hint(self, run: TestRun) -> str:
        return sandbox_hint(run.output, self.config(self.settings).sandbox)

    @property
    def llm(self) -> dict[str, str]:
        return dict(self.settings.get("llm", {}))

    @property
    def provider_problem(self) -> str:
        """Why the chosen provider could not run now, or ""."""
        chosen = None if "base_url" in self.llm else self.llm.get("provider")
        return next((o.note for o in self.offers if o.provider == chosen and not o.ready), "")
