"""The screens of bare `sia`: the set-up of a new project, and the list of its sessions."""

from sia_tui.tui.home.importing import ImportApp
from sia_tui.tui.home.sessions import SessionChoice, SessionsApp
from sia_tui.tui.home.setup import SetupApp

__all__ = ["ImportApp", "SessionChoice", "SessionsApp", "SetupApp"]
