"""How another process watches and steers a session: JSON lines on a Unix socket."""

from sia_tui.session.channel.client import Client, NotRunning, running
from sia_tui.session.channel.server import Host, Server

__all__ = ["Client", "Host", "NotRunning", "Server", "running"]
