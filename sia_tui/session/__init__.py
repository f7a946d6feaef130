"""Puts the parts together. The command line and the screen both come here."""

from sia_tui.session.recording import Recording
from sia_tui.session.run import Session

__all__ = ["Recording", "Session"]
