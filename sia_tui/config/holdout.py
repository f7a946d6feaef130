"""Which files only the hold-out command may read."""

import os
from pathlib import Path

from sia_tui.config.holdout_names import matches, named_only_by_holdout
from sia_tui.config.schema import Config
from sia_tui.config.scope import Scope
from sia_tui.core.errors import ConfigError


def held_out(config: Config) -> list[Path]:
    """`holdout_data`, and what only the hold-out command names. Links are resolved."""
    paths = list(named_only_by_holdout(config))
    for pattern in config.holdout_data:
        if not (found := matches(pattern, config.root)):
            raise ConfigError(f"holdout_data: {pattern} matches no file.", "Check the path.")
        paths += found
    return sorted(set(paths))


def hidden_from_candidates(config: Config) -> list[Path]:
    """`held_out` without the targets, which a model is shown in any case."""
    scope = Scope.of(config)

    def is_editable(path: Path) -> bool:
        name = os.path.relpath(path, config.root)
        inside = path.is_relative_to(config.root)
        return inside and scope.is_target(name) and not scope.is_protected(name)

    return [path for path in held_out(config) if not is_editable(path)]
