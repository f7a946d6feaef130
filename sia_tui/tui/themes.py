"""Themes are YAML files with the fields of `textual.theme.Theme`."""

import yaml
from textual.theme import Theme

from sia_tui.core.bundled import bundled
from sia_tui.core.errors import ConfigError


def load_theme(name: str | None) -> Theme:
    files = {path.stem: path for path in bundled("themes").glob("*.yaml")}
    name = name or "dark"
    if name not in files:
        raise ConfigError(
            f"There is no theme called {name!r}.", f"Use one of: {', '.join(sorted(files))}."
        )
    return Theme(name=name, **yaml.safe_load(files[name].read_text(encoding="utf-8")))
