"""Checks a proposal before it reaches disk or git. It catches mistakes, and is no sandbox."""

from sia_tui.guard.guard import Guard

__all__ = ["Guard"]
