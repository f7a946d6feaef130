"""Reading the files that a model is shown but may not edit."""

import os
from pathlib import Path

from sia_tui.config.holdout import hidden_from_candidates
from sia_tui.config.schema import Config
from sia_tui.config.scope import Scope
from sia_tui.core.errors import ConfigError
from sia_tui.core.secrets import is_sensitive_path
from sia_tui.core.text import is_text, shown
from sia_tui.sandbox.policy import within
from sia_tui.store.targets import size_limit


def read_context(config: Config, scope: Scope) -> dict[str, str]:
    texts: dict[str, str] = {}
    held = hidden_from_candidates(config)
    for pattern in config.context:
        paths = scope.expand(os.path.normpath(Path(pattern).expanduser()))
        if not paths:
            raise ConfigError(f"context: {pattern} names no file in {config.root}.", "Check it.")
        paths = [path for path in paths if not within((config.root / path).resolve(), held)]
        found = {path: text for path in paths if (text := _read(config.root, path)) is not None}
        if not found:
            raise ConfigError(
                f"context: {pattern} is not text, is the hold-out's, or holds credentials.",
                "Such files are never sent to a model. Take it out of `context`.",
            )
        texts |= found
    return texts


def _read(root: Path, path: str) -> str | None:
    if is_sensitive_path(path) or is_sensitive_path(os.path.relpath((root / path).resolve(), root)):
        return None
    try:
        with (root / path).open("rb") as file:
            data = file.read(size_limit(path))
    except OSError as error:
        raise ConfigError(f"context: cannot read {path}: {error.strerror}.", "Check it.") from error
    return shown(path, data) if is_text(data) else None
