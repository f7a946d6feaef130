"""Talking to models. Importing this imports no SDK."""

from sia_tui.providers.choose import resolve

__all__ = ["resolve"]
