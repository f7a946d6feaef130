"""Puts the parts together. The command line and the screen both come here."""
