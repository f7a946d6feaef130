"""How another process watches and steers a session: JSON lines on a Unix socket."""
