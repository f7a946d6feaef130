"""`agent_impl: tools`: the built-in agent, which reads the project before it edits."""

from sia_tui.propose.tools.agent import ToolAgent

__all__ = ["ToolAgent"]
