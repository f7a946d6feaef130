"""Settings by dotted name, such as `limits.max_cost`."""

from collections.abc import Mapping
from typing import Any

Flat = Mapping[str, Any]


def nested(flat: Flat) -> dict[str, Any]:
    """Turns dotted names into the sections of sia.yaml."""
    settings: dict[str, Any] = {}
    for key, value in flat.items():
        section, _, name = key.rpartition(".")
        (settings.setdefault(section, {}) if section else settings)[name] = value
    return settings
