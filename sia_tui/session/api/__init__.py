"""What `sia_tui` exports. It is public: add names, and remove none."""

from sia_tui.core.errors import SiaError
from sia_tui.session.api.config import Config, load_config
from sia_tui.session.api.relay import run
from sia_tui.session.public_events import Event, Experiment, Notice, Started, Summary

__all__ = [
    "Config",
    "Event",
    "Experiment",
    "Notice",
    "SiaError",
    "Started",
    "Summary",
    "load_config",
    "run",
]
