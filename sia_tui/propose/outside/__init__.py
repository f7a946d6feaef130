"""Proposals from somebody else's coding agent, which runs in the sandbox on a scratch copy."""
