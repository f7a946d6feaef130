"""Following sia.yaml while a session runs."""

import json
from pathlib import Path
from typing import Any

from sia_tui.config.flat import Flat, nested
from sia_tui.config.load import TIED, Settings, load_config
from sia_tui.core.commands import Choice
from sia_tui.core.errors import ConfigError, SiaError
from sia_tui.core.events import Emit, Notice
from sia_tui.engine.steering import Steering
from sia_tui.store.files import Stamp, stamp

# Any other change needs a person's yes: an evaluation in the project may have written sia.yaml.
_FREE = ("goal", "constraints", "limits", "max_gen", "theme", "keymap")
_FIXED = ("target", "direction", "benchmark", "task", "task_dir", "run_id", "focus")
_SECTIONS = ("judge", "limits", "llm", "sandbox", "guard", "ray")


class Reconfigure(Exception):
    """Ends an engine, for another to go on with these settings changed."""

    def __init__(self, changes: Flat) -> None:
        super().__init__(", ".join(changes))
        self.changes = nested(changes)
        self.is_free = _among(changes, _FREE) == changes  # so the workspaces can stay


class SettingsFile:
    """Only what changes in the file is taken from it, so flags hold until they are overwritten."""

    def __init__(self, path: Path | None, seen: Flat | None) -> None:
        """`seen` is what the file said when the session last ran; None for a new session."""
        self.path = path
        self.seen = dict(self._read() if seen is None else seen)
        self._stamp: Stamp | None = None

    def saved(self) -> bool:
        return self.path is not None and stamp(self.path) != self._stamp

    def ignore_save(self) -> None:
        self._stamp = stamp(self.path) if self.path else None

    def take_free(self) -> Settings:
        """For a resume: the changes since the last run that need nobody's yes."""
        try:
            return nested(self._take(_among(self._changes(), _FREE)))
        except ConfigError:
            return {}  # `follow` will say so

    async def follow(self, steering: Steering, emit: Emit) -> None:
        """Raises Reconfigure if the file was saved with changes that apply."""
        if not (self.path and self.saved()):
            return
        now, name = stamp(self.path), self.path.name
        try:
            changes = self._changes()
        except ConfigError as error:
            changes = {}
            emit(old_settings_stay(error))
        taken, fixed = _among(changes, _FREE), _among(changes, _FIXED)
        if fixed:
            emit(Notice(f"{name}: a new {' or '.join(fixed)} needs a new session.", warning=True))
        asked = {key: value for key, value in changes.items() if key not in {**taken, **fixed}}
        if asked and steering.attended:
            listed = "".join(f"\n{key}: {json.dumps(value)}" for key, value in asked.items())
            question = f"Use these changes to {name}?{listed}"
            choice = await steering.choose(None, question, [Choice.APPROVE, Choice.REJECT])
            taken |= asked if choice == Choice.APPROVE else {}
            self._take(asked)
        elif asked:
            why = f"the change to {', '.join(asked)} needs your yes, so it is not used"
            emit(Notice(f"{name}: {why}. Resume on the screen, or start a new run.", warning=True))
        self._stamp = now
        self._take(taken | fixed)
        if taken:
            raise Reconfigure(taken)

    def _take(self, changes: Flat) -> Flat:
        self.seen |= changes
        return changes

    def _changes(self) -> Flat:
        now = self._read()
        if self.path and (lost := [key for key in _FIXED if self.seen.get(key) and not now[key]]):
            raise ConfigError(f"{self.path.name} has lost its {lost[0]}: is it half saved?")
        changed = {key: value for key, value in now.items() if self.seen.get(key, value) != value}
        # What the file still says beside a new provider, server or model is meant for that too.
        tied = (
            f"llm.{name}" for cause in TIED if f"llm.{cause}" in changed for name in TIED[cause]
        )
        return changed | {key: now[key] for key in tied if now[key]}

    def _read(self) -> Flat:
        values = load_config(self.path).model_dump(mode="json") if self.path else {}
        inner = {
            f"{section}.{name}": value
            for section in _SECTIONS
            for name, value in values.pop(section, {}).items()
        }
        return values | inner


def old_settings_stay(error: SiaError) -> Notice:
    return Notice(f"{error.message} {error.hint}".strip() + " The old settings stay.", warning=True)


def _among(changes: Flat, names: tuple[str, ...]) -> dict[str, Any]:
    return {key: value for key, value in changes.items() if key.partition(".")[0] in names}
