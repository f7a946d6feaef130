"""Puts the parts together. The command line and the screen both come here."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sia_tui.session.recording import Recording
    from sia_tui.session.run import Session

__all__ = ["Recording", "Session"]
_HOMES = {"Recording": "recording", "Session": "run"}


def __getattr__(name: str) -> object:
    """A command that only reads or steers does not wait for the engine's imports."""
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
