"""Settings from a program, checked as those of sia.yaml are."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sia_tui.config import load, schema
from sia_tui.core.errors import ConfigError
from sia_tui.session.api.errors import api_errors

PathArgument = str | os.PathLike[str]


class Config(schema.Config):
    """The settings of sia.yaml, as keywords and then as read-only attributes.

    No file is read. `root` is the project's folder. A wrong setting raises SiaError.
    """

    def __init__(self, *, root: PathArgument = ".", **settings: Any) -> None:
        folder = Path(root).resolve()
        with api_errors():
            if not folder.is_dir():
                raise ConfigError(f"There is no folder {root}.", "Check `root`.")
            checked = load.build_config(folder, None, {}, [], _plain(settings))
        self.__setstate__(checked.__getstate__())


def load_config(path: PathArgument | None = None, **overrides: Any) -> Config:
    """Read sia.yaml as `sia run` does, with `overrides` in the place of its flags.

    `path` is the file or its folder. By default it is in the current folder, and need not exist.
    """
    with api_errors():
        if "root" in overrides:
            raise ConfigError("The project is where its sia.yaml is.", "Call load_config(FOLDER).")
        checked = load.load_config(None if path is None else Path(path), _plain(overrides))
    return Config.model_construct(checked.model_fields_set, **dict(checked))


def _plain(value: Any) -> Any:
    """Convert to the types that YAML gives. Accepts Paths and sections of another Config."""
    if isinstance(value, schema.Section):
        return value.model_dump(mode="json")
    if isinstance(value, Mapping):
        return {name: _plain(inner) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(inner) for inner in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value
