"""How another process watches and steers a session: JSON lines on a Unix socket."""

from sia_tui.session.channel.client import ChannelClient, NotRunning, running
from sia_tui.session.channel.server import ChannelServer, SessionHooks

__all__ = ["ChannelClient", "ChannelServer", "NotRunning", "SessionHooks", "running"]
