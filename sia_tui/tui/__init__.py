"""The screen. It reads a session's events and sends it commands, and touches no file itself."""

from sia_tui.tui.app import run_screen

__all__ = ["run_screen"]
