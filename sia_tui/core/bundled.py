"""Where the examples and themes are: inside an installed wheel, or beside a checkout's package."""

from pathlib import Path

_PACKAGE = Path(__file__).parent.parent


def bundled(name: str) -> Path:
    """The path of `tasks`, `themes` or `sia.yaml.example`."""
    installed = _PACKAGE / "_bundled" / name
    return installed if installed.exists() else _PACKAGE.parent / name
