"""Judges a proposal before it reaches disk or git. It catches mistakes; the sandbox contains."""

from sia_tui.guard.guard import Guard

__all__ = ["Guard"]
