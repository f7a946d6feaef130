"""Finds the settings files, and reads the screen's settings without importing pydantic."""

from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from platformdirs import user_config_path

from sia_tui.config.document import Document
from sia_tui.config.root import find_root, settings_file
from sia_tui.core.errors import ConfigError


class UiSettings(NamedTuple):
    """The settings that the screen needs for its first frame."""

    theme: str | None = None
    keymap: Mapping[str, Sequence[str]] = {}


def user_folder() -> Path:
    return user_config_path("sia")


def locate(path: Path | None, flags: Container[str] = ()) -> tuple[Path, Path | None]:
    """The project root, and its settings file if it has one.

    Flags that give both a target and a command make a project of the current folder.
    """
    if path is None:
        root = Path.cwd().resolve()
        if not ("target" in flags and "evaluate" in flags):
            root = find_root(root)
        return root, settings_file(root)
    if path.is_dir():
        path /= "sia.yaml"
    if not path.exists():
        raise ConfigError(f"There is no file {path}.", "Check --config.")
    root = path.parent.resolve()
    return root, root / path.name


def ui_settings(path: Path | None, flags: Mapping[str, Any]) -> UiSettings:
    """Ignores invalid settings, which `load_config` reports later."""
    layers: list[Mapping[str, Any]] = []
    for file in filter(None, (user_folder() / "config.yaml", locate(path, flags)[1])):
        with suppress(ConfigError):
            layers.append(Document.read(file).values)
    theme, keymap = None, {}
    for layer in (*layers, flags):
        if isinstance(name := layer.get("theme"), str):
            theme = name.strip().lower()
        if isinstance(chosen := layer.get("keymap"), dict):
            for action, keys in chosen.items():
                keymap[action] = [str(key) for key in (keys if isinstance(keys, list) else [keys])]
    return UiSettings(theme, keymap)
