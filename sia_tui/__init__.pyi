from sia_tui.session.api import *  # noqa: F403 - its `__all__` is the same
