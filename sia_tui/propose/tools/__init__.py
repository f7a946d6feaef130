"""`agent_impl: tools`: our own agent, which looks at the project before it edits."""

from sia_tui.propose.tools.agent import Agent

__all__ = ["Agent"]
