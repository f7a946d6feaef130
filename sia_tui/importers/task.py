"""What the importers share: the request, a tool's settings, and the result."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml
from pydantic import TypeAdapter, ValidationError

from sia_tui.config import starter
from sia_tui.config.document import read_settings_file
from sia_tui.config.load import Settings, build_config
from sia_tui.config.mistakes import validation_problem
from sia_tui.config.scope import Scope
from sia_tui.config.scripts import IMPORTED_SCRIPT
from sia_tui.core.display import one_line
from sia_tui.core.errors import ConfigError
from sia_tui.core.text import decode

_MODEL = {"provider", "model", "base_url", "api_key_env"}


@dataclass(frozen=True)
class Request:
    root: Path
    files: tuple[str, ...]  # that the user named, from the root
    flags: Settings

    @classmethod
    def of(cls, root: Path, files: Sequence[Path], flags: Settings) -> "Request":
        names = tuple(os.path.relpath(file.resolve(), root) for file in files)
        if outside := next((name for name in names if name.startswith("../")), None):
            raise ConfigError(f"{outside} is outside this folder.", "Run sia in one that holds it.")
        return cls(root, names, flags)

    def find(self, fits: Callable[[str], object], *patterns: str) -> list[str]:
        """The named files that fit. If none does, those that match a pattern and fit."""
        matches = (path for pattern in patterns for path in sorted(self.root.glob(pattern)))
        usual = dict.fromkeys(path.name for path in matches if path.is_file())
        return [*filter(fits, self.files)] or [*filter(fits, usual)]

    def text(self, name: str) -> str:
        try:
            return decode((self.root / name).read_bytes())
        except OSError as error:
            raise ConfigError(f"Cannot read {name}: {error.strerror}.") from error


class ToolSettings:
    """Another tool's settings. It remembers which of them were taken."""

    def __init__(self, source: str, values: object) -> None:
        if not isinstance(values, dict | None):
            raise ConfigError(f"{source} must hold settings, each with its name.")
        self.source = source
        self.values: dict[str, Any] = {}  # by dotted name, two levels deep
        self._taken: set[str] = set()
        for name, value in (values or {}).items():
            if isinstance(value, dict):
                self.values |= {f"{name}.{inner}": each for inner, each in value.items()}
            else:
                self.values[str(name)] = value

    @classmethod
    def from_yaml(cls, root: Path, name: str | None) -> "ToolSettings":
        if not name:
            return cls("", None)
        try:
            return cls(name, yaml.safe_load(decode(read_settings_file(root / name))))
        except (yaml.YAMLError, ValueError, RecursionError) as error:
            mark = getattr(error, "problem_mark", None)  # its text may quote a key
            where = f"{name}, line {mark.line + 1}," if mark else name
            raise ConfigError(f"{where} is not valid YAML.", "Mend it first.") from error

    def take(self, name: str, kind: Any, default: Any = None) -> Any:
        """`kind` is a type that pydantic can check."""
        self._taken.add(name)
        value = self.peek(name, kind)
        return default if value is None else value

    def peek(self, name: str, kind: Any) -> Any:
        try:
            return TypeAdapter(kind | None).validate_python(self.values.get(name))
        except ValidationError as error:
            problem = validation_problem(error.errors()[0])
            raise ConfigError(f"{self.source}: {name}: {problem}.") from None

    def left_out(self) -> list[str]:
        """Names only, since a value may be a key."""
        sections: dict[str, list[str]] = {}
        for name, value in self.values.items():
            if name not in self._taken and value is not None:
                section, _, inner = name.rpartition(".")
                sections.setdefault(section, []).append(inner)
        return [
            f"{section}: {', '.join(names)}".lstrip(": ") for section, names in sections.items()
        ]


@dataclass(frozen=True)
class ImportedTask:
    tool: str  # its own spelling of its name
    root: Path
    settings: dict[str, Any]
    left_out: list[str]
    notes: list[str] = field(default_factory=list)

    def with_flags(self, flags: Settings) -> "ImportedTask":
        """Flags beat the task's settings, but add to its checks and protected files."""
        settings = _given(self.settings)
        if flags.get("llm", {}).keys() & (_MODEL - {"api_key_env"}):
            settings["llm"] = {n: v for n, v in settings.get("llm", {}).items() if n not in _MODEL}
        for name, value in flags.items():
            if isinstance(value, dict):
                value = settings.get(name, {}) | value
            elif name in ("protect", "checks"):
                value = [*settings.get(name, ()), *value]
            settings[name] = value
        config = build_config(self.root, None, {}, [], settings)
        Scope.of(config)  # it raises if the targets are not usable
        notes = list(self.notes)
        if (url := config.llm.base_url) and not (config.llm.api_key_env or flags.get("llm")):
            notes.append(f"If {url} needs a key, name its variable in llm.api_key_env.")
        return replace(self, settings=settings, notes=notes)

    def write(self, file: Path, *, overwrite: bool = False) -> list[str]:
        """Writes the settings to `file`, and the script that they run. Returns the names."""
        if IMPORTED_SCRIPT not in self.settings["evaluate"]:
            starter.write(file, self.settings, overwrite=overwrite)
            return [file.name]
        script = self.root / IMPORTED_SCRIPT
        data = Path(__file__).with_name(IMPORTED_SCRIPT).read_bytes()
        try:
            if not overwrite and script.exists() and script.read_bytes() != data:
                hint = "Move it away, or replace it with --force."
                raise ConfigError(f"{IMPORTED_SCRIPT} exists already.", hint)
            starter.write(file, self.settings, overwrite=overwrite)
            script.write_bytes(data)
        except OSError as error:
            raise ConfigError(f"Cannot write {script}: {error.strerror}.") from error
        return [file.name, IMPORTED_SCRIPT]

    def summary(self) -> str:
        """What was taken, what was not, and what the user should check."""
        settings, llm = self.settings, self.settings.get("llm", {})
        facts = {
            "target": ", ".join(settings["target"]),
            "evaluate": settings["evaluate"],
            "metric": f"{settings['metric']}, to {settings['direction']}",
            "checks": ", ".join(settings.get("checks", ())),
            "protect": ", ".join(settings.get("protect", ())),
            "limits": ", ".join(f"{n} {v}" for n, v in settings.get("limits", {}).items()),
            "goal": one_line(settings.get("goal", ""), 70),
            "model": " at ".join(filter(None, (llm.get("model"), llm.get("base_url")))),
        }
        parts = ["\n".join(f"{name:<10}{text}" for name, text in facts.items() if text)]
        if self.left_out:
            parts.append("\n  ".join([f"Left out of {self.tool}'s settings:", *self.left_out]))
        return "\n\n".join([*parts, *filter(None, ["\n".join(self.notes)])])


def is_yaml(name: str) -> bool:
    return name.endswith((".yaml", ".yml"))


def _given(settings: Settings) -> dict[str, Any]:
    """Without the settings that are empty."""
    inner = {name: _given(v) if isinstance(v, dict) else v for name, v in settings.items()}
    return {name: value for name, value in inner.items() if value}
