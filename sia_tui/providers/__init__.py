"""Model clients. Importing this package does not import any SDK."""

from sia_tui.providers.choose import resolve

__all__ = ["resolve"]
