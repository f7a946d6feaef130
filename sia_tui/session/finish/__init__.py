"""`sia finish`: the smallest patch that holds a session's gain."""

from sia_tui.session.finish.job import Finish
from sia_tui.session.finish.result import Finished, Forecast

__all__ = ["Finish", "Finished", "Forecast"]
