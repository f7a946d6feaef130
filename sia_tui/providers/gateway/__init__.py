"""The local endpoint through which code in the sandbox, with no network or key, calls its model."""

from sia_tui.providers.gateway.agent import AgentTally
from sia_tui.providers.gateway.gateway import Gateway
from sia_tui.providers.gateway.record import Call

__all__ = ["AgentTally", "Call", "Gateway"]
