"""The local endpoint through which code in the sandbox, with no network or key, calls its model."""

from sia_tui.providers.gateway.agent import AgentMeter
from sia_tui.providers.gateway.gateway import Gateway
from sia_tui.providers.gateway.record import Call

__all__ = ["AgentMeter", "Call", "Gateway"]
