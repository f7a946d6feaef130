"""Where an agent works, ours or an outside one, and what it changed there."""
