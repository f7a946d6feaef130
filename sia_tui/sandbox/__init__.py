"""Running a command in a sandbox."""

from sia_tui.sandbox.hints import sandbox_hint
from sia_tui.sandbox.policy import SandboxView
from sia_tui.sandbox.runner import CommandResult, Enforcement, Runner

__all__ = ["CommandResult", "Enforcement", "Runner", "SandboxView", "sandbox_hint"]
