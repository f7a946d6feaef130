"""Proposals from somebody else's coding agent, which runs in the sandbox on a scratch copy."""

from sia_tui.propose.outside.method import OutsideMethod
from sia_tui.propose.outside.programs import ADAPTERS

__all__ = ["ADAPTERS", "OutsideMethod"]
