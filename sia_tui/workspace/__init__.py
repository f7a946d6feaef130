"""Where commands run, and the only code that writes to the user's files."""
