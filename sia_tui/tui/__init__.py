"""The screen. It reads a session's events and sends it commands, and touches none of its files."""

from sia_tui.tui.app import browse, run_screen
from sia_tui.tui.engine_thread import EngineThread

__all__ = ["EngineThread", "browse", "run_screen"]
