"""How a command in the sandbox reaches the model gateway."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class GatewayEndpoint:
    port: int  # on the host's loopback. A sandbox with a loopback of its own opens the same one
    socket: Path  # and forwards it to this Unix socket
    env: Mapping[str, str] = field(repr=False)  # its addresses hold the gateway's password
