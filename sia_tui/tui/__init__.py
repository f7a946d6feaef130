"""The screen. It reads a session's events and sends it commands, and touches none of its files."""

from sia_tui.tui.app import browse, run_screen

__all__ = ["browse", "run_screen"]
