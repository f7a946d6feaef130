"""Themes are YAML files with the colour fields of `textual.theme.Theme`."""

import os
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from textual.color import Color, ColorParseError
from textual.theme import Theme
from watchfiles import awatch

from sia_tui.config.document import Document, Key
from sia_tui.config.files import user_folder
from sia_tui.core.bundled import bundled
from sia_tui.core.errors import ConfigError


def theme_files() -> dict[str, Path]:
    """By name. A user's theme hides a bundled one."""
    return {file.stem: file for folder in _folders() for file in sorted(folder.glob("*.yaml"))}


def load_theme(name: str | None) -> Theme:
    name = name or ("mono" if os.environ.get("NO_COLOR") else "dark")
    files = theme_files()
    if name not in files:
        raise ConfigError(
            f"There is no theme called {name!r}.", f"Use one of: {', '.join(sorted(files))}."
        )
    document = Document.read(files[name])
    dark = str(document.values.pop("dark", "true")).lower()
    if dark not in ("true", "false"):
        raise ConfigError(f"{document.where(('dark',))}: `dark` must be true or false.")
    base = bundled("themes") / ("dark.yaml" if dark == "true" else "light.yaml")
    known = (document if base == document.path else Document.read(base)).values
    colours = _overlay(document, (), known, document.values)
    variables = {key.replace("_", "-"): value for key, value in colours.pop("variables").items()}
    colours.update(name=name, dark=dark == "true", variables=variables)
    return Theme(**colours)


def saved_themes() -> AsyncIterator[object]:
    """Yields whenever a theme's file has been saved."""
    # A theme that is a link is saved somewhere else.
    folders = {*_folders(), *(file.resolve().parent for file in theme_files().values())}
    return awatch(
        *filter(Path.is_dir, folders),
        watch_filter=lambda _, path: path.endswith(".yaml"),
        recursive=False,
        rust_timeout=200,  # ms; quitting waits for it
    )


def _folders() -> list[Path]:
    return [bundled("themes"), user_folder() / "themes"]


def _overlay(document: Document, at: Key, known: dict[str, Any], given: Any) -> dict[str, Any]:
    """What a theme leaves out comes from the dark or the light one."""
    if not isinstance(given, dict):
        raise ConfigError(f"{document.where(at)}: `{at[-1]}` must hold names and colours.")
    merged = dict(known)
    for key in document.lines:
        if key[:-1] != at or key in (("dark",), ("name",)):
            continue
        field = str(key[-1])
        if field not in known:
            raise ConfigError(
                f"{document.where(key)}: a theme has no `{field}` here.",
                f"Use: {', '.join(known).replace('_', '-')}.",
            )
        if isinstance(known[field], dict):
            merged[field] = _overlay(document, key, known[field], given.get(field, {}))
            continue
        try:
            merged[field] = Color.parse(str(given.get(field))).hex6.lower()
        except (ColorParseError, ValueError):
            raise ConfigError(
                f"{document.where(key)}: `{field}` is not a colour.",
                'Write it as "#82aaff", with the quotes.',
            ) from None
    return merged
